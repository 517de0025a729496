//   slice(permute(x, p), axis)  ->  permute(slice(x, p[axis]), p)
//
// Whether this pays is left to the cost model: a backend may have had the old slice for free.

#include "axcheck/passes/region.h"

namespace axcheck {

Outcome slice_before_permute(Rewriter& graph, NodeId id) {
  const Node& slice = graph.node(id);
  if (!is<Slice>(slice.op)) return declined("not a slice");
  const Value input = slice.inputs[0];
  if (!graph.permute_at(input.node) || !graph.has_one_user(input))
    return declined("the operand is not a single-use permute");
  Region<Permutation> region(graph);
  region.take_user(id, input);
  return region.propose();
}

}  // namespace axcheck
