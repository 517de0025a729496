// permute(c) and view(c) become constants. Shared weights stay as they are, since folding would store them twice.

#include "axcheck/passes/rewriter.h"

namespace axcheck {

Outcome fold_constant_layout(Rewriter& graph, NodeId id) {
  const Node& node = graph.node(id);
  const auto permute = graph.permute_at(id);
  if (!permute && !is_view(node.op)) return declined("not a permute or a view");
  const Value input = node.inputs[0];
  if (!is<Constant>(graph.producer(input).op) || !graph.has_one_user(input))
    return declined("the operand is not a single-use constant");
  return graph.propose({id},
                       permute ? graph.add_permute(input, permute->order) : graph.add_view(input, node.type().shape));
}

}  // namespace axcheck
