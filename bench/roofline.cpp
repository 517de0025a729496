#include <benchmark/benchmark.h>
#include <omp.h>

#include <atomic>
#include <cstring>

#include "contestants.h"

#ifdef __x86_64__
#define FOR_EACH_ISA __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_ISA
#endif

namespace axcheck::bench {
namespace {

using Line = uint64_t __attribute__((vector_size(64), aligned(64)));

enum class Method : uint8_t { read, copy, stream, library };

/// Works through `kParts` stretches side by side, since several streams can keep more lines in flight than one.
template <Method kMethod, size_t kParts>
[[gnu::always_inline]] inline void sweep(const Line* from, Line* to, size_t count) {
  Line seen[2]{};
  const auto visit = [&] [[gnu::always_inline]] (size_t at, size_t turn) {
    if constexpr (kMethod == Method::read) seen[turn % 2] |= from[at];
    if constexpr (kMethod == Method::stream) __builtin_nontemporal_store(from[at], to + at);
    if constexpr (kMethod == Method::copy) to[at] = from[at];
    asm volatile("");  // keeps a copy from becoming memcpy
  };
  const size_t length = count / (2 * kParts) * 2;
  for (size_t i = 0; i < length; i += 2) {
#pragma unroll
    for (size_t turn = 0; turn < 2 * kParts; ++turn) visit(turn % kParts * length + i + turn / kParts, turn);
  }
  for (size_t i = kParts * length; i < count; ++i) visit(i, 0);
  Line all = seen[0] | seen[1];
  if constexpr (kMethod == Method::read) benchmark::DoNotOptimize(all);
  if constexpr (kMethod == Method::stream) std::atomic_thread_fence(std::memory_order_seq_cst);
}

template <Method kMethod>
[[gnu::always_inline]] inline void sweep(const Line* from, Line* to, size_t count, size_t parts) {
  if (parts == 1) sweep<kMethod, 1>(from, to, count);
  if (parts == 2) sweep<kMethod, 2>(from, to, count);
  if (parts == 4) sweep<kMethod, 4>(from, to, count);
  if (parts == 8) sweep<kMethod, 8>(from, to, count);
}

FOR_EACH_ISA void sweep(Method method, const Line* from, Line* to, size_t count, size_t parts) {
  if (method == Method::read) sweep<Method::read>(from, to, count, parts);
  if (method == Method::copy) sweep<Method::copy>(from, to, count, parts);
  if (method == Method::stream) sweep<Method::stream>(from, to, count, parts);
  if (method == Method::library) std::memcpy(to, from, count * sizeof(Line));
}

/// The roofline is never held back by a skewed buffer.
Line* line_of(const std::byte* address) {
  return reinterpret_cast<Line*>(const_cast<std::byte*>(address) - reinterpret_cast<uintptr_t>(address) % sizeof(Line));
}

Work way(const Arena& arena, Method method, size_t parts, size_t threads) {
  const Line* from = line_of(arena.source.bytes().data());
  Line* to = line_of(arena.result.data());
  const size_t count = (arena.source.bytes().size() + sizeof(Line) - 1) / sizeof(Line);
  if (threads == 1) return [=] { return sweep(method, from, to, count, parts), std::span<const std::byte>(); };
  return [=] {
#pragma omp parallel for
    for (size_t share = 0; share < threads; ++share) {
      const size_t first = count * share / threads;
      sweep(method, from + first, method == Method::read ? to : to + first, count * (share + 1) / threads - first,
            parts);
    }
    return std::span<const std::byte>();
  };
}

}  // namespace

Result<Work> roofline(const Arena& arena) {
  using enum Method;
  using Ways = std::vector<std::pair<Method, size_t>>;
  const Ways ways = arena.row.reduction
                        ? Ways{{read, 1}, {read, 2}, {read, 4}, {read, 8}}
                        : Ways{{library, 1}, {copy, 1}, {copy, 2}, {stream, 1}, {stream, 2}, {stream, 4}};
  std::vector<Work> candidates;
  for (const auto [method, parts] : ways) {
    candidates.push_back(way(arena, method, parts, 1));
    if (omp_get_max_threads() > 1) candidates.push_back(way(arena, method, parts, omp_get_max_threads()));
  }
  return fastest_of(candidates);
}

}  // namespace axcheck::bench
