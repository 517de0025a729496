#include <benchmark/benchmark.h>

#include "axcheck/campaign/judge.h"
#include "benchmarks.h"

namespace axcheck::bench {
namespace {

/// The cases of `axcheck check`, in this process.
void measure(benchmark::State& state, bool judges) {
  std::vector<Target> targets;
  for (const std::string& name : builtin_target_names()) targets.push_back(*builtin_target(name));
  uint64_t index = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    const Target& target = targets[index % targets.size()];
    Graph graph = generate_case(1, index++, target.generator);
    benchmark::DoNotOptimize(graph);
    if (judges) benchmark::DoNotOptimize(judge(target, graph));
  }
  state.SetItemsProcessed(state.iterations());
}

}  // namespace

void register_harness() {
  benchmark::RegisterBenchmark("harness/generate", measure, false)->Unit(benchmark::kMicrosecond);
  benchmark::RegisterBenchmark("harness/check", measure, true)->Unit(benchmark::kMicrosecond);
}

}  // namespace axcheck::bench
