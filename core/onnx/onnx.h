#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "axcheck/ir/graph.h"

namespace axcheck {

inline constexpr int kOldestOpset = 13;
int newest_opset();

/// Reads a serialized model. External data is looked for in `directory`.
Result<Graph> import_onnx(std::string_view bytes, const std::filesystem::path& directory = {});

/// Serializes a valid graph. Whatever came from a model and was not rewritten goes back as it was.
Result<std::string> export_onnx(const Graph& graph);

/// ONNX's own checker, with shape and type inference.
Status check_onnx(std::string_view bytes);

}  // namespace axcheck
