#pragma once

#include "axcheck/campaign/target.h"

// Passes that are wrong on purpose, after real bugs, each with a correct twin. They measure what the harness finds, so
// they get the ordinary generator, with no hint of their triggers.

namespace axcheck {

struct Fault {
  std::string_view name;
  /// Rewrites at most one place, in place. With `faulty` false it is the twin.
  bool (*rewrite_once)(Graph& graph, bool faulty);
};

std::span<const Fault> fault_table();

/// "fault:NAME" or "twin:NAME"; nothing for a name with neither prefix.
std::optional<Result<Target>> fault_target(std::string_view name);

/// For the faults: how many nodes and outputs read `value`, and the last node that does.
struct Readers {
  size_t count = 0;
  std::optional<NodeId> node;

  Readers(const Graph& graph, Value value);
  std::optional<NodeId> only_node() const { return count == 1 ? node : std::nullopt; }
};

/// For the faults: infers types afresh, as far as the graph is valid, and drops dead nodes.
void tidy(Graph& graph);

}  // namespace axcheck
