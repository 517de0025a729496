#pragma once

#include <onnx/onnx_pb.h>

#include "axcheck/ir/result.h"

// What was different before opset 13.

namespace axcheck {

/// Before this version of the file format, every initializer had to be listed as an input too, and was still constant.
inline constexpr int kFirstWithPlainInitializers = 4;

/// The attribute that holds what later opsets take from this input, if the node has one.
const onnx::AttributeProto* former_attribute(const onnx::NodeProto& node, size_t slot);

/// Whether the node's op meant something else in this opset, or took scalars as attributes. Such a node is opaque.
bool has_old_meaning(const onnx::NodeProto& node, int opset);

/// Respells a model that was written as for opset 13, in the opset and the file format that it names.
Status spell_for_old_opset(onnx::ModelProto& model, int opset);

}  // namespace axcheck
