#pragma once

#include <cstddef>
#include <span>

#include "axcheck/ir/normalize.h"

// Permute and reduce on dense row-major data, of rank 0 to 8. Arguments are checked here, once. Buffers need no
// alignment, must have exactly the size of their tensors, and must not overlap.

namespace axcheck::kernels {

struct Source {
  std::span<const std::byte> bytes;
  DType dtype;
  std::span<const int64_t> shape;
};

/// Result axis i is source axis order[i]; entries may be negative. Every bit is kept.
Status permute(const Source& source, std::span<const int64_t> order, std::span<std::byte> result);

/// Reduces over `axes`, read under `policy`; an empty list reduces nothing. There is no argmax.
///
/// The result has the source's type, except that sums, sums of squares and products of 8-bit and 16-bit integers are
/// int32. Integers wrap, and their mean is exact and rounds toward zero. A NaN wins a max or a min.
Status reduce(const Source& source, Reduce::Kind kind, std::span<const int64_t> axes, AxisPolicy policy,
              std::span<std::byte> result);

}  // namespace axcheck::kernels
