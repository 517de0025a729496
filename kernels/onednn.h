#pragma once

#include <cstddef>
#include <span>

#include "axcheck/ir/result.h"

// The only uses of oneDNN that are known to give right answers.

namespace axcheck::kernels::onednn {

/// One axis of a copy, with strides in elements.
struct CopyAxis {
  int64_t extent;
  int64_t source_stride;
  int64_t result_stride;
};

/// Copies elements of `width` bytes, bit for bit. There is at least one axis, and none is empty.
Status reorder(std::span<const CopyAxis> axes, int width, const std::byte* source, std::byte* result);

/// Sums each row of an f32 matrix. Returns false, having done nothing, where oneDNN has only its slow code for that.
bool sum_rows(int64_t rows, int64_t length, const std::byte* source, float* sums);

}  // namespace axcheck::kernels::onednn
