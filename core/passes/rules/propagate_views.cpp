// A view moves up or down through elementwise ops, to fuse with another.
//
//   reshape(relu(reshape(x[2,3], [6])), [2,3])  ->  relu(x)

#include "axcheck/passes/region.h"

namespace axcheck {

Outcome propagate_views(Rewriter& graph, NodeId id) { return propagate<Shape>(graph, id); }

}  // namespace axcheck
