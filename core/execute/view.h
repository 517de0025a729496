#pragma once

#include "axcheck/ir/graph.h"

namespace axcheck {

/// Where the elements of a value lie within some dense tensor, in elements.
struct StridedView {
  Spelled shape;
  Spelled strides;
  int64_t offset = 0;

  /// All of a tensor, in order.
  static StridedView of(const Shape& shape);
  /// Whether the elements lie together and in order.
  bool is_dense() const;
};

/// Whether the op only changes which elements are seen and in what order.
inline bool takes_a_view(const Op& op) { return is<Permute, Slice, Expand>(op) || is_view(op); }

/// The result of such a node of a static graph. Nothing for a reshape that no strides describe.
std::optional<StridedView> view_after(const Node& node, const StridedView& operand, Dialect dialect);

}  // namespace axcheck
