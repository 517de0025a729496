// The first byte picks a built-in pass, and the rest are the generator's choices.

#include "soundness.h"

using namespace axcheck;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::vector<std::string> kNames = builtin_target_names();
  Choices choices(std::span(data, size));
  const Target target = *builtin_target(choices.among(kNames));
  const Graph graph = generate(choices, target.generator);
  require(validate(graph));
  require_sound(target, graph);
  return 0;
}
