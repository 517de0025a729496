#include "axcheck/campaign/neighbourhoods.h"

#include "axcheck/ir/random.h"
#include "axcheck/ir/text.h"
#include "axcheck/shrink/shrink.h"

namespace axcheck {
namespace {

/// These nodes, with the constants that they read, and with inputs for their other operands.
Graph part_of(const Graph& graph, const std::set<NodeId>& members) {
  Graph part{.dialect = graph.dialect, .opset = graph.opset};
  std::map<Value, Value> moved;
  std::set<Value> read;
  size_t inputs = 0;
  const auto operand = [&](Value value) {
    read.insert(value);
    if (moved.contains(value)) return moved[value];
    if (const Tensor* data = graph.constant(value)) return moved[value] = part.add_constant(*data);
    Type type = graph.type(value);
    for (Extent& extent : type.shape) {
      if (!extent.name()) extent = extent.evaluate(graph.hints, 2);
      if (extent.name()) part.hints.set(*extent.name(), extent.evaluate(graph.hints, 2));
    }
    return moved[value] = part.add_input(plain_input_name(inputs++), type);
  };
  for (const NodeId id : members) {
    const Node& node = graph.nodes[id];
    const Result<Value> added =
        part.add(node.op, node.inputs | std::views::transform(operand) | std::ranges::to<Values>());
    for (uint32_t result = 0; added && result < node.results.size(); ++result)
      moved[{id, result}] = {added->node, result};
  }
  for (const auto& [old_value, value] : moved) {
    const bool is_output = !read.contains(old_value) || std::ranges::contains(graph.outputs, old_value, &Output::value);
    if (is_output && !is_source(part.producer(value).op)) part.outputs.push_back({value});
  }
  return part;
}

bool is_modelled_op(const Node& node) { return !is_source(node.op) && !is<Opaque>(node.op); }

/// For each node, the modelled ops that it reads or that read it.
std::vector<std::vector<NodeId>> neighbours_in(const Graph& graph) {
  std::vector<std::vector<NodeId>> neighbours(graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    for (const Value input : graph.nodes[id].inputs) {
      if (!is_modelled_op(graph.nodes[id]) || !is_modelled_op(graph.producer(input))) continue;
      neighbours[id].push_back(input.node);
      neighbours[input.node].push_back(id);
    }
  }
  return neighbours;
}

}  // namespace

std::vector<Graph> neighbourhoods(const Graph& model, uint64_t seed) {
  constexpr size_t kMostTries = 600;
  constexpr int64_t kMostElements = 1024;
  const std::vector<std::vector<NodeId>> neighbours = neighbours_in(model);
  std::vector<NodeId> centres;
  for (NodeId id = 0; id < model.nodes.size(); ++id) {
    if (is_modelled_op(model.nodes[id])) centres.push_back(id);
  }
  Random random(seed);
  std::vector<Graph> parts;
  std::set<std::string> seen;
  for (size_t tries = 0; tries < std::min(kMostTries, 8 * centres.size()); ++tries) {
    std::vector<NodeId> members{
        centres[centres.size() > kMostTries ? random.below(centres.size()) : tries % centres.size()]};
    for (uint64_t steps = 3 + random.below(12); steps > 0; --steps) {
      const std::vector<NodeId>& near =
          neighbours[members[random.below(2) == 0 ? members.size() - 1 : random.below(members.size())]];
      const NodeId next = near.empty() ? members[0] : near[random.below(near.size())];
      if (!std::ranges::contains(members, next)) members.push_back(next);
    }
    Graph part = part_of(model, {members.begin(), members.end()});
    if (part.outputs.empty() || !seen.insert(to_text(part, TextStyle::brief)).second) continue;
    if (std::optional<Graph> small = scaled_down(std::move(part), kMostElements)) parts.push_back(std::move(*small));
  }
  return parts;
}

Graph rewritten_part(const Graph& before, const Graph& after) {
  const std::vector<std::vector<NodeId>> neighbours = neighbours_in(before);
  std::vector<bool> matched(after.nodes.size());
  std::set<NodeId> members;
  for (NodeId id = 0; id < before.nodes.size(); ++id) {
    const Node& node = before.nodes[id];
    if (is_source(node.op)) continue;
    NodeId twin = 0;
    while (twin < matched.size() &&
           (matched[twin] || after.nodes[twin].op != node.op || after.nodes[twin].results != node.results))
      ++twin;
    if (twin < matched.size()) {
      matched[twin] = true;
    } else {
      members.insert(id);
      members.insert(neighbours[id].begin(), neighbours[id].end());
    }
  }
  return part_of(before, members);
}

}  // namespace axcheck
