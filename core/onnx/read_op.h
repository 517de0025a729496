#pragma once

#include "axcheck/onnx/shape_values.h"
#include "axcheck/onnx/source.h"

namespace axcheck {

/// What is known of one input of a node. Both are null for an input that is left out.
struct KnownInput {
  const Type* type = nullptr;
  const ShapeValue* value = nullptr;
};

struct ReadOp {
  Op op;
  /// Which of the node's inputs are the op's operands.
  std::vector<int> slots;
};

/// The modelled op that a node of the standard domain stands for, or an `unmodelled` error. The node has passed its
/// schema's check.
Result<ReadOp> read_op(const onnx::NodeProto& node, std::span<const KnownInput> inputs,
                       std::span<const std::string> input_symbols);

/// The result of a node that is not modelled but often appears in shape subgraphs, if it can be worked out.
std::optional<ShapeValue> read_shape_op(const onnx::NodeProto& node, std::span<const KnownInput> inputs);

}  // namespace axcheck
