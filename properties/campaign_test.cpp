#include <unistd.h>

#include <csignal>

#include "axcheck/faults/faults.h"
#include "axcheck/testing/gtest.h"
#include "support.h"

namespace axcheck {
namespace {

using enum FindingKind;

CheckReport checked(const Target& target, const CheckOptions& options) { return check({&target, 1}, options); }

bool has_gather(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) { return is<Gather>(node.op); });
}

/// The one finding of a pass that does `misdeed` on graphs with a gather.
Finding only_finding(const std::function<void(Graph&)>& misdeed) {
  const auto pass = [&](Graph graph) {
    if (has_gather(graph)) misdeed(graph);
    return graph;
  };
  const CheckReport report = checked(function_target("pass", pass), {.cases = 60, .timeout = Seconds(0.05)});
  EXPECT_EQ(report.total().cases, 60);
  EXPECT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings.at(0).before.op_count(), 1);
  return report.findings.at(0);
}

TEST(Faults, AreFoundAndShrunk) {
  EXPECT_EQ(fault_names().size(), 24);
  for (const std::string_view fault : fault_names()) {
    const Target target = must(fault_target(fmt::format("fault:{}", fault)).value());
    const CheckReport report =
        checked(target, {.cases = 10'000, .timeout = Seconds(0.1), .stops_at_first_finding = true});
    ASSERT_FALSE(report.findings.empty()) << fault;
    EXPECT_LE(report.findings[0].before.op_count(), 5) << describe(report.findings[0]);
  }
}

TEST(Faults, TheirTwinsRaiseNoAlarm) {
  for (const std::string_view fault : fault_names()) {
    EXPECT_TRUE(holds(must(fault_target(fmt::format("twin:{}", fault)).value()), {.cases = 20'000, .jobs = 2}));
  }
}

TEST(Faults, TheSilentFormOfTheUnsqueezeFaultIsFound) {
  Target target = must(fault_target("fault:unsqueeze-position").value());
  target.allowed = {wrong_shape, invalid_graph};
  const CheckReport report = checked(target, {.cases = 50'000, .jobs = 2});
  EXPECT_TRUE(std::ranges::contains(report.findings, wrong_values, [](const Finding& f) { return f.failure.kind; }));
}

TEST(Check, SurvivesWhateverTheTargetDoes) {
  EXPECT_THAT(only_finding([](Graph&) { throw std::runtime_error("no"); }).failure.message, HasSubstr("throws: no"));
  EXPECT_THAT(only_finding([](Graph&) { std::raise(SIGSEGV); }).failure.message, HasSubstr("SIGSEGV"));
  EXPECT_THAT(only_finding([](Graph&) { _exit(0); }).failure.message, HasSubstr("exits with status 0"));
  EXPECT_EQ(only_finding([](Graph&) { pause(); }).failure.kind, hang);
  EXPECT_EQ(only_finding([](Graph& graph) { graph.outputs.clear(); }).failure.kind, invalid_graph);
}

TEST(Check, NamesTheAssertionThatFails) {
  const Finding finding = only_finding([]([[maybe_unused]] Graph& graph) { assert(graph.nodes.empty()); });
  EXPECT_THAT(finding.failure.message, HasSubstr("graph.nodes.empty()"));
}

TEST(Check, ATargetThatNeverFiresDoesNotPass) {
  EXPECT_THAT(holds([](Graph graph) { return graph; }, {.cases = 50}).message(), HasSubstr("never fired"));
}

TEST(Check, JobsAndShardsDoNotChangeTheCases) {
  const Target target = must(builtin_target("pipeline"));
  const auto sums = [](const Tally& tally) {
    return std::tuple(tally.cases, tally.fired, tally.ops, tally.bytes_after);
  };
  Tally sharded;
  for (const uint64_t shard : {0, 1, 2}) {
    sharded += checked(target, {.cases = 1000, .jobs = 2, .shard = shard, .shards = 3}).total();
  }
  EXPECT_EQ(sums(sharded), sums(checked(target, {.cases = 1000}).total()));
}

TEST(Judge, ChecksCostTheChangedFlagAndTheFixedPoint) {
  const Graph graph = graph_of("x = input f32[2,3]; return x");
  const auto kind = [&](const Target& target) { return judge(target, graph).failure.value().kind; };
  const auto appending = [](const Op& op, bool claims) {
    const InPlacePass pass = [=](Graph& edited) {
      for (int i = 0; i < 2; ++i) edited.outputs[0].value = must(edited.add(op, {edited.outputs[0].value}));
      return claims;
    };
    return in_place_target("pass", pass, pass);
  };
  EXPECT_EQ(kind(appending(Permute{}, true)), more_movement);
  EXPECT_EQ(kind(appending(Pointwise::named("neg"), false)), wrong_changed_flag);
  EXPECT_EQ(kind(appending(Pointwise::named("neg"), true)), no_fixed_point);
  EXPECT_EQ(kind(in_place_target("pass", [](Graph&) { return true; })), wrong_changed_flag);
}

}  // namespace
}  // namespace axcheck
