#include "axcheck/kernels/copy/shuffle.h"

#include <algorithm>

namespace axcheck::kernels {
namespace {

using Block = std::span<const int32_t, kBlockBytes>;

/// The lowest offset that is `from` or more, or INT32_MAX.
int32_t lowest_from(Block offsets, int32_t from) {
  int32_t lowest = INT32_MAX;
  for (const int32_t offset : offsets) lowest = std::min(lowest, offset >= from ? offset : INT32_MAX);
  return lowest;
}

int windows_for(Block offsets) {
  int count = 0;
  for (int32_t start = lowest_from(offsets, INT32_MIN); start != INT32_MAX; ++count) {
    start = lowest_from(offsets, start + kBlockBytes);
  }
  return count;
}

}  // namespace

std::optional<Shuffle> plan_shuffle(std::span<const int64_t> offsets, int64_t unit, int64_t vector_bytes,
                                    int most_windows) {
  const int64_t row_bytes = std::ssize(offsets) * unit;
  const auto [lowest, highest] = std::ranges::minmax(offsets);
  const int64_t last_start = highest + unit - kBlockBytes;
  if (row_bytes < vector_bytes || last_start < lowest || highest - lowest > INT32_MAX / 2) return std::nullopt;

  std::vector<int32_t> bytes(row_bytes);
  for (size_t i = 0; i < offsets.size(); ++i) {
    for (int64_t byte = 0; byte < unit; ++byte) bytes[i * unit + byte] = static_cast<int32_t>(offsets[i] + byte);
  }
  const int64_t lanes = vector_bytes / kBlockBytes;
  const int64_t blocks = divide_up(row_bytes, vector_bytes) * lanes;
  const auto block_at = [&](int64_t block) {
    const int64_t vector_start = std::min(block / lanes * vector_bytes, row_bytes - vector_bytes);
    return Block(&bytes[vector_start + block % lanes * kBlockBytes], kBlockBytes);
  };

  Shuffle shuffle;
  for (int64_t block = 0; block < blocks; ++block) {
    shuffle.windows = std::max(shuffle.windows, windows_for(block_at(block)));
    if (shuffle.windows > most_windows) return std::nullopt;
  }
  shuffle.starts.resize(blocks * shuffle.windows);
  shuffle.picks.resize(shuffle.starts.size() * kBlockBytes);
  for (int64_t block = 0; block < blocks; ++block) {
    const Block wanted = block_at(block);
    int32_t start = lowest_from(wanted, INT32_MIN);
    for (int window = 0; window < shuffle.windows; ++window) {
      // A spare window repeats the one before, which an OR does not mind.
      const int64_t slot = (block / lanes * shuffle.windows + window) * lanes + block % lanes;
      shuffle.starts[slot] = static_cast<int32_t>(std::min<int64_t>(start, last_start));
      for (int64_t i = 0; i < kBlockBytes; ++i) {
        const uint32_t pick = wanted[i] - shuffle.starts[slot];
        shuffle.picks[slot * kBlockBytes + i] = pick < kBlockBytes ? pick : Shuffle::kNothing;
      }
      if (const int32_t next = lowest_from(wanted, start + kBlockBytes); next != INT32_MAX) start = next;
    }
  }
  return shuffle;
}

}  // namespace axcheck::kernels
