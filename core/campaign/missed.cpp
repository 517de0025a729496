#include "axcheck/campaign/missed.h"

#include "axcheck/campaign/child.h"
#include "axcheck/campaign/records.h"
#include "axcheck/cost/cost.h"
#include "axcheck/ir/text.h"
#include "axcheck/shrink/shrink.h"

namespace axcheck {
namespace {

Graph best_of(Graph graph, const Backend& backend) {
  run_passes(graph, pipeline_for(backend), backend);
  return graph;
}

std::multiset<std::string_view> ops_of(const Graph& graph) {
  std::multiset<std::string_view> names;
  for (const Node& node : graph.nodes) {
    if (!is_source(node.op)) names.insert(name_of(node.op));
  }
  return names;
}

/// Sends each graph as it is, and then each smaller one that still shows a miss, so that a crash loses nothing.
void send_shrunk(const Target& target, const Graph& graph, uint64_t& calls, Seconds limit, const auto& send) {
  const auto misses = [&](const Graph& candidate) {
    const Backend& backend = *target.backend;
    if (calls == 0 || bytes_moved(best_of(candidate, backend), backend) >= bytes_moved(candidate, backend))
      return false;
    --calls;
    Judgement judgement = judge(target, candidate, limit);
    if (measure_missed(target, candidate, judgement).cases == 0) return false;
    send(candidate, std::move(judgement.after));
    return true;
  };
  if (misses(graph)) shrink(graph, misses);
}

}  // namespace

double Missed::percent() const {
  return bytes_left == 0 ? 0 : 100 * static_cast<double>(bytes_left - bytes_best) / static_cast<double>(bytes_left);
}

Missed& Missed::operator+=(const Missed& other) {
  measured += other.measured;
  cases += other.cases;
  bytes_left += other.bytes_left;
  bytes_best += other.bytes_best;
  return *this;
}

Missed measure_missed(const Target& target, const Graph& graph, const Judgement& judgement) {
  if (!target.gives_graphs || judgement.failure) return {};
  if (judgement.fired && !(judgement.after && keeps_opaque_ops(graph, *judgement.after))) return {};
  const Backend& backend = *target.backend;
  const int64_t left = judgement.after ? judgement.bytes_after : bytes_moved(graph, backend);
  const int64_t best = left == 0 ? 0 : std::min(left, bytes_moved(best_of(graph, backend), backend));
  return {1, best < left ? 1U : 0U, left, best};
}

bool MissedCases::add(uint64_t index, const Graph& graph) {
  constexpr size_t kMostKept = 8;
  const std::pair key(graph.op_count(), index);
  if (smallest_.size() == kMostKept && smallest_.rbegin()->first < key) return false;
  smallest_.emplace(key, graph);
  if (smallest_.size() > kMostKept) smallest_.erase(std::prev(smallest_.end()));
  return true;
}

std::vector<MissedExample> MissedCases::examples(const Target& target, uint64_t most_calls, Seconds limit) const {
  constexpr size_t kMostExamples = 3;
  if (smallest_.empty()) return {};
  Child child([&](const Child::Send& send) {
    for (const auto& [key, graph] : smallest_) {
      send_shrunk(target, graph, most_calls, limit, [&](const Graph& before, std::optional<Graph> after) {
        send(encode(Finding{.before = before, .after = std::move(after), .first_case = key.second}));
      });
    }
  });
  std::map<uint64_t, Finding> shrunk;
  while (const std::optional<std::string> line = child.receive()) {
    Finding finding = decode_finding(*line);
    shrunk[finding.first_case] = std::move(finding);
  }
  child.wait();

  std::vector<MissedExample> examples;
  const Backend& backend = *target.backend;
  for (const auto& [index, finding] : shrunk) {
    const auto is_alike = [&](const MissedExample& other) { return ops_of(other.before) == ops_of(finding.before); };
    if (std::ranges::any_of(examples, is_alike)) continue;
    const Graph& after = finding.after ? *finding.after : finding.before;
    const Graph best = best_of(finding.before, backend);
    examples.emplace_back(finding.before, after, best, bytes_moved(after, backend), bytes_moved(best, backend));
  }
  std::ranges::stable_sort(examples, {}, [](const MissedExample& example) { return example.before.op_count(); });
  examples.resize(std::min(examples.size(), kMostExamples));
  return examples;
}

std::string describe(const MissedExample& example) {
  const auto shown = [](const Graph& graph) { return indented(to_text(graph, TextStyle::brief)); };
  return fmt::format("missed: it leaves {} bytes of movement where {} will do\n  before:\n{}{}  best:\n{}",
                     example.bytes_left, example.bytes_best, shown(example.before),
                     example.after == example.before ? "" : "  after:\n" + shown(example.after), shown(example.best));
}

}  // namespace axcheck
