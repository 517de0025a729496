#include "axcheck/eval/run.h"

namespace axcheck {

Result<std::vector<Tensor>> run_graph(const Graph& graph, const Feeds& feeds, const NodeRunner& run_node) {
  const std::vector<bool> live = live_nodes(graph);
  std::vector<NodeId> last_reader(graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    for (const Value input : graph.nodes[id].inputs) last_reader[input.node] = live[id] ? id : last_reader[input.node];
  }
  for (const Output& output : graph.outputs) last_reader[output.value.node] = UINT32_MAX;

  std::vector<Tensors> values(graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (const auto* input = node.as<Input>()) {
      if (!feeds.contains(input->name) && !input->preset) return unmodelled("input '{}' has no data", input->name);
      values[id] = {feeds.contains(input->name) ? feeds.at(input->name) : *input->preset};
    } else if (const auto* constant = node.as<Constant>()) {
      values[id] = {*constant->tensor};
    } else if (live[id]) {
      TensorOperands operands;
      for (const Value operand : node.inputs) operands.push_back(&values[operand.node][operand.result]);
      Result<Tensors> results = run_node(id, operands);
      if (!results)
        return std::unexpected(within(fmt::format("node '{}'", name_of(graph, id)), std::move(results)).error());
      values[id] = std::move(*results);
      for (const Value operand : node.inputs) {
        if (last_reader[operand.node] == id) values[operand.node].clear();
      }
    }
  }
  std::vector<Tensor> outputs;
  outputs.reserve(graph.outputs.size());
  for (const Output& output : graph.outputs) outputs.push_back(values[output.value.node][output.value.result]);
  return outputs;
}

std::optional<NodeId> live_opaque_node(const Graph& graph) {
  const std::vector<bool> live = live_nodes(graph);
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (live[id] && is<Opaque>(graph.nodes[id].op)) return id;
  }
  return std::nullopt;
}

}  // namespace axcheck
