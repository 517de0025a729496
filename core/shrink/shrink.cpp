#include "axcheck/shrink/shrink.h"

#include "axcheck/shrink/edits.h"

namespace axcheck {
namespace {

/// How many things about an op a reader has to stop at.
int64_t oddness(Op op) {
  int64_t count = 0;
  for_each_axis(op, [&](int64_t axis) { count += axis < 0 ? 2 : 1; });
  const auto plain_bound = [](int64_t bound) { return bound >= 0 && bound < kMaxElements; };
  std::visit(Overloaded{
                 [&](const Slice& slice) {
                   for (const Slice::Range& range : slice.ranges) {
                     count +=
                         (range.step != 1) + (range.start != 0) + !plain_bound(range.start) + !plain_bound(range.end);
                   }
                 },
                 [&](const Pad& pad) { count += pad.mode != Pad::Mode::constant; },
                 [&](const Reshape& reshape) {
                   count += std::ranges::count_if(reshape.target, [](const Extent& e) { return e <= 0; });
                 },
                 [&](const Reduce& reduce) {
                   count += reduce.keep_dims + reduce.noop_if_empty + (reduce.kind != Reduce::Kind::sum);
                 },
                 [&](const Pointwise& pointwise) { count += !pointwise.is("add") && !pointwise.is("neg"); },
                 [&](const Constant&) { ++count; },
                 [](const auto&) {},
             },
             op);
  return count;
}

/// Smaller is simpler. Every accepted edit lowers it, so shrinking ends.
std::array<int64_t, 6> measure(const Graph& graph) {
  int64_t edges = std::ssize(graph.outputs);
  int64_t axes = 0;
  int64_t symbolic = 0;
  int64_t lengths = 0;
  int64_t odd = graph.dialect != Dialect::onnx;
  for (const Node& node : graph.nodes) {
    edges += std::ssize(node.inputs);
    odd += oddness(node.op);
    for (const Type& type : node.results) {
      axes += type.rank();
      odd += type.dtype != DType::f32;
      for (const Extent& extent : type.shape) {
        symbolic += !extent.is_static();
        lengths += extent == 0 ? 3 : std::min(extent.evaluate(graph.hints, 1), kMaxElements);
      }
    }
  }
  return {static_cast<int64_t>(graph.op_count()), edges, axes, symbolic, lengths, odd};
}

/// Infers a draft's types afresh, and leaves out whatever the outputs do not need.
Result<Graph> settle(Graph draft) {
  std::vector<bool> live = live_nodes(draft);
  for (const NodeId input : draft.inputs())
    live[input] = std::ranges::contains(draft.outputs, input, [](const Output& o) { return o.value.node; });
  for (NodeId id = 0; id < draft.nodes.size(); ++id) {
    for (const Value input : draft.nodes[id].inputs) live[input.node] = live[input.node] || live[id];
  }
  draft = keep_nodes(std::move(draft), live);
  Graph graph{{}, draft.outputs, draft.dialect, draft.opset, {}, draft.provenance};
  for (const Node& node : draft.nodes) {
    const auto defined = [&](Value input) { return input.result < graph.nodes[input.node].results.size(); };
    if (!std::ranges::all_of(node.inputs, defined)) return invalid("a result is gone");
    AX_TRY(graph.add_like(node, node.inputs));
  }
  for (const std::string& symbol : input_symbols(graph)) {
    if (const Extent* hint = draft.hints.find(symbol)) graph.hints.set(symbol, *hint);
  }
  AX_TRY(validate(graph));
  return graph;
}

}  // namespace

bool offer_simpler(const Graph& graph, const std::function<bool(Graph)>& accept) {
  const auto current = measure(graph);
  const Offer offer = [&](Graph draft) {
    Result<Graph> settled = settle(std::move(draft));
    return settled && measure(*settled) < current && accept(std::move(*settled));
  };
  return offer(graph) || edit_nodes(graph, offer) || edit_axes(graph, offer) || edit_attributes(graph, offer);
}

Graph shrink(Graph graph, const std::function<bool(const Graph&)>& fails) {
  for (std::optional<Graph> simpler;; graph = std::move(*simpler)) {
    const auto accept = [&](Graph candidate) { return fails(simpler.emplace(std::move(candidate))); };
    if (!offer_simpler(graph, accept)) return graph;
  }
}

}  // namespace axcheck
