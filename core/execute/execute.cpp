#include "axcheck/execute/execute.h"

#include <unordered_set>

#include "axcheck/eval/fold.h"
#include "axcheck/eval/run.h"
#include "axcheck/kernels/kernels.h"

namespace axcheck {
namespace {

Result<Tensor> feed_for(const Input& input, const Feeds& feeds) {
  if (const auto feed = feeds.find(input.name); feed != feeds.end()) return feed->second;
  if (input.preset) return *input.preset;
  return invalid("input '{}' has no data", input.name);
}

Result<Binding> sizes_from(const Graph& graph, const Feeds& feeds) {
  Binding sizes;
  for (const NodeId id : graph.inputs()) {
    const Input& input = *graph.nodes[id].as<Input>();
    const Type& declared = graph.nodes[id].type();
    const Tensor feed = AX_TRY(feed_for(input, feeds));
    for (const auto& [extent, size] : std::views::zip(declared.shape, feed.shape())) {
      if (extent.name() && sizes.find(*extent.name()) == nullptr) sizes.set(*extent.name(), size);
    }
    if (bound_type(declared, sizes) != feed.type()) {
      return invalid("input '{}' must be {}, but its data is {}", input.name, bound_type(declared, sizes), feed.type());
    }
  }
  return sizes;
}

/// Whether the kernel accumulates as the op asks.
bool has_kernel(const Node& node) {
  const auto* reduce = node.as<Reduce>();
  return is<Permute>(node.op) ||
         (reduce != nullptr && reduce->kind != Reduce::Kind::argmax && reduce->accumulator == DType::unknown);
}

Result<Tensors> run_kernel(const Node& node, const Tensor& operand, Dialect dialect) {
  Spelled shape;
  for (const Extent& extent : operand.shape()) shape.push_back(extent.value());
  const kernels::Source source{operand.bytes(), operand.dtype(), {shape.data(), shape.size()}};
  Tensor result(node.type().dtype, node.type().shape);
  const std::span<std::byte> bytes(result.mutable_data(), result.bytes().size());
  if (const auto* reduce = node.as<Reduce>()) {
    const Spelled axes = normalize(*reduce, operand.shape().rank(), dialect)->spelled();
    AX_TRY(kernels::reduce(source, reduce->kind, {axes.data(), axes.size()}, AxisPolicy::strict, bytes));
  } else {
    const Spelled order = normalize(*node.as<Permute>(), operand.shape().rank(), dialect)->spelled();
    AX_TRY(kernels::permute(source, {order.data(), order.size()}, bytes));
  }
  return Tensors{std::move(result)};
}

/// Counts from the elements that a movement op copies. Only a gather is charged for reading one of them twice.
int64_t traffic_of(const Graph& graph, const Node& node, const TensorOperands& operands) {
  const OperandTypes types = graph.types(node.inputs);
  Geometry geometry;
  std::ignore = read_geometry(node.op, types, graph.dialect, {}, geometry);
  std::vector<int64_t> indices;
  for (int64_t i = 0; is<Gather>(node.op) && i < operands[1]->size(); ++i) indices.push_back(operands[1]->at(i).whole);
  int64_t elements = 0;
  for (size_t result = 0; result < node.results.size(); ++result) {
    const Offsets sources = *movement_sources(node.op, types, geometry, result, indices);
    std::unordered_set<int64_t> read(sources.begin(), sources.end());
    if (is<Pad>(node.op))
      std::erase_if(read, [&](int64_t source) { return source == kZeroFill || source == operands[0]->size(); });
    elements += std::ssize(sources) + (is<Gather>(node.op) ? std::ssize(sources) : std::ssize(read));
  }
  return elements * size_of(node.type().dtype);
}

}  // namespace

Result<std::vector<Tensor>> execute(const Graph& symbolic, const Feeds& feeds, int64_t* bytes_moved) {
  if (const std::optional<NodeId> id = live_opaque_node(symbolic)) {
    return unmodelled("node '{}': {} is not modelled, so it cannot be run", name_of(symbolic, *id),
                      symbolic.nodes[*id].as<Opaque>()->type);
  }
  const Graph graph = AX_TRY(bind_symbols(symbolic, with_inner_symbols(symbolic, AX_TRY(sizes_from(symbolic, feeds)))));
  const std::vector<bool> constant = constant_nodes(graph);
  return run_graph(graph, feeds, [&](NodeId id, const TensorOperands& operands) {
    const Node& node = graph.nodes[id];
    Result<Tensors> results = has_kernel(node) ? run_kernel(node, *operands[0], graph.dialect)
                                               : run_op(node.op, operands, graph.dialect, Budget::unlimited());
    if (results && bytes_moved != nullptr && is_movement(node.op) && !constant[id])
      *bytes_moved += traffic_of(graph, node, operands);
    return results;
  });
}

}  // namespace axcheck
