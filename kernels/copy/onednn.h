#pragma once

#include <functional>

#include "axcheck/kernels/copy/plan.h"

namespace axcheck::kernels {

/// A simplified copy as one of oneDNN's reorders, on that many threads. Empty unless oneDNN generates code for it that
/// keeps every bit.
std::function<void(const Buffers&)> plan_reorder(const Copy& copy, Alignment alignment, int threads);

}  // namespace axcheck::kernels
