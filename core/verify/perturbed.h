#pragma once

#include "axcheck/verify/pair.h"
#include "axcheck/verify/verify.h"

namespace axcheck {

/// Compares runs of the graphs in their own types. What rounding can do is measured, by running them again with every
/// result moved a few units in its last place. That stays tight on deep models, where a worst-case bound says nothing.
Verification compare_perturbed(const Pair& pair, std::span<const Binding> samples, const VerifyOptions& options);

}  // namespace axcheck
