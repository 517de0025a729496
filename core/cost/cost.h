#pragma once

#include "axcheck/cost/backend.h"

// Cost is the bytes read plus the bytes written by movement ops on non-constant data. Views are free.

namespace axcheck {

/// The sizes at which symbolic extents are costed.
struct CostSizes {
  const Binding& known;
  int64_t otherwise = 1;
};

/// A rewrite must not add movement at the hinted sizes, nor at these.
CostSizes large_sizes();

int64_t bytes_in(const Type& type, CostSizes sizes);

/// The cost of one node whose data is not constant.
int64_t bytes_moved(const Node& node, const OperandTypes& operands, const Backend& backend, CostSizes sizes);

/// The cost of each node, and of all of them, with symbols at the graph's hints, or at 1.
std::vector<int64_t> bytes_by_node(const Graph& graph, const Backend& backend);
int64_t bytes_moved(const Graph& graph, const Backend& backend);

}  // namespace axcheck
