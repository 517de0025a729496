#pragma once

#include <filesystem>
#include <vector>

#include "axcheck/ir/normalize.h"

namespace axcheck::bench {

/// One row of a table: a permute, or a reduction that keeps its axes with extent 1.
struct KernelCase {
  std::string name;
  Op op;
  Type source;
  Type result;
  std::optional<Reduce::Kind> reduction;
  /// The order or the reduced axes, normalised.
  std::vector<int64_t> axes;
};
using KernelCases = std::vector<KernelCase>;

/// `op` is a Permute or a Reduce, whose own axes are ignored.
Result<KernelCase> make_case(std::string name, const Type& source, Op op, Spelled axes);

/// Reads a CSV table with the columns name, dtype, shape, perm or axes, and op. Errors name the file and the line.
Result<KernelCases> read_cases(const std::filesystem::path& path);

/// The distinct permutes and reductions on a model's non-constant data, with symbolic extents at `sizes`, or at 1.
Result<KernelCases> cases_in_model(const std::filesystem::path& path, const Binding& sizes);

/// Random shapes of rank 2 to 6, round and odd, from a kilobyte to 64 MiB. Permutes and reductions take turns.
KernelCases draw_cases(int count, uint64_t seed);

inline std::vector<int64_t> extents_of(const Shape& shape) {
  return shape | std::views::transform(&Extent::value) | std::ranges::to<std::vector>();
}

inline size_t bytes_of(const Type& type) { return type.shape.elements().value() * size_of(type.dtype); }

}  // namespace axcheck::bench
