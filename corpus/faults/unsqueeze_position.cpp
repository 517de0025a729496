// Removes the permutes around a chain of ops. At an unsqueeze, the new axis goes to d = p[i] in the unpermuted tensor.
// The fault emits d, but adapts the running permutation with the position i. After ExecuTorch 21551.

#include "axcheck/faults/faults.h"
#include "axcheck/ir/normalize.h"
#include "axcheck/layout/carry.h"

namespace axcheck {
namespace {

Permutation adapted_by_position(const Permutation& order, Axis position) {
  Spelled sources = order.spelled();
  for (int64_t& source : sources) source += source >= position.index ? 1 : 0;
  sources.insert(sources.begin() + position.index, position.index);
  return Permutation(sources);
}

bool remove_around_chain(Graph& graph, NodeId start, bool faulty) {
  const auto order_of = [&](const Node& node) {
    return *normalize(*node.as<Permute>(), node.type().rank(), graph.dialect);
  };
  Permutation order = order_of(graph.nodes[start]);
  std::vector<std::pair<NodeId, Op>> chain;
  for (Value link{start}; const std::optional<NodeId> next = Readers(graph, link).only_node(); link = {*next}) {
    Node& node = graph.nodes[*next];
    if (is<Permute>(node.op)) {
      if (chain.empty() || !order.then(order_of(node)).is_identity()) return false;
      for (auto& [id, op] : chain) graph.nodes[id].op = std::move(op);
      graph.nodes[chain[0].first].inputs[0] = graph.nodes[start].inputs[0];
      node.op = Pointwise::named("identity");
      return true;
    }
    if (node.inputs.size() != 1 || node.results.size() != 1 || is<Expand>(node.op)) return false;
    std::optional<Carried<Permutation>> carried =
        carry_down({node, graph.types(node.inputs), graph.dialect, graph.opset}, 0, order);
    if (!carried) return false;
    const auto* unsqueeze = node.as<Unsqueeze>();
    const bool slips = faulty && unsqueeze != nullptr && unsqueeze->axes.size() == 1;
    order = slips ? adapted_by_position(order, valid_axis(unsqueeze->axes[0], node.type().rank())) : carried->result;
    chain.emplace_back(*next, std::move(carried->op));
  }
  return false;
}

}  // namespace

bool unsqueeze_position(Graph& graph, bool faulty) {
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (is<Permute>(graph.nodes[id].op) && remove_around_chain(graph, id, faulty)) return true;
  }
  return false;
}

}  // namespace axcheck
