#include "axcheck/generate/enumerate.h"

namespace axcheck {

std::vector<Permutation> all_permutations(int rank) {
  std::vector<Permutation> all;
  Spelled sources = AxisSet::all(rank).spelled();
  do {
    all.emplace_back(sources);
  } while (std::ranges::next_permutation(sources).found);
  return all;
}

std::vector<Spelled> all_axis_lists(int64_t low, int64_t high, int longest) {
  std::vector<Spelled> all(1);
  for (size_t i = 0; i < all.size() && std::ssize(all[i]) < longest; ++i) {
    for (int64_t entry = low; entry <= high; ++entry) {
      Spelled longer = all[i];
      longer.push_back(entry);
      all.push_back(longer);
    }
  }
  return all;
}

std::vector<Slice::Range> all_slice_ranges(int64_t axis, int64_t extent) {
  std::vector<int64_t> bounds{INT64_MIN, INT64_MAX};
  for (int64_t bound = -extent - 2; bound <= extent + 2; ++bound) bounds.push_back(bound);
  std::vector<Slice::Range> all;
  for (const int64_t start : bounds) {
    for (const int64_t end : bounds) {
      for (const int64_t step : {-3, -2, -1, 1, 2, 3}) all.push_back({axis, start, end, step});
    }
  }
  return all;
}

}  // namespace axcheck
