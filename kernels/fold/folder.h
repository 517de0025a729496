#pragma once

#include <optional>

#include "axcheck/ir/ops.h"
#include "axcheck/kernels/fold/totals.h"

namespace axcheck::kernels {

/// The most rows to a block, and so the most terms to a narrow running sum. 256 bytes just fit in 16 bits.
inline constexpr int64_t kMostRows = 256;
/// The most elements to a row of a block, when its columns are kept and when it is folded whole.
inline constexpr int64_t kMostColumns = 4096;
inline constexpr int64_t kLongestLine = 32768;
inline constexpr int64_t kLongestRun = 4;

/// Row r of group g is the `length` neighbouring elements at source + groups[g] + rows[r].
struct Block {
  const std::byte* source;
  const int64_t* groups;
  int64_t group_count;
  const int64_t* rows;
  int64_t row_count;
  int64_t length;
  /// How far on the next block is likely to lie, or 0 where prefetching would not pay.
  int64_t onward = 0;
};

/// The code for one kind of reduction on one type. A block is folded into partial results, and those become elements
/// of the result at once or, if there are more blocks, by way of totals.
struct Folder {
  using Kernel = void (*)(const Folder& folder, const Block& block, std::byte* partials);

  /// The shortest row that the kernels take.
  int64_t lanes;
  int64_t partial_bytes;
  /// Folds the rows of each group, to give `length` partials.
  Kernel columns;
  /// The same, and faster where the rows are short or few. It takes rows under `lanes` too, by reading past their ends.
  Kernel strips;
  /// Folds the one row of each group, to give one partial.
  Kernel lines;
  /// Folds each `run` neighbours, from 2 to kLongestRun, to give `size` partials, at least `lanes`. Only on vectors.
  void (*runs)(const Folder& folder, const std::byte* source, int64_t size, int64_t run, std::byte* partials) = nullptr;
  void (*finish)(const Folder& folder, const std::byte* partials, int64_t size, int64_t divisor, std::byte* result);
  const Totals* totals;

  /// On vectors, a max or a min is the max of integer keys; see Keys in fold/vector_folds-inl.h.
  bool picks = false;
  int32_t flip = 0;
  int32_t bias = 0;

  /// Without vectors, elements are first converted to the type of the totals.
  void (*widen)(const std::byte* source, int64_t size, bool squares, std::byte* totals) = nullptr;
  int64_t source_bytes = 0;
  bool squares = false;
};

/// For the instruction set in use, where there are `count` elements, and at least one, behind each result.
std::optional<Folder> vector_folder(DType dtype, Reduce::Kind kind, int64_t count);

/// For any reduction. Floats are held in doubles.
Folder plain_folder(DType dtype, Reduce::Kind kind);

}  // namespace axcheck::kernels
