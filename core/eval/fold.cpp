#include "axcheck/eval/fold.h"

#include <cstring>

#include "axcheck/eval/native.h"
#include "axcheck/ir/definitions.h"

namespace axcheck {
namespace {

template <size_t kWidth>
void copy_elements(const std::byte* from, const Offsets& sources, std::byte* to) {
  static constexpr std::array<std::byte, kWidth> kZero{};
  for (const int64_t source : sources) {
    std::memcpy(to, source == kZeroFill ? kZero.data() : from + source * kWidth, kWidth);
    to += kWidth;
  }
}

Result<Tensors> move_bits(const Op& op, const TensorOperands& operands, const OperandTypes& types,
                          const Geometry& geometry) {
  std::vector<int64_t> indices;
  std::vector<std::byte> joined;
  if (is<Gather>(op)) {
    for (int64_t i = 0; i < operands[1]->size(); ++i) indices.push_back(operands[1]->at(i).whole);
  } else if (operands.size() > 1) {
    for (const Tensor* operand : operands) joined.append_range(operand->bytes());
  }
  const std::byte* from = joined.empty() ? operands[0]->bytes().data() : joined.data();
  Tensors results;
  for (const Type& type : geometry.results) {
    const Offsets sources = AX_TRY(movement_sources(op, types, geometry, results.size(), indices));
    std::byte* to = results.emplace_back(type.dtype, type.shape).mutable_data();
    switch (size_of(type.dtype)) {
      case 1: copy_elements<1>(from, sources, to); break;
      case 2: copy_elements<2>(from, sources, to); break;
      case 4: copy_elements<4>(from, sources, to); break;
      default: copy_elements<8>(from, sources, to);
    }
  }
  return results;
}

Result<Tensors> run_definition(const Composite& op, const TensorOperands& operands, const OperandTypes& types, Budget budget) {
  const Graph definition = AX_TRY(definition_of(op, types));
  std::vector<Tensor> values;
  values.reserve(definition.nodes.size());
  for (const Tensor* operand : operands) values.push_back(*operand);
  for (const Node& node : definition.nodes | std::views::drop(operands.size())) {
    TensorOperands inputs;
    for (const Value input : node.inputs) inputs.push_back(&values[input.node]);
    values.push_back(is<Constant>(node.op) ? *node.as<Constant>()->tensor : AX_TRY(run_op(node.op, inputs, definition.dialect, budget)).front());
  }
  return Tensors{values[definition.outputs[0].value.node]};
}

bool is_foldable(const Graph& graph, const Node& node) {
  if (is_source(node.op) || is<Opaque>(node.op)) return false;
  if (const auto* expand = node.as<Expand>(); expand != nullptr && !expand->target.is_static()) return false;
  if (const auto* reshape = node.as<Reshape>(); reshape != nullptr && !reshape->target.is_static()) return false;
  return std::ranges::all_of(node.inputs, [&](Value input) { return graph.constant(input) != nullptr; });
}

}  // namespace

Result<Tensors> run_op(const Op& op, const TensorOperands& operands, Dialect dialect, Budget budget) {
  OperandTypes types;
    for (const Tensor* operand : operands) types.push_back(&operand->type());
if (const auto* composite = std::get_if<Composite>(&op)) return run_definition(*composite, operands, types, budget);
if (is_view(op) || is_movement(op)) {
    Geometry geometry;
    AX_TRY(read_geometry(op, types, dialect, {}, geometry));
    if (is_view(op)) return Tensors{operands[0]->reshaped(geometry.results[0].shape)};
    for (const Type& type : geometry.results) AX_TRY(budget.spend_on(type.shape));
    return move_bits(op, operands, types, geometry);
  }
  NativeArithmetic arithmetic;
  Evaluator evaluator(arithmetic, dialect, {}, budget);
  std::vector<Arrays<Number>> loaded(operands.size());
  decltype(evaluator)::Operands arrays;
  for (size_t i = 0; i < operands.size(); ++i) {
    AX_TRY(evaluator.apply(Constant{*operands[i]}, {}, loaded[i]));
    arrays.push_back(loaded[i].data());
  }
  Arrays<Number> results;
  AX_TRY(evaluator.apply(op, arrays, results));
  return Tensors{Tensor::of(results[0].type.dtype, results[0].type.shape, results[0].data)};
}

std::optional<Tensors> fold_node(const Graph& graph, const Node& node) {
  if (!is_foldable(graph, node)) return std::nullopt;
  TensorOperands operands;
  for (const Value input : node.inputs) operands.push_back(graph.constant(input));
  Result<Tensors> results = run_op(node.op, operands, graph.dialect);
  return results ? std::optional(std::move(*results)) : std::nullopt;
}

std::optional<Graph> fold_constants(const Graph& graph) {
  if (std::ranges::none_of(graph.nodes, [&](const Node& node) { return is_foldable(graph, node); })) return {};
  Graph folded = graph.without_nodes();
  folded.nodes.reserve(graph.nodes.size());
  std::vector<Values> moved(graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    Node node = graph.nodes[id];
    for (Value& input : node.inputs) input = moved[input.node][input.result];
    if (std::optional<Tensors> results = fold_node(folded, node)) {
      for (Tensor& result : *results) moved[id].push_back(folded.add_constant(std::move(result)));
      continue;
    }
    const NodeId kept = folded.append(std::move(node)).node;
    for (uint32_t result = 0; result < graph.nodes[id].results.size(); ++result) moved[id].push_back({kept, result});
  }
  for (Output& output : folded.outputs) output.value = moved[output.value.node][output.value.result];
  return folded;
}

}  // namespace axcheck
