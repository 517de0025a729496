#include "axcheck/generate/motifs.h"

namespace axcheck {
namespace {

using enum StepMix::Family;

struct WeightedStep {
  steps::Step* step;
  int weight;
  StepMix::Family family;
};

constexpr WeightedStep kSteps[] = {
    {steps::unary, 5, elementwise},
    {steps::binary, 7, elementwise},
    {steps::clip, 1, elementwise},
    {steps::where, 1, elementwise},
    {steps::cast, 1, elementwise},
    {steps::quantize, 2, elementwise},
    {steps::slice, 3, along_axes},
    {steps::concat, 2, along_axes},
    {steps::split, 2, along_axes},
    {steps::pad, 2, along_axes},
    {steps::gather, 1, along_axes},
    {steps::expand, 1, along_axes},
    {steps::reduce, 4, along_axes},
    {steps::softmax, 2, along_axes},
    {steps::unsqueeze, 3, view},
    {steps::squeeze, 3, view},
    {steps::reshape, 3, view},
    {steps::permute, 5, other},
    {steps::identity, 1, other},
    {steps::matmul, 2, other},
    {steps::opaque, 1, other},
    // Only in the broad mix
    {steps::with_constant, 4, elementwise},
    {steps::conv, 1, other},
    {steps::pool, 1, other},
    {steps::gemm, 2, other},
    {steps::batch_norm, 1, other},
    {steps::norm, 1, other},
    {steps::rearrange, 1, other},
};

std::span<const WeightedStep> steps_for(const GeneratorOptions& options) {
  return {kSteps,
          options.broad ? std::end(kSteps) : std::ranges::find(kSteps, &steps::with_constant, &WeightedStep::step)};
}

void wander(StepMix& mix, Walk& walk) { mix.steps(walk, any, mix.builder.choices.between(1, 3)); }

/// A permute opens it, and a matching or nearly matching one closes it.
void region(StepMix& mix, Walk& walk) {
  Builder& builder = mix.builder;
  steps::permute(builder, walk);
  for (int count = builder.choices.pick({1, 1, 2, 2, 3, 4}); count > 0; --count) {
    Walk branch = walk;
    mix.step(walk, carried);
    if (!builder.choices.percent(12)) continue;
    mix.step(branch, carried);
    if (builder.choices.percent(60)) steps::unpermute(builder, branch);
  }
  steps::unpermute(builder, walk);
}

void permute_reduce(StepMix& mix, Walk& walk) {
  Builder& builder = mix.builder;
  steps::permute(builder, walk);
  for (int count = builder.choices.pick({0, 0, 1, 2}); count > 0; --count) {
    builder.choices.pick({steps::unary, steps::unary, steps::quantize, steps::quantize, steps::clip, steps::binary})(
        builder, walk);
  }
  steps::reduce(builder, walk);
}

/// Operands of unequal rank meet behind a permute, and then comes an op that has to know which axis is which.
void uneven_ranks(StepMix& mix, Walk& walk) {
  Builder& builder = mix.builder;
  Choices& choices = builder.choices;
  steps::permute(builder, walk);
  if (!steps::with_other_rank(builder, walk)) return;
  if (choices.percent(50)) choices.percent(60) ? steps::reduce(builder, walk) : mix.step(walk, along_axes);
  if (choices.percent(80)) steps::unpermute(builder, walk);
}

/// Ops along the axes of a tensor that is empty, or has little but unit axes.
void degenerate(StepMix& mix, Walk& walk) {
  Builder& builder = mix.builder;
  Choices& choices = builder.choices;
  Shape shape = builder.draw_shape(choices.between(1, 3));
  shape[choices.below(shape.size())] = choices.below(3) / 2;
  walk = builder.walk_from(builder.input(builder.draw_dtype(), shape));
  if (choices.percent(25)) steps::permute(builder, walk);
  choices.percent(40) ? steps::reduce(builder, walk) : mix.step(walk, along_axes);
}

void permute_slice(StepMix& mix, Walk& walk) {
  steps::permute(mix.builder, walk);
  steps::slice(mix.builder, walk);
  if (mix.builder.choices.percent(30)) steps::squeeze(mix.builder, walk);
}

/// A slice of what another op has cut, joined or spread, which passes merge by arithmetic on offsets.
void sliced_again(StepMix& mix, Walk& walk) {
  using namespace steps;
  if (Choices& choices = mix.builder.choices; choices.percent(35)) {
    // Only on a long axis do two strides leave more than one element.
    Shape shape = mix.builder.draw_shape(choices.between(0, 2));
    shape.insert(shape.begin() + choices.between(0, shape.rank()), choices.between(7, 20));
    walk = mix.builder.walk_from(mix.builder.input(mix.builder.dtype(walk.value), shape));
  }
  if (mix.builder.choices.pick({slice, slice, slice, concat, concat, reshape, pad, binary, quantize})(mix.builder,
                                                                                                      walk))
    slice(mix.builder, walk);
}

void permute_chain(StepMix& mix, Walk& walk) {
  steps::permute(mix.builder, walk);
  (mix.builder.choices.percent(40) ? steps::unpermute : steps::permute)(mix.builder, walk);
}

void permute_view_permute(StepMix& mix, Walk& walk) {
  steps::permute(mix.builder, walk);
  mix.step(walk, view);
  (mix.builder.choices.percent(60) ? steps::unpermute : steps::permute)(mix.builder, walk);
}

/// Moves the unit axes about, and sometimes one other.
void unit_permute(StepMix& mix, Walk& walk) {
  Builder& builder = mix.builder;
  if (!std::ranges::contains(builder.shape(walk.value), Extent(1))) steps::unsqueeze(builder, walk);
  const Shape shape = builder.shape(walk.value);
  PerAxis<int> keys;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    keys.push_back(shape[axis] == 1 || builder.choices.percent(8) ? builder.choices.below(2 * shape.size() + 1)
                                                                  : 2 * axis + 1);
  }
  steps::permute_by(builder, walk, steps::sorting(keys));
}

void view_chain(StepMix& mix, Walk& walk) { mix.steps(walk, view, mix.builder.choices.between(2, 3)); }

void view_region(StepMix& mix, Walk& walk) {
  const Shape first = mix.builder.shape(walk.value);
  mix.step(walk, view);
  mix.steps(walk, elementwise, mix.builder.choices.between(1, 2));
  if (mix.builder.choices.percent(40) || !steps::reshape_to(mix.builder, walk, first)) mix.step(walk, view);
}

/// Comes back to its first shape, with the data in another order.
void round_trip(StepMix& mix, Walk& walk) {
  Builder& builder = mix.builder;
  const Shape first = builder.shape(walk.value);
  for (int count = builder.choices.between(1, 3); count > 0; --count) {
    builder.choices.pick({steps::permute, steps::reshape, steps::reshape, steps::unary, steps::clip})(builder, walk);
  }
  if (builder.choices.percent(50)) steps::unpermute(builder, walk);
  if (builder.shape(walk.value) != first) steps::reshape_to(builder, walk, first);
}

/// Two equal or nearly equal nodes on one value, whose results meet again.
void siblings(StepMix& mix, Walk& walk) {
  Builder& builder = mix.builder;
  Choices& choices = builder.choices;
  const Walk start = walk;
  const bool has_several_results = choices.percent(15) && steps::split_only(builder, walk);
  if (!has_several_results &&
      !(choices.percent(50) ? steps::permute(builder, walk) : mix.step(walk, choices.percent(60) ? view : any)))
    return;
  const Node first = builder.producer(walk.value);
  Walk twin = start;
  if (is<Permute>(first.op) && choices.percent(15)
          ? !steps::permute(builder, twin)
          : is<Opaque>(first.op) || !builder.advance(twin, first.op, first.inputs))
    return;
  twin.value.result = choices.below(builder.producer(twin.value).results.size());
  if (choices.percent(50)) mix.step(twin, elementwise);
  if (builder.shape(twin.value) == builder.shape(walk.value) &&
      builder.dtype(twin.value) == builder.dtype(walk.value)) {
    builder.advance(walk, Pointwise::named(builder.dtype(walk.value) == DType::boolean ? "xor" : "sub"),
                    {walk.value, twin.value});
  }
}

/// Two or three operands under one permutation, joined by a concat or a pointwise op.
void permuted_operands(StepMix& mix, Walk& walk, bool concat) {
  Builder& builder = mix.builder;
  Choices& choices = builder.choices;
  Shape shape = builder.shape(walk.value);
  const DType dtype = builder.dtype(walk.value);
  const Permutation order = builder.draw_permutation(shape.rank());
  const Axis axis{choices.below(shape.size())};
  if (!steps::permute_by(builder, walk, order)) return;
  Values parts{walk.value};
  for (int more = concat ? choices.between(1, 2) : 1; more > 0; --more) {
    if (concat && choices.percent(50)) shape[order.source_of(axis)] = builder.draw_extent();
    const Permutation own = choices.percent(10) ? builder.draw_permutation(shape.rank()) : order;
    const Value source = builder.input(dtype, order.then(own.inverse()).apply(shape));
    parts.push_back(builder.add(builder.spell(own), {source}).value_or(source));
  }
  builder.advance(walk,
                  concat ? Op(Concat{builder.spell(axis.index, shape.rank())})
                         : Pointwise::named(dtype == DType::boolean ? "or" : "add"),
                  parts);
}

void laid_out_constant(StepMix& mix, Walk& walk) {
  Builder& builder = mix.builder;
  Shape shape = builder.shape(walk.value);
  for (Extent& extent : shape) extent = extent.is_static() ? extent : 1;
  const DType dtype = builder.dtype(walk.value);
  const Permutation order = builder.draw_permutation(shape.rank());
  Walk side = builder.walk_from(builder.constant(dtype, order.inverse().apply(shape)));
  if (!(builder.choices.percent(70) ? steps::permute_by(builder, side, order)
                                    : steps::reshape_to(builder, side, shape)))
    return;
  builder.advance(walk, Pointwise::named(dtype == DType::boolean ? "and" : "mul"), {walk.value, side.value});
}

void sloppy_axes(StepMix& mix, Walk& walk) {
  using enum Reduce::Kind;
  Builder& builder = mix.builder;
  const AxisSet axes = builder.choices.percent(20) ? AxisSet() : steps::draw_axes(builder, builder.rank(walk.value));
  const Reduce::Kind kind =
      builder.dtype(walk.value) == DType::boolean ? max : builder.choices.pick({mean, sum, mean, sum_squares, max});
  steps::reduce_over(builder, walk, kind, axes, true);
}

/// A sum, scaled by its count at the hinted sizes or by some other number.
void scaled_sum(StepMix& mix, Walk& walk, bool half) {
  Builder& builder = mix.builder;
  Choices& choices = builder.choices;
  const DType dtype = half ? DType::f16 : is_float(builder.dtype(walk.value)) ? builder.dtype(walk.value) : DType::f32;
  if (choices.percent(60) || builder.dtype(walk.value) != dtype) {
    Shape shape = builder.draw_shape(choices.between(1, 3));
    if (choices.percent(30)) shape[choices.below(shape.size())] = builder.symbol();
    // Long enough for a narrow accumulator to stall.
    if (half && choices.percent(1)) shape = {choices.between(2500, 4200)};
    walk = builder.walk_from(builder.input(dtype, shape));
  }
  const Shape shape = builder.shape(walk.value);
  const AxisSet axes = steps::draw_axes(builder, shape.rank());
  double count = 1;
  for (const int64_t axis : axes.spelled())
    count *= static_cast<double>(std::max<int64_t>(builder.hinted(shape[axis]), 1));
  if (!steps::reduce_over(builder, walk, choices.percent(20) ? Reduce::Kind::sum_squares : Reduce::Kind::sum, axes,
                          choices.percent(10)))
    return;
  const bool divides = choices.percent(40);
  if (choices.percent(25)) count = choices.pick({0.5, 3.0, 10.0});
  const Value scale =
      builder.scalar(dtype, divides ? count : 1 / count, choices.percent(20) ? choices.between(1, 3) : 0);
  const bool swapped = choices.percent(divides ? 10 : 40);
  builder.advance(walk, Pointwise::named(divides ? "div" : "mul"),
                  swapped ? Values{scale, walk.value} : Values{walk.value, scale});
  if (choices.percent(12)) builder.advance(walk, Pointwise::named("add"), {walk.value, scale});
}

constexpr Motif kMotifs[] = {
    {"wander", 16, 0, wander},
    {"region", 24, 2, region},
    {"permute-reduce", 8, 2, permute_reduce},
    {"uneven-ranks", 5, 3, uneven_ranks, {}, 12},
    {"degenerate", 1, 0, degenerate, {}, 3},
    {"permute-slice", 5, 2, permute_slice},
    {"sliced-again", 6, 1, sliced_again},
    {"permute-chain", 3, 2, permute_chain},
    {"permute-view-permute", 6, 3, permute_view_permute},
    {"unit-permute", 3, 1, unit_permute},
    {"view-chain", 4, 1, view_chain},
    {"view-region", 3, 1, view_region},
    {"round-trip", 5, 2, round_trip},
    {"siblings", 5, 2, siblings},
    {"permuted-concat", 2, 2, [](StepMix& mix, Walk& walk) { permuted_operands(mix, walk, true); }},
    {"permuted-sum", 2, 2, [](StepMix& mix, Walk& walk) { permuted_operands(mix, walk, false); }},
    {"laid-out-constant", 2, 2, laid_out_constant},
    {"identity", 4, 0, [](StepMix& mix, Walk& walk) { steps::identity(mix.builder, walk); }},
    {"sloppy-axes", 3, 0, sloppy_axes, Dialect::tflite, 5},
    {"scaled-sum", 3, 1, [](StepMix& mix, Walk& walk) { scaled_sum(mix, walk, false); }},
    {"scaled-half-sum", 2, 1, [](StepMix& mix, Walk& walk) { scaled_sum(mix, walk, true); }, {}, 4},
    {"conv-block", 0, 0, fusions::conv_block, {}, 18},
    {"dense-block", 0, 0, fusions::dense_block, {}, 14},
    {"constant-chain", 0, 0, fusions::constant_chain, {}, 10},
    {"repetition", 0, 1, fusions::repetition, {}, 24},
    {"undoing", 0, 1, fusions::undoing, {}, 26},
    {"near-twins", 0, 1, fusions::near_twins, {}, 8},
    {"reused-op", 0, 1, fusions::reused_op, {}, 8},
    {"written-out", 0, 0, fusions::written_out, {}, 3},
};

}  // namespace

StepMix::StepMix(Builder& graph_builder) : builder(graph_builder) {
  for (size_t index = 0; index < steps_for(builder.options).size(); ++index) {
    deck_.insert(deck_.end(), static_cast<size_t>(kSteps[index].weight) * builder.choices.pick({1, 1, 0, 2}), index);
  }
}

bool StepMix::step(Walk& walk, Family families) {
  for (int tries = 0; tries < 24; ++tries) {
    // If the deck has nothing that fits, any step will do.
    const WeightedStep& drawn = tries < 12 && !deck_.empty() ? kSteps[builder.choices.among(deck_)]
                                                             : builder.choices.among(steps_for(builder.options));
    if ((drawn.family & families) != 0 && drawn.step(builder, walk)) return true;
  }
  return false;
}

std::span<const Motif> motifs() { return kMotifs; }

}  // namespace axcheck
