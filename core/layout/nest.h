#pragma once

#include "axcheck/layout/carry.h"

namespace axcheck {

/// An op as a nest of loops, which says in what memory orders it can run.
struct Nest {
  enum class Kind : uint8_t {
    broadcast,      ///< any order; an operand may lack loops
    along,          ///< any order; its attributes name some loops
    reduction,      ///< any order; the result lacks the named loops
    normalisation,  ///< the named loops are innermost
    product,        ///< batch loops, and then the three below
  };
  /// The loop that runs along each axis.
  using Loops = PerAxis<int>;
  static constexpr int kNoLoop = -1;

  Kind kind;
  int loops;
  /// Operands, then results. None for a parameter, which the op takes as it is.
  SmallVector<std::optional<Loops>, 4> ports;
  /// Loops that attributes refer to. Loop i is axis i of the first operand.
  AxisSet named;
  /// Loops that cannot be cut up, because the op counts positions along them.
  AxisSet whole;
  /// Loops that any layout but the present one must have innermost and in order, as runtimes expect them.
  AxisSet trailing;

  int rows() const { return loops - 3; }
  int inner() const { return loops - 2; }
  int columns() const { return loops - 1; }
};

/// Nothing for an op that has one layout only, and for permutes and views.
std::optional<Nest> nest_of(const Site& site);

/// The site's op, other than a product, on operands of other shapes. `places` has the new axes of each named loop, and
/// `result` the new shape of the first result.
Op with_loops_at(const Site& site, const PerAxis<AxisSet>& places, const Shape& result);

}  // namespace axcheck
