#include "axcheck/verify/locate.h"

#include "axcheck/eval/indexing.h"
#include "axcheck/verify/pair.h"
#include "axcheck/verify/samples.h"

namespace axcheck {

NodeId first_wrong_node(const Graph& after, Value output, const std::function<bool(Value, Match)>& has_counterpart,
                        Difference difference) {
  const std::vector<bool> constant = constant_nodes(after);
  NodeId node = output.node;
  const auto walk_back = [&](Match match, auto may_blame) {
    for (bool moved = true; moved;) {
      const Values& inputs = after.nodes[node].inputs;
      const auto suspect = std::ranges::find_if(inputs, [&](Value input) {
        return !constant[input.node] && may_blame(after.producer(input).op) && !has_counterpart(input, match);
      });
      moved = suspect != inputs.end();
      if (moved) node = suspect->node;
    }
  };
  const auto anything = [](const Op& op) { return !is_source(op); };
  if (difference == Difference::precision) {
    walk_back(Match::as_precise, anything);
  } else if (has_counterpart(output, Match::in_any_order)) {
    walk_back(Match::in_order, anything);  // right numbers in wrong places
  } else {
    walk_back(Match::in_any_order, anything);
    walk_back(Match::in_order, [](const Op& op) { return is_movement(op) || is_view(op); });
  }
  return node;
}

Verification shown_by(const Graph& before, Witness witness, const Type& type) {
  std::string reason = fmt::format(
      "{} at {} is {} before and {} after{}", output_name(before, witness.output),
      coordinates_text(type.shape, witness.element), format_element(type.dtype, witness.before),
      format_element(type.dtype, witness.after), witness.sizes.empty() ? "" : ", with " + sizes_text(witness.sizes));
  return {Verdict::different, Method::numeric, Difference::values, std::move(reason), {}, std::move(witness)};
}

}  // namespace axcheck
