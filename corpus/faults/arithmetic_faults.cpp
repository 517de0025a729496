// Rewrites of reductions, scales and bounds.

#include "axcheck/faults/draft.h"

namespace axcheck::faults {
namespace {

using enum Reduce::Kind;

Extent count_of(const Shape& shape, const Spelled& axes) {
  Extent count = 1;
  for (const int64_t spelled : axes) {
    if (const Result<Axis> axis = normalize_axis(spelled, shape.rank())) count = count * shape[*axis];
  }
  return count;
}

/// A value times, or over, a scalar constant.
struct Scaling {
  Value value;
  Value constant;
  double scalar;
  bool divides;
};

std::optional<Scaling> scaling_at(const Draft& graph, Value at) {
  const Node& node = graph.node(at);
  const bool divides = is_pointwise(node.op, "div");
  if (!divides && !is_pointwise(node.op, "mul")) return std::nullopt;
  const size_t side = !divides && graph.scalar(node.inputs[0]) ? 0 : 1;
  return graph.scalar(node.inputs[side]).transform([&](double scalar) {
    return Scaling{node.inputs[1 - side], node.inputs[side], scalar, divides};
  });
}

}  // namespace

// Turns sum(x) * (1/n) and sum(x) / n into mean(x). The fault takes n from the sizes that the graph was built for, even
// where they are symbolic. After XNNPACK de3504fd.
bool sum_to_mean(Draft& graph, Value at, bool faulty) {
  const std::optional<Scaling> scaling = scaling_at(graph, at);
  const std::optional<AxisSet> axes = scaling ? graph.reduced_axes(scaling->value, sum) : std::nullopt;
  if (!axes) return false;
  const Value data = graph.operand(scaling->value);
  const Extent count = count_of(graph.shape(data), axes->spelled());
  const auto n = static_cast<double>(count.evaluate(graph.graph.hints, 1));
  if ((!count.is_static() && !faulty) || n == 0 ||
      scaling->scalar != round_to(graph.dtype(at), scaling->divides ? n : 1 / n))
    return false;
  Reduce op = *graph.op<Reduce>(scaling->value);
  op.kind = mean;
  return graph.replace(at, graph.add(op, {data}));
}

// Lowers a mean to a sum and a division. The fault counts an axis that is listed twice twice in the divisor. After
// XNNPACK de3504fd.
bool duplicate_axes_mean(Draft& graph, Value at, bool faulty) {
  const std::optional<AxisSet> axes = graph.reduced_axes(at, mean);
  if (!axes || graph.dtype(at) != DType::f32) return false;
  const Shape& shape = graph.shape(graph.operand(at));
  if (!shape.is_static() || shape.has_no_elements()) return false;
  Reduce op = *graph.op<Reduce>(at);
  op.kind = sum;
  const Extent count = count_of(shape, faulty && !op.axes.empty() ? op.axes : axes->spelled());
  const Value total = graph.add(op, {graph.operand(at)});
  return graph.replace(at, graph.add(Pointwise::named("div"),
                                     {total, graph.add_scalar(DType::f32, static_cast<double>(count.value()))}));
}

// Spells a sum's axes plainly. The fault keeps one axis when all are out of range. After XNNPACK c89e13a2.
bool all_axes_out_of_range(Draft& graph, Value at, bool faulty) {
  std::optional<AxisSet> axes = graph.reduced_axes(at, sum);
  if (!axes) return false;
  const Reduce& op = *graph.op<Reduce>(at);
  if (faulty && axes->empty() && !op.axes.empty() && !graph.shape(graph.operand(at)).empty()) axes->insert({0});
  return op != with_axes(op, *axes) && graph.replace(at, graph.add(with_axes(op, *axes), {graph.operand(at)}));
}

// Scales an fp16 sum in fp32. The fault widens the scalar even if it has another user.
bool widen_shared_scalar(Draft& graph, Value at, bool faulty) {
  const std::optional<Scaling> scaling = graph.dtype(at) == DType::f16 ? scaling_at(graph, at) : std::nullopt;
  if (!scaling || !graph.reduced_axes(scaling->value, sum) || !graph.only_user(scaling->value)) return false;
  if (!faulty && !graph.only_user(scaling->constant)) return false;
  const Value total =
      graph.add(graph.node(scaling->value).op, {graph.add(Cast{DType::f32}, {graph.operand(scaling->value)})});
  const Value scalar = graph.add_scalar(DType::f32, scaling->scalar);
  graph.replace(scaling->constant, scalar);
  return graph.replace(at, graph.add(Cast{DType::f16}, {graph.add(graph.node(at).op, {total, scalar})}));
}

// Folds a multiply into the scale of the quantize after it. The fault multiplies the scale, where it must divide it.
// After ExecuTorch 11946.
bool mul_into_scale(Draft& graph, Value at, bool faulty) {
  const std::optional<Scaling> scaling =
      graph.op<Quantize>(at) != nullptr ? scaling_at(graph, graph.operand(at)) : std::nullopt;
  Values operands = graph.node(at).inputs;
  if (!scaling || scaling->divides || scaling->scalar <= 0 || graph.dtype(operands[0]) != DType::f32 ||
      graph.graph.constant(operands[1]) == nullptr)
    return false;
  operands[0] = scaling->value;
  operands[1] = graph.add_scaled(operands[1], faulty ? scaling->scalar : 1 / scaling->scalar);
  return graph.replace(at, graph.add(graph.node(at).op, operands));
}

// Turns a maximum with a one-element constant into a clip. The fault overlooks that the constant may raise the rank.
// After XNNPACK 82367b51.
bool clamp_loses_rank(Draft& graph, Value at, bool faulty) {
  if (!is_pointwise(graph.node(at).op, "maximum") || !is_float(graph.dtype(at))) return false;
  const Value data = graph.operand(at);
  const Tensor* bound = graph.graph.constant(graph.operand(at, 1));
  if (bound == nullptr || bound->size() != 1 || (!faulty && graph.shape(data) != graph.shape(at))) return false;
  const Values operands{data, graph.add_scalar(bound->dtype(), bound->at(0).real),
                        graph.add_scalar(bound->dtype(), INFINITY)};
  return graph.replace(at, graph.add(Pointwise::named("clip"), operands));
}

// Turns a sum of one element into a reshape. The fault skips a sum of none too. After XNNPACK d94380b5.
bool empty_reduction(Draft& graph, Value at, bool faulty) {
  const std::optional<AxisSet> axes = graph.reduced_axes(at, sum);
  if (!axes || !graph.shape(at).is_static() || graph.dtype(at) != graph.dtype(graph.operand(at))) return false;
  const Extent count = count_of(graph.shape(graph.operand(at)), axes->spelled());
  if ((count != 1 && !(faulty && count == 0)) || !graph.shape(graph.operand(at)).is_static()) return false;
  return graph.replace(at, graph.add(Reshape{graph.shape(at), true}, {graph.operand(at)}));
}

// Folds a scaling into the weights of a convolution. The fault does so even if its result has another user. After
// tf2onnx 1528.
bool scale_into_shared_conv(Draft& graph, Value at, bool faulty) {
  const std::optional<Scaling> scaling = graph.dtype(at) == DType::f32 ? scaling_at(graph, at) : std::nullopt;
  if (!scaling || scaling->divides || name_of(graph.node(scaling->value).op) != "conv") return false;
  const auto parameters = graph.node(scaling->value).inputs | std::views::drop(1);
  if (std::ranges::any_of(parameters, [&](Value value) { return graph.graph.constant(value) == nullptr; }))
    return false;
  if (!faulty && !graph.only_user(scaling->value)) return false;
  for (Value& parameter : parameters) parameter = graph.add_scaled(parameter, scaling->scalar);
  return graph.replace(at, scaling->value);
}

// Gives an fp16 sum its accumulator. The fault makes that fp16. After candle 3717.
bool fp16_running_sum(Draft& graph, Value at, bool faulty) {
  if (graph.dtype(at) != DType::f16 || !graph.reduced_axes(at, sum) ||
      graph.op<Reduce>(at)->accumulator != DType::unknown)
    return false;
  std::get<Reduce>(graph.node(at).op).accumulator = faulty ? DType::f16 : DType::f32;
  return true;
}

}  // namespace axcheck::faults
