#pragma once

#include "axcheck/kernels/kernels.h"
#include "axcheck/kernels/nest.h"

namespace axcheck::kernels {

/// What a valid call works on. It holds for any buffers, so it is kept with the plan.
struct Operands {
  Type source;
  Type result;
  /// In bytes, by axis.
  PerAxis<int64_t> strides;
  /// The bytes that the source spans, from the element with all coordinates 0.
  int64_t lowest = 0;
  int64_t end = 0;
  int64_t result_bytes = 0;
  /// Of an element of the source.
  int64_t width = 0;
};

Result<Spelled> axis_list(std::span<const int64_t> axes);

/// `op` is the IR's op for the call, so that the kernels and the IR agree on what is legal.
Result<Operands> check_operands(const Op& op, const Source& source);

/// Gives the address of the element with all coordinates 0.
Result<const std::byte*> check_buffers(const Operands& operands, const Source& source,
                                       std::span<const std::byte> result);

}  // namespace axcheck::kernels
