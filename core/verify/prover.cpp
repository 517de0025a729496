#include "axcheck/verify/prover.h"

#include "axcheck/eval/fold.h"
#include "axcheck/verify/affine.h"
#include "axcheck/verify/reading.h"

namespace axcheck {
namespace {

/// The permutes of large weights that only matmuls read. As views they cost nothing, where folding would copy them.
std::set<NodeId> permuted_weights(const Graph& graph) {
  constexpr int64_t kLarge = 1024;
  std::set<NodeId> permutes;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Shape& shape = graph.nodes[id].type().shape;
    if (is<Permute>(graph.nodes[id].op) && shape.is_static() && shape.elements() >= kLarge) permutes.insert(id);
  }
  if (permutes.empty()) return permutes;
  const std::vector<bool> constant = constant_nodes(graph);
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (is<MatMul>(graph.nodes[id].op) && !constant[id]) continue;
    for (const Value input : graph.nodes[id].inputs) permutes.erase(input.node);
  }
  return permutes;
}

Proof compare_terms(const Pair& pair, Context& context, std::span<const double> old_slack = {},
                    std::span<const double> new_slack = {}) {
  const std::optional<Reading> before = read_terms(context, pair.before, old_slack);
  const std::optional<Reading> after = before ? read_terms(context, pair.after, new_slack) : std::nullopt;
  if (!before || !after) return {pair.claims};

  Proof proof{{}, context.reorders_sums};
  for (const Claim& claim : pair.claims) {
    const Known& old_value = (*before)[pair.before.outputs[claim.before].value];
    const Known& new_value = (*after)[pair.after.outputs[claim.after].value];
    if (old_value.type != new_value.type || context.description(old_value.view) != context.description(new_value.view))
      proof.open.push_back(claim);
  }
  return proof;
}

Proof prove_exactly(const Pair& pair) {
  Context late{Terms(false)};
  Proof proof = compare_terms(pair, late);
  if (proof.open.empty() || !late.views.copied()) return proof;
  // One graph may have needed a copy that the other did without.
  Context early{Terms(false), true};
  Proof again = compare_terms({pair.before, pair.after, proof.open}, early);
  again.reorders_sums = again.reorders_sums || proof.reorders_sums;
  return again;
}

}  // namespace

std::optional<Graph> folded_for_proof(const Graph& graph) { return fold_constants(graph, permuted_weights(graph)); }

Proof prove(const Pair& pair) {
  const std::optional<Graph> folded_before = folded_for_proof(pair.before);
  const std::optional<Graph> folded_after = folded_for_proof(pair.after);
  const Graph& before = folded_before ? *folded_before : pair.before;
  const Graph& after = folded_after ? *folded_after : pair.after;
  Proof exact = prove_exactly({before, after, pair.claims});
  if (exact.open.empty()) return exact;

  const Rounded first = with_scales_folded(before);
  const Rounded second = with_scales_folded(after);
  Context context{Terms(true)};
  Proof rounded = compare_terms({first.graph, second.graph, exact.open}, context, first.slack, second.slack);
  rounded.rounds_constants = rounded.open.size() < exact.open.size();
  return rounded;
}

}  // namespace axcheck
