#pragma once

#include <vector>

#include "axcheck/eval/geometry.h"

// Which elements an op reads, as lists of row-major offsets. All shapes here are static.

namespace axcheck {

using Offsets = std::vector<int64_t>;

/// Stands for an element that a pad fills with zero.
inline constexpr int64_t kZeroFill = -1;

/// For each axis of a result, what each of its coordinates adds to the source offset.
using Tables = SmallVector<Offsets, kMaxRank>;

/// For a movement op other than a concat, whose result is not empty. Where a pad fills, the entry is kZeroFill.
Tables movement_tables(const Op& op, const Shape& shape, const Geometry& geometry, size_t result,
                       std::span<const int64_t> indices);
/// Fails if one of a gather's indices is out of range.
Status check_indices(std::span<const int64_t> indices, const Shape& operand, int axis);

/// For each element of result `result` of a movement op, the element that it copies, counting through all the operands
/// one after another. `indices` are a gather's, and the op fails if one is out of range.
Result<Offsets> movement_sources(const Op& op, const OperandTypes& operands, const Geometry& geometry, size_t result,
                                 std::span<const int64_t> indices);

/// For each element of an elementwise op's result, the element of operand `operand` that it reads.
Offsets elementwise_sources(const Op& op, const OperandTypes& operands, const Geometry& geometry, size_t operand);

/// A tensor cut into lines: element j of line i is at starts[i] + steps[j].
struct Lines {
  Offsets starts;
  Offsets steps;
};
Lines lines_along(const Shape& shape, const PerAxis<bool>& along);
Lines lines_along(const Shape& shape, int axis);

/// For each element of a matmul's result, the row of the left operand and the column of the right one.
std::array<Lines, 2> matmul_lines(const Shape& left, const Shape& right);

/// The coordinates of an element, such as "[1,0,2]".
std::string coordinates_text(const Shape& shape, int64_t offset);

}  // namespace axcheck
