#include <benchmark/benchmark.h>
#include <omp.h>

#include <atomic>
#include <chrono>
#include <cstring>

#include "contestants.h"

#ifdef __x86_64__
#define FOR_EACH_ISA __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_ISA
#endif

namespace axcheck::bench {
namespace {

/// A cache line. The buffers are aligned to it.
using Line = uint64_t __attribute__((vector_size(64), aligned(64)));
using Method = void (*)(const Line* from, Line* to, size_t count);

void library_copy(const Line* from, Line* to, size_t count) { std::memcpy(to, from, count * sizeof(Line)); }

FOR_EACH_ISA void streaming_copy(const Line* from, Line* to, size_t count) {
  for (size_t i = 0; i < count; ++i) __builtin_nontemporal_store(from[i], to + i);
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

/// Reads `parts` stretches side by side, since several streams can keep more loads in flight than one.
FOR_EACH_ISA void read_in_parts(const Line* from, size_t count, size_t parts) {
  Line seen{};
  const size_t length = count / parts;
  for (size_t i = 0; i < length; ++i) {
    for (size_t part = 0; part < parts; ++part) seen |= from[part * length + i];
  }
  for (size_t i = parts * length; i < count; ++i) seen |= from[i];
  benchmark::DoNotOptimize(seen);
}

FOR_EACH_ISA void read_in_order(const Line* from, Line* /*to*/, size_t count) {
  Line seen{};
#pragma unroll 4
  for (size_t i = 0; i < count; ++i) seen |= from[i];
  benchmark::DoNotOptimize(seen);
}

double best_seconds(const Work& work) {
  std::chrono::duration<double> best(INFINITY);
  for (int run = 0; run < 5; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

}  // namespace

Result<Work> roofline(const KernelCase& row, std::span<const std::byte> source, std::span<std::byte> result) {
  const auto* from = reinterpret_cast<const Line*>(source.data());
  auto* to = reinterpret_cast<Line*>(result.data());
  const size_t count = (source.size() + sizeof(Line) - 1) / sizeof(Line);
  const Method read_in_four = [](const Line* lines, Line*, size_t length) { read_in_parts(lines, length, 4); };
  using Methods = std::array<Method, 2>;

  std::vector<Work> candidates;
  for (const Method method :
       row.reduction ? Methods{read_in_order, read_in_four} : Methods{library_copy, streaming_copy}) {
    candidates.emplace_back([=] { method(from, to, count); });
    const size_t threads = omp_get_max_threads();
    if (threads == 1) continue;
    candidates.emplace_back([=, writes = !row.reduction] {
#pragma omp parallel for
      for (size_t part = 0; part < threads; ++part) {
        const size_t first = count * part / threads;
        method(from + first, writes ? to + first : to, count * (part + 1) / threads - first);
      }
    });
  }
  return std::ranges::min(candidates, {}, best_seconds);
}

}  // namespace axcheck::bench
