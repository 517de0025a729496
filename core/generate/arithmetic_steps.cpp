#include "axcheck/generate/steps.h"

namespace axcheck::steps {
namespace {

using enum PointwiseFunction::Trait;

/// Functions that are undefined on part of the number line hide faults behind NaNs, so they are drawn less often.
bool is_partial(const PointwiseFunction& function) {
  constexpr std::array<std::string_view, 6> kPartial{"sqrt", "log", "reciprocal", "pow", "div", "mod"};
  return std::ranges::contains(kPartial, function.name);
}

std::optional<Pointwise> draw_function(Builder& builder, int arity, DType dtype, bool comparison = false) {
  Choices& choices = builder.choices;
  if (dtype != DType::boolean && !comparison && choices.percent(50)) {
    static const std::array kUnary{Pointwise::named("relu"), Pointwise::named("neg"), Pointwise::named("abs")};
    static const std::array kBinary{Pointwise::named("add"), Pointwise::named("sub"), Pointwise::named("mul")};
    return choices.among(arity == 1 ? kUnary : kBinary);
  }
  for (int tries = 0; tries < 32; ++tries) {
    const PointwiseFunction& function = choices.among(pointwise_functions());
    if (function.arity != arity || !function.accepts(dtype) || function.has(yields_bool) != comparison) continue;
    if (is_partial(function) && choices.percent(60)) continue;
    Pointwise op = Pointwise::of(function);
    if (!function.parameters[0].name.empty() && choices.percent(50))
      op.parameters[0] = choices.pick({0.25F, 0.5F, 2.0F});
    return op;
  }
  return std::nullopt;
}

/// A shape that broadcasts against `shape`: the same, of lower rank, with ones, or of higher rank.
Shape draw_broadcast_shape(Builder& builder, Shape shape) {
  Choices& choices = builder.choices;
  if (choices.percent(35)) return shape;
  if (choices.percent(20)) return Shape(choices.between(0, std::min(shape.rank() + 1, kMaxRank)), 1);
  if (choices.percent(55)) shape.erase(shape.begin(), shape.begin() + choices.between(0, shape.rank()));
  const int unit_chance = choices.pick({0, 40});
  for (Extent& extent : shape) {
    if (choices.percent(unit_chance)) {
      extent = 1;
    } else if (extent == 1 && choices.percent(25)) {
      extent = 2;
    }
  }
  return shape;
}

Value side_operand(Builder& builder, const Walk& walk, DType dtype) {
  Shape shape = draw_broadcast_shape(builder, builder.shape(walk.value));
  if (shape.rank() == builder.rank(walk.value) && shape.rank() < kMaxRank && builder.choices.percent(8)) {
    shape.insert(shape.begin(), builder.choices.between(1, 2));
  }
  if (builder.choices.percent(15)) {
    // One constant serves several nodes.
    const auto fits = [&](const Node& node, const Type& type) {
      return is<Constant>(node.op) && type.dtype == dtype && type.shape.is_all_ones();
    };
    if (const std::optional<Value> shared = builder.existing(fits)) return *shared;
  }
  return companion(builder, walk, dtype, shape);
}

bool apply_binary(Builder& builder, Walk& walk, bool comparison) {
  const DType dtype = builder.dtype(walk.value);
  const std::optional<Pointwise> op = draw_function(builder, 2, dtype, comparison);
  if (!op) return false;
  const Value other = builder.choices.percent(8) ? walk.value : side_operand(builder, walk, dtype);
  const bool swapped = !op->is("prelu") && builder.choices.percent(40);
  return builder.advance(walk, *op, swapped ? Values{other, walk.value} : Values{walk.value, other});
}

bool declared(Builder& builder, Walk& walk) {
  const Declaration& declaration = builder.choices.among(builder.options.declared);
  const int rank = builder.rank(walk.value);
  const bool along_axis = declaration.family == Declaration::Family::along_axis;
  if (declaration.family == Declaration::Family::permute || (along_axis && rank == 0)) return false;
  if (declaration.operand_type != DType::unknown && declaration.operand_type != builder.dtype(walk.value)) return false;
  Values operands{walk.value};
  while (operands.size() < declaration.operands.size())
    operands.push_back(side_operand(builder, walk, builder.dtype(walk.value)));
  return builder.advance(walk, declaration.op(declaration.arguments, along_axis ? builder.choices.below(rank) : 0),
                         operands);
}

}  // namespace

bool unary(Builder& builder, Walk& walk) {
  if (!builder.options.declared.empty() && builder.choices.percent(60) && declared(builder, walk)) return true;
  const std::optional<Pointwise> op = draw_function(builder, 1, builder.dtype(walk.value));
  if (op && is_partial(*op->function) && builder.choices.percent(85)) builder.advance(walk, Pointwise::named("abs"));
  return op && builder.advance(walk, *op);
}

bool binary(Builder& builder, Walk& walk) { return apply_binary(builder, walk, false); }

bool with_other_rank(Builder& builder, Walk& walk) {
  Choices& choices = builder.choices;
  const DType dtype = builder.dtype(walk.value);
  const std::optional<Pointwise> op = draw_function(builder, 2, dtype);
  Shape shape = builder.shape(walk.value);
  if (!op || shape.empty() || shape.rank() == kMaxRank) return false;
  if (choices.percent(35)) {
    if (choices.percent(70)) shape = Shape(shape.size(), 1);
    shape.insert(shape.begin(), choices.pick({1, 1, 1, 2}));
  } else {
    shape.erase(shape.begin(), shape.begin() + (choices.percent(60) ? 1 : choices.between(1, shape.rank())));
    if (!shape.empty() && choices.percent(20)) shape[choices.below(shape.size())] = 1;
  }
  const Value other = shape.is_static() && choices.percent(60) ? builder.constant(dtype, shape)
                                                               : companion(builder, walk, dtype, shape);
  return builder.advance(
      walk, *op, !op->is("prelu") && choices.percent(35) ? Values{other, walk.value} : Values{walk.value, other});
}

bool clip(Builder& builder, Walk& walk) {
  const DType dtype = builder.dtype(walk.value);
  if (dtype == DType::boolean) return false;
  static const Pointwise kClip = Pointwise::named("clip");
  // Mostly around zero, but two clips in a row may also have nothing in common.
  const double middle =
      builder.choices.pick({0.0, 0.0, 0.0, 2.0, lowest_of(dtype) < 0 || is_float(dtype) ? -2.0 : 4.0});
  const Value low =
      builder.choices.percent(20) ? builder.scalar(dtype, middle) : builder.constant(dtype, {}, middle - 2, middle);
  return builder.advance(
      walk, kClip, {walk.value, low, builder.constant(dtype, {}, middle + 1, middle + builder.choices.pick({1, 6}))});
}

bool activation(Builder& builder, Walk& walk) {
  if (builder.choices.percent(50)) return builder.advance(walk, Pointwise::named("relu"));
  return (builder.choices.percent(50) ? clip : unary)(builder, walk);
}

bool with_constant(Builder& builder, Walk& walk) {
  Choices& choices = builder.choices;
  const DType dtype = builder.dtype(walk.value);
  if (dtype == DType::boolean) return false;
  const Pointwise op = Pointwise::named(choices.pick(
      {"add", "add", "add", "mul", "mul", "mul", "mul", "sub", "div", "div", "maximum", "minimum", "pow"}));
  const Shape data = builder.shape(walk.value);
  Shape shape(choices.percent(70) ? 0 : choices.between(1, std::min(data.rank() + 1, kMaxRank)), 1);
  if (!data.empty() && choices.percent(45)) {
    // One entry for each channel, first or last.
    const int axis = data.rank() > 1 && choices.percent(55) ? 1 : data.rank() - 1;
    shape = Shape(data.size(), 1);
    shape[axis] = data[axis];
    if (choices.percent(65)) shape.erase(shape.begin(), shape.begin() + axis);
  } else if (choices.percent(35)) {
    shape = draw_broadcast_shape(builder, data);
    if (shape.rank() == data.rank() && shape.rank() < kMaxRank && choices.percent(20)) shape.insert(shape.begin(), 2);
  }
  std::ranges::replace_if(shape, std::not_fn(&Extent::is_static), 1);

  const bool divides = op.is("div");
  Value constant;
  if (op.is("pow") || choices.percent(35)) {
    const double neutral = divides || op.is("mul") || op.is("pow") ? 1 : 0;
    const double other =
        op.is("pow") ? choices.pick({2.0, 3.0}) : choices.pick({divides ? 4.0 : 0.0, 1.0, -1.0, 2.0, 10.0});
    std::vector<Number> values(shape.elements().value(),
                               Number::of_whole(static_cast<int64_t>(choices.percent(55) ? neutral : other)));
    if (values.size() > 1 && choices.percent(25)) values.back() = Number::of_whole(3);
    constant = builder.constant(dtype, shape, values);
  } else {
    constant = builder.constant(dtype, shape, divides ? (is_float(dtype) ? 0.25 : 1) : -3, 3);
  }
  const bool swapped = !op.is("pow") && choices.percent(divides ? 10 : 25);
  return builder.advance(walk, op, swapped ? Values{constant, walk.value} : Values{walk.value, constant});
}

Value matrix_operand(Builder& builder, DType dtype, Shape shape) {
  Spelled order = AxisSet::all(shape.size()).spelled();
  const bool swaps = shape.rank() > 1 && builder.choices.percent(35);
  if (swaps) std::swap(order.back(), order[order.size() - 2]);
  shape = Permutation(order).apply(shape);
  const Value stored = shape.is_static() && builder.choices.percent(swaps ? 40 : 80) ? builder.constant(dtype, shape)
                                                                                     : builder.input(dtype, shape);
  return swaps ? builder.add(builder.spell(Permutation(order)), {stored}).value_or(stored) : stored;
}

bool where(Builder& builder, Walk& walk) {
  static const Pointwise kWhere = Pointwise::named("where");
  Walk condition = walk;
  if (builder.choices.percent(50) || !apply_binary(builder, condition, true))
    condition.value = side_operand(builder, walk, DType::boolean);
  Values operands{condition.value, walk.value, side_operand(builder, walk, builder.dtype(walk.value))};
  if (builder.choices.percent(50)) std::swap(operands[1], operands[2]);
  return builder.advance(walk, kWhere, operands);
}

bool cast(Builder& builder, Walk& walk) {
  using enum DType;
  const DType original = builder.dtype(walk.value);
  if (!builder.advance(walk, Cast{builder.choices.pick({f32, f32, f16, f16, bf16, i8, u8, i32, i64, boolean})}))
    return false;
  if (builder.choices.percent(60)) builder.advance(walk, Cast{original});
  return true;
}

bool quantize(Builder& builder, Walk& walk) {
  Choices& choices = builder.choices;
  const Shape shape = builder.shape(walk.value);
  const DType dtype = builder.dtype(walk.value);
  if (!is_float(dtype) && dtype != DType::i8 && dtype != DType::u8) return false;
  const int index = shape.empty() ? 0 : choices.below(shape.size());
  const bool per_axis = !shape.empty() && shape[index].is_static() && choices.percent(60);
  const int64_t axis = per_axis ? builder.spell(index, shape.rank()) : 1;
  const Shape count = per_axis ? Shape{shape[index]} : Shape{};
  const DType quantized = is_float(dtype) ? choices.pick({DType::i8, DType::u8}) : dtype;
  Values operands{walk.value, builder.constant(is_float(dtype) ? dtype : DType::f32, count, 0.0625, 0.75)};
  if (choices.percent(80)) {
    operands.push_back(quantized == DType::u8 ? builder.constant(quantized, count, 100, 150)
                                              : builder.constant(quantized, count, -20, 20));
  }
  if (!is_float(dtype)) return builder.advance(walk, Dequantize{axis}, operands);
  if (!builder.advance(walk, Quantize{axis, quantized}, operands)) return false;
  operands[0] = walk.value;
  if (choices.percent(70)) builder.advance(walk, Dequantize{axis}, operands);
  return true;
}

AxisSet draw_axes(Builder& builder, int rank) {
  if (rank == 0) return {};
  return AxisSet::from_mask(builder.choices.percent(55) ? 1U << builder.choices.below(rank)
                                                        : builder.choices.between(1, (1 << rank) - 1));
}

bool reduce_over(Builder& builder, Walk& walk, Reduce::Kind kind, AxisSet axes, bool sloppy) {
  Choices& choices = builder.choices;
  const int rank = builder.rank(walk.value);
  Reduce op{kind, {}, choices.percent(45)};
  for (const int64_t axis : axes.spelled()) op.axes.push_back(builder.spell(static_cast<int>(axis), rank));
  if (kind == Reduce::Kind::argmax) {
    op.last_index = choices.percent(30);
  } else if (sloppy && builder.dialect() == Dialect::tflite) {
    for (int more = choices.pick({1, 1, 2, 3}); more > 0 && op.axes.size() < kMaxRank; --more) {
      const int beyond = choices.below(3);
      op.axes.push_back(!axes.empty() && choices.percent(60)
                            ? choices.among(axes.spelled()) - (choices.percent(50) ? rank : 0)
                        : choices.percent(70) ? rank + beyond
                                              : -rank - 1 - beyond);
    }
  } else if (rank == 0 && builder.dialect() == Dialect::aten && choices.percent(50)) {
    op.axes = {choices.pick<int64_t>({0, -1})};
  } else if (axes.size() == rank && choices.percent(50)) {
    op.axes.clear();
  } else {
    op.noop_if_empty = axes.empty() || choices.percent(5);
  }
  choices.shuffle(op.axes);
  PerAxis<int> keys;
  for (const Axis axis : axes_of(rank)) {
    if (op.keep_dims || !axes.contains(axis)) keys.push_back(walk.keys[axis.index]);
  }
  if (!builder.advance(walk, op)) return false;
  walk.keys = keys;
  return true;
}

bool reduce(Builder& builder, Walk& walk) {
  using enum Reduce::Kind;
  Choices& choices = builder.choices;
  const int rank = builder.rank(walk.value);
  const Reduce::Kind kind = builder.dtype(walk.value) == DType::boolean
                                ? choices.pick({max, min})
                                : choices.pick({mean, sum, mean, sum, mean, sum_squares, max, min, product, argmax});
  AxisSet axes = choices.percent(6) ? AxisSet() : choices.percent(8) ? AxisSet::all(rank) : draw_axes(builder, rank);
  if (kind == argmax) {
    if (rank == 0) return false;
    axes = AxisSet::from_mask(1U << choices.below(rank));
  }
  return reduce_over(builder, walk, kind, axes, axes.empty() || choices.percent(40));
}

bool softmax(Builder& builder, Walk& walk) {
  const int rank = builder.rank(walk.value);
  if (rank == 0 || !is_float(builder.dtype(walk.value))) return false;
  const int64_t axis = builder.spell(builder.choices.below(rank), rank);
  return builder.advance(walk, Softmax{axis, builder.choices.percent(25)});
}

bool matmul(Builder& builder, Walk& walk) {
  Choices& choices = builder.choices;
  Shape other = builder.shape(walk.value);
  const DType dtype = builder.dtype(walk.value);
  if (other.empty() || dtype == DType::boolean) return false;
  const bool on_left = other.rank() > 1 && choices.percent(30);
  const Extent inner = other[other.size() - (on_left ? 2 : 1)];
  other.resize(choices.percent(50) ? 0 : std::max(other.rank() - 2, 0));
  if (other.empty() && choices.percent(10)) {
    other = {inner};
  } else {
    other.push_back(inner);
    other.insert(other.end() - (on_left ? 1 : 0), builder.draw_extent());
  }
  const Value operand = builder.options.broad && choices.percent(75) ? matrix_operand(builder, dtype, other)
                                                                     : companion(builder, walk, dtype, other);
  return builder.advance(walk, MatMul{}, on_left ? Values{operand, walk.value} : Values{walk.value, operand});
}

bool opaque(Builder& builder, Walk& walk) {
  if (!builder.options.opaque_ops || !builder.options.op_names.empty()) return false;
  walk.value = builder.add_opaque(walk.value);
  return true;
}

}  // namespace axcheck::steps
