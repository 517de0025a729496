#pragma once

#include "axcheck/kernels/copy/plan.h"

namespace axcheck::kernels {

inline constexpr size_t kMostTunings = 14;

/// The choice by rule for a simplified copy, from its size against the caches.
Tuning usual_tuning(const Copy& copy, Alignment alignment);

/// That one, and the others that are fastest on some shapes of that size or on some CPUs.
std::span<const Tuning> tunings_to_try(const Copy& copy);

}  // namespace axcheck::kernels
