#pragma once

#include "axcheck/passes/placement/network.h"

namespace axcheck::placement {

struct Plan {
  /// For each step; none if it stays as it is.
  std::vector<std::optional<Layout>> layouts;
  /// For each buffer: whether it would need other permutes than it has.
  std::vector<bool> changes;
  /// Whether no combination of the candidate layouts moves less.
  bool optimal = true;
};

/// Gathers candidate layouts for each step, and picks the combination that moves least. Of equals, it picks the one
/// that changes the fewest steps.
Plan cheapest_plan(const Network& network, const Graph& graph, const Backend& backend);

}  // namespace axcheck::placement
