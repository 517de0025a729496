#pragma once

#include "axcheck/campaign/target.h"

// The usual way to fuzz a pass, as a baseline: uniformly random ops, run on one random input and compared by
// `allclose`.

namespace axcheck::bench {

/// Ten ops on f32 data of a static shape, in their plainest spelling.
Graph uniform_graph(Choices& choices);

/// Whether the second graph is valid, and within PyTorch's default tolerances for f32 of the first.
bool are_all_close(const Graph& before, const Graph& after, Choices& choices);

}  // namespace axcheck::bench
