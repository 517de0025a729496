// A permute that only moves axes of extent 1 moves no data.
//
//   permute(x[1,8,1,1], [0,2,3,1])  ->  reshape(x, [1,1,1,8])

#include "axcheck/layout/algebra.h"
#include "axcheck/passes/rewriter.h"

namespace axcheck {

Outcome permute_to_view(Rewriter& graph, NodeId id) {
  const auto permute = graph.permute_at(id);
  if (!permute) return declined("not a permute");
  if (!moves_only_unit_axes(permute->order, graph.shape(permute->input))) return declined("the permute moves data");
  return graph.propose({id}, graph.add_view(permute->input, graph.shape({id})));
}

}  // namespace axcheck
