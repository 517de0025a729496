#pragma once

#include "cases.h"

namespace axcheck::bench {

/// CASE/axcheck, CASE/onednn and CASE/roofline.
void register_kernel_case(const KernelCase& row);

/// layernorm/MASK/mean and layernorm/MASK/scaled_sum.
void register_layer_norm();

/// harness/generate and harness/check.
void register_harness();

}  // namespace axcheck::bench
