//   view(view(x))  ->  view(x)
//
// The new view is spelled from the resulting shape, since a 0 or a -1 in the old one referred to the tensor between.

#include "axcheck/passes/rewriter.h"

namespace axcheck {

Outcome fuse_views(Rewriter& graph, NodeId id) {
  const Node& first = graph.node(id);
  if (!is_view(first.op)) return declined("not a view");
  std::vector<Replacement> fused;
  for (const NodeId user : graph.users({id})) {
    if (is_view(graph.node(user).op)) fused.push_back({{user}, graph.add_view(first.inputs[0], graph.shape({user}))});
  }
  return fused.empty() ? declined("no view follows") : graph.propose(fused);
}

}  // namespace axcheck
