#pragma once

#include <map>

#include "axcheck/generate/generate.h"

namespace axcheck {

/// Remembers what made a target fire, and makes more graphs like that. Each kind of rewrite gets an equal share,
/// however seldom the generator comes on it by itself.
class Steering {
 public:
  void note(const Graph& before, const Graph& after);
  /// Nothing about half of the time, so that new kinds still turn up.
  std::optional<Graph> draw(Choices& choices, const GeneratorOptions& options) const;

 private:
  struct Kind {
    std::vector<Graph> examples;
    uint64_t seen = 0;
  };
  std::map<std::set<std::string_view>, size_t> index_;  // by the ops that the rewrite took away
  std::vector<Kind> kinds_;
};

}  // namespace axcheck
