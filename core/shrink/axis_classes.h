#pragma once

#include <vector>

#include "axcheck/ir/graph.h"

namespace axcheck {

/// Sorts the axes of all the values of a graph into classes: one axis, followed through the ops that carry it.
class AxisClasses {
 public:
  /// Nothing says which axes of a composite op must agree, so there are two guesses.
  enum class Guess : uint8_t { equal_extents, channels_first };

  AxisClasses(const Graph& graph, Guess guess);

  /// A class is known by the number of one of its members.
  size_t class_of(Value value, int axis) const { return root(slot(value, axis)); }
  AxisSet members(size_t axis_class, Value value) const;

 private:
  size_t slot(Value value, int axis) const { return (first_[value.node] + value.result) * kMaxRank + axis; }
  size_t root(size_t slot) const;
  void link(Value a, int a_axis, Value b, int b_axis) { parents_[class_of(a, a_axis)] = class_of(b, b_axis); }
  void link_node(NodeId id);
  void link_composite(NodeId id, Guess guess);

  const Graph& graph_;
  std::vector<size_t> first_;
  mutable std::vector<size_t> parents_;
};

}  // namespace axcheck
