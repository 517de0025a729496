//   concat(permute(a, p), permute(b, p), axis)  ->  permute(concat(a, b, p[axis]), p)

#include "axcheck/passes/region.h"

namespace axcheck {

Outcome permute_after_concat(Rewriter& graph, NodeId id) {
  const Node& concat = graph.node(id);
  if (!is<Concat>(concat.op)) return declined("not a concat");
  const auto first = graph.permute_at(concat.inputs[0].node);
  for (const Value input : concat.inputs) {
    const auto permute = graph.permute_at(input.node);
    if (!permute || permute->order != first->order) return declined("the operands are not equal permutes");
  }
  Region<Permutation> region(graph);
  region.take_user(id, concat.inputs[0]);
  return region.propose();
}

}  // namespace axcheck
