#pragma once

#include "axcheck/ir/graph.h"
#include "axcheck/onnx/model_file.h"

namespace axcheck {

/// `export_onnx`, short of serializing. If `weights` is given, the data of large initializers goes there, uncopied.
Status export_model(const Graph& graph, onnx::ModelProto& model, MappedWeights* weights = nullptr);

}  // namespace axcheck
