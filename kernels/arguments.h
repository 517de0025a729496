#pragma once

#include "axcheck/kernels/kernels.h"

namespace axcheck::kernels {

/// The types of a kernel's source and result, once everything about the call has been checked.
struct Checked {
  Type source;
  Type result;
};

/// `op` is the IR's op for the call, so that the kernels and the IR agree on what is legal.
Result<Checked> check_call(const Op& op, const Source& source, std::span<const std::byte> result);

Result<Spelled> axis_list(std::span<const int64_t> axes);

}  // namespace axcheck::kernels
