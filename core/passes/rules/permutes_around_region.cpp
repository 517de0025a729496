// Channels-last models wrap every convolution in permutes, and the ops between two convolutions do not care.
//
//   permute(add(relu(permute(x, p)), c), inverse(p))  ->  add(relu(x), permute(c, inverse(p)))
//
// The region spreads over forks and joins as far as it can. Axes are remapped, side operands are padded and permuted,
// and the running permutation follows each change of rank.

#include "axcheck/passes/region.h"

namespace axcheck {
namespace {

/// Leaves out the reshapes that merge or split axes, which would tie far-apart regions into one proposal.
bool is_layout_agnostic(const Site& site) {
  if (!is<Reshape>(site.node.op)) return true;
  const auto moving = std::views::filter([](const Extent& extent) { return extent != 1; });
  return std::ranges::equal(site.operands[0]->shape | moving, site.node.type().shape | moving);
}

}  // namespace

Outcome permutes_around_region(Rewriter& graph, NodeId id) {
  constexpr size_t kLargestRegion = 256;  // each permute tries its own region, so this bounds the work
  if (!graph.permute_at(id)) return declined("not a permute");
  Region<Permutation> region(graph, is_layout_agnostic);
  region.seed(id, region.down);
  while (region.size() < kLargestRegion && region.grow(region.both)) {
  }
  return region.propose();
}

}  // namespace axcheck
