#pragma once

#include <onnx/onnx_pb.h>

#include "axcheck/ir/graph.h"

namespace axcheck {

/// Applies the graph's styles that concern a whole model rather than one op.
void apply_styles(const Graph& graph, onnx::GraphProto& proto);

}  // namespace axcheck
