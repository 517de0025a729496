#pragma once

#include "axcheck/eval/evaluate.h"
#include "axcheck/execute/buffer_pool.h"

namespace axcheck {

/// Runs a valid graph, as often as wanted: permutes, slices, expands and reductions on the kernels, and all else on the
/// reference evaluator. A chain of the first three, alone or before a reduction, is one pass over memory. Buffers are
/// reused within a run and from one run to the next. It serves one thread at a time.
class Executor {
 public:
  /// The kernels use at most `threads`; 0 stands for OpenMP's number.
  explicit Executor(Graph graph, int threads = 0) : symbolic_(std::move(graph)), threads_(threads) {}

  /// Symbolic extents take their sizes from the feeds. If `bytes_moved` is given, each op runs on its own, and the
  /// bytes that movement ops read and wrote of non-constant data are added to it.
  Result<std::vector<Tensor>> run(const Feeds& feeds, int64_t* bytes_moved = nullptr);

 private:
  Status bind(const Feeds& feeds);

  Graph symbolic_;
  int threads_;
  /// The graph at the sizes of the last run, and which of its nodes need not be written out.
  std::optional<Binding> sizes_;
  Graph graph_;
  std::vector<bool> fused_;
  BufferPool pool_;
};

inline Result<std::vector<Tensor>> execute(const Graph& graph, const Feeds& feeds, int64_t* bytes_moved = nullptr) {
  return Executor(graph).run(feeds, bytes_moved);
}

}  // namespace axcheck
