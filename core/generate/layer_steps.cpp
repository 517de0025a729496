// The composite ops: the layers of a network, mostly with constant weights.

#include "axcheck/generate/steps.h"

namespace axcheck::steps {
namespace {

/// Mostly a new constant. Sometimes one that another layer has too, or an input.
Value weights(Builder& builder, DType dtype, const Shape& shape, double low = -2, double high = 2) {
  const auto fits = [&](const Node& node, const Type& type) {
    return is<Constant>(node.op) && type == Type{dtype, shape};
  };
  const bool any_will_do = low < 0;
  if (const auto shared = any_will_do && builder.choices.percent(15) ? builder.existing(fits) : std::nullopt)
    return *shared;
  return !shape.is_static() || (any_will_do && builder.choices.percent(6)) ? builder.input(dtype, shape)
                                                                           : builder.constant(dtype, shape, low, high);
}

/// Floats as [N, C, ...], with at least this rank and fixed extents beyond the batch.
bool is_image(const Builder& builder, const Walk& walk, int least_rank) {
  const Shape shape = builder.shape(walk.value);
  return is_float(builder.dtype(walk.value)) && shape.rank() >= least_rank && shape.rank() <= 5 &&
         !shape.has_no_elements() && Shape(shape.begin() + 1, shape.end()).is_static();
}

/// Draws how a window slides over the data, and returns its extents.
Integers draw_window(Builder& builder, const Shape& data, Composite& op, bool may_dilate) {
  Choices& choices = builder.choices;
  const size_t count = data.size() - 2;
  const bool pads = choices.percent(45);
  const bool strides = choices.percent(30);
  const bool dilates = may_dilate && choices.percent(15);
  Integers kernel(count);
  Integers margins(2 * count);
  Integers steps(count, 1);
  Integers gaps(count, 1);
  for (size_t i = 0; i < count; ++i) {
    kernel[i] = choices.between(1, std::min<int64_t>(data[i + 2].value(), 3));
    for (const size_t side : {i, i + count}) margins[side] = pads ? choices.below(may_dilate ? 3 : kernel[i]) : 0;
    if (strides) steps[i] = choices.between(1, 2);
    if (dilates && data[i + 2] >= 2 * kernel[i] - 1) gaps[i] = 2;
  }
  if (!pads && !dilates && choices.percent(15)) {
    op.set("auto_pad", choices.pick({"SAME_UPPER", "SAME_LOWER", "VALID"}));
  } else if (pads || choices.percent(50)) {
    op.set("pads", margins);
  }
  if (strides || choices.percent(50)) op.set("strides", steps);
  if (dilates || (may_dilate && choices.percent(50))) op.set("dilations", gaps);
  if (!may_dilate || choices.percent(60)) op.set("kernel_shape", kernel);
  return kernel;
}

Composite with_epsilon(Builder& builder, std::string_view name) {
  Composite op = Composite::named(name);
  op.set("epsilon", builder.choices.pick({1e-5F, 1e-5F, 1e-3F, 0.25F}));
  return op;
}

}  // namespace

bool conv(Builder& builder, Walk& walk) {
  if (!is_image(builder, walk, 3)) return false;
  Choices& choices = builder.choices;
  const Shape data = builder.shape(walk.value);
  const DType dtype = builder.dtype(walk.value);
  const bool transposed = choices.percent(10);
  Composite op = Composite::named(transposed ? "conv_transpose" : "conv");
  const Integers kernel = draw_window(builder, data, op, true);

  const int64_t channels = data[1].value();
  const int64_t groups = choices.percent(75) ? 1 : channels % 2 == 0 && choices.percent(50) ? 2 : channels;
  const int64_t filters = choices.percent(50) ? channels : groups * choices.between(1, 3);
  op.set("group", groups);
  Shape shape = transposed ? Shape{channels, filters / groups} : Shape{filters, channels / groups};
  shape.insert(shape.end(), kernel.begin(), kernel.end());
  Values operands{walk.value, weights(builder, dtype, shape)};
  if (choices.percent(60)) operands.push_back(weights(builder, dtype, {filters}));
  return builder.advance(walk, std::move(op), operands);
}

bool pool(Builder& builder, Walk& walk) {
  if (!is_image(builder, walk, 3)) return false;
  Choices& choices = builder.choices;
  if (choices.percent(25))
    return builder.advance(walk, Composite::named(choices.pick({"global_average_pool", "global_max_pool"})));
  const bool averages = choices.percent(50);
  Composite op = Composite::named(averages ? "average_pool" : "max_pool");
  draw_window(builder, builder.shape(walk.value), op, false);
  if (averages && choices.percent(40)) op.set("count_include_pad", 1);
  if (op.get<Integers>("pads").empty() && choices.percent(15)) op.set("ceil_mode", 1);
  return builder.advance(walk, std::move(op));
}

bool gemm(Builder& builder, Walk& walk) {
  Choices& choices = builder.choices;
  const Shape data = builder.shape(walk.value);
  const DType dtype = builder.dtype(walk.value);
  if (data.rank() != 2 || !is_float(dtype) || data.has_no_elements()) return false;
  const bool on_right = choices.percent(20);
  const bool flips_data = choices.percent(25);
  const bool flips_other = choices.percent(45);
  const Extent& inner = data[on_right == flips_data ? 1 : 0];
  const Extent& outer = data[on_right == flips_data ? 0 : 1];
  const Extent width = choices.percent(40) ? inner : Extent(choices.between(1, 4));
  const Shape shape = on_right == flips_other ? Shape{inner, width} : Shape{width, inner};
  const Value other = choices.percent(70) ? weights(builder, dtype, shape) : matrix_operand(builder, dtype, shape);

  Composite op = Composite::named("gemm");
  op.set(on_right ? "transB" : "transA", flips_data ? 1 : 0);
  op.set(on_right ? "transA" : "transB", flips_other ? 1 : 0);
  for (const char* factor : {"alpha", "beta"}) op.set(factor, choices.pick({1.0F, 1.0F, 1.0F, 1.0F, 0.5F, 2.0F}));
  Values operands = on_right ? Values{other, walk.value} : Values{walk.value, other};
  const Shape result = on_right ? Shape{width, outer} : Shape{outer, width};
  if (choices.percent(70)) {
    const Shape bias =
        choices.pick<Shape>({{result[1]}, {result[1]}, {result[1]}, {1, result[1]}, {result[0], 1}, result, {}});
    operands.push_back(weights(builder, dtype, bias));
  }
  return builder.advance(walk, std::move(op), operands);
}

bool batch_norm(Builder& builder, Walk& walk) {
  if (!is_image(builder, walk, 2)) return false;
  const Shape channels{builder.shape(walk.value)[1]};
  const DType dtype = builder.dtype(walk.value);
  Values operands{walk.value};
  for (int i = 0; i < 3; ++i) operands.push_back(weights(builder, dtype, channels));
  operands.push_back(weights(builder, dtype, channels, 0.125, 2));
  return builder.advance(walk, with_epsilon(builder, "batch_norm"), operands);
}

bool norm(Builder& builder, Walk& walk) {
  if (!is_image(builder, walk, 2)) return false;
  Choices& choices = builder.choices;
  const Shape data = builder.shape(walk.value);
  const bool by_instance = data.rank() > 2 && choices.percent(30);
  const int axis = choices.percent(60) ? data.rank() - 1 : choices.between(1, data.rank() - 1);
  const Shape shape = by_instance ? Shape{data[1]} : Shape(data.begin() + axis, data.end());
  Composite op = with_epsilon(builder, by_instance ? "instance_norm" : "layer_norm");
  if (!by_instance) op.set("axis", builder.spell(axis, data.rank()));
  Values operands{walk.value, weights(builder, builder.dtype(walk.value), shape)};
  if (by_instance || choices.percent(70)) operands.push_back(weights(builder, builder.dtype(walk.value), shape));
  return builder.advance(walk, std::move(op), operands);
}

bool rearrange(Builder& builder, Walk& walk) {
  Choices& choices = builder.choices;
  const Shape data = builder.shape(walk.value);
  if (data.empty() || data.has_no_elements()) return false;
  if (data.rank() == 4 && choices.percent(70)) {
    const bool deep = divide(data[1], 4).has_value();
    Composite op = Composite::named(deep ? "depth_to_space" : "space_to_depth");
    op.set("blocksize", 2);
    if (deep && choices.percent(50)) op.set("mode", "CRD");
    if (builder.advance(walk, std::move(op))) return true;
  }
  Integers repeats(data.size());
  for (int64_t& count : repeats) count = choices.pick({1, 1, 2});
  if (data.rank() == 4 && choices.percent(50)) {
    Composite op = Composite::named("resize");
    op.set("scales", std::vector<float>{1, 1, static_cast<float>(repeats[2]), 2});
    op.set("mode", choices.pick({"nearest", "linear"}));
    op.set("coordinate_transformation_mode", choices.pick({"half_pixel", "asymmetric"}));
    return builder.advance(walk, std::move(op));
  }
  Composite op = Composite::named("tile");
  op.set("repeats", repeats);
  return builder.advance(walk, std::move(op));
}

}  // namespace axcheck::steps
