#include "axcheck/generate/generate.h"

#include "axcheck/generate/motifs.h"

namespace axcheck {
namespace {

const Motif& draw_motif(Choices& choices) {
  static const int kTotal = std::ranges::fold_left(motifs() | std::views::transform(&Motif::weight), 0, std::plus());
  int ticket = choices.below(kTotal);
  return *std::ranges::find_if(motifs(), [&](const Motif& motif) { return (ticket -= motif.weight) < 0; });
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

Graph generate(Choices& choices, const GeneratorOptions& options) {
  const auto named = std::ranges::find(motifs(), options.motif, &Motif::name);
  const Motif* wanted = named != motifs().end() && !choices.percent(10) ? &*named : nullptr;
  GeneratorOptions settings = options;
  if (wanted != nullptr && !settings.dialect) settings.dialect = wanted->dialect;

  Builder builder(choices, settings);
  StepMix mix(builder);
  const int ops = options.ops + choices.below(3);
  const int wanted_at = choices.below(ops);
  std::optional<Walk> walk;
  for (int rounds = 0; (builder.op_count() < ops || wanted != nullptr) && rounds < 4 * ops; ++rounds) {
    const Motif& motif =
        wanted != nullptr && builder.op_count() >= wanted_at ? *std::exchange(wanted, nullptr) : draw_motif(choices);
    walk = next_start(builder, walk, motif.rank);
    motif.build(mix, *walk);
  }
  return std::move(builder).finish();
}

std::vector<std::string_view> motif_names() {
  return motifs() | std::views::transform(&Motif::name) | std::ranges::to<std::vector>();
}

}  // namespace axcheck
