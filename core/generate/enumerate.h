#pragma once

#include <vector>

#include "axcheck/ir/ops.h"

// Small spaces are enumerated rather than sampled.

namespace axcheck {

std::vector<Permutation> all_permutations(int rank);

/// Every list of up to `longest` entries from `low` to `high`, repeats and the empty list included.
std::vector<Spelled> all_axis_lists(int64_t low, int64_t high, int longest);

/// Every range on an axis of this extent with bounds up to 2 past either end or at the integer limits, and steps from
/// -3 to 3.
std::vector<Slice::Range> all_slice_ranges(int64_t axis, int64_t extent);

}  // namespace axcheck
