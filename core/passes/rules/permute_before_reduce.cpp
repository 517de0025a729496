// A reduction can take its axes in any order, so a permute in front of it is wasted on data that is about to shrink.
//
//   reduce(unary(permute(x, p)), axes)  ->  permute(reduce(unary(x), p[axes]), q)
//
// q is what remains of p. If it keeps the surviving axes in order it vanishes, or becomes a view.

#include "axcheck/passes/region.h"

namespace axcheck {
namespace {

/// One tensor in, and at most scales, bounds or a single number beside it.
bool is_unary_link(const Rewriter& graph, const Node& node, Value input) {
  if (!is<Pointwise>(node.op)) return is_elementwise(node.op);
  return std::ranges::all_of(node.inputs,
                             [&](Value operand) { return operand == input || graph.shape(operand).is_all_ones(); });
}

}  // namespace

Outcome permute_before_reduce(Rewriter& graph, NodeId id) {
  if (!graph.permute_at(id)) return declined("not a permute");
  Region<Permutation> chain(graph);
  for (Value link{id}; graph.has_one_user(link);) {
    const NodeId user = graph.users(link).front();
    const bool reduces = is<Reduce>(graph.node(user).op);
    if (!reduces && !is_unary_link(graph, graph.node(user), link)) return declined("the chain leads to no reduction");
    if (!chain.take_user(user, link)) return declined("the permute cannot cross a link");
    if (reduces) return chain.propose();
    link = {user};
  }
  return declined("a link is shared, or is an output");
}

}  // namespace axcheck
