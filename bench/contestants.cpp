#include "contestants.h"

#include <chrono>

#include "axcheck/execute/execute.h"
#include "axcheck/ir/random.h"
#include "axcheck/kernels/kernels.h"

namespace axcheck::bench {
namespace {

Result<Work> kernel_call(const Arena& arena, bool tunes) {
  const auto call = [=, shape = extents_of(arena.row.source.shape)] {
    const KernelCase& row = arena.row;
    const kernels::Source data{arena.source.bytes(), row.source.dtype, shape};
    return row.reduction ? kernels::reduce(data, *row.reduction, row.axes, AxisPolicy::strict, arena.result)
                         : kernels::permute(data, row.axes, arena.result, {.tune = tunes});
  };
  for (int left = tunes && !arena.row.reduction ? kernels::kTuningCalls : 1; left > 0; --left) AX_TRY(call());
  // NOLINTNEXTLINE(bugprone-exception-escape): only a move of the closure is meant not to throw
  return [call, result = arena.result] { return call().value(), result; };
}

}  // namespace

Result<Work> axcheck_kernel(const Arena& arena) { return kernel_call(arena, true); }
Result<Work> untuned_kernel(const Arena& arena) { return kernel_call(arena, false); }

Result<Work> axcheck_executor(const Arena& arena) {
  Graph graph;
  graph.outputs.push_back({AX_TRY(graph.add(arena.row.op, {graph.add_input("x", arena.row.source)}))});
  // NOLINTNEXTLINE(bugprone-exception-escape): as above
  Work work = [executor = Executor(graph), feeds = Feeds{{"x", arena.source}},
               outputs = std::vector<Tensor>()] mutable {
    outputs.clear();
    outputs = executor.run(feeds).value();
    return outputs[0].bytes();
  };
  for (int left = arena.row.reduction ? 1 : kernels::kTuningCalls; left > 0; --left) work();
  return work;
}

Work fastest_of(const std::vector<Work>& ways) {
  using Clock = std::chrono::steady_clock;
  constexpr auto kLongEnough = std::chrono::microseconds(200);
  constexpr auto kHopeless = 3;
  std::vector<Clock::duration> best(ways.size(), Clock::duration::max());
  for (int round = 0; round < 5 && ways.size() > 1; ++round) {
    for (size_t i = 0; i < ways.size(); ++i) {
      if (round > 0 && best[i] / kHopeless > std::ranges::min(best)) continue;
      ways[i]();
      const auto start = Clock::now();
      int calls = 0;
      for (; calls == 0 || Clock::now() - start < kLongEnough; calls = 2 * calls + 1) {
        for (int call = 0; call <= calls; ++call) ways[i]();
      }
      best[i] = std::min(best[i], (Clock::now() - start) / calls);
    }
  }
  return ways[std::ranges::min_element(best) - best.begin()];
}

Tensor ordinary_data(const Type& type, size_t skew) {
  constexpr size_t kLine = 64;
  constexpr int64_t kPeriod = 4099;
  Tensor stretch(type.dtype, {kPeriod});
  Random random(0);
  for (int64_t i = 0; i < kPeriod; ++i)
    stretch.set(i, {random.uniform(-1, 2), static_cast<int64_t>(random.below(100))});

  const size_t size = bytes_of(type);
  const auto storage = std::make_shared<std::byte[]>(size + 3 * kLine);
  std::byte* start = storage.get() + -reinterpret_cast<uintptr_t>(storage.get()) % kLine + skew;
  for (const auto part : std::span(start, size) | std::views::chunk(stretch.bytes().size())) {
    std::ranges::copy(stretch.bytes().first(part.size()), part.begin());
  }
  return {type, {storage, start}, size};
}

}  // namespace axcheck::bench
