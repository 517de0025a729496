#pragma once

#include "axcheck/verify/pair.h"

namespace axcheck {

/// The two graphs without the ops that they share at their ends. Their outputs pair up by position. If those are equal
/// then so are the claims, but a difference between them shows nothing.
std::pair<Graph, Graph> without_common_end(const Pair& pair);

/// The same at the start: floats that both compute alike become inputs, free to take any value.
void cut_common_start(Graph& before, Graph& after);

}  // namespace axcheck
