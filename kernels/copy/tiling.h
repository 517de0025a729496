#pragma once

#include <string_view>

#include "axcheck/kernels/nest.h"

namespace axcheck::kernels {

/// A copy of elements of `unit` bytes into a dense result. The dims are in the result's order, and none is empty.
struct Copy {
  Dims dims;
  int64_t unit = 0;

  int64_t bytes() const { return volume(dims) * unit; }
};

/// With its dims merged, and with the stretch that stays together on both sides as its unit.
Copy simplified(const Copy& copy);

/// The kernel for a tile; see copy/tile.h.
enum class CopyRoute : uint8_t { units, transpose, interleave, deinterleave, shuffle };

/// The bytes that a tile should span: in a row of the result, in a row of the source, and in all.
struct TileBytes {
  int64_t result_row;
  int64_t source_row;
  int64_t whole;
  bool operator==(const TileBytes&) const = default;
};

/// The axes of a simplified copy, dealt out to the sides of a tile and to the loops around it.
struct Tiling {
  /// The bytes of a unit, which are cut up only if they are very many.
  Group unit{1};
  Group height{2};
  Group width{4};
  Group layers{8};
  Dims loops;
};

/// The fastest route that is open to a simplified copy, shuffles aside.
CopyRoute route_for(const Copy& copy, int64_t vector_bytes);

/// `route` is that one, or a shuffle. The loops follow the order of the source or of the result.
Tiling tile_copy(const Copy& copy, CopyRoute route, TileBytes bytes, bool in_source_order);

}  // namespace axcheck::kernels
