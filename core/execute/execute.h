#pragma once

#include "axcheck/eval/evaluate.h"

namespace axcheck {

/// Runs a valid graph: permutes and reductions on the kernels, and all else on the reference evaluator. Symbolic
/// extents take their sizes from the feeds. If `bytes_moved` is given, the bytes that movement ops really read and
/// wrote of non-constant data are added to it.
Result<std::vector<Tensor>> execute(const Graph& graph, const Feeds& feeds, int64_t* bytes_moved = nullptr);

}  // namespace axcheck
