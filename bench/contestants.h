#pragma once

#include <functional>
#include <span>

#include "cases.h"

namespace axcheck::bench {

/// Does one case's work, and gives the bytes of its result. Any planning is over by then.
using Work = std::function<std::span<const std::byte>()>;

/// A case and its buffers. There is room after each to the end of the next cache line.
struct Arena {
  const KernelCase& row;
  const Tensor& source;
  std::span<std::byte> result;
};
using Contestant = Result<Work>(const Arena& arena);

/// The library's call, once its tuning is over.
Contestant axcheck_kernel;
/// The same with no tuning, as in the first call on a shape.
Contestant untuned_kernel;
/// The case as a graph.
Contestant axcheck_executor;

/// One oneDNN primitive on the shape as it is given.
Contestant plain_onednn;
/// The fastest of several ways to put the merged shape to oneDNN.
Contestant well_used_onednn;

/// The fastest copy of the source for a permute, and the fastest read of it for a reduction. It has no result.
Contestant roofline;

Work fastest_of(const std::vector<Work>& ways);

/// Moderate numbers, since arbitrary bits would hold denormals and NaNs. They start `skew` bytes into a cache line.
Tensor ordinary_data(const Type& type, size_t skew = 0);

}  // namespace axcheck::bench
