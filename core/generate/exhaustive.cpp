#include "axcheck/generate/exhaustive.h"

#include "axcheck/generate/enumerate.h"
#include "axcheck/ir/normalize.h"

namespace axcheck {
namespace {

int highest_rank(const GeneratorOptions& options) {
  return options.most_rank == kMaxRank ? 4 : std::min(options.most_rank, 6);
}

/// A chain of ops from one input. Once an op does not fit, the rest do nothing.
class Chain {
 public:
  Chain(Picks& source, const GeneratorOptions& options) : picks(source), options_(options) {
    graph_.nodes.reserve(12);
    graph_.dialect = options.dialect.value_or(Dialect::onnx);
    if (!options.opsets.empty()) graph_.opset = options.opsets.back();
    dtype_ = options.types.empty() || std::ranges::contains(options.types, DType::f32) ? DType::f32 : options.types[0];
  }

  Picks& picks;
  Value value;
  /// For each axis, its position in the input, or -1 for a new one.
  PerAxis<int> origins;

  Shape shape() const { return graph_.shape(value); }
  int rank() const { return shape().rank(); }

  void each_dialect() { graph_.dialect = options_.dialect ? *options_.dialect : static_cast<Dialect>(picks.below(3)); }
  void use_type(DType dtype) { dtype_ = dtype; }
  int each_rank(int least, int most = kMaxRank) { return picks.between(least, std::min(most, highest_rank(options_))); }
  /// Equal extents make a wrong permutation silent, and distinct ones make it loud.
  Shape each_shape(int rank) {
    Shape shape(rank, 2);
    for (int axis = 0, step = rank > 1 ? picks.below(2) : 0; axis < rank; ++axis) shape[axis] = 2 + axis * step;
    return shape;
  }
  Permutation each_permutation(int rank) {
    Spelled left = AxisSet::all(rank).spelled();
    for (int i = 0; i < rank; ++i) std::swap(left[i], left[picks.between(i, rank - 1)]);
    return Permutation(left);
  }
  int64_t each_spelling(int axis, int rank) { return picks.either() ? axis - rank : axis; }

  Value input(const Shape& shape) { return graph_.add_input(plain_input_name(inputs_++), {dtype_, shape}); }
  void start(const Shape& shape) {
    value = input(shape);
    for (int axis = 0; axis < shape.rank(); ++axis) origins.push_back(axis);
  }
  /// Its elements count up from `first`, by `step`.
  Value constant(const Shape& shape, double first = 1, double step = 1, std::optional<DType> dtype = {}) {
    Tensor tensor(dtype.value_or(dtype_), shape);
    for (int64_t i = 0; i < tensor.size(); ++i) {
      const double element = first + step * static_cast<double>(i);
      tensor.set(i, {element, static_cast<int64_t>(element)});
    }
    return graph_.add_constant(std::move(tensor));
  }
  Value apply(Op op, const Values& operands) {
    const Result<Value> added = fits_ ? graph_.add(std::move(op), operands) : Result<Value>(operands[0]);
    fits_ = fits_ && added;
    return added.value_or(operands[0]);
  }
  void then(Op op, Values others = {}) {
    others.insert(others.begin(), value);
    value = apply(std::move(op), others);
  }
  void permute(const Permutation& order) {
    then(Permute{order.spelled()});
    origins = order.apply(origins);
  }
  void skip() { fits_ = false; }

  /// Each permute that puts the input's axes back in their order, wherever the new ones go.
  void restore() {
    if (!fits_) return;
    Spelled sources;
    for (int origin = 0; origin < kMaxRank; ++origin) {
      if (const int* axis = std::ranges::find(origins, origin); axis != origins.end())
        sources.push_back(axis - origins.begin());
    }
    for (int axis = 0; axis < rank(); ++axis) {
      if (origins[axis] < 0) sources.insert(sources.begin() + picks.between(0, static_cast<int>(sources.size())), axis);
    }
    permute(Permutation(sources));
  }

  std::optional<Graph> finish() && {
    graph_.outputs.push_back({value});
    return fits_ && is_admitted(options_, graph_) ? std::optional(std::move(graph_)) : std::nullopt;
  }

 private:
  const GeneratorOptions& options_;
  Graph graph_;
  DType dtype_;
  size_t inputs_ = 0;
  bool fits_ = true;
};

/// Starts the chain with every permute of every shape, and gives its order.
Permutation each_first_permute(Chain& chain) {
  chain.start(chain.each_shape(chain.each_rank(2)));
  const Permutation order = chain.each_permutation(chain.rank());
  chain.permute(order);
  return order;
}

void two_permutes(Chain& chain) {
  each_first_permute(chain);
  if (chain.picks.either()) chain.then(Pointwise::named("relu"));
  chain.permute(chain.each_permutation(chain.rank()));
}

void unit_axes(Chain& chain) {
  Shape shape(chain.each_rank(1), 1);
  for (int64_t next = 2; Extent& extent : shape) extent = chain.picks.either() ? 1 : next++;
  chain.start(shape);
  chain.permute(chain.each_permutation(shape.rank()));
}

void op_along_an_axis(Chain& chain) {
  const Permutation order = each_first_permute(chain);
  const int index = chain.picks.below(chain.rank());
  const int64_t axis = chain.each_spelling(index, chain.rank());
  const Shape shape = chain.shape();
  switch (chain.picks.below(9)) {
    case 0: chain.then(Softmax{axis}); break;
    case 1: chain.then(Slice{{{axis, 1}}}); break;
    case 2: chain.then(Pad{{{axis, 1, 0}}}); break;
    case 3:
      chain.then(Concat{axis}, {chain.apply(Permute{order.spelled()}, {chain.input(order.inverse().apply(shape))})});
      break;
    case 4:
      chain.then(Split{axis, {1, shape[index].value() - 1}});
      chain.value.result = 1;
      break;
    case 5: chain.then(Gather{axis}, {chain.constant({2}, 1, -1, DType::i64)}); break;
    case 6: {
      const Value scales = chain.constant({shape[index]}, 0.0625, 0.0625);
      chain.then(Quantize{axis, DType::i8}, {scales});
      chain.then(Dequantize{axis}, {scales});
      break;
    }
    case 7:
      chain.then(Slice{{{axis, 1, 2}}});
      chain.then(Squeeze{{axis}});
      chain.origins.erase(chain.origins.begin() + index);
      break;
    default: {
      if (index == 0 || axis < 0) return chain.skip();
      Shape merged = shape;
      merged[index - 1] = shape[index - 1] * shape[index];
      merged.erase(merged.begin() + index);
      chain.then(Reshape{merged});
      chain.origins.erase(chain.origins.begin() + index);
    }
  }
  if (chain.picks.either()) chain.restore();
}

void new_axis(Chain& chain) {
  each_first_permute(chain);
  const int rank = chain.rank() + 1;
  const int position = chain.picks.below(rank);
  chain.then(Unsqueeze{{chain.each_spelling(position, rank)}});
  chain.origins.insert(chain.origins.begin() + position, -1);
  if (const int axis = chain.picks.between(-1, rank - 1); axis >= 0) chain.then(Softmax{axis});
  chain.restore();
}

void broadcast_operand(Chain& chain) {
  const Permutation order = each_first_permute(chain);
  Shape shape = chain.shape();
  shape.erase(shape.begin(), shape.begin() + chain.picks.between(0, shape.rank()));
  for (Extent& extent : shape) extent = chain.picks.either() ? 1 : extent;
  const bool is_permuted = shape.rank() == chain.rank() && chain.picks.either();
  if (is_permuted) shape = order.inverse().apply(shape);
  Value operand = chain.picks.either() ? chain.constant(shape) : chain.input(shape);
  if (is_permuted) operand = chain.apply(Permute{order.spelled()}, {operand});
  chain.value = chain.apply(Pointwise::named("sub"),
                            chain.picks.either() ? Values{operand, chain.value} : Values{chain.value, operand});
  chain.restore();
}

void permuted_reduction(Chain& chain) {
  each_first_permute(chain);
  const AxisSet axes = AxisSet::from_mask(chain.picks.between(1, (1 << chain.rank()) - 1));
  const Reduce op{chain.picks.either() ? Reduce::Kind::mean : Reduce::Kind::max, axes.spelled(), chain.picks.either()};
  chain.then(op);
  for (const int64_t axis : op.axes | std::views::reverse) {
    if (!op.keep_dims) chain.origins.erase(chain.origins.begin() + axis);
  }
  if (chain.picks.either()) chain.restore();
}

void axis_lists(Chain& chain) {
  chain.each_dialect();
  Shape shape(chain.each_rank(0, 3), 1);
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = 2 + axis;
  chain.start(shape);
  Reduce op{chain.picks.either() ? Reduce::Kind::mean : Reduce::Kind::sum, {}, chain.picks.either()};
  for (int left = chain.picks.between(0, 3); left > 0; --left)
    op.axes.push_back(chain.picks.between(-shape.rank() - 1, shape.rank()));
  op.noop_if_empty = op.axes.empty() && chain.picks.either();
  chain.then(op);
}

void slice_ranges(Chain& chain) {
  static const std::vector<Slice::Range> kRanges = all_slice_ranges(0, 3);
  switch (chain.picks.below(5)) {
    case 0: chain.start({3, 2}); break;
    case 1: chain.start({2, 3}), chain.permute(Permutation({1, 0})); break;
    case 2: chain.start({2, 2}), chain.then(Concat{0}, {chain.input({1, 2})}); break;
    case 3: chain.start({7, 2}), chain.then(Slice{{{0, 1, 6, 2}}}); break;
    default: chain.start({5, 2}), chain.then(Slice{{{0, 3, 0, -1}}});
  }
  chain.then(Slice{{kRanges[chain.picks.below(kRanges.size())]}});
}

void two_views(Chain& chain) {
  const auto each_factoring = [&] {
    Shape shape;
    int64_t rest = 12;
    for (int left = chain.each_rank(1, 3); left > 1; --left) {
      shape.push_back(chain.picks.between(1, 4));
      rest /= shape.back().value();
    }
    shape.push_back(rest);
    if (shape.elements() != 12) chain.skip();
    return shape;
  };
  chain.start({3, 4});
  chain.then(Reshape{each_factoring()});
  if (chain.picks.either()) chain.then(Pointwise::named("relu"));
  chain.then(Reshape{each_factoring()});
}

void sibling_permutes(Chain& chain) {
  chain.start(Shape(chain.each_rank(2), 2));
  const Value sibling = chain.apply(Permute{chain.each_permutation(chain.rank()).spelled()}, {chain.value});
  chain.permute(chain.each_permutation(chain.rank()));
  chain.then(Pointwise::named("sub"), {sibling});
}

void scaled_sums(Chain& chain) {
  if (chain.picks.either()) chain.use_type(DType::f16);
  chain.start(chain.each_shape(chain.each_rank(1, 3)));
  const Extent before = chain.shape().elements();
  chain.then(Reduce{Reduce::Kind::sum, AxisSet::from_mask(chain.picks.between(1, (1 << chain.rank()) - 1)).spelled(),
                    chain.picks.either()});
  const auto count = static_cast<double>(divide(before, chain.shape().elements())->value());
  const bool divides = chain.picks.either();
  chain.then(Pointwise::named(divides ? "div" : "mul"), {chain.constant({}, divides ? count : 1 / count)});
}

struct Maker {
  void (*build)(Chain&);
  /// {0} is the highest rank, and {1} the same but at most 3.
  std::string_view graphs;
};

constexpr Maker kFamilies[] = {
    {two_permutes, "every two permutes in a row, with and without a relu between, at ranks 2 to {0}"},
    {sibling_permutes, "every two permutes of one value, at ranks 2 to {0}"},
    {unit_axes, "every permute with every set of unit axes, at ranks 1 to {0}"},
    {op_along_an_axis,
     "every permute before a softmax, slice, pad, concat, split, gather, quantize, squeeze or merge on every axis, at "
     "ranks 2 to {0}"},
    {new_axis,
     "every permute before an unsqueeze at every position, a softmax on every axis and every permute back, at ranks 2 "
     "to {0}"},
    {broadcast_operand,
     "every permute before a subtraction with an operand of every shape that broadcasts to it, at ranks 2 to {0}"},
    {permuted_reduction, "every permute before a mean or a max over every set of axes, at ranks 2 to {0}"},
    {axis_lists, "a sum or a mean over every legal list of up to 3 axes, to one past either end, at ranks 0 to {1}"},
    {scaled_sums, "a sum over every set of axes, scaled by its count, in f32 and f16, at ranks 1 to {1}"},
    {slice_ranges,
     "every slice of an extent of 3, with bounds to 2 past either end and steps from -3 to 3, of an input, a permute, "
     "a concat or a slice"},
    {two_views,
     "every two reshapes of 12 elements with leading extents up to 4, with and without a relu between, at ranks 1 to "
     "{1}"},
};

}  // namespace

int Picks::below(size_t bound) {
  if (used_ == wheels_.size()) wheels_.push_back({0, static_cast<int>(bound)});
  return wheels_[used_++].value;
}

bool Picks::turn() {
  used_ = 0;
  while (!wheels_.empty() && ++wheels_.back().value >= wheels_.back().bound) wheels_.pop_back();
  return !wheels_.empty();
}

std::optional<size_t> Enumeration::advance() {
  while (family_ < std::size(kFamilies)) {
    const size_t family = family_;
    Chain chain(picks_, options_);
    kFamilies[family].build(chain);
    if (!picks_.turn()) ++family_;
    if (std::optional<Graph> graph = std::move(chain).finish()) {
      graph_ = std::move(*graph);
      ++made_;
      return family;
    }
  }
  return std::nullopt;
}

const Graph& Enumeration::at(uint64_t index) {
  while (made_ <= index) advance().value();
  return graph_;
}

std::vector<Family> families_within(const GeneratorOptions& options) {
  const int rank = highest_rank(options);
  std::vector<Family> families;
  for (const Maker& maker : kFamilies)
    families.emplace_back(fmt::format(fmt::runtime(maker.graphs), rank, std::min(rank, 3)));
  Enumeration enumeration(options);
  while (const std::optional<size_t> family = enumeration.advance()) ++families[*family].count;
  return families;
}

uint64_t size_of(std::span<const Family> families) {
  return std::ranges::fold_left(families | std::views::transform(&Family::count), uint64_t{0}, std::plus());
}

}  // namespace axcheck
