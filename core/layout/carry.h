#pragma once

#include "axcheck/ir/graph.h"

// Carrying a permute or a view across one op. A value's layout says how it follows from the tensor that is stored in
// its place: value = permute(stored, layout) for a Permutation, and value = reshape(stored) where the layout is the
// stored tensor's Shape.

namespace axcheck {

/// A node of a valid graph, with what is needed to read it.
struct Site {
  const Node& node;
  OperandTypes operands;
  Dialect dialect;
  int opset;
};

inline Site site_of(const Graph& graph, NodeId id) {
  return {graph.nodes[id], graph.types(graph.nodes[id].inputs), graph.dialect, graph.opset};
}

/// An op that does a node's work on stored tensors.
template <class Layout>
struct Carried {
  Op op;
  /// The layout in which it needs each operand; none for an operand that it takes as it is. A permutation of higher
  /// rank than its operand applies after padding in front.
  SmallVector<std::optional<Layout>, 3> operands;
  Layout result;
};

/// Carries the layout of operand `operand` down to the results.
std::optional<Carried<Permutation>> carry_down(const Site& site, size_t operand, const Permutation& layout);
std::optional<Carried<Shape>> carry_down(const Site& site, size_t operand, const Shape& layout);

/// Carries a layout that is wanted of the results up to the operands. Unit axes may end up elsewhere than was asked.
std::optional<Carried<Permutation>> carry_up(const Site& site, const Permutation& layout);
std::optional<Carried<Shape>> carry_up(const Site& site, const Shape& layout);

}  // namespace axcheck
