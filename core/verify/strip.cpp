#include "axcheck/verify/strip.h"

namespace axcheck {
namespace {

bool are_alike(const Node& a, const Node& b) {
  return a.op == b.op && a.results == b.results && a.inputs.size() == b.inputs.size() &&
         !(is<Opaque>(a.op) && a.as<Opaque>()->random);
}

}  // namespace

std::pair<Graph, Graph> without_common_end(const Pair& pair) {
  auto [before, after] = pair.narrowed();
  std::set<std::pair<Value, Value>> pending;
  for (const auto& [first, second] : std::views::zip(before.outputs, after.outputs))
    pending.emplace(first.value, second.value);
  before.outputs.clear();
  after.outputs.clear();
  while (!pending.empty()) {
    const auto [first, second] = pending.extract(std::prev(pending.end())).value();
    const Node& a = before.producer(first);
    const Node& b = after.producer(second);
    const auto may_match = [&](const auto& operands) {
      const auto [x, y] = operands;
      return before.type(x) == after.type(y) &&
             (!is_source(before.producer(x).op) || !is_source(after.producer(y).op) ||
              before.producer(x).op == after.producer(y).op);
    };
    if (first.result == second.result && are_alike(a, b) &&
        std::ranges::all_of(std::views::zip(a.inputs, b.inputs), may_match)) {
      for (const auto [x, y] : std::views::zip(a.inputs, b.inputs)) pending.emplace(x, y);
    } else {
      before.outputs.push_back({first});
      after.outputs.push_back({second});
    }
  }
  return {std::move(before), std::move(after)};
}

void cut_common_start(Graph& before, Graph& after) {
  const std::vector<bool> constant = constant_nodes(before);
  // Equal nodes get one number, whichever graph they are in.
  std::vector<const Node*> classes;
  std::map<Values, std::vector<NodeId>> by_operands;
  std::array<std::vector<NodeId>, 2> class_of;
  for (const auto [graph, numbers] : std::views::zip(std::array{&before, &after}, class_of)) {
    for (const Node& node : graph->nodes) {
      Values operands = node.inputs;
      for (Value& operand : operands) operand.node = numbers[operand.node];
      std::vector<NodeId>& candidates = by_operands[operands];
      const auto twin =
          std::ranges::find_if(candidates, [&](NodeId other) { return are_alike(*classes[other], node); });
      numbers.push_back(twin != candidates.end() ? *twin : candidates.emplace_back(classes.size()));
      if (numbers.back() == classes.size()) classes.push_back(&node);
    }
  }
  const std::set<NodeId> in_after(class_of[1].begin(), class_of[1].end());
  std::set<NodeId> cut;
  for (NodeId id = 0; id < before.nodes.size(); ++id) {
    const Node& node = before.nodes[id];
    const bool is_plain = node.results.size() == 1 && node.type().is_modelled() && is_float(node.type().dtype) &&
                          node.type().shape.is_static();
    if (is_plain && !constant[id] && !is_source(node.op) && in_after.contains(class_of[0][id]))
      cut.insert(class_of[0][id]);
  }
  for (const auto [graph, numbers] : std::views::zip(std::array{&before, &after}, class_of)) {
    for (const auto [node, number] : std::views::zip(graph->nodes, numbers)) {
      if (cut.contains(number)) node = {Input{fmt::format("{}{}", '\0', number)}, {}, node.results};
    }
  }
}

}  // namespace axcheck
