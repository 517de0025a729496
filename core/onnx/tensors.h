#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <functional>

#include "axcheck/ir/graph.h"

// Tensors and types, to and from protobuf.

namespace axcheck {

/// Brings external data into the proto. It must lie inside `directory`.
Status load_external_data(onnx::TensorProto& proto, const std::filesystem::path& directory);

/// Moves the data out of `proto`.
Result<Tensor> take_tensor(onnx::TensorProto& proto);
Status write_tensor(const Tensor& tensor, onnx::TensorProto& proto);

/// `extent_of` reads each dimension. Anything but a tensor has an unknown type.
Type read_type(const onnx::TypeProto& proto,
               const std::function<Extent(const onnx::TensorShapeProto::Dimension&, int axis)>& extent_of);
/// `name_of` names each symbolic extent, or gives "" to leave it open.
void write_type(const Type& type, const std::function<std::string(const Extent&)>& name_of, onnx::TypeProto& proto);

}  // namespace axcheck
