#include "axcheck/campaign/steering.h"

#include "axcheck/campaign/neighbourhoods.h"

namespace axcheck {

void Steering::note(const Graph& before, const Graph& after) {
  constexpr size_t kMostKinds = 512;
  constexpr size_t kMostExamples = 24;
  constexpr size_t kMostOps = 12;
  std::map<std::string_view, int> change;
  for (const auto& [graph, sign] : {std::pair(&before, -1), {&after, 1}}) {
    for (const Node& node : graph->nodes) change[name_of(node.op)] += is_source(node.op) ? 0 : sign;
  }
  std::set<std::string_view> removed;
  for (const auto& [name, count] : change) {
    if (count < 0) removed.insert(name);
  }
  // Several rewrites at once are no new kind.
  if (removed.size() > 3 || (kinds_.size() == kMostKinds && !index_.contains(removed))) return;
  Graph part = rewritten_part(before, after);
  if (part.outputs.empty() || part.op_count() > kMostOps) return;

  const auto [entry, added] = index_.try_emplace(std::move(removed), kinds_.size());
  Kind& kind = added ? kinds_.emplace_back() : kinds_[entry->second];
  // Late examples mostly descend from early ones, so they take their places ever more slowly.
  const uint64_t place = scramble(++kind.seen) % (8 * kMostExamples + kind.seen / 4);
  if (kind.examples.size() < kMostExamples) {
    kind.examples.push_back(std::move(part));
  } else if (place < kMostExamples) {
    kind.examples[place] = std::move(part);
  }
}

std::optional<Graph> Steering::draw(Choices& choices, const GeneratorOptions& options) const {
  if (kinds_.empty() || choices.percent(50)) return std::nullopt;
  return vary(choices, choices.among(choices.among(kinds_).examples), options);
}

}  // namespace axcheck
