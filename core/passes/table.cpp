#include "axcheck/passes/pass.h"

namespace axcheck {

// Declares a rule, which the file of its name under rules/ defines, and gives its address.
// NOLINTBEGIN(bugprone-macro-parentheses): a declaration takes none
#define DEFINED(Type, function) \
  [] {                          \
    Type function;              \
    return &function;           \
  }()
// NOLINTEND(bugprone-macro-parentheses)

using enum PassKind;

// clang-format off
constexpr Pass kPasses[] = {
    {"normalize-reduction-axes", DEFINED(Rule, normalize_reduction_axes), "sloppy-axes",
     "spells a reduction's axes without duplicate or out-of-range entries", normalisation},
    {"remove-identities", DEFINED(Rule, remove_identities), "identity",
     "removes ops that give back their operand"},
    {"fold-constant-layout", DEFINED(Rule, fold_constant_layout), "laid-out-constant",
     "applies a permute or a view to a constant at compile time"},
    {"permute-before-reduce", DEFINED(Rule, permute_before_reduce), "permute-reduce",
     "removes a permute in front of a reduction, or moves it below"},
    {"permutes-around-region", DEFINED(Rule, permutes_around_region), "region",
     "runs a region between permutes in the unpermuted layout"},
    {"fuse-permutes", DEFINED(Rule, fuse_permutes), "permute-chain",
     "composes neighbouring permutes"},
    {"permute-to-view", DEFINED(Rule, permute_to_view), "unit-permute",
     "turns a permute that moves only unit axes into a view"},
    {"fuse-views", DEFINED(Rule, fuse_views), "view-chain",
     "composes neighbouring views"},
    {"fuse-siblings", DEFINED(Rule, fuse_siblings), "siblings",
     "merges equal permutes or views of one value"},
    {"permute-after-concat", DEFINED(Rule, permute_after_concat), "permuted-concat",
     "turns equal permutes on a concat's operands into one on its result"},
    {"permute-across-view", DEFINED(Rule, permute_across_view), "permute-view-permute",
     "moves a permute across a view, to meet another"},
    {"slice-before-permute", DEFINED(Rule, slice_before_permute), "permute-slice",
     "slices first, so that the permute moves less"},
    {"propagate-permutes", DEFINED(Rule, propagate_permutes), "region",
     "moves a permute up or down to where it costs less"},
    {"propagate-views", DEFINED(Rule, propagate_views), "view-region",
     "moves a view up or down to meet another"},
    {"place-layouts", DEFINED(GraphRule, place_layouts), "region",
     "chooses the memory order of every op at once, so that the least data moves"},
    {"widen-fp16-sum", DEFINED(Rule, widen_fp16_sum), "scaled-half-sum",
     "scales an fp16 sum in fp32", precision},
    {"outermost-slice-concat", DEFINED(Rule, outermost_slice_concat), "permute-slice",
     "wraps slices and concats in permutes, so that they work on the outermost axis", lowering, "cadence"},
};
// clang-format on

std::span<const Pass> pass_table() { return kPasses; }

const Pass* find_pass(std::string_view name) {
  const auto* found = std::ranges::find(kPasses, name, &Pass::name);
  return found == std::end(kPasses) ? nullptr : found;
}

}  // namespace axcheck
