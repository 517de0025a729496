#pragma once

#include "axcheck/campaign/finding.h"

// Failures are grouped by what their shrunk graphs are made of. That is a guess at the cause: two bugs that need the
// same ops are taken for one until the first is fixed.

namespace axcheck {

/// Whether the bug behind `known` would account for this failure of the same target: it is of the same kind,
/// and either the message is the same or the graph holds the same families of ops, connected in the same way.
bool may_explain(const Finding& known, const Failure& failure, const Graph& graph);

/// Whether two shrunk findings would be grouped.
bool same_cause(const Finding& a, const Finding& b);

/// Adds a shrunk finding to a list that holds one for each cause. The simpler finding stands for both.
/// Returns whether that is the new one.
bool add_by_cause(std::vector<Finding>& findings, Finding finding);

}  // namespace axcheck
