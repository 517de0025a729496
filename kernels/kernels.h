#pragma once

#include <cstddef>
#include <span>

#include "axcheck/ir/normalize.h"

// Permute and reduce, of rank 0 to 8, into dense row-major results. Arguments are checked here, once. Buffers need no
// alignment and must not overlap. Any thread may call these, and each keeps the plans for the shapes that it has seen.

namespace axcheck::kernels {

/// Dense row-major data of exactly the size of `bytes` or, with `strides`, any view of `bytes`.
struct Source {
  std::span<const std::byte> bytes;
  DType dtype;
  std::span<const int64_t> shape;
  /// In elements, one for each axis. They may be negative or zero.
  std::span<const int64_t> strides;
  /// The element of `bytes` at which every coordinate of a view is 0.
  int64_t offset = 0;
};

/// No option changes a bit of a result.
struct Options {
  /// The most to use; 0 stands for OpenMP's number. Small tensors take fewer.
  int threads = 0;
  /// Whether a permute that is repeated may try other plans, one to a call, and keep the fastest.
  bool tune = true;
};

/// Tuning is over after this many calls.
inline constexpr int kTuningCalls = 64;

/// Result axis i is source axis order[i]; entries may be negative. Every bit is kept.
Status permute(const Source& source, std::span<const int64_t> order, std::span<std::byte> result, Options options = {});

/// Reduces over `axes`, read under `policy`; an empty list reduces nothing. There is no argmax.
///
/// The result has the source's type, except that sums, sums of squares and products of 8-bit and 16-bit integers are
/// int32. Integers wrap, and their mean is exact and rounds toward zero. A NaN wins a max or a min.
Status reduce(const Source& source, Reduce::Kind kind, std::span<const int64_t> axes, AxisPolicy policy,
              std::span<std::byte> result, Options options = {});

}  // namespace axcheck::kernels
