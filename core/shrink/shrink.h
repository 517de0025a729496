#pragma once

#include <functional>

#include "axcheck/ir/graph.h"

namespace axcheck {

/// Cuts a valid graph down, over nodes, ranks, extents, attributes and spelling, for as long as `fails` stays true.
/// `fails` only sees valid graphs.
Graph shrink(Graph graph, const std::function<bool(const Graph&)>& fails);

/// Offers valid graphs that are one edit simpler, the boldest edits first, until `accept` takes one. Returns whether
/// it did.
bool offer_simpler(const Graph& graph, const std::function<bool(Graph)>& accept);

/// The same ops, ranks and unit axes, with no tensor larger than this. Nothing if the extents will not come down so
/// far.
std::optional<Graph> scaled_down(Graph graph, int64_t most_elements);

/// A hash of the graph, for skipping those that have been tried.
size_t fingerprint(const Graph& graph);

}  // namespace axcheck
