#pragma once

#include <map>

#include "axcheck/cost/backend.h"

namespace axcheck {

struct LayoutExplanation {
  enum class Standing : uint8_t {
    optimal,     ///< no combination of the layouts that `place-layouts` considers moves less
    improvable,  ///< one does
    unknown,     ///< none was found, but the search was cut short, or its result could not be used
  };
  static constexpr std::array<std::string_view, 3> kStandings{"optimal", "improvable", "unknown"};

  Standing standing;
  /// For each permute of data that is not constant: why it stays, or that it need not.
  std::map<NodeId, std::string> reasons;
};

inline std::string_view format_as(LayoutExplanation::Standing standing) {
  return LayoutExplanation::kStandings[static_cast<size_t>(standing)];
}

LayoutExplanation explain_layout(const Graph& graph, const Backend& backend);

}  // namespace axcheck
