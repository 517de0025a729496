#pragma once

#include <filesystem>
#include <vector>

#include "axcheck/ir/normalize.h"

namespace axcheck::bench {

/// One row of a table: a permute, or a reduction that keeps its axes with extent 1.
struct KernelCase {
  std::string name;
  Type source;
  Type result;
  std::optional<Reduce::Kind> reduction;
  /// The order or the reduced axes, normalised.
  std::vector<int64_t> axes;
};

/// Reads a CSV table with the columns name, dtype, shape, perm or axes, and op. Errors name the file and the line.
Result<std::vector<KernelCase>> read_cases(const std::filesystem::path& path);

inline std::vector<int64_t> extents_of(const Shape& shape) {
  return shape | std::views::transform(&Extent::value) | std::ranges::to<std::vector>();
}

inline size_t bytes_of(const Type& type) { return type.shape.elements().value() * size_of(type.dtype); }

}  // namespace axcheck::bench
