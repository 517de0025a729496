#include "axcheck/campaign/case_source.h"

#include "axcheck/ir/text.h"

namespace axcheck {
namespace {

/// The targets take turns. Each round starts at another one, so that every shard sees them all.
size_t target_for(uint64_t index, size_t count) { return (index + scramble(index / count) % count) % count; }

}  // namespace

CaseSource::CaseSource(std::span<const Target> targets, const CheckOptions& options, std::span<const Corpus> corpora)
    : targets_(targets), options_(options), corpora_(corpora), enumeration_(targets[0].generator) {}

Graph CaseSource::make(uint64_t index, std::optional<size_t> given, Recipe& recipe) {
  recipe.index = index;
  recipe.given = given;
  recipe.which = given ? std::ranges::find(targets_, options_.given[*given].target, &Target::name) - targets_.begin()
                       : target_for(index, targets_.size());
  recipe.model.clear();
  Choices choices(mix(index, options_.seed));
  const bool varies = !given && options_.steers() && choices.percent(targets_[recipe.which].steered_share);
  const Corpus::Entry* entry = varies ? corpora_[recipe.which].draw(choices) : nullptr;
  if (entry == nullptr || entry->text.size() > recipe.model.capacity()) return build(recipe, nullptr);
  recipe.model = entry->text;
  return build(recipe, &entry->graph);
}

Graph CaseSource::make_again(const Recipe& recipe) {
  if (recipe.model.empty()) return build(recipe, nullptr);
  const Graph model = parse_graph(recipe.model).value();
  return build(recipe, &model);
}

Graph CaseSource::build(const Recipe& recipe, const Graph* model) {
  if (recipe.given) return options_.given[*recipe.given].graph;
  if (options_.exhaustive) return enumeration_.at(recipe.index / targets_.size());
  Choices choices(mix(options_.seed, recipe.index));
  const GeneratorOptions& generator = targets_[recipe.which].generator;
  if (model == nullptr && !options_.like.empty()) return vary(choices, choices.among(options_.like), generator);
  if (model == nullptr) return generate(choices, generator);
  // Some triggers lie two changes away, with nothing new to see in between.
  Graph varied = vary(choices, *model, generator);
  return choices.percent(25) ? vary(choices, varied, generator) : varied;
}

}  // namespace axcheck
