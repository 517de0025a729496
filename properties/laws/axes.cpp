#include <fmt/ranges.h>
#include "axcheck/ir/normalize.h"
#include "axcheck/laws/laws.h"

namespace axcheck::laws {

Status axes_follow_policies(std::span<const int64_t> axes, int rank) {
  Spelled named;
  size_t in_range = 0;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const ptrdiff_t spellings = std::ranges::count(axes, axis) + std::ranges::count(axes, axis - rank);
    if (spellings > 0) named.push_back(axis);
    in_range += spellings;
  }
  const std::array<std::pair<AxisPolicy, bool>, 3> legality{{{AxisPolicy::strict, named.size() == axes.size()},
                                                             {AxisPolicy::ranged, in_range == axes.size()},
                                                             {AxisPolicy::lenient, true}}};
  for (const auto& [policy, legal] : legality) {
    const Result<AxisSet> read = normalize_axes(Spelled(axes.begin(), axes.end()), rank, policy);
    if (read.has_value() != legal || (legal && read->spelled() != named)) {
      return invalid("policy {} misreads {} at rank {}", static_cast<int>(policy), axes, rank);
    }
  }
  return {};
}

}  // namespace axcheck::laws
