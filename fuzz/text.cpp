// Any text is rejected, or is a valid graph that prints and reads back.

#include "axcheck/ir/text.h"

#include "axcheck/laws/laws.h"
#include "require.h"

using namespace axcheck;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Result<Graph> graph = parse_graph({reinterpret_cast<const char*>(data), size});
  if (!graph) return 0;
  require(validate(*graph));
  require(laws::text_round_trips(*graph));
  return 0;
}
