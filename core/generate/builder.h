#pragma once

#include "axcheck/generate/generate.h"

namespace axcheck {

/// A path through the graph under construction.
struct Walk {
  Value value;
  /// For each axis, a key that says where it lay before the permutes on the way. Sorting by them undoes those permutes.
  PerAxis<int> keys;
};

/// Holds the graph under construction, and the tastes that were drawn for it.
class Builder {
 public:
  static constexpr int kKeySpacing = 64;

  /// The dialect and the opset are used if the settings allow them.
  Builder(Choices& source, const GeneratorOptions& settings, std::optional<Dialect> dialect = {},
          std::optional<int> opset = {});

  Choices& choices;
  const GeneratorOptions& options;

  Dialect dialect() const { return graph_.dialect; }
  int op_count() const { return op_count_; }
  const Node& producer(Value value) const { return graph_.producer(value); }
  /// Copies, since adding a node moves the others.
  Shape shape(Value value) const { return graph_.shape(value); }
  DType dtype(Value value) const { return graph_.type(value).dtype; }
  int rank(Value value) const { return graph_.type(value).rank(); }
  /// The extent at the sizes that the graph is built for.
  int64_t hinted(const Extent& extent) const { return extent.evaluate(graph_.hints, 1); }
  /// At the hinted sizes, with an empty axis counted as one.
  int64_t elements(const Shape& shape) const;
  /// No value grows beyond this.
  static constexpr int64_t kMostElements = 1024;

  DType draw_dtype();
  Extent draw_extent();
  Shape draw_shape(int rank);
  int draw_rank(int least);
  Extent symbol();
  /// One of the spellings of an axis.
  int64_t spell(int axis, int rank) { return choices.percent(negative_chance_) ? axis - rank : axis; }
  Permute spell(const Permutation& order);
  Permutation draw_permutation(int rank);

  Value input(DType dtype, Shape shape);
  Value constant(DType dtype, const Shape& shape, std::span<const Number> values);
  /// A constant with values that differ from each other, around `low` to `high`.
  Value constant(DType dtype, const Shape& shape, double low = -3, double high = 3);
  Value constant(Tensor data) { return graph_.add_constant(std::move(data)); }
  Value scalar(DType dtype, double value, int rank = 0);
  /// A value that is in the graph already and satisfies `fits`, or nothing.
  template <class Fits>
  std::optional<Value> existing(Fits fits) {
    const size_t count = graph_.nodes.size();
    for (size_t i = 0, start = count == 0 ? 0 : choices.below(count); i < count; ++i) {
      const NodeId id = (start + i) % count;
      const Value value{id, static_cast<uint32_t>(graph_.nodes[id].results.size() - 1)};
      if (fits(graph_.nodes[id], graph_.type(value))) return value;
    }
    return std::nullopt;
  }

  /// Nothing if the op is invalid here or its result is too large.
  std::optional<Value> add(Op op, Values inputs);
  Value add_opaque(Value input);
  /// Adds the op and moves the walk onto its result. The keys stay as they are if the rank does.
  bool advance(Walk& walk, Op op, Values inputs);
  bool advance(Walk& walk, Op op) { return advance(walk, std::move(op), {walk.value}); }
  Walk walk_from(Value value) const;

  void adopt_hints(const Binding& hints) { graph_.hints = hints; }
  void mark_output(Value value) { marked_.push_back(value); }
  /// Makes outputs of the values that nothing reads, and of a few that something does.
  Graph finish() &&;

 private:
  Graph graph_;
  Values marked_;
  int op_count_ = 0;
  int input_count_ = 0;
  DType usual_dtype_;
  int equal_extent_;  // 0 if extents vary
  int unit_chance_;
  int zero_chance_;
  int symbol_chance_;
  int negative_chance_;
  bool uses_declared_permutes_;
};

}  // namespace axcheck
