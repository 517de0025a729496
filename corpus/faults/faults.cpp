#include "axcheck/faults/faults.h"

#include <fmt/ranges.h>

#include "axcheck/ir/infer.h"

namespace axcheck {

bool unsqueeze_position(Graph& graph, bool faulty);
bool sum_to_mean(Graph& graph, bool faulty);
bool duplicate_axes_mean(Graph& graph, bool faulty);

std::span<const Fault> fault_table() {
  static constexpr Fault kFaults[] = {
      {"unsqueeze-position", unsqueeze_position},
      {"sum-to-mean", sum_to_mean},
      {"duplicate-axes-mean", duplicate_axes_mean},
  };
  return kFaults;
}

std::optional<Result<Target>> fault_target(std::string_view name) {
  const bool faulty = name.starts_with("fault:");
  if (!faulty && !name.starts_with("twin:")) return std::nullopt;
  const auto fault = std::ranges::find(fault_table(), name.substr(name.find(':') + 1), &Fault::name);
  if (fault == fault_table().end()) {
    return invalid("unknown fault '{}'; choose from {}", name,
                   fmt::join(fault_table() | std::views::transform(&Fault::name), ", "));
  }
  Target target = function_target(std::string(name), [=](Graph graph) {
    while (validate(graph) && fault->rewrite_once(graph, faulty)) tidy(graph);
    return graph;
  });
  target.arguments = {"--pass", target.name};
  return target;
}

Readers::Readers(const Graph& graph, Value value) : count(std::ranges::count(graph.outputs, value, &Output::value)) {
  for (NodeId id = value.node + 1; id < graph.nodes.size(); ++id) {
    if (!std::ranges::contains(graph.nodes[id].inputs, value)) continue;
    ++count;
    node = id;
  }
}

void tidy(Graph& graph) {
  graph = without_dead_nodes(std::move(graph));
  for (Node& node : graph.nodes) {
    Types results;
    if (infer(node.op, graph.types(node.inputs), graph.dialect, results)) node.results = results;
  }
}

}  // namespace axcheck
