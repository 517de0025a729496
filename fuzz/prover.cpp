// Hunts for a false `proved`.

#include "axcheck/laws/laws.h"
#include "require.h"

using namespace axcheck;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Choices choices(std::span(data, size));
  require(laws::proofs_agree_with_evaluation(choices));
  return 0;
}
