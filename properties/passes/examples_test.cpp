// examples/PASS.txt holds the examples of a pass. Each is a line "== title", a graph, a line "--", and the graph that
// the pass makes of it, or nothing if it must stay. A title that ends in "(NAME)" runs under that backend.

#include <boost/algorithm/string.hpp>

#include "axcheck/campaign/target.h"
#include "axcheck/io/files.h"
#include "support.h"

namespace axcheck {
namespace {

/// Whether two values are computed by the same ops, wherever those stand in their graphs.
bool same_tree(const Graph& a, Value x, const Graph& b, Value y) {
  const auto same = [&](Value i, Value j) { return same_tree(a, i, b, j); };
  return x.result == y.result && a.producer(x).op == b.producer(y).op &&
         std::ranges::equal(a.producer(x).inputs, b.producer(y).inputs, same);
}

void check_example(const std::string& pass, const std::string& text) {
  const size_t body = text.find('\n');
  const size_t divider = text.find("\n--\n");
  const std::string title = text.substr(0, body);
  const std::string rest = boost::trim_copy(text.substr(divider + 4));
  SCOPED_TRACE(pass + ": " + title);

  const Graph before = graph_of(text.substr(body, divider - body));
  const Graph wanted = rest.empty() ? before : graph_of(rest);
  const Backend* backend = nullptr;
  for (const Backend& named : backends()) {
    if (title.ends_with(fmt::format("({})", named.name))) backend = &named;
  }
  const Graph after = must(builtin_target(pass, backend)).rewrite(before, {}).after.value_or(before);
  const auto same = [&](const Output& x, const Output& y) { return same_tree(after, x.value, wanted, y.value); };
  EXPECT_TRUE(after.op_count() == wanted.op_count() && std::ranges::equal(after.outputs, wanted.outputs, same))
      << to_text(after);
  EXPECT_TRUE(verify(before, after).holds());
}

TEST(Examples, EveryPassHasSomeAndMakesThem) {
  for (const std::string& pass : builtin_target_names()) {
    const std::string file = must(read_file(kSourceDirectory / "properties/passes/examples" / (pass + ".txt")));
    std::vector<std::string> examples;
    boost::iter_split(examples, file, boost::first_finder("== "));
    EXPECT_GT(examples.size(), 1) << pass;
    for (const std::string& example : examples | std::views::drop(1)) check_example(pass, example);
  }
}

}  // namespace
}  // namespace axcheck
