#pragma once

#include "axcheck/generate/generate.h"
#include "axcheck/ir/text.h"

// For libFuzzer targets whose inputs are graphs in the .axg format:
//
//   extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
//     return axcheck::mutate_graph(data, size, most, seed);
//   }

namespace axcheck {

/// Nothing unless the bytes are a valid graph that is small enough to vary and to run.
inline std::optional<Graph> small_graph_in(const uint8_t* data, size_t size) {
  constexpr int64_t kMostElements = 1 << 14;
  Result<Graph> graph = parse_graph({reinterpret_cast<const char*>(data), size});
  const auto is_small = [&](const Node& node) {
    return node.type().is_modelled() && node.inputs.empty() == is_source(node.op) &&
           node.type().shape.elements().evaluate(graph->hints, 4) <= kMostElements;
  };
  return graph && std::ranges::all_of(graph->nodes, is_small) ? std::optional(std::move(*graph)) : std::nullopt;
}

/// Overwrites `data` with a variation on its graph, or now and then with a new one, and gives the new size.
inline size_t mutate_graph(uint8_t* data, size_t size, size_t most, unsigned seed,
                           const GeneratorOptions& options = {}) {
  Choices choices(seed);
  const std::optional<Graph> model = small_graph_in(data, size);
  const std::string text =
      to_text(model && choices.percent(90) ? vary(choices, *model, options) : generate(choices, options));
  if (text.size() > most) return size;
  std::ranges::copy(text, data);
  return text.size();
}

}  // namespace axcheck
