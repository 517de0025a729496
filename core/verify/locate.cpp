#include "axcheck/verify/locate.h"

namespace axcheck {
namespace {

enum class Match : uint8_t {
  in_any_order,  ///< the same elements: right, or in another layout
  in_order,
  as_precise,  ///< the same elements, with no larger error bound
};

std::vector<Bounded> arranged(const Array<Bounded>& array, Match match) {
  std::vector<Bounded> data = array.data;
  if (match == Match::in_order) return data;
  std::ranges::sort(data, {}, [](const Bounded& x) { return std::isnan(x.exact.real) ? INFINITY : x.exact.real; });
  return data;
}

bool has_counterpart(const Array<Bounded>& array, const Evaluation<Bounded>& old_values, Match match) {
  const std::vector<Bounded> data = arranged(array, match);
  const auto same = [&](const Bounded& old_element, const Bounded& element) {
    if (match == Match::as_precise && element.error > 2 * old_element.error) return false;
    return excess(array.type.dtype, old_element, element) <= 0;
  };
  return std::ranges::any_of(old_values.nodes | std::views::join, [&](const Array<Bounded>& old_array) {
    return old_array.data.size() == data.size() && is_float(old_array.type.dtype) == is_float(array.type.dtype) &&
           (match != Match::in_order || old_array.type.shape == array.type.shape) &&
           std::ranges::equal(arranged(old_array, match), data, same);
  });
}

}  // namespace

NodeId first_wrong_node(const Graph& after, Value output, const Evaluation<Bounded>& old_values,
                        const Evaluation<Bounded>& new_values, Difference difference) {
  const std::vector<bool> constant = constant_nodes(after);
  NodeId node = output.node;
  const auto walk_back = [&](Match match, auto may_blame) {
    for (bool moved = true; moved;) {
      const Values& inputs = after.nodes[node].inputs;
      const auto suspect = std::ranges::find_if(inputs, [&](Value input) {
        return !constant[input.node] && may_blame(after.producer(input).op) &&
               !has_counterpart(new_values[input], old_values, match);
      });
      moved = suspect != inputs.end();
      if (moved) node = suspect->node;
    }
  };
  const auto anything = [](const Op& op) { return !is_source(op); };
  if (difference == Difference::precision) {
    walk_back(Match::as_precise, anything);
  } else if (has_counterpart(new_values[output], old_values, Match::in_any_order)) {
    walk_back(Match::in_order, anything);  // right numbers in wrong places
  } else {
    walk_back(Match::in_any_order, anything);
    walk_back(Match::in_order, [](const Op& op) { return is_movement(op) || is_view(op); });
  }
  return node;
}

}  // namespace axcheck
