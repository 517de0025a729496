#include "axcheck/shrink/shrink.h"
#include "support.h"

namespace axcheck {
namespace {

RC_GTEST_PROP(Generate, AnyBytesMakeAValidGraph, (const std::vector<uint8_t>& bytes)) {
  Choices choices{std::span(bytes)};
  must(validate(generate(choices)));
}

TEST(Generate, ACaseDependsOnItsSeedAndNumber) {
  EXPECT_EQ(generate_case(3, 5), generate_case(3, 5));
  EXPECT_NE(generate_case(3, 5), generate_case(3, 6));
  EXPECT_NE(generate_case(3, 5), generate_case(4, 5));
}

TEST(Generate, ReachesEveryOpTypeRankAndSpelling) {
  std::string all;
  std::set<int> ranks;
  for (uint64_t index = 0; index < 3000; ++index) {
    const Graph graph = generate_case(1, index);
    all += to_text(graph);
    for (const Node& node : graph.nodes) ranks.insert(node.type().rank());
  }
  EXPECT_EQ(ranks.size(), kMaxRank + 1);
  for (const char* wanted :
       {"permute(",    "reshape(",    "= squeeze(",   "unsqueeze(",   "expand(",        "slice(",
        "concat(",     "split(",      "pad(",         "gather(",      "where(",         "cast(",
        "= quantize(", "dequantize(", "sum_squares(", "product(",     "argmax(",        "softmax(",
        "matmul(",     "opaque(",     "input f16",    "input bf16",   "input int8",     "input uint8",
        "input int32", "input int64", "input bool",   "dialect aten", "dialect tflite", "order=[-",
        "axes=[-",     ":min:-",      "[N,",          "f32[0,",       "shape=[0,",      "shape=[-1"}) {
    EXPECT_TRUE(all.contains(wanted)) << wanted;
  }
}

TEST(Shrink, CutsNodesRanksExtentsAndSpelling) {
  const Graph graph = graph_of(
      "dialect aten; x = input f16[5,N,4,3]; a = relu(x); t = permute(a) order=[-1,0,2,1]; b = add(t, t);"
      "s = softmax(b) axis=-2; y = exp(s); return y, a");
  const Graph shrunk = shrink(graph, [](const Graph& candidate) {
    return std::ranges::any_of(candidate.nodes, [](const Node& node) { return is<Softmax>(node.op); });
  });
  EXPECT_EQ(shrunk, graph_of("x = input f32[1]; s = softmax(x) axis=0; return s"));
}

RC_GTEST_PROP(Shrink, OffersOnlyValidGraphs, ()) {
  offer_simpler(*graphs({.ops = 3}), [](const Graph& simpler) {
    must(validate(simpler));
    return false;
  });
}

}  // namespace
}  // namespace axcheck
