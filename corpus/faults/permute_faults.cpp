// Rewrites that move or remove permutes.

#include "axcheck/cost/cost.h"
#include "axcheck/eval/fold.h"
#include "axcheck/faults/draft.h"
#include "axcheck/layout/algebra.h"
#include "axcheck/layout/carry.h"

namespace axcheck::faults {
namespace {

Permutation adapted_by_position(const Permutation& order, Axis position) {
  Spelled sources = order.spelled();
  for (int64_t& source : sources) source += source >= position.index ? 1 : 0;
  sources.insert(sources.begin() + position.index, position.index);
  return Permutation(sources);
}

/// The slice at `at`, on the tensor that its operand permutes.
Value slice_unpermuted(Draft& graph, Value at, const Permutation& order) {
  Op op = graph.node(at).op;
  for_each_axis(op, [&](int64_t& axis) { axis = order.source_of(valid_axis(axis, order.rank())).index; });
  return graph.add(op, {graph.operand(graph.operand(at))});
}

/// Puts in the place of the reduction at `at` one over `stored_axes` of `stored`, and what is left of the permute.
bool reduce_unpermuted(Draft& graph, Value at, Value stored, const Permutation& order, AxisSet axes,
                       AxisSet stored_axes) {
  const Reduce op = with_axes(*graph.op<Reduce>(at), stored_axes);
  const Value reduced = graph.add(op, {stored});
  return graph.replace(at, graph.add_permute(reduced, op.keep_dims ? order : without_positions(order, axes)));
}

/// A reduction of it would be larger, and so costlier to permute.
bool is_empty(const Draft& graph, Value value) {
  return graph.shape(value).elements().evaluate(graph.graph.hints, 1) <= 0;
}

bool is_binary(const Node& node) { return is<Pointwise>(node.op) && node.inputs.size() == 2; }

}  // namespace

// Removes the permutes around a chain of ops. At an unsqueeze, the new axis goes to d = p[i] in the unpermuted tensor.
// The fault emits d, but adapts the running permutation with the position i. After ExecuTorch 21551.
bool unsqueeze_position(Draft& graph, Value at, bool faulty) {
  std::optional<Permutation> order = graph.order(at);
  if (!order) return false;
  std::vector<std::pair<Value, Op>> chain;
  for (std::optional<Value> link = graph.only_user(at); link; link = graph.only_user(*link)) {
    const Node& node = graph.node(*link);
    if (const std::optional<Permutation> closing = graph.order(*link)) {
      if (chain.empty() || !order->then(*closing).is_identity()) return false;
      for (auto& [value, op] : chain) graph.node(value).op = std::move(op);
      graph.replace(at, graph.operand(at));
      return graph.replace(*link, chain.back().first);
    }
    if (node.inputs.size() != 1 || node.results.size() != 1 || is<Expand>(node.op)) return false;
    std::optional<Carried<Permutation>> carried = carry_down(site_of(graph.graph, link->node), 0, *order);
    if (!carried) return false;
    const auto* unsqueeze = node.as<Unsqueeze>();
    const bool slips = faulty && unsqueeze != nullptr && unsqueeze->axes.size() == 1;
    order = slips ? adapted_by_position(*order, valid_axis(unsqueeze->axes[0], node.type().rank())) : carried->result;
    chain.emplace_back(*link, std::move(carried->op));
  }
  return false;
}

// Slices before permuting. The fault does so whenever the slice drops data, even if the slice was free.
bool free_slice_moved(Draft& graph, Value at, bool faulty) {
  const std::optional<Permutation> order =
      graph.op<Slice>(at) != nullptr ? graph.sole_order(graph.operand(at)) : std::nullopt;
  if (!order || graph.shape(at) == graph.shape(graph.operand(at))) return false;
  const auto move = [&](Draft& draft) {
    return draft.replace(at, draft.add_permute(slice_unpermuted(draft, at, *order), *order));
  };
  Graph copy = graph.graph;
  Draft trial(copy);
  move(trial);
  const Backend& backend = **find_backend("cadence");
  return (faulty || bytes_moved(trial.settled(), backend) <= bytes_moved(graph.graph, backend)) && move(graph);
}

// Removes the permutes around an op with a constant. The fault reshapes a constant of lower rank, where it must permute
// it. After ExecuTorch 1.4.1.
bool constant_viewed(Draft& graph, Value at, bool faulty) {
  const std::optional<Permutation> closing = graph.order(at);
  if (!closing || !is_binary(graph.node(graph.operand(at))) || !graph.only_user(graph.operand(at))) return false;
  const Node& node = graph.node(graph.operand(at));
  const size_t side = graph.graph.constant(node.inputs[0]) != nullptr ? 0 : 1;
  const Tensor* data = graph.graph.constant(node.inputs[side]);
  if (data == nullptr || graph.order(node.inputs[1 - side]) != closing->inverse()) return false;

  const Tensor padded = data->reshaped(with_leading_ones(data->shape(), closing->rank()));
  Values operands(2, graph.operand(node.inputs[1 - side]));
  operands[side] =
      graph.graph.add_constant(faulty && data->shape().rank() < closing->rank()
                                   ? padded.reshaped(closing->apply(padded.shape()))
                                   : run_op(Permute{closing->spelled()}, {&padded}, Dialect::onnx).value().front());
  return graph.replace(at, graph.add(node.op, operands));
}

// Removes a reshape and a permute around a pointwise op. The fault takes any reshape to the permuted shape for a
// permute. After ExecuTorch 10662.
bool view_taken_for_permute(Draft& graph, Value at, bool faulty) {
  const std::optional<Permutation> order = graph.order(at);
  if (!order) return false;
  const Node& node = graph.node(graph.operand(at));
  if ((!is<Pointwise>(node.op) || node.inputs.size() != 1) && !is_pointwise(node.op, "clip")) return false;
  const Value view = node.inputs[0];
  if (graph.op<Reshape>(view) == nullptr || graph.shape(graph.operand(view)) != graph.shape(at)) return false;
  if (!faulty && !moves_only_unit_axes(*order, graph.shape(view))) return false;
  Values operands = node.inputs;
  operands[0] = graph.operand(view);
  return graph.replace(at, graph.add(node.op, operands));
}

// Removes a permute before an op with a one-element constant and a mean. The fault maps the mean's axes with the
// permutation as it was before the constant raised the rank. After ExecuTorch 21620.
bool broadcast_raises_rank(Draft& graph, Value at, bool faulty) {
  const std::optional<AxisSet> axes = graph.reduced_axes(at, Reduce::Kind::mean);
  if (!axes || !is_binary(graph.node(graph.operand(at))) || !graph.only_user(graph.operand(at))) return false;
  const Node& node = graph.node(graph.operand(at));
  const size_t side = graph.order(node.inputs[0]) ? 0 : 1;
  const std::optional<Permutation> order = graph.sole_order(node.inputs[side]);
  const Tensor* data = graph.graph.constant(node.inputs[1 - side]);
  if (!order || data == nullptr || data->size() != 1 || is_empty(graph, graph.operand(at))) return false;

  const Permutation padded = with_leading_axes(*order, node.type().rank());
  Spelled short_order = order->spelled();
  while (std::ssize(short_order) < padded.rank()) short_order.push_back(std::ssize(short_order));
  Values operands = node.inputs;
  operands[side] = graph.operand(operands[side]);
  return reduce_unpermuted(graph, at, graph.add(node.op, operands), padded, *axes,
                           sources_of(faulty ? Permutation(short_order) : padded, *axes));
}

// Removes a permute before a mean. The fault reads axes that are left out as none. After ExecuTorch 14883.
bool mean_without_axes(Draft& graph, Value at, bool faulty) {
  std::optional<AxisSet> axes = graph.reduced_axes(at, Reduce::Kind::mean);
  const std::optional<Permutation> order = axes ? graph.sole_order(graph.operand(at)) : std::nullopt;
  if (!order || is_empty(graph, graph.operand(at))) return false;
  if (faulty && graph.op<Reduce>(at)->axes.empty()) axes = AxisSet();
  return reduce_unpermuted(graph, at, graph.operand(graph.operand(at)), *order, *axes, sources_of(*order, *axes));
}

// Takes the unit axes out of a permute. The fault forgets that dropping one has moved its neighbour. After XNNPACK
// da533e01.
bool adjacent_unit_axes(Draft& graph, Value at, bool faulty) {
  std::optional<Permutation> order = graph.order(at);
  if (!order) return false;
  const Shape& shape = graph.shape(graph.operand(at));
  if (!shape.is_static() || shape.has_no_elements() || !std::ranges::contains(shape, Extent(1))) return false;
  Shape kept;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != 1) {
      kept.push_back(shape[axis]);
      continue;
    }
    const bool is_stale = faulty && axis > 0 && shape[axis - 1] == 1 && kept.rank() + 1 < order->rank();
    order = with_axis_replaced(*order, order->inverse().source_of({kept.rank() + (is_stale ? 1 : 0)}), 0);
  }
  const Value permuted = graph.add_permute(graph.add(Reshape{kept}, {graph.operand(at)}), *order);
  return graph.replace(at, graph.add(Reshape{graph.shape(at)}, {permuted}));
}

// Permutes before dequantizing. The fault remaps the axis with the permutation, not its inverse. After ONNX Runtime
// 12158.
bool dequantize_axis_inverse(Draft& graph, Value at, bool faulty) {
  const std::optional<Permutation> order = graph.order(at);
  if (!order || graph.op<Dequantize>(graph.operand(at)) == nullptr || !graph.only_user(graph.operand(at))) return false;
  Dequantize op = *graph.op<Dequantize>(graph.operand(at));
  Values operands = graph.node(graph.operand(at)).inputs;
  if (is_per_axis(graph.graph.type(operands[1])))
    op.axis = (faulty ? *order : order->inverse()).source_of(valid_axis(op.axis, order->rank())).index;
  operands[0] = graph.add_permute(operands[0], *order);
  return graph.replace(at, graph.add(op, operands));
}

// Slices and squeezes before permuting. The fault numbers the dropped axes as they were after the permute. After IREE
// 16202.
bool slice_index_space(Draft& graph, Value at, bool faulty) {
  if (graph.op<Squeeze>(at) == nullptr) return false;
  const Value slice = graph.operand(at);
  if (graph.op<Slice>(slice) == nullptr || !graph.only_user(slice)) return false;
  const std::optional<Permutation> order = graph.sole_order(graph.operand(slice));
  const AxisSet dropped = *normalize(*graph.op<Squeeze>(at), graph.shape(slice), graph.graph.dialect);
  if (!order || dropped.empty()) return false;
  const Squeeze squeeze{(faulty ? dropped : sources_of(*order, dropped)).spelled()};
  const Value squeezed = graph.add(squeeze, {slice_unpermuted(graph, slice, *order)});
  return graph.replace(at, graph.add_permute(squeezed, without_positions(*order, dropped)));
}

// Sinks equal permutes below a binary op, by putting the inverse on each operand and fusing. The fault puts the
// permutation itself there, which need never cancel. After BladeDISC 638.
bool never_cancels(Draft& graph, Value at, bool faulty) {
  const Node& node = graph.node(at);
  const std::optional<Permutation> order = is_binary(node) ? graph.sole_order(node.inputs[0]) : std::nullopt;
  if (!order || order->is_identity() || graph.sole_order(node.inputs[1]) != order ||
      graph.shape(node.inputs[0]) != graph.shape(node.inputs[1]))
    return false;
  Values operands = node.inputs;
  for (Value& operand : operands)
    operand = graph.add_permute(graph.operand(operand), order->then(faulty ? *order : order->inverse()));
  return graph.replace(at, graph.add_permute(graph.add(node.op, operands), *order));
}

}  // namespace axcheck::faults
