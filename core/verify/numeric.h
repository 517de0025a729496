#pragma once

#include "axcheck/verify/pair.h"
#include "axcheck/verify/verify.h"

namespace axcheck {

/// Compares the graphs in real numbers, under an error bound that follows from their ops. This is the only source of
/// a `different` verdict on values.
Verification compare_numerically(const Pair& pair, std::span<const Binding> samples, const VerifyOptions& options);

}  // namespace axcheck
