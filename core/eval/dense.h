#pragma once

#include "axcheck/eval/fold.h"

// Ops on tensors as they are stored, for the sizes of real models. The reference evaluator says what is right.

namespace axcheck {

/// A movement op, bit for bit.
Result<Tensors> move_bits(const Op& op, const TensorOperands& operands, const Geometry& geometry);

/// A pointwise op, a sum, a mean, a softmax or a matmul on f32. Nothing for any other.
std::optional<Tensor> run_on_floats(const Op& op, const TensorOperands& operands, const Geometry& geometry);

inline std::span<const float> floats_of(const Tensor& tensor) {
  return {reinterpret_cast<const float*>(tensor.bytes().data()), tensor.bytes().size() / sizeof(float)};
}

}  // namespace axcheck
