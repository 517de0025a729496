#include <axcheck/testing/gtest.h>
#include <axcheck/testing/rapidcheck.h>

namespace {

using namespace axcheck;

Graph replace_identities(Graph graph, std::string_view with) {
  for (Node& node : graph.nodes) {
    if (is_pointwise(node.op, "identity") && is_float(node.type().dtype))
      node.op = with == "cast" ? Op(Cast{node.type().dtype}) : Pointwise::named(with);
  }
  return graph;
}

TEST(Pass, Holds) {
  EXPECT_TRUE(holds([](Graph graph) { return replace_identities(std::move(graph), "cast"); }));
}

TEST(Pass, Fails) {
  EXPECT_FALSE(holds([](Graph graph) { return replace_identities(std::move(graph), "relu"); }));
}

Graph reads_past_its_nodes(Graph graph) {
  graph.nodes.shrink_to_fit();
  const volatile uint32_t* beyond = reinterpret_cast<const uint32_t*>(graph.nodes.data() + graph.nodes.size());
  if (std::ranges::any_of(graph.nodes, [](const Node& node) { return is<Gather>(node.op); })) graph.opset = *beyond;
  return graph;
}

TEST(Pass, IsStoppedByASanitizer) {
  const Target target = function_target("pass", reads_past_its_nodes);
  const Finding finding = check({&target, 1}, {.stops_at_first_finding = true}).findings.at(0);
  EXPECT_TRUE(finding.failure.message.contains("heap-buffer-overflow")) << finding.failure.message;
  EXPECT_EQ(finding.before.op_count(), 1);
}

TEST(Pass, GivesFeedbackOnItsEdges) {
  size_t kept = 0;
  const CheckOptions options{.cases = CheckOptions::kUnlimited,
                             .progress = [](double /*done*/, uint64_t cases) { return cases < 500; },
                             .keep = [&](const Checkpoint& run) { kept = run.corpora[0].entries().size(); }};
  // It never fires, so only its edges tell one graph from another.
  holds([](Graph graph) { return replace_identities(std::move(graph), "identity"); }, options);
  EXPECT_GE(kept, 2);
}

TEST(Generator, ServesOwnProperties) {
  EXPECT_TRUE(rc::check([] { RC_ASSERT(validate(*graphs()).has_value()); }));
}

}  // namespace
