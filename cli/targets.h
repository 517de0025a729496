#pragma once

#include "arguments.h"
#include "axcheck/campaign/target.h"

namespace axcheck::cli {

bool names_target(const TargetArguments& arguments);

/// The target that the arguments name, or else every built-in one.
Result<std::vector<Target>> targets_for(const TargetArguments& arguments);

/// The backend that the arguments name, or else the generic one.
Result<const Backend*> backend_for(const TargetArguments& arguments);

/// Loads a graph of any format, with the ops that the arguments declare.
Result<Graph> graph_in(const std::filesystem::path& path, const TargetArguments& arguments);

}  // namespace axcheck::cli
