#include "axcheck/campaign/finding.h"
#include "axcheck/cost/cost.h"
#include "axcheck/execute/execute.h"
#include "support.h"

namespace axcheck {
namespace {

class EveryPass : public testing::TestWithParam<std::string> {};

// The judge checks values, validity, cost and the changed flag.
TEST_P(EveryPass, HoldsAndFires) {
  const Target target = must(builtin_target(GetParam()));
  const Pass* pass = find_pass(GetParam());
  const bool changes_values = pass != nullptr && pass->kind == PassKind::precision;
  int cases = 0;
  int fired = 0;
  int decided = 0;
  EXPECT_TRUE(rc::check([&] {
    const Graph graph = *graphs(target.generator);
    const Judgement judgement = judge(target, graph);
    if (judgement.failure) RC_FAIL(describe(finding_of(target, graph, judgement)));
    if (judgement.after && (pass != nullptr || target.backend->lowerings.empty()))
      RC_ASSERT(!judge(target, *judgement.after).fired);
    ++cases;
    fired += judgement.fired ? 1 : 0;
    decided += judgement.fired && judgement.verdict != Verdict::undecided ? 1 : 0;
    RC_ASSERT(changes_values || judgement.verdict != Verdict::undecided);
  }));
  EXPECT_GE(fired, cases / 3);
  EXPECT_GE(decided, fired * 0.98);
}

INSTANTIATE_TEST_SUITE_P(Table, EveryPass, testing::ValuesIn(builtin_target_names()), [](const auto& info) {
  std::string name = info.param;
  std::ranges::replace(name, '-', '_');
  return name;
});

Graph after_pipeline(Graph graph, const Backend& backend) {
  run_passes(graph, pipeline_for(backend), backend);
  return graph;
}

TEST(Backend, NamesItsOwnPermute) {
  const Graph graph = graph_of(
      "x = input f32[2,3,4]; a = permute(x) order=[1,0,2] as=\"turn\"; y = permute(a) order=[0,2,1] as=\"turn\";"
      "return y");
  EXPECT_EQ(after_pipeline(graph, generic_backend()), graph);
  EXPECT_EQ(after_pipeline(graph, {.permutes = {"turn"}}),
            graph_of("x = input f32[2,3,4]; y = permute(x) order=[1,2,0] as=\"turn\"; return y"));
}

TEST(Backend, SaysWhatAPermuteMayCross) {
  const Graph graph = graph_of("x = input f32[2,3]; a = permute(x); b = relu(a); y = permute(b); return y");
  EXPECT_EQ(after_pipeline(graph, generic_backend()).op_count(), 1);
  EXPECT_EQ(after_pipeline(graph, {.may_cross = [](const Op& op) { return !is_pointwise(op, "relu"); }}), graph);
}

TEST(Widening, StaysFiniteWhereOnlyTheIntermediateOverflowed) {
  const Graph narrow = graph_of("x = input f16[1024]; s = sum(x); c = constant f16[] {1024}; y = div(s, c); return y");
  Graph wide = narrow;
  ASSERT_TRUE(run_pass(wide, *find_pass("widen-fp16-sum"), generic_backend()));
  const Feeds feeds{{"x", filled(DType::f16, {1024}, 100)}};
  EXPECT_EQ(must(execute(narrow, feeds))[0].at(0).real, INFINITY);
  EXPECT_EQ(must(execute(wide, feeds))[0].at(0).real, 100);
  EXPECT_EQ(verify(narrow, wide).verdict, Verdict::tested);
  EXPECT_EQ(after_pipeline(narrow, generic_backend()), narrow);
}

}  // namespace
}  // namespace axcheck
