#pragma once

#include <map>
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
  /// What each node moves, to be marked by size. May be empty.
  std::vector<int64_t> bytes;
  /// What a viewer shows when the pointer is on a node.
  std::map<NodeId, std::string> notes;
};

/// Draws graphs side by side, top to bottom, as SVG.
std::string draw_svg(std::span<const Panel> panels);

}  // namespace axcheck
