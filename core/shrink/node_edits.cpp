#include <set>
#include "axcheck/eval/fold.h"
#include "axcheck/shrink/edits.h"

namespace axcheck {
namespace {

std::vector<Value> computed_values(const Graph& graph) {
  std::vector<Value> values;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    for (uint32_t result = 0; !is_source(graph.nodes[id].op) && result < graph.nodes[id].results.size(); ++result) {
      values.push_back({id, result});
    }
  }
  return values;
}

Graph with_uses_moved(Graph graph, Value from, Value to) {
  for (Node& node : graph.nodes) std::ranges::replace(node.inputs, from, to);
  for (Output& output : graph.outputs) output.value = output.value == from ? to : output.value;
  return graph;
}

std::string free_input_name(const Graph& graph) {
  for (size_t number = 0;; ++number) {
    std::string name = plain_input_name(number);
    const auto has_it = [&](const Node& node) { return is<Input>(node.op) && node.as<Input>()->name == name; };
    if (std::ranges::none_of(graph.nodes, has_it) && !std::ranges::contains(graph.outputs, name, &Output::name))
      return name;
  }
}

/// The graph with an input in place of `value`. Extents that were derived from symbols become numbers.
Graph with_input_for(Graph graph, Value value) {
  Type type = graph.type(value);
  for (Extent& extent : type.shape) {
    if (!extent.name()) extent = extent.evaluate(graph.hints, 2);
  }
  Node input{Input{free_input_name(graph)}, {}, {type}};
  for (Node& node : graph.nodes) {
    for (Value& operand : node.inputs) operand = operand == value ? Value{} : Value{operand.node + 1, operand.result};
  }
  for (Output& output : graph.outputs)
    output.value = output.value == value ? Value{} : Value{output.value.node + 1, output.value.result};
  graph.nodes.insert(graph.nodes.begin(), std::move(input));
  return graph;
}

/// Makes scalars of the inputs and constants that `operand` is combined with, so that its shape need not match theirs.
Graph with_scalar_companions(Graph graph, Value operand) {
  for (const Node& node : graph.nodes) {
    if (!is<Pointwise>(node.op) || !std::ranges::contains(node.inputs, operand)) continue;
    for (const Value other : node.inputs) {
      Node& source = graph.nodes[other.node];
      if (other == operand || !source.type().is_modelled() || source.type().shape.has_no_elements()) continue;
      if (is<Input>(source.op) && !source.as<Input>()->preset) source.results[0].shape = {};
      if (const Tensor* data = graph.constant(other))
        source.op = Constant{Tensor::of(data->dtype(), {}, std::array{data->at(0)})};
    }
  }
  return graph;
}

/// The graph with each chosen node replaced by a unary function, on one of its operands.
Graph with_plain_ops(Graph graph, std::string_view function, size_t operand,
                     const std::function<bool(const Node&)>& is_chosen) {
  for (Node& node : graph.nodes) {
    if (is_chosen(node) && operand < node.inputs.size())
      node = {Pointwise::named(function), {node.inputs[operand]}, node.results};
  }
  for (const Node& node : graph.nodes) {
    if (!is_pointwise(node.op, "relu") || graph.type(node.inputs[0]).dtype != DType::boolean) continue;
    if (Node& source = graph.nodes[node.inputs[0].node]; is<Input>(source.op)) source.results[0].dtype = DType::f32;
  }
  return graph;
}

/// The graph with inputs in place of all that the nodes before `cut` compute from inputs.
Graph without_nodes_before(Graph graph, NodeId cut) {
  const std::vector<bool> constant = constant_nodes(graph);
  std::set<Value> crossing;
  for (const Node& node : graph.nodes | std::views::drop(cut)) {
    for (const Value input : node.inputs) {
      if (input.node < cut && !constant[input.node] && !is_source(graph.producer(input).op)) crossing.insert(input);
    }
  }
  for (NodeId added = 0; const Value value : crossing)
    graph = with_input_for(std::move(graph), {value.node + added++, value.result});
  return graph;
}

/// The graph that ends before `cut`, with the values that were read beyond it as outputs.
Graph without_nodes_from(Graph graph, NodeId cut) {
  const std::vector<bool> constant = constant_nodes(graph);
  std::erase_if(graph.outputs, [&](const Output& output) { return output.value.node >= cut; });
  for (const Node& node : graph.nodes | std::views::drop(cut)) {
    for (const Value input : node.inputs) {
      const bool computed = input.node < cut && !constant[input.node] && !is_source(graph.producer(input).op);
      if (computed && !std::ranges::contains(graph.outputs, input, &Output::value)) graph.outputs.push_back({input});
    }
  }
  return graph;
}

/// Cuts off a half of the graph, or else a quarter, and so on, so that a model takes few tries.
bool cut_off_parts(const Graph& graph, std::span<const Value> values, const Offer& offer) {
  for (size_t part = values.size() / 2; part >= 2; part /= 2) {
    if (offer(without_nodes_from(graph, values[values.size() - part].node))) return true;
    if (offer(without_nodes_before(graph, values[part].node))) return true;
  }
  return false;
}

}  // namespace

bool edit_nodes(const Graph& graph, const Offer& offer) {
  const std::vector<Value> values = computed_values(graph);
  if (cut_off_parts(graph, values, offer)) return true;
  // Some faults need only a certain wiring, whatever the ops are.
  if (offer(with_plain_ops(graph, "relu", 0, [](const Node& node) { return !is_source(node.op); }))) return true;
  for (const Value value : values) {
    Graph draft = graph;
    const auto output = std::ranges::find(graph.outputs, value, &Output::value);
    draft.outputs = {output != graph.outputs.end() ? *output : Output{value}};
    if (offer(std::move(draft))) return true;
  }
  for (const Value value : values | std::views::reverse) {
    if (offer(with_input_for(graph, value))) return true;
  }
  for (const Value value : values) {
    const std::optional<Tensors> data = fold_node(graph, graph.producer(value));
    if (!data || data->size() != 1) continue;
    Graph draft = graph;
    draft.nodes[value.node] = {Constant{data->front()}, {}, {data->front().type()}};
    if (offer(std::move(draft))) return true;
  }
  for (size_t position = 0; position < graph.outputs.size(); ++position) {
    Graph draft = graph;
    draft.outputs.erase(draft.outputs.begin() + static_cast<ptrdiff_t>(position));
    if (offer(std::move(draft))) return true;
  }
  for (const Value value : values) {
    for (const Value operand : graph.producer(value).inputs) {
      const Graph bypassed = with_uses_moved(graph, value, operand);
      if (offer(bypassed)) return true;
      if (graph.shape(operand) != graph.shape(value) && offer(with_scalar_companions(bypassed, operand))) return true;
    }
  }
  // Some nodes only go in pairs, such as a permute and its inverse.
  for (const Value value : values) {
    for (const Value operand : graph.producer(value).inputs) {
      for (const Value earlier : graph.producer(operand).inputs) {
        if (offer(with_uses_moved(graph, value, earlier))) return true;
      }
    }
  }
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (is<Constant>(node.op) && is_float(node.type().dtype) && offer(with_input_for(graph, {id}))) return true;
    for (size_t operand = 0; !is<Opaque>(node.op) && node.inputs.size() > 1 && operand < node.inputs.size();
         ++operand) {
      Graph draft = graph;
      draft.nodes[id].inputs.erase(draft.nodes[id].inputs.begin() + static_cast<ptrdiff_t>(operand));
      if (offer(std::move(draft))) return true;
    }
    for (size_t operand = 0; operand < std::min<size_t>(node.inputs.size(), 2); ++operand) {
      for (const char* function : {"relu", "identity"}) {
        if (offer(with_plain_ops(graph, function, operand, [&](const Node& other) { return other == node; })))
          return true;
      }
    }
  }
  return false;
}

}  // namespace axcheck
