// Reduction axes are a set, but lenient dialects let the list repeat an axis or name one that does not exist.
//
//   mean(x[2,3], axes=[1,-1,4])  ->  mean(x, axes=[1])
//
// A list that names no real axis reduces nothing, which an empty list would not say by itself.

#include "axcheck/ir/normalize.h"
#include "axcheck/passes/rewriter.h"

namespace axcheck {

Outcome normalize_reduction_axes(Rewriter& graph, NodeId id) {
  const Node& node = graph.node(id);
  const auto* reduce = node.as<Reduce>();
  if (reduce == nullptr) return declined("not a reduction");
  const AxisSet axes = *normalize(*reduce, graph.shape(node.inputs[0]).rank(), graph.dialect());
  if (std::ssize(reduce->axes) <= axes.size()) return declined("every entry names an axis of its own");
  return graph.propose({id}, graph.add_for(id, with_axes(*reduce, axes), node.inputs));
}

}  // namespace axcheck
