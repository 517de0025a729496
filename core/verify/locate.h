#pragma once

#include "axcheck/verify/bounded.h"
#include "axcheck/verify/verify.h"

namespace axcheck {

/// Walks back from a wrong output of `after` to the first node whose result has no counterpart in the other graph.
/// Values are matched by their numbers on the witness, never by name.
NodeId first_wrong_node(const Graph& after, Value output, const Evaluation<Bounded>& old_values,
                        const Evaluation<Bounded>& new_values, Difference difference);

}  // namespace axcheck
