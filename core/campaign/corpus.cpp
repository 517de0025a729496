#include "axcheck/campaign/corpus.h"

#include "axcheck/ir/text.h"

namespace axcheck {
namespace {

struct RewriteKind {
  /// Of the names of the ops that the rewrite took away.
  uint64_t kind = 1;
  /// Of the types that those ops had.
  uint64_t setting = 0;
};

/// Nothing for several rewrites at once, which are no new kind.
std::optional<RewriteKind> kind_of(const Graph& before, const Graph& after) {
  constexpr int kMostOps = 3;
  struct Change {
    std::string_view name;
    int count = 0;
    unsigned setting = 0;
  };
  SmallVector<Change, 32> changes;
  for (const auto& [graph, sign] : {std::pair(&before, -1), {&after, 1}}) {
    for (const Node& node : graph->nodes) {
      if (is_source(node.op)) continue;
      Change* change = std::ranges::find(changes, name_of(node.op), &Change::name);
      if (change == changes.end()) change = &changes.emplace_back(name_of(node.op));
      change->count += sign;
      const Type& type = node.type();
      if (sign < 0)
        change->setting = type.rank() << 3 | !type.shape.is_static() << 2 | (type.dtype != DType::f32) << 1 |
                          std::ranges::contains(type.shape, Extent(1));
    }
  }
  RewriteKind found;
  for (int ops = 0; const Change& change : changes) {
    if (change.count >= 0) continue;
    if (++ops > kMostOps) return std::nullopt;
    found.kind +=
        scramble(std::ranges::fold_left(change.name, uint64_t{0}, [](uint64_t hash, char c) { return hash * 31 + c; }));
    found.setting += change.setting;
  }
  return found;
}

}  // namespace

Discovery Corpus::discover(const Graph& before, const Graph* after, std::span<const Feature> reached) const {
  constexpr size_t kMostOfAKind = 12;
  Discovery discovery;
  std::ranges::copy_if(reached, std::back_inserter(discovery.features),
                       [&](Feature feature) { return !features_.contains(feature); });
  if (after == nullptr || entries_.size() - by_code_.size() >= most_rewrites_) return discovery;
  const std::optional<RewriteKind> rewrite = kind_of(before, *after);
  if (!rewrite) return discovery;
  const auto known = kinds_.find(rewrite->kind);
  const Feature feature = rewrite_feature(mix(rewrite->kind, rewrite->setting));
  if (features_.contains(feature) || (known != kinds_.end() && by_kind_[known->second].size() == kMostOfAKind))
    return discovery;
  if (discovery.features.empty()) discovery.kind = rewrite->kind;
  discovery.features.push_back(feature);
  return discovery;
}

void Corpus::add(const Discovery& discovery) {
  const size_t known = features_.size();
  features_.insert(discovery.features.begin(), discovery.features.end());
  if (features_.size() == known || discovery.text.empty()) return;
  const auto kind = [&]() -> std::vector<size_t>& {
    const auto [entry, added] = kinds_.try_emplace(discovery.kind, by_kind_.size());
    return added ? by_kind_.emplace_back() : by_kind_[entry->second];
  };
  (discovery.kind == 0 ? by_code_ : kind()).push_back(entries_.size());
  entries_.emplace_back(parse_graph(discovery.text).value(), discovery.text);
}

const Corpus::Entry* Corpus::draw(Choices& choices) const {
  if (entries_.empty()) return nullptr;
  if (!by_kind_.empty() && (by_code_.empty() || choices.percent(50)))
    return &entries_[choices.among(choices.among(by_kind_))];
  // The later a graph was found, the rarer what it reached.
  return &entries_[by_code_[std::max(choices.below(by_code_.size()), choices.below(by_code_.size()))]];
}

}  // namespace axcheck
