#include "axcheck/kernels/copy/lookahead.h"

#include <algorithm>

namespace axcheck::kernels {

std::vector<Streams> streams_of(const Dims& dims, int64_t unit, int64_t Dim::* side, bool line_aligned) {
  Dims steps;
  int64_t lowest = 0;
  for (const Dim& dim : dims) {
    if (dim.*side != 0) steps.push_back({dim.extent, std::abs(dim.*side)});
    lowest += std::min<int64_t>(dim.*side, 0) * (dim.extent - 1);
  }
  sort_by_source(steps);

  int64_t bytes = unit;
  while (!steps.empty() && steps.front().source < bytes + kLineBytes) {
    bytes += steps.front().source * (steps.front().extent - 1);
    steps.erase(steps.begin());
  }
  for (const Dim& step : steps) line_aligned = line_aligned && step.source % kLineBytes == 0;
  if (!line_aligned) bytes += kLineBytes - 1;

  // The streams are quarters of the outermost dim that divides evenly enough, or else of each stretch.
  const auto divides = [](const Dim& dim) {
    return dim.extent % Streams::kCount == 0 || dim.extent > int64_t{3} * Streams::kCount;
  };
  int64_t spacing = 0;
  if (const auto across = std::ranges::find_last_if(steps, divides); !across.empty()) {
    across.front().extent = divide_up(across.front().extent, Streams::kCount);
    spacing = across.front().extent * across.front().source;
  } else {
    bytes = spacing = round_up(divide_up(bytes, Streams::kCount), kLineBytes);
  }

  std::vector<Streams> streams;
  for (const int64_t start : offsets_of(steps, &Dim::source)) {
    streams.push_back({lowest + start, spacing, bytes, side == &Dim::result});
  }
  return streams;
}

}  // namespace axcheck::kernels
