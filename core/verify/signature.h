#pragma once

#include "axcheck/verify/pair.h"

// Each function's error says how the signatures differ.

namespace axcheck {

/// Checks that the graphs take the same inputs. Gives BEFORE's name for each symbol that AFTER calls something else.
Result<Binding> match_inputs(const Graph& before, const Graph& after);

/// Sizes for BEFORE's symbols, under the names that AFTER has for them.
Binding sizes_for_after(const Graph& before, const Graph& after, const Binding& sizes);
/// Both graphs with BEFORE's symbols at `sizes`, whatever AFTER calls them. It is unmodelled if BEFORE rejects them.
Result<std::pair<Graph, Graph>> at_sizes(const Graph& before, const Graph& after, const Binding& sizes);

/// Pairs up the outputs and compares their types, at sample sizes where the extents are not plainly equal.
Result<Claims> match_outputs(const Graph& before, const Graph& after);

}  // namespace axcheck
