#pragma once

#include "axcheck/ir/graph.h"
#include "axcheck/ir/normalize.h"

namespace axcheck::faults {

/// A graph under one rewrite. Unlike the rewriter of the built-in passes, it lets a rule do anything.
class Draft {
 public:
  /// The rule edits `graph` only if it is going to succeed. References to nodes stay valid.
  explicit Draft(Graph& graph);

  Graph& graph;

  /// The nodes that were there before the rule.
  NodeId size() const { return size_; }
  Node& node(Value value) const { return graph.nodes[value.node]; }
  template <class T>
  const T* op(Value value) const {
    return node(value).as<T>();
  }
  Value operand(Value value, size_t index = 0) const { return node(value).inputs[index]; }
  const Shape& shape(Value value) const { return graph.shape(value); }
  DType dtype(Value value) const { return graph.type(value).dtype; }

  /// The node that reads `value`, if there is only one and `value` is no output.
  std::optional<Value> only_user(Value value) const;
  /// If `value` is a standard permute.
  std::optional<Permutation> order(Value value) const;
  /// The same, if it also has only one user.
  std::optional<Permutation> sole_order(Value value) const { return only_user(value) ? order(value) : std::nullopt; }
  /// If `value` is a reduction of this kind.
  std::optional<AxisSet> reduced_axes(Value value, Reduce::Kind kind) const;
  /// If `value` is a floating constant of rank 0.
  std::optional<double> scalar(Value value) const;

  /// An op that does not fit leaves the graph invalid.
  Value add(Op op, Values inputs);
  Value add_permute(Value input, const Permutation& order);
  Value add_scalar(DType dtype, double value);
  /// A constant that is `factor` times another.
  Value add_scaled(Value constant, double factor);
  /// Makes the old nodes and the outputs read the new value. Gives true, for a rule to return.
  bool replace(Value old_value, Value new_value);

  /// In order, without dead nodes, and with types inferred afresh as far as the graph is valid.
  Graph settled() const;

 private:
  NodeId size_;
};

}  // namespace axcheck::faults
