// The input is a graph, which is mutated as one. Every built-in pass must hold on it.

#include "axcheck/testing/libfuzzer.h"
#include "soundness.h"

using namespace axcheck;

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  return mutate_graph(data, size, most, seed, {.broad = seed % 4 == 0});
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::optional<Graph> graph = small_graph_in(data, size);
  if (!graph) return -1;
  for (const std::string& name : builtin_target_names()) require_sound(*builtin_target(name), *graph);
  return 0;
}
