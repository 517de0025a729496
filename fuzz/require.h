#pragma once

#include <cstdlib>

#include "axcheck/ir/result.h"

namespace axcheck {

/// libFuzzer saves the input when the process aborts.
inline void require(const Status& status) {
  if (status) return;
  fmt::println(stderr, "{}", status.error().message);
  std::abort();
}

}  // namespace axcheck
