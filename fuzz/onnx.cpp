// Any bytes are rejected, or are a valid graph that survives both formats.

#include "axcheck/onnx/onnx.h"

#include "axcheck/laws/laws.h"
#include "require.h"

using namespace axcheck;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Result<Graph> graph = import_onnx(std::string_view(reinterpret_cast<const char*>(data), size));
  if (!graph) return 0;
  require(validate(*graph));
  require(laws::text_round_trips(*graph));
  if (const Result<std::string> model = export_onnx(*graph)) require(import_onnx(*model).transform([](auto&&) {}));
  return 0;
}
