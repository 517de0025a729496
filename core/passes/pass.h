#pragma once

#include "axcheck/passes/rewriter.h"

namespace axcheck {

/// Tries one rewrite at one node.
using Rule = Outcome(Rewriter& graph, NodeId id);

/// Rewrites a whole graph, and returns whether it did. Each change must pass the rewriter's gate.
using GraphRule = bool(Graph& graph, const Backend& backend);

enum class PassKind : uint8_t {
  normalisation,  ///< respells nodes; runs once, first
  optimisation,   ///< lowers the cost; runs to a fixed point
  precision,      ///< changes values on purpose; runs only when asked for
  lowering,       ///< may add movement; runs once, last, for the backends that require it
};

struct Pass {
  std::string_view name;
  std::variant<Rule*, GraphRule*> rule;
  /// The generator's motif that most often makes it fire.
  std::string_view motif;
  std::string_view summary;
  PassKind kind = PassKind::optimisation;
  std::string_view backend = "generic";
};

/// Every built-in pass, in the order of the pipeline.
std::span<const Pass> pass_table();
const Pass* find_pass(std::string_view name);

/// The normalisations, the optimisations, and the lowerings that the backend requires.
std::vector<const Pass*> pipeline_for(const Backend& backend);

/// Is told each time that a rule declines.
using OnDecline = std::function<void(const Pass& pass, std::string_view reason)>;

/// Rewrites a valid graph in place, and returns whether it changed.
bool run_passes(Graph& graph, std::span<const Pass* const> passes, const Backend& backend,
                const OnDecline& on_decline = {});
inline bool run_pass(Graph& graph, const Pass& pass, const Backend& backend) {
  return run_passes(graph, std::array{&pass}, backend);
}

}  // namespace axcheck
