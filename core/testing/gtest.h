#pragma once

#include <gtest/gtest.h>

#include "axcheck/campaign/check.h"
#include "axcheck/ir/text.h"

// Assertions for GoogleTest:
//
//   EXPECT_TRUE(axcheck::holds(my_pass));

namespace axcheck {

/// The target has no finding on generated graphs, it fires, and its rewrites can be decided.
inline testing::AssertionResult holds(const Target& target, const CheckOptions& options = {}) {
  const CheckReport report = check({&target, 1}, options);
  if (report.findings.empty() && !report.shortfall())
    return testing::AssertionSuccess() << "it fired on " << report.total().fired << " cases";
  testing::AssertionResult failure = testing::AssertionFailure();
  for (const Finding& finding : report.findings) failure << '\n' << describe(finding);
  return report.findings.empty() ? failure << *report.shortfall() : failure;
}

/// The target has no finding on one graph, given in the .axg format.
inline testing::AssertionResult holds_on(const Target& target, std::string_view text) {
  const Result<Graph> graph = parse_graph(text);
  if (!graph) return testing::AssertionFailure() << graph.error().message;
  const Judgement judgement = judge_isolated(target, *graph, std::chrono::minutes(1));
  if (judgement.failure) return testing::AssertionFailure() << '\n' << describe(finding_of(target, *graph, judgement));
  if (judgement.verdict == Verdict::undecided) return testing::AssertionFailure() << "undecided: " << judgement.doubt;
  return testing::AssertionSuccess();
}

inline testing::AssertionResult holds(std::function<Graph(Graph)> pass, const CheckOptions& options = {}) {
  Target target = function_target("the pass", std::move(pass));
  target.edges = own_edges();
  return holds(target, options);
}
inline testing::AssertionResult holds_on(std::function<Graph(Graph)> pass, std::string_view text) {
  return holds_on(function_target("the pass", std::move(pass)), text);
}

}  // namespace axcheck
