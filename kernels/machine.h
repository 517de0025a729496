#pragma once

#include <string_view>
#include <vector>

#include "axcheck/ir/result.h"

// What the planners know of the CPU.

namespace axcheck::kernels {

/// Those that the kernels are compiled for and this CPU runs, best first.
std::vector<std::string_view> instruction_sets();

/// Makes the whole process use one of them, for tests and benchmarks. No kernel may be running.
Status use_instruction_set(std::string_view name);
/// The position of the one in use.
int instruction_set_index();

/// Bytes of the cache that a core has to itself, and of the one that it shares.
int64_t private_cache_bytes();
int64_t shared_cache_bytes();

}  // namespace axcheck::kernels
