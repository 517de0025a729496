#include "axcheck/verify/narrowing.h"

#include "axcheck/verify/fingerprints.h"
#include "axcheck/verify/runs.h"

namespace axcheck {
namespace {

/// How many values of each graph are tried.
constexpr size_t kCandidates = 32;

Result<std::vector<Tensor>> values_of(Graph graph, std::span<const Value> values, const Feeds& feeds) {
  graph.outputs.clear();
  for (const Value value : values) graph.outputs.push_back({value});
  return run_watched(graph, feeds);
}

/// A region with the numbers that it gives on its feeds.
struct Evidence {
  const Region& region;
  const Feeds& feeds;
  Fingerprints old_prints;
  Fingerprints new_prints;

  static Result<Evidence> of(const Region& region, const Feeds& feeds, const Progress& progress) {
    return Evidence{region, feeds, AX_TRY(Fingerprints::of(region.before, feeds, progress)),
                    AX_TRY(Fingerprints::of(region.after, feeds, progress))};
  }

  NodeId first_wrong() const {
    const auto has_counterpart = [&](Value value, Match match) {
      return new_prints.find(value) == nullptr || old_prints.closest(*new_prints.find(value), match).has_value();
    };
    return first_wrong_node(region.after, region.after.outputs[0].value, has_counterpart, Difference::values);
  }
};

/// The first few values of a graph that the other lacks. A view adds nothing to the value that it is a view of.
std::vector<Value> unmatched(const Graph& graph, const Fingerprints& own, const Fingerprints& other,
                             const std::function<bool(NodeId)>& counts) {
  const auto is_unmatched = [&](Value value) {
    return counts(value.node) && !is_view(graph.producer(value).op) && own.find(value) != nullptr &&
           !other.closest(*own.find(value), Match::in_order);
  };
  return computed_values(graph) | std::views::filter(is_unmatched) | std::views::take(kCandidates) |
         std::ranges::to<std::vector>();
}

/// `node`, what it feeds, and the last few nodes that feed it.
std::vector<bool> lineage_of(const Graph& graph, NodeId node) {
  std::vector<bool> related(graph.nodes.size());
  related[node] = true;
  for (NodeId id = node + 1; id < graph.nodes.size(); ++id)
    related[id] = std::ranges::any_of(graph.nodes[id].inputs, [&](Value input) -> bool { return related[input.node]; });
  for (size_t id = node + 1, taken = 0; id-- > 0;) {
    if (!related[id] || is_source(graph.nodes[id].op)) continue;
    if (++taken > kCandidates / 2) {
      related[id] = false;
      continue;
    }
    for (const Value input : graph.nodes[id].inputs) related[input.node] = true;
  }
  return related;
}

/// Whether AFTER's side comes much closer to `wanted` with `replacement` in the place of `value`.
bool repairs(const Evidence& evidence, Value value, const Tensor& replacement, const Tensor& wanted, double gap) {
  constexpr int kMostStrays = 12;
  constexpr double kCloser = 16;
  const Graph& after = evidence.region.after;
  int strays = 0;
  const Result<std::vector<Tensor>> outputs = run_watched(after, evidence.feeds, [&](NodeId id, Tensors& results) {
    if (id == value.node) results[value.result] = replacement.reshaped(after.shape(value));
    // A run that finds no way back to BEFORE's values is given up early.
    if (id > value.node && evidence.new_prints.find({id}) != nullptr && !is_view(after.nodes[id].op))
      strays = evidence.old_prints.closest(Fingerprint(results[0]), Match::in_any_order) ? 0 : strays + 1;
    return strays < kMostStrays ? Status() : invalid("astray");
  });
  return outputs && Gap(wanted, outputs->front()).size < gap / kCloser;
}

/// The earliest pair of values, of BEFORE and of AFTER, whose exchange repairs the region.
Result<std::optional<std::pair<Value, Value>>> repair_of(const Evidence& evidence, const Progress& progress) {
  const auto& [region, feeds, old_prints, new_prints] = evidence;
  const std::vector<bool> related = lineage_of(region.after, evidence.first_wrong());
  const std::vector<Value> suspects =
      unmatched(region.after, new_prints, old_prints, [&](NodeId id) -> bool { return related[id]; });
  const std::vector<Value> partners = unmatched(region.before, old_prints, new_prints, [](NodeId) { return true; });
  const std::vector<Tensor> data = AX_TRY(values_of(region.before, partners, feeds));
  const Tensor wanted = AX_TRY(run_watched(region.before, feeds)).front();
  const double gap = Gap(wanted, AX_TRY(run_watched(region.after, feeds)).front()).size;
  for (const auto [done, suspect] : std::views::enumerate(suspects)) {
    progress("narrowing it down", static_cast<double>(done) / static_cast<double>(suspects.size()));
    const Fingerprint& print = *new_prints.find(suspect);
    for (const auto [partner, tensor] : std::views::zip(partners, data)) {
      if (tensor.dtype() == print.dtype && tensor.size() == print.size &&
          repairs(evidence, suspect, tensor, wanted, gap))
        return std::pair(partner, suspect);
    }
  }
  return std::nullopt;
}

/// The last node of `before` with the op of `node`, or else its last op that is more than a view.
NodeId counterpart_in(const Graph& before, const Node& node) {
  const auto rank = [&](NodeId id) {
    const Op& op = before.nodes[id].op;
    return std::tuple(name_of(op) == name_of(node.op), !is_source(op), !is_view(op), id);
  };
  return std::ranges::max(std::views::iota(NodeId{0}, before.outputs[0].value.node + 1), {}, rank);
}

Fault fault_in(const Evidence& evidence) {
  const Region& region = evidence.region;
  const NodeId node = evidence.first_wrong();
  return {{region.before, region.after, evidence.feeds, node, counterpart_in(region.before, region.after.nodes[node])},
          region.origins[1][node]};
}

}  // namespace

Result<Fault> narrow_down(const Mismatch& mismatch, const Progress& progress) {
  const Region& whole = mismatch.region;
  const Evidence evidence = AX_TRY(Evidence::of(whole, mismatch.feeds, progress));
  const std::optional<std::pair<Value, Value>> repair = AX_TRY(repair_of(evidence, progress));
  if (!repair) return fault_in(evidence);

  const Alignment alignment = AX_TRY(align(whole.before, whole.after, {}));
  const Region part = region_ending_at(whole.before, whole.after, alignment, repair->first, repair->second);
  const auto values = part.inputs | std::views::values | std::ranges::to<std::vector>();
  const std::vector<Tensor> data = AX_TRY(values_of(whole.before, values, mismatch.feeds));
  const auto feeds = std::views::zip(part.inputs | std::views::keys, data) | std::ranges::to<Feeds>();
  Fault fault = fault_in(AX_TRY(Evidence::of(part, feeds, progress)));
  fault.node = whole.origins[1][fault.node];
  return fault;
}

}  // namespace axcheck
