#pragma once

#include "arguments.h"
#include "axcheck/generate/generate.h"

namespace axcheck::cli {

/// Narrows a target's generator to what the user asked for.
Status apply_limits(const Limits& limits, GeneratorOptions& generator);

}  // namespace axcheck::cli
