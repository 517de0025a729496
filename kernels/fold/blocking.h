#pragma once

#include "axcheck/kernels/nest.h"

namespace axcheck::kernels {

enum class FoldRoute : uint8_t {
  columns,  ///< the innermost axis is kept, or is short and folded last
  lines,    ///< the innermost axis is reduced
  staged,   ///< it is short or strided, so each block is first permuted in a buffer
};

/// The axes of a reduction, dealt out to the sides of a block (see fold/folder.h) and to the loops around it. It
/// depends on nothing but the shape and the vector, and it fixes the order of the arithmetic.
struct Blocking {
  FoldRoute route = FoldRoute::staged;
  /// The axes along a row, or all those of a staged block.
  Group line{1};
  Group groups{2};
  Group rows{4};
  Dims kept_loops;
  Dims reduced_loops;

  /// A row for the columns route is `copies` times the line. The copies, and the line's own reduced axes, are joined
  /// when all the rows are in.
  int64_t copies = 1;
  /// Where the copies do not divide their axis, the rest of it is one shorter row, at this offset, for each place in
  /// these loops.
  int64_t spare_copies = 0;
  int64_t spare_offset = 0;
  Dims spare_loops;
};

/// `dims` are merged and sorted by the source, with no negative stride there. Elements have `width` bytes, and a row
/// should have at least `lanes`.
Blocking block_reduction(Dims dims, int64_t width, int64_t lanes);

inline bool is_reduced(const Dim& dim) { return dim.result == 0; }
/// Those that are reduced, or those that are kept.
Dims only(const Dims& dims, bool reduced);

}  // namespace axcheck::kernels
