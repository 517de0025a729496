// What the passes of a whole compiler fuse, fold and merge.

#include "axcheck/generate/motifs.h"
#include "axcheck/generate/steps.h"

namespace axcheck::fusions {
namespace {

using enum StepMix::Family;

/// Now and then, gives the value a second reader, or makes it an output.
void maybe_share(StepMix& mix, Walk walk) {
  if (mix.builder.choices.percent(10)) mix.builder.mark_output(walk.value);
  if (mix.builder.choices.percent(12)) mix.step(walk, any);
}

/// Starts at a new input of floats, unless the walk is at one that will do.
void ensure_floats(StepMix& mix, Walk& walk, int rank) {
  Builder& builder = mix.builder;
  const auto is_plain = [](const Extent& extent) { return extent.is_static() && extent > 0; };
  Shape shape = builder.shape(walk.value);
  const bool floats = is_float(builder.dtype(walk.value));
  if (floats && shape.rank() == rank && std::ranges::all_of(shape | std::views::drop(1), is_plain) && shape[0] != 0)
    return;
  shape = builder.draw_shape(rank);
  for (int axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 0 || (axis > 0 && !is_plain(shape[axis]))) shape[axis] = 2;
  }
  walk = builder.walk_from(builder.input(floats ? builder.dtype(walk.value) : DType::f32, shape));
}

void apply(Builder& builder, Walk& walk, std::string_view function, std::optional<Value> other = {}) {
  builder.advance(walk, Pointwise::named(function), other ? Values{walk.value, *other} : Values{walk.value});
}

/// What follows a layer, and is often folded into it.
void epilogue(StepMix& mix, Walk& walk) {
  Builder& builder = mix.builder;
  for (int count = builder.choices.pick({1, 1, 1, 2, 2, 3}); count > 0; --count) {
    maybe_share(mix, walk);
    builder.choices.pick({steps::batch_norm, steps::batch_norm, steps::with_constant, steps::with_constant,
                          steps::with_constant, steps::with_constant, steps::activation, steps::permute})(builder,
                                                                                                          walk);
  }
}

/// Pads only the axes that a window slides along, or nearly so.
void pad_for_window(Builder& builder, Walk& walk) {
  Choices& choices = builder.choices;
  Pad op{{}, choices.percent(12) ? Pad::Mode::edge : Pad::Mode::constant};
  const int least = choices.percent(12) ? -1 : 0;
  for (int axis = choices.percent(8) ? 1 : 2; axis < builder.rank(walk.value); ++axis)
    op.margins.push_back({axis, choices.between(least, 2), choices.between(0, 1)});
  Values operands{walk.value};
  if (choices.percent(40)) operands.push_back(builder.scalar(builder.dtype(walk.value), choices.pick({0.0, 1.5})));
  builder.advance(walk, std::move(op), operands);
}

}  // namespace

void conv_block(StepMix& mix, Walk& walk) {
  Builder& builder = mix.builder;
  Choices& choices = builder.choices;
  ensure_floats(mix, walk, choices.pick({4, 4, 4, 4, 3}));
  const bool pads = choices.percent(25);
  if (pads) pad_for_window(builder, walk);
  if (!pads && choices.percent(15))
    choices.pick({steps::with_constant, steps::batch_norm, steps::permute})(builder, walk);
  maybe_share(mix, walk);
  const Walk start = walk;
  if (!(choices.percent(pads ? 60 : 90) ? steps::conv : steps::pool)(builder, walk)) return;
  if (choices.percent(12)) {
    // A second layer on the same weights
    Node layer = builder.producer(walk.value);
    layer.inputs[0] = builder.input(builder.dtype(start.value), builder.shape(start.value));
    builder.add(layer.op, layer.inputs);
  }
  if (!pads || choices.percent(40)) epilogue(mix, walk);
}

void dense_block(StepMix& mix, Walk& walk) {
  Builder& builder = mix.builder;
  Choices& choices = builder.choices;
  const bool as_gemm = choices.percent(45);
  ensure_floats(mix, walk, as_gemm ? 2 : choices.pick({2, 2, 2, 3, 3, 4}));
  if (choices.percent(40)) {
    Spelled order = AxisSet::all(builder.rank(walk.value)).spelled();
    std::swap(order.back(), order[order.size() - 2]);
    choices.percent(70) ? steps::permute_by(builder, walk, Permutation(order)) : steps::permute(builder, walk);
  } else if (choices.percent(15)) {
    steps::with_constant(builder, walk);
  }
  maybe_share(mix, walk);
  if ((as_gemm ? steps::gemm : steps::matmul)(builder, walk) && choices.percent(75)) epilogue(mix, walk);
}

void constant_chain(StepMix& mix, Walk& walk) {
  Builder& builder = mix.builder;
  for (int count = builder.choices.between(1, 3); count > 0; --count) {
    (builder.choices.percent(75) ? steps::with_constant : steps::activation)(builder, walk);
    maybe_share(mix, walk);
  }
}

void repetition(StepMix& mix, Walk& walk) {
  Builder& builder = mix.builder;
  steps::Step* step = builder.choices.pick({steps::slice, steps::slice, steps::pad, steps::concat, steps::reduce,
                                            steps::reshape, steps::reshape, steps::unsqueeze, steps::cast, steps::clip,
                                            steps::unary, steps::with_constant, steps::gather, steps::expand,
                                            steps::permute, steps::permute, steps::softmax, steps::squeeze});
  if (step == steps::squeeze) steps::unsqueeze(builder, walk), steps::unsqueeze(builder, walk);
  if (!step(builder, walk)) return;
  maybe_share(mix, walk);
  const Node first = builder.producer(walk.value);
  Values operands = first.inputs;
  operands[0] = walk.value;
  if (!builder.choices.percent(25) || !builder.advance(walk, first.op, operands)) step(builder, walk);
}

/// One op, and then one that may undo it or see through it.
void undoing(StepMix& mix, Walk& walk) {
  using namespace steps;
  Builder& builder = mix.builder;
  const auto [first, second] = builder.choices.pick<std::pair<Step*, Step*>>({{concat, slice},
                                                                              {concat, slice},
                                                                              {concat, split},
                                                                              {concat, gather},
                                                                              {pad, slice},
                                                                              {slice, pad},
                                                                              {reshape, slice},
                                                                              {unsqueeze, squeeze},
                                                                              {unsqueeze, squeeze},
                                                                              {squeeze, unsqueeze},
                                                                              {reduce, squeeze},
                                                                              {reduce, unsqueeze},
                                                                              {expand, binary},
                                                                              {expand, reduce},
                                                                              {unsqueeze, reduce},
                                                                              {with_constant, quantize},
                                                                              {with_constant, quantize},
                                                                              {with_constant, quantize},
                                                                              {activation, quantize},
                                                                              {quantize, permute},
                                                                              {quantize, reshape},
                                                                              {with_constant, reduce},
                                                                              {with_constant, softmax},
                                                                              {cast, permute},
                                                                              {slice, squeeze},
                                                                              {permute, squeeze},
                                                                              {permute, gather},
                                                                              {permute, pad},
                                                                              {permute, softmax}});
  if (first == squeeze) unsqueeze(builder, walk);
  if (!first(builder, walk)) return;
  maybe_share(mix, walk);
  second(builder, walk);
}

/// Two nodes of one kind on one value, with attributes that are equal or differ a little.
void near_twins(StepMix& mix, Walk& walk) {
  Builder& builder = mix.builder;
  Walk twin = walk;
  // Ops that keep the shape are the ones whose merging goes unnoticed.
  if (!(builder.choices.percent(35)
            ? builder.choices.pick({steps::softmax, steps::unary, steps::clip, steps::permute})(builder, walk)
            : mix.step(walk, any)))
    return;
  const Node first = builder.producer(walk.value);
  if (first.inputs.empty() || is<Opaque>(first.op)) return;
  Op op = builder.choices.percent(65) ? steps::altered(builder, first) : first.op;
  Values operands = first.inputs;
  if (builder.choices.percent(30)) std::ranges::reverse(operands);
  if (builder.choices.percent(25) || !builder.advance(twin, std::move(op), operands))
    steps::step_like(first.op)(builder, twin);
}

/// The same op, with the same attributes and constants, on a tensor of another shape.
void reused_op(StepMix& mix, Walk& walk) {
  Builder& builder = mix.builder;
  Choices& choices = builder.choices;
  const Shape first_shape = builder.shape(walk.value);
  if (!first_shape.empty() && choices.percent(35)) {
    const Extent& kept = choices.percent(50) ? first_shape.front() : first_shape.back();
    if (!kept.is_static() || !builder.advance(walk, Reshape{choices.percent(50) ? Shape{kept, -1} : Shape{-1, kept}}))
      return;
  } else if (!mix.step(walk, any)) {
    return;
  }
  Node node = builder.producer(walk.value);
  if (node.inputs.empty() || is<Opaque>(node.op)) return;
  const DType dtype = builder.dtype(node.inputs[0]);
  Shape shape = builder.shape(node.inputs[0]);
  if (shape.rank() < kMaxRank && (shape.empty() || choices.percent(60))) {
    shape.insert(shape.begin(), choices.between(2, 3));
  } else {
    Extent& extent = shape[choices.below(shape.size())];
    extent = extent * 2;
  }
  Walk other = builder.walk_from(builder.input(dtype, shape));
  if (is_view(node.op) && choices.percent(40)) steps::reshape(builder, other);
  node.inputs[0] = other.value;
  builder.add(node.op, node.inputs);
}

/// A function written out in simple ops, as exporters leave it, or something close to that.
void written_out(StepMix& mix, Walk& walk) {
  Builder& builder = mix.builder;
  Choices& choices = builder.choices;
  ensure_floats(mix, walk, choices.between(2, 4));
  const Value x = walk.value;
  const int rank = builder.rank(x);
  const auto number = [&](double value) {
    return builder.scalar(builder.dtype(x), choices.percent(10) ? value * 1.5 : value);
  };
  const auto along = [&, axis = builder.spell(choices.percent(60) ? rank - 1 : choices.below(rank), rank)](
                         Reduce::Kind kind) { builder.advance(walk, Reduce{kind, {axis}, true}); };
  const auto then = [&](std::string_view function, std::optional<Value> other = {}) {
    if (choices.percent(25)) maybe_share(mix, walk);
    apply(builder, walk, function, other);
  };
  const auto from = [&](std::string_view function, Value first) {
    builder.advance(walk, Pointwise::named(function), {first, walk.value});
  };
  switch (choices.below(6)) {
    case 0:
      then("div", number(std::numbers::sqrt2)), then("erf"), then("add", number(1)), from("mul", x),
          then("mul", number(0.5));
      break;
    case 1:
      then("sigmoid"), from("mul", choices.percent(75) ? x : builder.input(builder.dtype(x), builder.shape(x)));
      break;
    case 2:
      then("add", number(3));
      builder.advance(walk, Pointwise::named("clip"), {walk.value, number(0), number(6)});
      from("mul", x), then("div", number(6));
      break;
    case 3: {
      then("exp");
      const Value powers = walk.value;
      along(Reduce::Kind::sum), from("div", powers);
      break;
    }
    case 4: steps::softmax(builder, walk), then("log"); break;
    default: {
      if (choices.percent(70)) along(Reduce::Kind::mean), from("sub", x);
      const Value centred = walk.value;
      then("pow", builder.scalar(builder.dtype(x), 2)), along(Reduce::Kind::mean), then("add", number(1e-3)),
          then("sqrt"), from("div", centred);
      for (const char* function : {"mul", "add"})
        then(function, builder.constant(builder.dtype(x), {builder.shape(x).back()}));
    }
  }
}

}  // namespace axcheck::fusions
