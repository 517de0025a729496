// Equal permutes of one value become one, and so do equal views, however each is spelled.

#include "axcheck/passes/rewriter.h"

namespace axcheck {

Outcome fuse_siblings(Rewriter& graph, NodeId id) {
  const Node& node = graph.node(id);
  const auto permute = graph.permute_at(id);
  if (!permute && !is_view(node.op)) return declined("not a permute or a view");
  for (const NodeId sibling : graph.users(node.inputs[0])) {
    if (sibling == id) break;
    const auto other = graph.permute_at(sibling);
    const bool equal = permute ? other && other->order == permute->order
                               : is_view(graph.node(sibling).op) && graph.type({sibling}) == node.type();
    if (equal) return graph.propose({id}, {sibling});
  }
  return declined("no earlier sibling is equal");
}

}  // namespace axcheck
