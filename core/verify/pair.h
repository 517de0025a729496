#pragma once

#include "axcheck/ir/graph.h"

namespace axcheck {

/// The positions of two outputs that must be equal.
struct Claim {
  size_t before;
  size_t after;
};
using Claims = SmallVector<Claim, 4>;

/// Two graphs with the same inputs and symbols, and what is still to be shown of them.
struct Pair {
  const Graph& before;
  const Graph& after;
  Claims claims;

  /// Copies of the graphs whose outputs are those of the claims, in order, so that evaluation skips the rest.
  std::pair<Graph, Graph> narrowed() const {
    std::pair<Graph, Graph> graphs{before, after};
    graphs.first.outputs.clear();
    graphs.second.outputs.clear();
    for (const Claim& claim : claims) {
      graphs.first.outputs.push_back(before.outputs[claim.before]);
      graphs.second.outputs.push_back(after.outputs[claim.after]);
    }
    return graphs;
  }
};

/// What messages call an output.
inline std::string output_name(const Graph& graph, size_t position) {
  const std::string& name = graph.outputs[position].name;
  return name.empty() ? fmt::format("output {}", position) : fmt::format("output '{}'", name);
}

}  // namespace axcheck
