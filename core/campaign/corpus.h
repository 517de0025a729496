#pragma once

#include <map>

#include "axcheck/campaign/coverage.h"
#include "axcheck/generate/choices.h"
#include "axcheck/ir/graph.h"

namespace axcheck {

/// What one case added to a target's coverage.
struct Discovery {
  std::vector<Feature> features;
  /// The kind of rewrite that it shows, or 0 if it is kept for the code that it reached.
  uint64_t kind = 0;
  /// The graph to keep. Empty for a case that is not worth varying.
  std::string text;
};

/// The graphs that reached something new in one target. Each reached what none before it did.
class Corpus {
 public:
  struct Entry {
    Graph graph;
    std::string text;
  };

  /// `most_rewrites` bounds the entries that are kept for their kind of rewrite.
  explicit Corpus(size_t most_rewrites) : most_rewrites_(most_rewrites) {}

  /// What is new about a case. `after` is null if the target did not fire.
  Discovery discover(const Graph& before, const Graph* after, std::span<const Feature> reached) const;
  void add(const Discovery& discovery);

  /// Each kind of rewrite gets an equal share, however seldom the generator comes on it by itself.
  const Entry* draw(Choices& choices) const;

  const std::vector<Entry>& entries() const { return entries_; }
  const Features& features() const { return features_; }

 private:
  size_t most_rewrites_;
  Features features_;
  std::vector<Entry> entries_;
  std::vector<size_t> by_code_;
  std::vector<std::vector<size_t>> by_kind_;
  std::map<uint64_t, size_t> kinds_;
};

}  // namespace axcheck
