#pragma once

#include "axcheck/io/files.h"

// A graph's format follows its file's extension: .axg or .onnx.

namespace axcheck {

bool is_graph_file(const Path& path);
Result<Graph> load_graph(const Path& path);

/// Writes a graph, unless `approve` says no to it as it will be read back. The weights of a model of over 2 GB go to a
/// new file beside it, so that an old model there stays whole until it is replaced.
Status save_graph(const Graph& graph, const Path& path, const std::function<bool(Graph)>& approve = {});

}  // namespace axcheck
