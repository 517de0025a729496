#pragma once

#include "axcheck/passes/placement/network.h"

// From a step's layout back to an op on operands of certain shapes.

namespace axcheck::placement {

struct Spelling {
  Op op;
  /// For each operand, in the step's order. A parameter's is not used.
  SmallVector<Shape, 3> shapes;
  /// Whether the first two operands trade places.
  bool swapped = false;
};

/// An operand's shape as it arrives. An op that can take it like that needs no view in front.
struct Arrival {
  size_t port;
  Shape shape;
};

/// Whether the layout needs no more than kMaxRank axes, and has the trailing loops where they belong.
bool can_spell(const Step& step, const Layout& layout);
Spelling spell(const Step& step, const Layout& layout, const Site& site, std::span<const Arrival> arrivals = {});

/// Whether the backend has the step for free, when it is spelled without regard to arrivals.
bool is_free_in(const Step& step, const Layout& layout, const Site& site, const Backend& backend);

}  // namespace axcheck::placement
