#pragma once

#include "axcheck/campaign/target.h"

// Passes that are wrong on purpose, after real bugs, each with a correct twin. They measure what the harness finds, so
// they get the generator that any C++ pass gets, with no hint of their triggers.

namespace axcheck {

std::vector<std::string_view> fault_names();

/// "fault:NAME" or "twin:NAME"; nothing for a name with neither prefix.
std::optional<Result<Target>> fault_target(std::string_view name);

}  // namespace axcheck
