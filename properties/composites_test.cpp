#include "axcheck/laws/laws.h"
#include "support.h"

namespace axcheck {
namespace {

const GeneratorOptions kBroad{.opaque_ops = false,
                              .broad = true,
                              .styles = {Style::defaults, Style::terse, Style::constant_nodes, Style::shared_lists}};

RC_GTEST_PROP(BroadGraphs, SurviveBothFormats, ()) {
  const Graph graph = *graphs(kBroad);
  must(validate(graph));
  must(laws::text_round_trips(graph));
  must(laws::onnx_round_trips(graph));
}

RC_GTEST_PROP(BroadGraphs, HaveValidVariations, (uint64_t seed)) {
  Choices choices(seed);
  must(validate(vary(choices, *graphs(kBroad), kBroad)));
}

TEST(BroadGraphs, DoNotGrowOverGenerationsOfVariations) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Choices choices(seed);
    Graph graph = graph_of("x = input f32[1,1,1,1,600]; y = relu(x); return y");
    for (int generation = 0; generation < 5; ++generation) graph = vary(choices, graph, kBroad);
    for (const NodeId id : graph.inputs()) ASSERT_LE(graph.shape({id}).elements().evaluate(graph.hints, 1), 1 << 16);
  }
}

TEST(Prover, AgreesWithEvaluation) {
  for (uint64_t seed = 0; seed < 4'000; ++seed) {
    Choices choices(seed);
    must(laws::proofs_agree_with_evaluation(choices));
  }
}

Verdict verdict_of(const std::string& after) {
  const std::string start =
      "x = input f32[N,2,3]; w = constant f32[2,2,1] {1, 2, 3, 4}; g = constant f32[2] {0.3, 3}; b = constant f32[2] "
      "{1, -1};"
      "v = constant f32[2] {3.75, 0.75};";
  return verify(graph_of(start + "c = conv(x, w); y = batch_norm(c, g, b, b, v) epsilon=0.25; return y"),
                graph_of(start + after + "; return y"))
      .verdict;
}

TEST(Composites, ABatchNormFoldsIntoWeights) {
  const std::string bias = "d = constant f32[2] {0.85, 2}; y = conv(x, u, d)";
  EXPECT_EQ(verdict_of("u = constant f32[2,2,1] {0.15, 0.3, 9, 12};" + bias), Verdict::tested);
  EXPECT_EQ(verdict_of("u = constant f32[2,2,1] {0.15, 0.3, 9, 12.01};" + bias), Verdict::different);
  EXPECT_EQ(verdict_of("u = constant f32[2,2,1] {0.15, 6, 0.45, 12};" + bias), Verdict::different);
}

TEST(Composites, GemmIsProvedAgainstItsParts) {
  const std::string inputs = "a = input f32[2,2]; b = input f32[2,2]; c = input f32[2];";
  const Graph parts = graph_of(inputs + "t = permute(b); m = matmul(a, t); y = add(m, c); return y");
  EXPECT_EQ(verify(parts, graph_of(inputs + "y = gemm(a, b, c) transB=1; return y")).verdict, Verdict::proved);
  const Verification wrong = verify(parts, graph_of(inputs + "y = gemm(a, b, c) transA=1; return y"));
  EXPECT_EQ(wrong.verdict, Verdict::different);
  EXPECT_EQ(wrong.node, 3);
}

TEST(Prover, AnIndexOutOfRangeCountsEvenIfNothingIsGathered) {
  const auto gathering = [](int index) {
    return graph_of(
        fmt::format("x = input f32[0,1]; i = constant int64[] {{{}}}; y = gather(x, i) axis=1; return y", index));
  };
  EXPECT_EQ(verify(gathering(0), gathering(2)).verdict, Verdict::different);
}

TEST(Composites, BadOperandsAreNamed) {
  EXPECT_THAT(error_of(try_graph("x = input f32[1,3,4]; w = input f32[2,2,1]; y = conv(x, w); return y")),
              HasSubstr("number of channels"));
}

}  // namespace
}  // namespace axcheck
