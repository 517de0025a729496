// How well do the cost model's bytes predict time? This runs single movement ops of many sizes on the executor.

#include <benchmark/benchmark.h>

#include "axcheck/cost/cost.h"
#include "axcheck/execute/execute.h"
#include "benchmarks.h"
#include "contestants.h"

namespace axcheck::bench {
namespace {

/// One of each kind of movement. All but the permute work along the axis that the case's order puts first.
std::vector<Op> movements_for(const KernelCase& row) {
  const int64_t axis = row.axes[0];
  const int64_t extent = row.source.shape[axis].value();
  Shape doubled = row.source.shape;
  doubled.insert(doubled.begin(), 2);
  return {row.op, Slice{{{axis, 0, (extent + 1) / 2}}}, Expand{doubled}, Concat{axis}, Pad{{{axis, 1, 1}}}};
}

void measure(benchmark::State& state, const Type& type, const Op& op) {
  Graph graph;
  const Value input = graph.add_input("x", type);
  graph.outputs.push_back({graph.add(op, Values(is<Concat>(op) ? 2 : 1, input)).value()});
  const Feeds feeds{{"x", ordinary_data(type)}};
  Executor executor(graph);
  executor.run(feeds).value();
  for ([[maybe_unused]] const auto iteration : state) executor.run(feeds).value();
  state.counters["cost"] = static_cast<double>(bytes_moved(graph, generic_backend()));
}

}  // namespace

void register_calibration() {
  for (const KernelCase& row : draw_cases(80, /*seed=*/0)) {
    if (row.reduction) continue;
    for (const Op& op : movements_for(row)) {
      benchmark::RegisterBenchmark(fmt::format("calibration/{}/{}", name_of(op), row.name), measure, row.source, op)
          ->UseRealTime()
          ->Unit(benchmark::kMicrosecond);
    }
  }
}

}  // namespace axcheck::bench
