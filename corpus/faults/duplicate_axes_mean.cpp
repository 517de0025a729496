// Lowers a mean to a sum and a division. The fault counts an axis that is listed twice twice in the divisor. After
// XNNPACK de3504fd.

#include "axcheck/faults/faults.h"
#include "axcheck/ir/normalize.h"

namespace axcheck {

bool duplicate_axes_mean(Graph& graph, bool faulty) {
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node mean = graph.nodes[id];
    const auto* reduce = mean.as<Reduce>();
    if (reduce == nullptr || reduce->kind != Reduce::Kind::mean || mean.type().dtype != DType::f32) continue;
    const Shape shape = graph.shape(mean.inputs[0]);
    if (!shape.is_static() || shape.has_no_elements()) continue;

    const Spelled distinct = normalize(*reduce, shape.rank(), graph.dialect)->spelled();
    double count = 1;
    for (const int64_t spelled : faulty && !reduce->axes.empty() ? reduce->axes : distinct) {
      if (const Result<Axis> axis = normalize_axis(spelled, shape.rank()))
        count *= static_cast<double>(shape[*axis].value());
    }
    Reduce sum = *reduce;
    sum.kind = Reduce::Kind::sum;
    const Tensor divisor = Tensor::of(DType::f32, {}, std::array{Number::of_real(count)});

    for (Node& node : graph.nodes) {
      for (Value& input : node.inputs) input.node += input.node >= id ? 2 : 0;
    }
    for (Output& output : graph.outputs) output.value.node += output.value.node >= id ? 2 : 0;
    graph.nodes[id] = {Pointwise::named("div"), {{id}, {id + 1}}, mean.results};
    graph.nodes.insert(graph.nodes.begin() + id,
                       {Node{sum, mean.inputs, mean.results}, Node{Constant{divisor}, {}, {divisor.type()}}});
    return true;
  }
  return false;
}

}  // namespace axcheck
