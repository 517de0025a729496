//   permute(permute(x, p), q)  ->  permute(x, p then q)
//
// All the permutes that read one permute are fused at once, since the first can only go when the last has left it.

#include "axcheck/passes/rewriter.h"

namespace axcheck {

Outcome fuse_permutes(Rewriter& graph, NodeId id) {
  const auto first = graph.permute_at(id);
  if (!first) return declined("not a permute");
  std::vector<Replacement> fused;
  for (const NodeId user : graph.users({id})) {
    if (const auto second = graph.permute_at(user)) {
      fused.push_back({{user}, graph.add_permute(first->input, first->order.then(second->order))});
    }
  }
  return fused.empty() ? declined("no permute follows") : graph.propose(fused);
}

}  // namespace axcheck
