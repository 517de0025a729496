#pragma once

#include <functional>

#include "axcheck/ir/graph.h"

namespace axcheck {

/// Takes a draft: a graph with the original's node numbers, whose types are stale and which may be invalid. Returns
/// true to stop the search.
using Offer = std::function<bool(Graph)>;

/// Cuts outputs and inputs, and bypasses nodes.
bool edit_nodes(const Graph& graph, const Offer& offer);
/// Drops and shortens axes, in all the tensors that share them.
bool edit_axes(const Graph& graph, const Offer& offer);
/// Simplifies attributes, spellings, element types and the dialect.
bool edit_attributes(const Graph& graph, const Offer& offer);

}  // namespace axcheck
