// Graphs that are like a given one.

#include "axcheck/generate/motifs.h"
#include "axcheck/generate/steps.h"

namespace axcheck {
namespace steps {

Step* step_like(const Op& op) {
  if (const auto* pointwise = std::get_if<Pointwise>(&op))
    return std::array{unary, binary, clip}[pointwise->function->arity - 1];
  constexpr std::pair<std::string_view, Step*> kSteps[] = {{"permute", permute},
                                                           {"reshape", reshape},
                                                           {"squeeze", squeeze},
                                                           {"unsqueeze", unsqueeze},
                                                           {"expand", expand},
                                                           {"slice", slice},
                                                           {"concat", concat},
                                                           {"split", split},
                                                           {"pad", pad},
                                                           {"gather", gather},
                                                           {"cast", cast},
                                                           {"quantize", quantize},
                                                           {"dequantize", quantize},
                                                           {"softmax", softmax},
                                                           {"matmul", matmul},
                                                           {"conv", conv},
                                                           {"conv_transpose", conv},
                                                           {"gemm", gemm},
                                                           {"batch_norm", batch_norm},
                                                           {"max_pool", pool},
                                                           {"average_pool", pool},
                                                           {"layer_norm", norm},
                                                           {"instance_norm", norm}};
  const auto* found = std::ranges::find(kSteps, name_of(op), &std::pair<std::string_view, Step*>::first);
  return found != std::end(kSteps) ? found->second : is<Reduce>(op) ? reduce : rearrange;
}

Op altered(Builder& builder, const Node& node) {
  Choices& choices = builder.choices;
  const int rank = is<Unsqueeze>(node.op) ? node.type().rank() : builder.rank(node.inputs[0]);
  Op op = node.op;
  std::visit(Overloaded{
                 [&](Permute& permute) { permute = builder.spell(builder.draw_permutation(rank)); },
                 [&](Pointwise& pointwise) {
                   if (!pointwise.function->parameters[0].name.empty()) pointwise.parameters[0] *= 2;
                 },
                 [&](Cast& cast) { cast.to = choices.pick({DType::f32, DType::f16, DType::i32, DType::i8}); },
                 [&](Reduce& reduce) { reduce.keep_dims ^= choices.percent(40); },
                 [&](Slice& slice) {
                   for (Slice::Range& range : slice.ranges) {
                     range.step = choices.pick<int64_t>({range.step, 1, 2});
                     range.start = choices.pick<int64_t>({range.start, range.start, 0, 1});
                   }
                 },
                 [&](Pad& pad) {
                   for (Pad::Margin& margin : pad.margins) std::swap(margin.before, margin.after);
                 },
                 [&](Composite& composite) {
                   composite.fields([&]<class T>(std::string_view name, T& value) {
                     if constexpr (std::same_as<T, float>) value *= choices.pick({1.0F, 2.0F});
                     if constexpr (std::same_as<T, int64_t>) value ^= name.starts_with("trans") && choices.percent(40);
                   });
                 },
                 [](auto&) {},
             },
             op);
  if (is<Permute>(op) || rank == 0) return op;
  for_each_axis(op, [&](int64_t& axis) {
    axis = choices.percent(50) ? builder.spell(choices.below(rank), rank) : axis < 0 ? axis + rank : axis - rank;
  });
  return op;
}

}  // namespace steps

namespace {

/// Whether a shape uses a symbol that no input has.
bool has_loose_symbol(const Graph& graph) {
  const std::vector<std::string> symbols = input_symbols(graph);
  bool loose = false;
  for (const Node& node : graph.nodes) {
    for (const Extent& extent : node.type().shape) {
      extent.for_each_symbol(
          [&](const std::string& symbol) { loose = loose || !std::ranges::contains(symbols, symbol); });
    }
  }
  return loose;
}

/// Builds the model's nodes again in order, changing a few. Where an op no longer fits, another of its kind is drawn.
class Variation {
 public:
  Variation(Builder& builder, const Graph& model)
      : builder_(builder),
        choices_(builder.choices),
        mix_(builder),
        model_(model),
        chance_(std::min<int>(choices_.pick({50, 100, 200}) / (model.op_count() + 1), 50)) {
    builder.adopt_hints(model.hints);
    // One extent may change wherever it stands.
    const Shape& shape = choices_.among(model.nodes).type().shape;
    if (!shape.empty() && choices_.percent(50)) {
      old_extent_ = choices_.among(shape);
      new_extent_ = choices_.percent(50)   ? choices_.among(shape)
                    : choices_.percent(25) ? builder.symbol()
                                           : builder.draw_extent();
    }
  }

  void build() {
    for (const Node& node : model_.nodes) values_.push_back(is_source(node.op) ? source(node) : computed(node));
    for (const Output& output : model_.outputs) builder_.mark_output(moved(output.value));
  }

 private:
  Value moved(Value value) const {
    const Value first = values_[value.node];
    return {first.node, value.result < builder_.producer(first).results.size() ? value.result : 0};
  }

  Shape resized(Shape shape) const {
    std::ranges::replace(shape, old_extent_, new_extent_);
    return shape;
  }

  Value source(const Node& node) {
    const auto* constant = node.as<Constant>();
    const DType dtype = node.type().dtype;
    Shape shape = resized(node.type().shape);
    // Variations are varied again, so growth would compound.
    if (builder_.elements(shape) > std::max(Builder::kMostElements, builder_.elements(node.type().shape)))
      shape = node.type().shape;
    if (!shape.empty() && choices_.percent(chance_ / 2)) shape[choices_.below(shape.size())] = 1;
    if (shape.rank() < kMaxRank && choices_.percent(chance_ / 4)) shape.insert(shape.begin(), 1);
    if (constant == nullptr) return builder_.input(dtype, shape);
    // Integers may be indices, and floats may have to be positive.
    if (!is_float(dtype) || !shape.is_static() || (shape == node.type().shape && !choices_.percent(chance_)))
      return builder_.constant(*constant->tensor);
    return builder_.constant(dtype, shape, 0.125, 3);
  }

  Value computed(const Node& original) {
    Node node = original;
    for (Value& input : node.inputs) input = moved(input);
    if (auto* reshape = std::get_if<Reshape>(&node.op)) reshape->target = resized(reshape->target);
    if (auto* expand = std::get_if<Expand>(&node.op)) expand->target = resized(expand->target);
    Walk walk = builder_.walk_from(node.inputs[0]);
    const int change = choices_.percent(chance_) ? choices_.below(7) : -1;
    if (change == 0 || change == 1) node.op = steps::altered(builder_, node);
    if (change == 2) std::ranges::reverse(node.inputs);
    if (change == 3 || is<Opaque>(node.op) || !builder_.advance(walk, node.op, node.inputs))
      steps::step_like(node.op)(builder_, walk);
    if (change == 4) builder_.mark_output(walk.value);
    if (Walk fork = walk; change == 5) mix_.step(fork, StepMix::any);
    if (change == 6) mix_.step(walk, StepMix::carried);
    return walk.value;
  }

  Builder& builder_;
  Choices& choices_;
  StepMix mix_;
  const Graph& model_;
  int chance_;
  Extent old_extent_ = -2;
  Extent new_extent_ = -2;
  std::vector<Value> values_;
};

}  // namespace

Graph vary(Choices& choices, const Graph& model, const GeneratorOptions& options) {
  Builder builder(choices, options, model.dialect, model.opset);
  Variation(builder, model).build();
  if (builder.op_count() == 0) return generate(choices, options);  // the options admit none of it
  Graph graph = std::move(builder).finish();
  return has_loose_symbol(graph) ? generate(choices, options) : graph;
}

}  // namespace axcheck
