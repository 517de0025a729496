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

TEST(Generator, ServesOwnProperties) {
  EXPECT_TRUE(rc::check([] { RC_ASSERT(validate(*graphs()).has_value()); }));
}

}  // namespace
