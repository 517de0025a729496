// A permute moves up or down, over forks and through views, to where the data is smaller or another permute waits.
//
//   quantize(permute(x, p))  ->  permute(quantize(x), p)
//
// The whole move is one proposal, so copies are never left stranded on a fork.

#include "axcheck/passes/region.h"

namespace axcheck {

Outcome propagate_permutes(Rewriter& graph, NodeId id) { return propagate<Permutation>(graph, id); }

}  // namespace axcheck
