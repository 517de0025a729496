#include "axcheck/verify/verify.h"

#include "axcheck/verify/exact.h"
#include "axcheck/verify/numeric.h"
#include "axcheck/verify/prover.h"
#include "axcheck/verify/samples.h"
#include "axcheck/verify/signature.h"
#include "axcheck/ir/definitions.h"

namespace axcheck {
namespace {

Verification signatures_differ(const Error& error) {
  return {Verdict::different, Method::signature, Difference::signature, error.message};
}

/// The three methods in turn, each on what the last left open.
Verification compare(Pair pair, const VerifyOptions& options, bool proof_only) {
  Proof proof = prove(pair);
  if (proof.open.empty()) {
    return {Verdict::proved, Method::proof, Difference::none, proof.reorders_sums ? "sums run in another order" : ""};
  }
  if (proof_only) return {};
  pair.claims = std::move(proof.open);
  const std::vector<Binding> samples = sample_sizes(pair.before, pair.after);
  pair.claims = compare_exactly(pair, samples);
  if (!pair.claims.empty()) return compare_numerically(pair, samples, options);
  return {Verdict::tested, Method::exact, Difference::none,
          samples[0].empty() ? "equal under exact evaluation" : "equal under exact evaluation, at sampled sizes"};
}

Verification verify_as_given(const Graph& before, const Graph& after, const VerifyOptions& options, bool proof_only) {
  const Result<Binding> renaming = match_inputs(before, after);
  if (!renaming) return signatures_differ(renaming.error());
  std::optional<Graph> renamed;
  if (!renaming->empty()) {
    Result<Graph> bound = bind_symbols(after, *renaming);
    if (!bound) return {Verdict::undecided, Method::signature, Difference::none, bound.error().message};
    renamed = std::move(*bound);
  }
  const Graph& second = renamed ? *renamed : after;
  const Result<Claims> claims = match_outputs(before, second);
  if (!claims) return signatures_differ(claims.error());
  return compare({before, second, *claims}, options, proof_only);
}

Verification verify_expanded(const Graph& before, const Graph& after, const VerifyOptions& options) {
  Verification general = verify_as_given(before, after, options, !options.pinned.empty());
  if (options.pinned.empty() || general.verdict == Verdict::proved) return general;

  Binding pinned_after = options.pinned;
  for (const auto& [symbol, old_symbol] : match_inputs(before, after).value_or(Binding())) {
    pinned_after.set(symbol, old_symbol.substitute(options.pinned));
  }
  const Result<Graph> first = bind_symbols(before, options.pinned);
  const Result<Graph> second = bind_symbols(after, pinned_after);
  if (!first) return {Verdict::undecided, Method::signature, Difference::none, first.error().message};
  if (!second) return signatures_differ(second.error());
  Verification pinned = verify_as_given(*first, *second, options, false);
  if (pinned.verdict == Verdict::proved) pinned = {Verdict::tested, Method::proof, Difference::none, "proved"};
  pinned.reason += ", with " + sizes_text(options.pinned);
  return pinned;
}

}  // namespace

Verification verify(const Graph& before, const Graph& after, const VerifyOptions& options) {
  const std::optional<Expansion> first = expand_composites(before);
  const std::optional<Expansion> second = expand_composites(after);
  Verification verification = verify_expanded(first ? first->graph : before, second ? second->graph : after, options);
  if (verification.node && second) verification.node = second->origins[*verification.node];
  return verification;
}

}  // namespace axcheck
