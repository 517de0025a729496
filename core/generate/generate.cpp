#include "axcheck/generate/generate.h"

#include "axcheck/generate/motifs.h"
#include "axcheck/ir/normalize.h"

namespace axcheck {
namespace {

const Motif& draw_motif(Choices& choices, bool broad) {
  const auto weight = broad ? &Motif::broad_weight : &Motif::weight;
  int ticket = choices.below(std::ranges::fold_left(motifs() | std::views::transform(weight), 0, std::plus()));
  return *std::ranges::find_if(motifs(), [&](const Motif& motif) { return (ticket -= motif.*weight) < 0; });
}

/// Whether a gather's constant indices are in range, whatever size a symbolic axis has.
bool has_valid_indices(const Graph& graph, const Node& node) {
  const Tensor* indices = is<Gather>(node.op) ? graph.constant(node.inputs[1]) : nullptr;
  if (indices == nullptr) return true;
  const Shape& data = graph.shape(node.inputs[0]);
  const int64_t extent = data[valid_axis(node.as<Gather>()->axis, data.rank())].evaluate({}, 1);
  return std::ranges::all_of(std::views::iota(int64_t{0}, indices->size()), [&](int64_t i) {
    return indices->at(i).whole >= -extent && indices->at(i).whole < extent;
  });
}

/// Mostly the walk goes on. Sometimes it forks from an earlier value, or starts at a new input.
Walk next_start(Builder& builder, std::optional<Walk> last, int least_rank) {
  Choices& choices = builder.choices;
  if (last && choices.percent(15)) {
    const auto fits = [&](const Node& node, const Type& type) {
      return !is<Constant>(node.op) && type.rank() >= least_rank;
    };
    last = builder.existing(fits).transform([&](Value value) { return builder.walk_from(value); });
  }
  if (last && builder.rank(last->value) >= least_rank &&
      !choices.percent(builder.shape(last->value).has_no_elements() ? 60 : 8)) {
    return choices.percent(80) ? builder.walk_from(last->value) : *last;
  }
  const DType dtype = builder.draw_dtype();
  return builder.walk_from(builder.input(dtype, builder.draw_shape(builder.draw_rank(least_rank))));
}

}  // namespace

bool is_admitted(const GeneratorOptions& options, const Graph& graph, const Node& node) {
  if (is<Constant, Extents>(node.op)) return true;
  const auto allows = [](const auto& list, const auto& item) {
    return list.empty() || std::ranges::contains(list, item);
  };
  const auto fits = [&](const Type& type) {
    return allows(options.types, type.dtype) && type.rank() >= options.least_rank && type.rank() <= options.most_rank;
  };
  if (!fits(node.type()) || (!options.op_names.empty() && !is<Input>(node.op) && declared_name(node.op).empty() &&
                             !allows(options.op_names, name_of(node.op))))
    return false;
  return std::ranges::all_of(
             node.inputs, [&](Value input) { return graph.constant(input) != nullptr || fits(graph.type(input)); }) &&
         has_valid_indices(graph, node) && (!options.admits || options.admits(graph, node));
}

bool is_admitted(const GeneratorOptions& options, const Graph& graph) {
  return (options.opsets.empty() || std::ranges::contains(options.opsets, graph.opset)) &&
         graph.dialect == options.dialect.value_or(graph.dialect) &&
         std::ranges::all_of(graph.nodes, [&](const Node& node) { return is_admitted(options, graph, node); });
}

Graph generate(Choices& choices, const GeneratorOptions& options) {
  const auto named = std::ranges::find(motifs(), options.motif, &Motif::name);
  const Motif* wanted = named != motifs().end() && !choices.percent(10) ? &*named : nullptr;
  Builder builder(choices, options, wanted != nullptr ? wanted->dialect : std::nullopt);
  StepMix mix(builder);
  const int ops = options.ops + choices.between(0, options.more_ops);
  const int wanted_at = choices.below(ops);
  std::optional<Walk> walk;
  for (int rounds = 0; (builder.op_count() < ops || wanted != nullptr) && rounds < 40 * ops; ++rounds) {
    const Motif& motif = wanted != nullptr && builder.op_count() >= wanted_at ? *std::exchange(wanted, nullptr)
                                                                              : draw_motif(choices, options.broad);
    walk = next_start(builder, walk, std::min(motif.rank, options.most_rank));
    if (builder.rank(walk->value) >= motif.rank) motif.build(mix, *walk);
  }
  return std::move(builder).finish();
}

std::vector<std::string_view> motif_names() {
  return motifs() | std::views::transform(&Motif::name) | std::ranges::to<std::vector>();
}

}  // namespace axcheck
