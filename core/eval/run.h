#pragma once

#include "axcheck/eval/fold.h"

namespace axcheck {

/// Computes a node that is neither an input nor a constant.
using NodeRunner = std::function<Result<Tensors>(NodeId id, const TensorOperands& operands)>;

/// Runs the nodes that the outputs need, and drops each value after its last use. The graph has no symbols, and the
/// feeds have the inputs' types. Errors name the node.
Result<std::vector<Tensor>> run_graph(const Graph& graph, const Feeds& feeds, const NodeRunner& run_node);

/// An opaque op that the outputs need, if there is one.
std::optional<NodeId> live_opaque_node(const Graph& graph);

}  // namespace axcheck
