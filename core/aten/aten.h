#pragma once

#include <nlohmann/json.hpp>

#include "axcheck/ir/declarations.h"
#include "axcheck/ir/graph.h"

// Graphs as lists of ATen calls. python/axcheck_worker/fx_graphs.py turns those into FX graphs and back.

namespace axcheck {

/// `listing` has `nodes`, `outputs` and `hints`. A node has a `name`, an `op` such as "aten.permute.default", "input",
/// "constant" or "getitem", its `args` by name, and the `types` of its results. A value is {"v": name}. A constant has
/// the offset of its `data`. An extent is a number, a symbol, or a sum of products of those, as a list of lists.
struct Calls {
  nlohmann::json listing;
  std::string data;
};

enum class AtenFlavour : uint8_t {
  fx,    ///< views, as torch.export gives them
  edge,  ///< ExecuTorch's: copies, and core ops only
};

using Declarations = std::span<const Declaration>;

/// Whether one call says what the node does, and PyTorch takes it.
bool fits_aten(const Graph& graph, const Node& node, AtenFlavour flavour, Declarations declared);
Result<Calls> write_calls(const Graph& graph, AtenFlavour flavour, Declarations declared);

/// Works every shape out afresh. Only inputs and ops that are not modelled have their `types` taken on trust.
Result<Graph> read_calls(const Calls& calls, Declarations declared);

}  // namespace axcheck
