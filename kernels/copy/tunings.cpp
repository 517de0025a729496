#include "axcheck/kernels/copy/tunings.h"

#include "axcheck/kernels/machine.h"

namespace axcheck::kernels {
namespace {

using enum Tuning::Prefetch;
using enum Tuning::Writes;
using enum Patch;
constexpr int64_t kKiB = 1024;
constexpr bool kBySource = true;
constexpr bool kByResult = false;

// Tiles run from wide, which reads a few long streams, to high, which writes them. The CPU's own prefetcher follows
// about 16 streams, and brings in more than software can; a tile with more rows than that needs help.

constexpr Tuning kHighTiles{{1024, 256, 64 * kKiB}, kBySource};
constexpr Tuning kPrefetchedSquares{{512, 512, 32 * kKiB}, kByResult, both};

constexpr std::array<Tuning, kMostTunings> kInCache{{
    kHighTiles,
    kPrefetchedSquares,
    {{256, 1024, 16 * kKiB}},
    {{256, 1024, 16 * kKiB}, kByResult, nothing, cached, by_source_lines},
    {{256, 1024, 64 * kKiB}, kBySource, nothing, cached, by_result_lines},
    {{64, 4096, 16 * kKiB}, kBySource, nothing, cached, by_result_lines},
    {{64, 4096, 16 * kKiB}, kByResult, nothing, cached, by_source_lines},
    {{1024, 256, 64 * kKiB}, kBySource, nothing, cached, by_source_lines},
    {{1024, 256, 16 * kKiB}, kByResult, nothing, cached, buffered},
    {{4096, 64, 16 * kKiB}},
    {{4096, 64, 16 * kKiB}, kByResult, source},
    {{256, 1024, 32 * kKiB}, kBySource, source},
    {{128, 128, 8 * kKiB}, kBySource, both},
    {{256, 1024, 16 * kKiB}, kByResult, nothing, cached, {}, /*prefers_shuffle=*/true},
}};

constexpr Tuning kStreamedTiles{{256, 1024, 64 * kKiB}, kBySource, source, streamed};
constexpr Tuning kStreamedRows{{128, 8192, 64 * kKiB}, kBySource, nothing, streamed};
constexpr Tuning kPrefetchedTiles{{256, 512, 32 * kKiB}, kBySource, both};
constexpr Tuning kCachedRows{{256, 1024, 64 * kKiB}, kBySource};

constexpr std::array<Tuning, kMostTunings> kInMemory{{
    kStreamedTiles,
    kStreamedRows,
    kPrefetchedTiles,
    kCachedRows,
    {{256, 2048, 128 * kKiB}, kBySource, source, streamed, by_result_lines},
    {{512, 512, 64 * kKiB}, kBySource, source, streamed, by_result_lines},
    {{256, 2048, 128 * kKiB}, kByResult, source, streamed, by_result_lines},
    {{128, 4096, 128 * kKiB}, kByResult, source, streamed, by_result_lines},
    {{1024, 1024, 256 * kKiB}, kBySource, source, streamed},
    {{64, 8192, 64 * kKiB}, kByResult, nothing, streamed, by_result_lines},
    {{512, 64 * kKiB, 512 * kKiB}, kByResult, nothing, streamed},
    {{4096, 256, 64 * kKiB}, kByResult, source, staged},
    {{4096, 256, 64 * kKiB}, kByResult, source},
    {{256, 1024, 64 * kKiB}, kByResult, both},
}};

/// The source and the result should leave half the shared cache to others.
bool fits_the_cache(const Copy& copy) { return 4 * copy.bytes() < shared_cache_bytes(); }

}  // namespace

Tuning usual_tuning(const Copy& copy, Alignment alignment) {
  const CopyRoute route = route_for(copy, vector_bytes());
  const bool has_tiles = route == CopyRoute::transpose || (route == CopyRoute::units && copy.unit < kLineBytes);
  // Other cores may have taken much of the cache, and tiles that miss it unawares are several times slower.
  if (fits_the_cache(copy))
    return has_tiles && 8 * copy.bytes() > shared_cache_bytes() ? kPrefetchedSquares : kHighTiles;
  const CopyPlan streaming(copy, kStreamedTiles, alignment);
  const bool streams_tiles = has_tiles && streaming.route() != CopyRoute::shuffle;
  if (streaming.is_staged()) return streams_tiles ? kPrefetchedTiles : kCachedRows;
  return streams_tiles ? kStreamedTiles : kStreamedRows;
}

std::span<const Tuning> tunings_to_try(const Copy& copy) { return fits_the_cache(copy) ? kInCache : kInMemory; }

}  // namespace axcheck::kernels
