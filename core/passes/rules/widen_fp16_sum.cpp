// An fp16 sum that is about to be scaled down may overflow, or lose its low bits, on the way.
//
//   mul(sum(x: f16), c)  ->  cast(mul(sum(cast(x, f32)), c as f32), f16)
//
// Turning it into a mean would be unsound: c matches the count only at the size that the graph was built for.

#include "axcheck/passes/rewriter.h"

namespace axcheck {
namespace {

bool is_private_sum(const Rewriter& graph, Value value) {
  const auto* reduce = graph.producer(value).as<Reduce>();
  return reduce != nullptr && (reduce->kind == Reduce::Kind::sum || reduce->kind == Reduce::Kind::sum_squares) &&
         graph.has_one_user(value);
}

bool is_private_scalar(const Rewriter& graph, Value value) {
  return is<Constant>(graph.producer(value).op) && graph.shape(value).is_all_ones() && graph.has_one_user(value);
}

}  // namespace

Outcome widen_fp16_sum(Rewriter& graph, NodeId id) {
  const Node& scaling = graph.node(id);
  const bool multiplies = is_pointwise(scaling.op, "mul");
  if ((!multiplies && !is_pointwise(scaling.op, "div")) || scaling.type().dtype != DType::f16)
    return declined("not an fp16 scaling");
  const size_t sum_side = multiplies && is_private_sum(graph, scaling.inputs[1]) ? 1 : 0;
  const Value sum = scaling.inputs[sum_side];
  const Value scalar = scaling.inputs[1 - sum_side];
  if (!is_private_sum(graph, sum)) return declined("the operand is not a single-use sum");
  if (!is_private_scalar(graph, scalar)) return declined("the scale is not a single-use constant scalar");

  Reduce wide = *graph.producer(sum).as<Reduce>();
  if (wide.accumulator != DType::f64) wide.accumulator = DType::unknown;
  const Tensor& scale = *graph.producer(scalar).as<Constant>()->tensor;
  Values operands(2);
  operands[sum_side] = graph.add_for(sum.node, wide, {graph.add(Cast{DType::f32}, graph.producer(sum).inputs)});
  operands[1 - sum_side] = graph.add(Constant{Tensor::of(DType::f32, scale.shape(), std::array{scale.at(0)})}, {});
  return graph.propose({id}, graph.add(Cast{DType::f16}, {graph.add_for(id, scaling.op, operands)}));
}

}  // namespace axcheck
