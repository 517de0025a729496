#include "axcheck/laws/laws.h"
#include "require.h"

using namespace axcheck;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Choices choices(std::span(data, size));
  require(laws::kernels_match_reference(choices));
  return 0;
}
