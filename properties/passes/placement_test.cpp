#include <fmt/ranges.h>

#include "axcheck/cost/cost.h"
#include "axcheck/ir/normalize.h"
#include "axcheck/passes/explain.h"
#include "axcheck/passes/pass.h"
#include "axcheck/passes/placement/elimination.h"
#include "support.h"

namespace axcheck {
namespace {

/// Tries every order of axes for every op. It takes its ops' rules from `carry_down`, which placement does not use.
class BruteForce {
 public:
  explicit BruteForce(const Graph& graph) : graph_(graph), constant_(constant_nodes(graph)) {}

  int64_t least_bytes() {
    int64_t others = 0;
    for (const auto& [node, bytes] : std::views::zip(graph_.nodes, bytes_by_node(graph_, generic_backend())))
      (is<Permute>(node.op) ? least_ : others) += bytes;
    search(0, {}, 0);
    return others + least_;
  }

 private:
  /// For each value that no permute gives, the orders in which it is stored: its long axes, outermost first.
  using Stored = std::set<std::pair<Value, Spelled>>;

  /// Stores `value` so that permuting by `layout` gives it, and returns the bytes of the permute that this takes.
  int64_t store(Value value, const Permutation& layout, Stored& stored) const {
    Spelled axes;
    for (const int64_t axis : layout.inverse().spelled()) {
      const int64_t own = axis - (layout.rank() - graph_.type(value).rank());
      if (own >= 0 && graph_.shape(value)[own] != 1) axes.push_back(own);
    }
    for (; const auto* permute = graph_.producer(value).as<Permute>(); value = graph_.producer(value).inputs[0]) {
      const Permutation order = *normalize(*permute, graph_.type(value).rank(), graph_.dialect);
      for (int64_t& axis : axes) axis = order.spelled()[axis];
    }
    return stored.emplace(value, axes).second && !constant_[value.node] ? 2 * bytes_in(graph_.type(value), {{}}) : 0;
  }
  Permutation plain(Value value) const { return Permutation::identity(graph_.type(value).rank()); }

  void search(NodeId id, Stored stored, int64_t bytes) {
    if (bytes >= least_) return;
    if (id == graph_.nodes.size()) {
      for (const Output& output : graph_.outputs) bytes += store(output.value, plain(output.value), stored);
      least_ = std::min(least_, bytes);
      return;
    }
    const Node& node = graph_.nodes[id];
    if (is<Input>(node.op)) store({id}, plain({id}), stored);
    if (is<Input, Permute>(node.op) || constant_[id]) return search(id + 1, std::move(stored), bytes);
    Spelled order =
        AxisSet::all(is<Reduce>(node.op) ? graph_.type(node.inputs[0]).rank() : node.type().rank()).spelled();
    do {
      const Carried<Permutation> carried = carry_down(site_of(graph_, id), 0, Permutation(order)).value();
      Stored next = stored;
      int64_t more = 0;
      for (const auto& [input, layout] : std::views::zip(node.inputs, carried.operands))
        more += store(input, layout.value_or(plain(input)), next);
      for (uint32_t result = 0; result < node.results.size(); ++result) store({id, result}, carried.result, next);
      search(id + 1, std::move(next), bytes + more);
    } while (std::ranges::next_permutation(order).found);
  }

  const Graph& graph_;
  std::vector<bool> constant_;
  int64_t least_ = 0;
};

/// Permutes, forks, joins, broadcasts and changes of size, on tensors of up to `rank` axes.
Graph small_graph(Choices& choices, int rank, int ops) {
  Graph graph;
  Shape shape{2, 3, 3, 4};
  shape.resize(rank);
  std::vector<Value> values{graph.add_input("x", {DType::f32, shape})};
  const auto shuffled = [&](Value value) {
    Spelled order = AxisSet::all(graph.type(value).rank()).spelled();
    choices.shuffle(order);
    return choices.percent(33) ? value : must(graph.add(Permute{order}, {value}));
  };
  while (std::ssize(values) <= ops) {
    const Value x = shuffled(choices.percent(50) ? values.back() : choices.among(values));
    const int axis = choices.below(rank);
    const std::array<Op, 8> kinds{Pointwise::named("relu"),
                                  Cast{choices.pick({DType::f16, DType::f32})},
                                  Reduce{Reduce::Kind::max, {axis}, true},
                                  Slice{{{axis, 0, 2}}},
                                  Softmax{axis},
                                  Concat{axis},
                                  Pointwise::named("sub"),
                                  Pointwise::named("add")};
    const int kind = choices.below(kinds.size());
    const Result<Value> added =
        graph.add(kinds[kind], kind < 5 ? Values{x} : Values{x, shuffled(choices.among(values))});
    if (added) values.push_back(*added);
  }
  graph.outputs = {{shuffled(values.back())}, {shuffled(choices.among(values))}};
  return without_dead_nodes(graph);
}

/// The same graph with its unary ops on flattened data, which no order of the flat tensor's one axis can see through.
Graph flattened(const Graph& graph) {
  Graph flat = graph.without_nodes();
  std::vector<Value> moved;
  for (Node node : graph.nodes) {
    for (Value& input : node.inputs) input = moved[input.node];
    const bool flattens = is_elementwise(node.op) && node.inputs.size() == 1;
    if (flattens) node.inputs[0] = must(flat.add(Reshape{{-1}}, node.inputs));
    moved.push_back(must(flat.add_like(node, node.inputs)));
    if (flattens) moved.back() = must(flat.add(Reshape{node.type().shape}, {moved.back()}));
  }
  for (Output& output : flat.outputs) output.value = moved[output.value.node];
  return flat;
}

Graph placed(Graph graph, std::string_view backend = "generic") {
  run_pass(graph, *find_pass("place-layouts"), *must(find_backend(backend)));
  return graph;
}

TEST(Placement, EqualsBruteForceOnSmallGraphs) {
  constexpr int kCases = 150;
  int improved = 0;
  for (int seed = 0; seed < kCases; ++seed) {
    Choices choices(seed);
    const Graph graph = small_graph(choices, 2 + seed % 3, 7 - seed % 3 * 2);
    const int64_t least = BruteForce(graph).least_bytes();
    improved += least < bytes_moved(graph, generic_backend()) ? 1 : 0;
    for (const Graph& before : {graph, flattened(graph)}) {
      const Graph after = placed(before);
      EXPECT_EQ(bytes_moved(after, generic_backend()), least) << to_text(before) << to_text(after);
      EXPECT_EQ(verify(before, after).verdict, Verdict::proved) << to_text(before) << to_text(after);
      EXPECT_EQ(explain_layout(after, generic_backend()).standing, LayoutExplanation::Standing::optimal);
    }
  }
  EXPECT_GT(improved, kCases / 2);
}

TEST(Elimination, SaysWhenItsBoundCostsTheOptimum) {
  // Three variables that would all like to differ. The first would like to be 2.
  const auto solved = [](size_t most_cells) {
    placement::Elimination problem;
    for (int i = 0; i < 3; ++i) problem.add_variable(3);
    for (int i = 0; i < 3; ++i)
      std::ranges::copy(std::array{1, 0, 0, 0, 1, 0, 0, 0, 1}, problem.add_term({i, (i + 1) % 3}).begin());
    std::ranges::copy(std::array{1, 1, 0}, problem.add_term({0}).begin());
    return std::move(problem).solve(most_cells);
  };
  EXPECT_TRUE(solved(27).exact);
  EXPECT_THAT(solved(27).values, testing::ElementsAre(2, 1, 0));
  EXPECT_FALSE(solved(26).exact);
  EXPECT_THAT(solved(26).values, testing::ElementsAre(0, 2, 1));
}

TEST(Placement, SharesOneCopyAmongManyReaders) {
  std::string text = "x = input f32[2,3,4]";
  std::vector<std::string> outputs;
  for (int i = 0; i < 40; ++i) {
    text +=
        fmt::format("; a{0} = leaky_relu(x) alpha={0}; y{0} = permute(a{0}) order=[{1}]", i, i % 2 ? "2,0,1" : "1,0,2");
    outputs.push_back(fmt::format("y{}", i));
  }
  const Graph after = placed(graph_of(fmt::format("{}; return {}", text, fmt::join(outputs, ", "))));
  EXPECT_EQ(bytes_moved(after, generic_backend()), 2 * 192);
  EXPECT_EQ(explain_layout(after, generic_backend()).standing, LayoutExplanation::Standing::optimal);
}

TEST(Placement, CopesWithMoreFactorsThanItCanOrder) {
  std::string text = "v0 = input f32[2,131072]";
  for (int i = 0; i < 18; ++i)
    text += fmt::format("; p{0} = permute(v{0}); v{1} = reshape(p{0}) shape=[2,131072]", i, i + 1);
  const Graph before = graph_of(text + "; a = permute(v18); b = relu(a); y = permute(b); return y");
  const Graph after = placed(before);
  EXPECT_LT(bytes_moved(after, generic_backend()), bytes_moved(before, generic_backend()));
  EXPECT_EQ(verify(before, after).verdict, Verdict::proved);
}

std::string why(const std::string& text, std::string_view backend = "generic") {
  return explain_layout(graph_of(text), *must(find_backend(backend))).reasons.begin()->second;
}

TEST(Explanation, NamesTheOpsOnEachSide) {
  const std::string product =
      "x = input f32[4,6]; r = relu(x); p = permute(r); n = neg(p); w = input f32[4,5]; y = matmul(n, w); return y";
  EXPECT_THAT(why(product),
              testing::MatchesRegex("the order of input 'x' is given, and matmul '.*' needs its matrices.*"));
  EXPECT_THAT(why(product, "blas"), HasSubstr("need not stay"));
  EXPECT_THAT(why("x = input f32[2,3]; f = opaque(x) type=\"F\" -> f32[2,3]; y = permute(f); return y"),
              testing::MatchesRegex("F '.*' is not modelled, and the order of an output is given"));
  EXPECT_THAT(why("x = input f32[2,3]; y = permute(x) as=\"turn\"; return y"), HasSubstr("may not rewrite"));
}

}  // namespace
}  // namespace axcheck
