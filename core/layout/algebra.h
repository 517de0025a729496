#pragma once

#include <optional>

#include "axcheck/ir/ops.h"

// How a permutation changes as the tensor that it produces gains, loses or regroups axes. Throughout, a value is
// permute(stored, order), and "position" means an axis of the value, not of the stored tensor.

namespace axcheck {

/// The order once both tensors have been padded in front to `rank` axes, as broadcasting does.
Permutation with_leading_axes(const Permutation& order, int rank);
Shape with_leading_ones(Shape shape, int rank);

/// The order once the axis at `position` has become `count` neighbouring axes in both tensors. 0 drops it.
Permutation with_axis_replaced(const Permutation& order, Axis position, int count);
Permutation without_positions(Permutation order, AxisSet positions);

/// The order once new axes stand at `positions`. Each is stored in front of the axis that it displaces, or last.
Permutation with_new_positions(Permutation order, AxisSet positions);

/// The stored axes that appear at `positions`.
AxisSet sources_of(const Permutation& order, AxisSet positions);

/// Whether permuting a tensor of this shape leaves every element where it is.
bool moves_only_unit_axes(const Permutation& order, const Shape& operand);

/// Axes of two shapes that hold the same elements under a reshape. A unit axis may pair with none.
struct AxisGroup {
  int from_first = 0;
  int from_count = 0;
  int to_first = 0;
  int to_count = 0;
};
using AxisGroups = FixedVector<AxisGroup, size_t{2} * kMaxRank>;
/// The finest such groups, in order. Nothing for an empty tensor.
std::optional<AxisGroups> group_axes(const Shape& from, const Shape& to);

/// Trades a reshape and a permute: finds Q with reshape(permute(x, order), to) = permute(reshape(x, ...), Q), where the
/// permuted tensor has shape `from`. It exists if the axes that the reshape merges are neighbours, in order, in x.
std::optional<Permutation> order_across_reshape(const Shape& from, const Permutation& order, const Shape& to);

/// The plainest view from one shape to another, if there is one that keeps symbolic extents symbolic.
std::optional<Op> view_between(const Shape& from, const Shape& to, int opset);

}  // namespace axcheck
