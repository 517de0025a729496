#pragma once

#include <set>

#include "axcheck/eval/evaluate.h"

namespace axcheck {

using Tensors = SmallVector<Tensor, 1>;
using TensorOperands = SmallVector<const Tensor*, 4>;

/// Runs one modelled op on data, in native arithmetic. Views and movement keep every bit.
Result<Tensors> run_op(const Op& op, const TensorOperands& operands, Dialect dialect, Budget budget = {});

/// The results of `node`, if it is a modelled op on Constant nodes of `graph` and can be run.
std::optional<Tensors> fold_node(const Graph& graph, const Node& node);

/// The graph with such nodes replaced by constants, or nothing if it has none. Those in `spared` stay.
std::optional<Graph> fold_constants(const Graph& graph, const std::set<NodeId>& spared = {});

}  // namespace axcheck
