#pragma once

#include <string>

#include "axcheck/ir/result.h"
#include "axcheck/ir/tensor.h"

namespace axcheck {

/// Reads NumPy's format, in either byte order and either memory order.
Result<Tensor> decode_npy(std::string_view bytes);

/// NumPy has no bf16, so that is written as f32, which holds it exactly.
std::string encode_npy(const Tensor& tensor);

}  // namespace axcheck
