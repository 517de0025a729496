// Turns sum(x) * (1/n) and sum(x) / n into mean(x). The fault takes n from the sizes that the graph was built for, even
// where they are symbolic. After XNNPACK de3504fd.

#include "axcheck/faults/faults.h"
#include "axcheck/ir/normalize.h"

namespace axcheck {

bool sum_to_mean(Graph& graph, bool faulty) {
  for (Node& node : graph.nodes) {
    const bool divides = is_pointwise(node.op, "div");
    if ((!divides && !is_pointwise(node.op, "mul")) || !is_float(node.type().dtype)) continue;
    const Node& sum = graph.producer(node.inputs[0]);
    const Tensor* scale = graph.constant(node.inputs[1]);
    const auto* reduce = sum.as<Reduce>();
    if (reduce == nullptr || reduce->kind != Reduce::Kind::sum || scale == nullptr || scale->shape().rank() != 0)
      continue;

    const Shape& shape = graph.shape(sum.inputs[0]);
    Extent count = 1;
    for (const int64_t axis : normalize(*reduce, shape.rank(), graph.dialect)->spelled()) count = count * shape[axis];
    if (!count.is_static() && !faulty) continue;
    const auto n = static_cast<double>(count.evaluate(graph.hints, 1));
    if (n == 0 || scale->at(0).real != round_to(scale->dtype(), divides ? n : 1 / n)) continue;
    Reduce mean = *reduce;
    mean.kind = Reduce::Kind::mean;
    node = {mean, sum.inputs, node.results};
    return true;
  }
  return false;
}

}  // namespace axcheck
