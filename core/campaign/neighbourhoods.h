#pragma once

#include "axcheck/ir/graph.h"

// Small parts of a graph, as models for the generator to vary.

namespace axcheck {

/// Connected parts of a model with a few modelled ops each, scaled down to small extents, and all different.
std::vector<Graph> neighbourhoods(const Graph& model, uint64_t seed);

/// The nodes of `before` that `after` lacks, with their neighbours.
Graph rewritten_part(const Graph& before, const Graph& after);

}  // namespace axcheck
