#pragma once

#include <onnx/defs/schema.h>

#include "axcheck/onnx/read_op.h"

namespace axcheck {

/// Reads the nodes of one model that are not modelled.
class OpaqueReader {
 public:
  explicit OpaqueReader(const onnx::ModelProto& model);

  /// The schema that the model's opsets give a node, or null.
  const onnx::OpSchema* schema_of(const onnx::NodeProto& node) const;

  std::vector<const onnx::FunctionProto*> functions_called_by(const onnx::NodeProto& node) const;

  /// The node's identity, free of the names of the values around it.
  Opaque identify(const onnx::NodeProto& node);

  /// The types of the node's results by ONNX's own inference. `operands` are its inputs, less those left out, and then
  /// its captures. Extents that cannot be inferred become new symbols.
  Result<Types> infer(const onnx::NodeProto& node, std::span<const KnownInput> operands,
                      std::span<const std::string> input_symbols);

  /// Records what the model says of a value. Declarations go stale, so they only fill gaps.
  void declare(const onnx::ValueInfoProto& value) { declared_[value.name()] = &value.type(); }

 private:
  int version_of(const std::string& domain) const;

  const onnx::ModelProto& model_;
  std::unordered_map<std::string, const onnx::TypeProto*> declared_;
  /// Inferred types of sequences and the like, which the IR does not describe.
  std::unordered_map<std::string, onnx::TypeProto> other_types_;
  std::map<std::vector<const onnx::FunctionProto*>, Shared<std::string>> function_texts_;
};

/// The node that `op` was read from, with operand i named "$i". Adds the opsets and functions that it needs to `model`.
Result<onnx::NodeProto> revive(const Opaque& op, size_t operands, size_t results, onnx::ModelProto& model);

}  // namespace axcheck
