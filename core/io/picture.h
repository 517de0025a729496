#pragma once

#include <optional>
#include <span>
#include <string>

#include "axcheck/ir/graph.h"

namespace axcheck {

struct Panel {
  std::string title;
  const Graph* graph;
  /// A node to mark as the fault.
  std::optional<NodeId> marked;
};

/// Draws graphs side by side, top to bottom, as SVG.
std::string draw_svg(std::span<const Panel> panels);

}  // namespace axcheck
