#include "axcheck/faults/draft.h"

namespace axcheck::faults {

Draft::Draft(Graph& edited) : graph(edited), size_(edited.nodes.size()) {
  constexpr size_t kMostAdded = 8;
  graph.nodes.reserve(size_ + kMostAdded);
}

std::optional<Value> Draft::only_user(Value value) const {
  if (std::ranges::contains(graph.outputs, value, &Output::value)) return std::nullopt;
  std::optional<Value> user;
  for (NodeId id = value.node + 1; id < size_; ++id) {
    if (std::ranges::contains(graph.nodes[id].inputs, value) && std::exchange(user, Value{id})) return std::nullopt;
  }
  return user;
}

std::optional<Permutation> Draft::order(Value value) const {
  const auto* permute = op<Permute>(value);
  if (permute == nullptr || !permute->flavour.empty()) return std::nullopt;
  return *normalize(*permute, shape(value).rank(), graph.dialect);
}

std::optional<AxisSet> Draft::reduced_axes(Value value, Reduce::Kind kind) const {
  const auto* reduce = op<Reduce>(value);
  if (reduce == nullptr || reduce->kind != kind) return std::nullopt;
  return *normalize(*reduce, shape(operand(value)).rank(), graph.dialect);
}

std::optional<double> Draft::scalar(Value value) const {
  const Tensor* data = graph.constant(value);
  if (data == nullptr || data->shape().rank() != 0 || !is_float(data->dtype())) return std::nullopt;
  return data->at(0).real;
}

Value Draft::add(Op op, Values inputs) {
  if (const Result<Value> added = graph.add(op, inputs)) return *added;
  return graph.append({std::move(op), inputs, {graph.type(inputs[0])}});
}

Value Draft::add_permute(Value input, const Permutation& order) {
  return order.is_identity() ? input : add(Permute{order.spelled()}, {input});
}

Value Draft::add_scalar(DType dtype, double value) {
  return graph.add_constant(Tensor::of(dtype, {}, std::array{Number::of_real(value)}));
}

Value Draft::add_scaled(Value constant, double factor) {
  const Tensor& data = *graph.constant(constant);
  Tensor scaled(data.dtype(), data.shape());
  for (int64_t i = 0; i < data.size(); ++i) scaled.set(i, Number::of_real(data.at(i).real * factor));
  return graph.add_constant(std::move(scaled));
}

bool Draft::replace(Value old_value, Value new_value) {
  for (Node& node : graph.nodes | std::views::take(size_)) std::ranges::replace(node.inputs, old_value, new_value);
  for (Output& output : graph.outputs) output.value = output.value == old_value ? new_value : output.value;
  return true;
}

Graph Draft::settled() const {
  Graph result = graph.without_nodes();
  result.nodes.reserve(graph.nodes.size() + 8);
  std::vector<std::optional<NodeId>> places(graph.nodes.size());
  const auto place = [&](this const auto& self, NodeId id) -> NodeId {
    if (places[id]) return *places[id];
    Node node = graph.nodes[id];
    for (Value& input : node.inputs) input.node = self(input.node);
    const Result<Value> added = result.add_like(node, node.inputs);
    return *(places[id] = (added ? *added : result.append(std::move(node))).node);
  };
  // Old nodes keep their order, which is how random ops are told apart.
  std::vector<bool> live(graph.nodes.size());
  const auto mark = [&](this const auto& self, NodeId id) -> void {
    if (live[id]) return;
    live[id] = true;
    for (const Value input : graph.nodes[id].inputs) self(input.node);
  };
  for (const Output& output : graph.outputs) mark(output.value.node);
  for (NodeId id = 0; id < live.size(); ++id) {
    if (live[id] || is<Input>(graph.nodes[id].op)) place(id);
  }
  for (Output& output : result.outputs) output.value.node = *places[output.value.node];
  return result;
}

}  // namespace axcheck::faults
