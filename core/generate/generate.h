#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "axcheck/generate/choices.h"
#include "axcheck/ir/graph.h"

namespace axcheck {

struct GeneratorOptions {
  /// Graphs have at least this many ops, and often a few more.
  int ops = 8;
  /// Drawn for each graph if not given.
  std::optional<Dialect> dialect;
  /// A motif that nearly every graph should hold. Empty for the ordinary mix.
  std::string_view motif;
  bool opaque_ops = true;
};

/// A valid graph, aimed at the ways in which layout rewrites go wrong.
Graph generate(Choices& choices, const GeneratorOptions& options = {});

/// Case `index` of the run with this seed. It depends on nothing else.
inline Graph generate_case(uint64_t seed, uint64_t index, const GeneratorOptions& options = {}) {
  Choices choices(mix(seed, index));
  return generate(choices, options);
}

std::vector<std::string_view> motif_names();

}  // namespace axcheck
