#pragma once

#include "cases.h"

namespace axcheck::bench {

struct KernelOptions {
  /// The names of contestants beyond the usual ones.
  std::vector<std::string> also;
  /// How often each case's contestants take turns.
  int rounds = 1;
  /// The bytes by which the buffers miss the start of a cache line.
  size_t skew = 0;
};
inline const std::vector<std::string> kOtherContestants{"untuned", "executor", "well_used_onednn"};

/// CASE/axcheck, CASE/onednn and CASE/roofline. The label of each is the case, as JSON, and the counter `wrong` is 1 if
/// its result is not the reference's.
void register_kernel_case(const KernelCase& row, const KernelOptions& options);

/// Whether a result of axcheck's own has been wrong.
inline bool found_a_fault = false;

/// layernorm/MASK/mean and layernorm/MASK/scaled_sum.
void register_layer_norm();

/// calibration/OP/NUMBER, with what the cost model predicts as the counter `cost`.
void register_calibration();

/// harness/generate and harness/check.
void register_harness();

/// detection/FAULT/axcheck/SEED and detection/FAULT/uniform/SEED. Where the fault is found, the counters are the
/// `cases` and `seconds` up to the first failure, and the `nodes` of the graph that is reported.
void register_detection();

}  // namespace axcheck::bench
