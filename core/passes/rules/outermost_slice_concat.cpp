// Some DSPs slice and join only along the outermost axis. This lowering adds movement to get there.
//
//   slice(x, axis=2)  ->  permute(slice(permute(x, [2,1,0]), axis=0), [2,1,0])

#include "axcheck/ir/normalize.h"
#include "axcheck/passes/rewriter.h"

namespace axcheck {
namespace {

/// Runs `op`, which works on `axis`, on axis 0 of the operands with those two axes swapped.
Value on_outermost_axis(Rewriter& graph, Op op, Axis axis, Values operands) {
  Spelled sources = AxisSet::all(graph.shape(operands[0]).size()).spelled();
  std::swap(sources[0], sources[axis.index]);
  const Permutation swap(sources);
  for (Value& operand : operands) operand = graph.add_permute(operand, swap);
  for_each_axis(op, [](int64_t& spelled) { spelled = 0; });
  return graph.add_permute(graph.add(std::move(op), std::move(operands)), swap);
}

}  // namespace

Outcome outermost_slice_concat(Rewriter& graph, NodeId id) {
  const Node& node = graph.node(id);
  if (!is<Slice, Concat>(node.op) || graph.is_constant_data({id}))
    return declined("not a slice or a concat of live data");
  const int rank = node.type().rank();
  if (const auto* concat = node.as<Concat>()) {
    const Axis axis = valid_axis(concat->axis, rank);
    if (axis.index == 0) return declined("the axis is outermost already");
    return graph.propose({id}, on_outermost_axis(graph, *concat, axis, node.inputs));
  }
  const auto& ranges = node.as<Slice>()->ranges;
  const auto is_inner = [&](const Slice::Range& range) { return valid_axis(range.axis, rank).index != 0; };
  if (std::ranges::none_of(ranges, is_inner)) return declined("the axis is outermost already");
  Value sliced = node.inputs[0];
  for (const Slice::Range& range : ranges)
    sliced = on_outermost_axis(graph, Slice{{range}}, valid_axis(range.axis, rank), {sliced});
  return graph.propose({id}, sliced);
}

}  // namespace axcheck
