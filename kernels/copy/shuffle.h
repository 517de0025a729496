#pragma once

#include <optional>
#include <span>

#include "axcheck/kernels/nest.h"

namespace axcheck::kernels {

/// The widest piece of a vector within which every instruction set can move bytes freely.
inline constexpr int64_t kBlockBytes = 16;

/// Builds a row of the result from nearby bytes of the source, in any pattern. Each block of the row is the OR of a
/// few windows of the source, each put through a table of bytes. The row's last vector overlaps the one before.
struct Shuffle {
  /// A pick that gives a zero byte.
  static constexpr uint8_t kNothing = 0x80;

  int windows = 0;
  /// By vector, then by window, then by block. No window reaches outside the row's own stretch of the source.
  std::vector<int32_t> starts;
  /// In the same order, with kBlockBytes to a block.
  std::vector<uint8_t> picks;
};

/// For a row of units of `unit` bytes from these offsets. Nothing if that takes more than `most_windows`, or if the
/// row is shorter than a vector.
std::optional<Shuffle> plan_shuffle(std::span<const int64_t> offsets, int64_t unit, int64_t vector_bytes,
                                    int most_windows);

}  // namespace axcheck::kernels
