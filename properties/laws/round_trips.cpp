#include "axcheck/ir/text.h"
#include "axcheck/laws/laws.h"
#include "axcheck/onnx/onnx.h"
#include "axcheck/verify/verify.h"

namespace axcheck::laws {

Status text_round_trips(const Graph& graph) {
  const std::string text = to_text(graph);
  const Graph again = AX_TRY(within(text, parse_graph(text)));
  // Text does not keep the payload of a NaN.
  if (to_text(again) == text && (again == graph || text.contains("nan"))) return {};
  return invalid("{}\nreads back as\n{}", text, to_text(again));
}

Status onnx_round_trips(const Graph& graph) {
  const Result<std::string> model = export_onnx(graph);
  if (!model) return {};
  const Graph again = AX_TRY(within(to_text(graph), import_onnx(*model)));
  const Verification verification = verify(graph, again);
  if (verification.verdict != Verdict::different) return {};
  return invalid("{}\nreads back as\n{}\n{}", to_text(graph), to_text(again), verification.reason);
}

}  // namespace axcheck::laws
