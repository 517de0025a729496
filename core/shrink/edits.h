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
/// Simplifies ops, attributes, spellings and element types.
bool edit_attributes(const Graph& graph, const Offer& offer);
/// Takes the styles, the opset and the dialect back to their defaults.
bool edit_settings(const Graph& graph, const Offer& offer);

}  // namespace axcheck
