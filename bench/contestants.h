#pragma once

#include <functional>
#include <span>

#include "cases.h"

namespace axcheck::bench {

/// Does one case's work on buffers that it has been given. Any planning is over by then.
using Work = std::function<void()>;
using Contestant = Result<Work>(const KernelCase& row, std::span<const std::byte> source, std::span<std::byte> result);

Contestant axcheck_kernel;
/// One oneDNN primitive on the shape as it is given.
Contestant plain_onednn;
/// The fastest copy of the source for a permute, and the fastest read of it for a reduction.
Contestant roofline;

}  // namespace axcheck::bench
