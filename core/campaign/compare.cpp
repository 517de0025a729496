#include "axcheck/campaign/compare.h"

#include "axcheck/onnx/onnx.h"

namespace axcheck {

Verification compare(const Graph& before, const Graph& after, const VerifyOptions& options) {
  const std::optional<Graph> first = resolve_opaque_ops(before);
  const std::optional<Graph> second = resolve_opaque_ops(after);
  Verification verification = verify(first ? *first : before, second ? *second : after, options);
  if (!verification.node || !second) return verification;
  const auto ids = std::views::iota(NodeId{0}, static_cast<NodeId>(after.nodes.size()));
  const auto named =
      std::ranges::find(ids, name_of(*second, *verification.node), [&](NodeId id) { return name_of(after, id); });
  verification.node =
      named != ids.end() ? *named : after.outputs[verification.witness ? verification.witness->output : 0].value.node;
  return verification;
}

}  // namespace axcheck
