#include "axcheck/cost/cost.h"

#include "axcheck/ir/normalize.h"

namespace axcheck {
namespace {

int64_t elements(const Shape& shape, CostSizes sizes) {
  int64_t count = 1;
  for (const Extent& extent : shape) {
    count = Extent::saturating_product(count, std::max<int64_t>(extent.evaluate(sizes.known, sizes.otherwise), 0));
  }
  return count;
}

Shape left_after_cropping(const Pad& pad, Shape shape) {
  for (const Pad::Margin& margin : pad.margins) {
    Extent& extent = shape[valid_axis(margin.axis, shape.rank())];
    extent = extent + std::min<int64_t>(margin.before, 0) + std::min<int64_t>(margin.after, 0);
  }
  return shape;
}

}  // namespace

CostSizes large_sizes() {
  static const Binding kNoneKnown;
  return {kNoneKnown, 1024};
}

int64_t bytes_in(const Type& type, CostSizes sizes) {
  return Extent::saturating_product(elements(type.shape, sizes), size_of(type.dtype));
}

int64_t bytes_moved(const Node& node, const OperandTypes& operands, const Backend& backend, CostSizes sizes) {
  if (!moves_data(node.op) || (backend.is_free && backend.is_free(node.op, operands))) return 0;
  const int64_t written = elements(is<Split>(node.op) ? operands[0]->shape : node.type().shape, sizes);
  int64_t read = written;
  // These may write some elements more than once, but need to read each only once.
  if (is<Expand, Composite>(node.op)) read = std::min(written, elements(operands[0]->shape, sizes));
  if (const auto* pad = node.as<Pad>()) read = elements(left_after_cropping(*pad, operands[0]->shape), sizes);
  return Extent::saturating_product(read + written, size_of(node.type().dtype));
}

std::vector<int64_t> bytes_by_node(const Graph& graph, const Backend& backend) {
  SmallVector<bool, 64> constant;
  std::vector<int64_t> bytes(graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    constant.push_back(is_constant_data(node, [&](NodeId input) { return constant[input]; }));

    if (!constant[id] && moves_data(node.op))
      bytes[id] = bytes_moved(node, graph.types(node.inputs), backend, {graph.hints});
  }
  return bytes;
}

int64_t bytes_moved(const Graph& graph, const Backend& backend) {
  return std::ranges::fold_left(bytes_by_node(graph, backend), Extent(), std::plus()).value();
}

}  // namespace axcheck
