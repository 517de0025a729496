#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "axcheck/generate/choices.h"
#include "axcheck/ir/declarations.h"
#include "axcheck/ir/graph.h"

namespace axcheck {

struct GeneratorOptions {
  /// Graphs have at least `ops` ops. Up to `more_ops` are added, and then the last motif is finished.
  int ops = 8;
  int more_ops = 2;
  /// Drawn for each graph if not given.
  std::optional<Dialect> dialect;
  /// A motif that nearly every graph should hold. Empty for the ordinary mix.
  std::string_view motif;
  bool opaque_ops = true;
  /// Whether to go beyond layout, to the layers and the algebra that a whole compiler rewrites.
  bool broad = false;
  /// The styles to draw from, and custom ops to use too.
  std::vector<Style> styles;
  std::vector<Declaration> declared;

  // Limits. An empty list sets none. Types and ranks are those of the values that are not constants.
  std::vector<int> opsets;
  std::vector<std::string_view> op_names;
  std::vector<DType> types;
  int least_rank = 0;
  int most_rank = kMaxRank;
  std::function<bool(const Graph&, const Node&)> admits;
};

/// Whether the options' limits allow a node, or a whole graph.
bool is_admitted(const GeneratorOptions& options, const Graph& graph, const Node& node);
bool is_admitted(const GeneratorOptions& options, const Graph& graph);

/// A valid graph, aimed at the ways in which layout rewrites go wrong.
Graph generate(Choices& choices, const GeneratorOptions& options = {});

/// A valid graph that is much like `model`, which should be small.
Graph vary(Choices& choices, const Graph& model, const GeneratorOptions& options = {});

/// Case `index` of the run with this seed. It depends on nothing else.
inline Graph generate_case(uint64_t seed, uint64_t index, const GeneratorOptions& options = {}) {
  Choices choices(mix(seed, index));
  return generate(choices, options);
}

std::vector<std::string_view> motif_names();

}  // namespace axcheck
