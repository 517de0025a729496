// A permute crosses a view if the axes that the view merges or splits stay together. It may then meet another.
//
//   permute(reshape(permute(x[2,3,4], [2,0,1]), [4,6]), [1,0])  ->  reshape(x, [6,4])

#include "axcheck/passes/region.h"

namespace axcheck {

Outcome permute_across_view(Rewriter& graph, NodeId id) {
  const Node& view = graph.node(id);
  if (!is_view(view.op) || !graph.permute_at(view.inputs[0].node)) return declined("not a view of a permute");
  Region<Permutation> region(graph);
  if (!region.take_user(id, view.inputs[0])) return declined("the permute separates axes that the view regroups");
  return region.propose();
}

}  // namespace axcheck
