#include <benchmark/benchmark.h>

#include <unistd.h>
#include "axcheck/campaign/check.h"
#include "axcheck/campaign/child.h"
#include "axcheck/faults/faults.h"
#include "benchmarks.h"
#include "uniform_graphs.h"

namespace axcheck::bench {
namespace {

constexpr uint64_t kMostCases = 100'000;
constexpr Seconds kPatience(0.1);

struct Detection {
  uint64_t cases;
  Seconds time;
  size_t nodes;
};

std::optional<Detection> by_axcheck(const Target& target, uint64_t seed) {
  const CheckReport report =
      check({&target, 1}, {.seed = seed, .cases = kMostCases, .timeout = kPatience, .stops_at_first_finding = true});
  if (report.findings.empty()) return std::nullopt;
  const auto first = std::ranges::min_element(report.findings, {}, &Finding::first_case);
  return Detection{report.first_failure->first + 1, report.first_failure->second, first->before.op_count()};
}

/// In a child, which says before each case what there is to report if that case ends it.
std::optional<Detection> by_baseline(const Target& target, uint64_t seed) {
  constexpr uint64_t kCases = kMostCases / 5;
  const auto start = std::chrono::steady_clock::now();
  Child child([&](const Child::Send& send) {
    for (uint64_t index = 0; index < kCases; ++index) {
      Choices choices(mix(seed, index));
      const Graph graph = uniform_graph(choices);
      send(fmt::to_string(graph.op_count()));
      ualarm(static_cast<useconds_t>(kPatience.count() * 1e6), 0);
      const Rewrite rewrite = call(target, graph, {});
      ualarm(0, 0);
      if (rewrite.failure || (rewrite.after && !are_all_close(graph, *rewrite.after, choices))) return;
    }
    send("");
  });
  Detection found{};
  while (const std::optional<std::string> line = child.receive()) {
    if (line->empty()) return std::nullopt;
    found = {found.cases + 1, std::chrono::steady_clock::now() - start, std::stoul(*line)};
  }
  return found;
}

void measure(benchmark::State& state, std::string_view fault, decltype(&by_axcheck) detect) {
  const Target target = fault_target(fmt::format("fault:{}", fault))->value();
  for ([[maybe_unused]] const auto iteration : state) {
    const std::optional<Detection> found = detect(target, state.range());
    if (found) state.counters = {{"cases", found->cases}, {"seconds", found->time.count()}, {"nodes", found->nodes}};
  }
}

}  // namespace

void register_detection() {
  for (const std::string_view fault : fault_names()) {
    for (const auto& [name, detect] : {std::pair("axcheck", by_axcheck), {"uniform", by_baseline}})
      benchmark::RegisterBenchmark(fmt::format("detection/{}/{}", fault, name), measure, fault, detect)
          ->DenseRange(1, 20)
          ->Iterations(1);
  }
}

}  // namespace axcheck::bench
