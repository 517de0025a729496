#include "axcheck/faults/faults.h"

#include <fmt/ranges.h>

#include "axcheck/faults/draft.h"

namespace axcheck {
namespace faults {

/// Tries one rewrite at one node, which is `at`. With `faulty` false it is the twin.
using Rule = bool(Draft& graph, Value at, bool faulty);
Rule unsqueeze_position, sum_to_mean, duplicate_axes_mean, all_axes_out_of_range, widen_shared_scalar, free_slice_moved,
    constant_viewed, view_taken_for_permute, mul_into_scale, broadcast_raises_rank, mean_without_axes, clamp_loses_rank,
    adjacent_unit_axes, empty_reduction, shared_minus_one, unknown_extents_equal, merged_split_result, reshape_zero,
    dequantize_axis_inverse, scale_into_shared_conv, slice_index_space, never_cancels, unstack_concat, fp16_running_sum;

namespace {

struct Fault {
  std::string_view name;
  Rule* rule;
  std::string_view backend = "generic";
};

constexpr Fault kFaults[] = {
    {"unsqueeze-position", unsqueeze_position},
    {"sum-to-mean", sum_to_mean},
    {"duplicate-axes-mean", duplicate_axes_mean},
    {"all-axes-out-of-range", all_axes_out_of_range},
    {"widen-shared-scalar", widen_shared_scalar},
    {"free-slice-moved", free_slice_moved, "cadence"},
    {"constant-viewed", constant_viewed},
    {"view-taken-for-permute", view_taken_for_permute},
    {"mul-into-scale", mul_into_scale},
    {"broadcast-raises-rank", broadcast_raises_rank},
    {"mean-without-axes", mean_without_axes},
    {"clamp-loses-rank", clamp_loses_rank},
    {"adjacent-unit-axes", adjacent_unit_axes},
    {"empty-reduction", empty_reduction},
    {"shared-minus-one", shared_minus_one},
    {"unknown-extents-equal", unknown_extents_equal},
    {"merged-split-result", merged_split_result},
    {"reshape-zero", reshape_zero},
    {"dequantize-axis-inverse", dequantize_axis_inverse},
    {"scale-into-shared-conv", scale_into_shared_conv},
    {"slice-index-space", slice_index_space},
    {"never-cancels", never_cancels},
    {"unstack-concat", unstack_concat},
    {"fp16-running-sum", fp16_running_sum},
};

Graph rewritten(Graph graph, const Fault& fault, bool faulty) {
  for (bool changed = true; changed;) {
    Draft draft(graph);
    changed = false;
    for (NodeId id = 0; id < draft.size() && !changed; ++id) changed = fault.rule(draft, {id}, faulty);
    if (changed) graph = draft.settled();
    changed = changed && validate(graph);
  }
  return graph;
}

}  // namespace
}  // namespace faults

std::vector<std::string_view> fault_names() {
  return faults::kFaults | std::views::transform(&faults::Fault::name) | std::ranges::to<std::vector>();
}

std::optional<Result<Target>> fault_target(std::string_view name) {
  const bool faulty = name.starts_with("fault:");
  if (!faulty && !name.starts_with("twin:")) return std::nullopt;
  const auto* fault = std::ranges::find(faults::kFaults, name.substr(name.find(':') + 1), &faults::Fault::name);
  if (fault == std::end(faults::kFaults))
    return invalid("unknown fault '{}'; choose from {}", name, fmt::join(fault_names(), ", "));
  Target target = function_target(std::string(name),
                                  [=](Graph graph) { return faults::rewritten(std::move(graph), *fault, faulty); });
  target.backend = *find_backend(fault->backend);
  target.arguments = {"--pass", target.name};
  target.edges = own_edges();
  return target;
}

}  // namespace axcheck
