#pragma once

#include <span>
#include <string>
#include <vector>

#include <functional>
#include "axcheck/ir/graph.h"

namespace axcheck {

/// All that passes and the cost model know of a machine.
struct Backend {
  std::string name;
  /// The flavours of Permute that passes may rewrite. They emit the first.
  std::vector<std::string> permutes{""};
  /// Whether a permute or a view may be moved across this op.
  bool (*may_cross)(const Op& op) = [](const Op&) { return true; };
  /// Whether this movement op costs nothing. Empty if none does.
  std::function<bool(const Op& op, const OperandTypes& operands)> is_free;
  /// Whether a matrix product may take its operands transposed, swapped, or with their inner axis in another order.
  bool rearranges_products = false;
  /// The lowering passes that must run last.
  std::vector<std::string> lowerings;
};

/// Such a slice is only a pointer offset.
bool is_outermost_unit_slice(const Op& op, const OperandTypes& operands);

std::span<const Backend> backends();
const Backend& generic_backend();
Result<const Backend*> find_backend(std::string_view name);

}  // namespace axcheck
