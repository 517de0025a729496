#pragma once

#include "axcheck/kernels/copy/lookahead.h"
#include "axcheck/kernels/copy/shuffle.h"

namespace axcheck::kernels {

/// Layers of a matrix of units to transpose. For k < layers, j < width and i < height, `unit` bytes go
///   from source + source_layers[k] + source_rows[i] + j * step
///   to   result + result_layers[k] + result_rows[j] + i * unit.
struct Tile {
  const std::byte* source;
  std::byte* result;
  const int64_t* source_rows;
  const int64_t* result_rows;
  const int64_t* source_layers;
  const int64_t* result_layers;
  int64_t height;
  int64_t width;
  int64_t layers;
  int64_t unit;
  int64_t step;
  /// The last of `source_rows` in memory, and the end of what may be read.
  int64_t furthest_row;
  const std::byte* source_end;
  /// Whether each row of the result starts where the one before it ends.
  bool rows_adjoin;
  /// So many of the first `source_rows` lie at least kBlockBytes before the furthest.
  int64_t rows_well_inside;
  const Shuffle* shuffle;
};

/// Copies a tile, and tells `ahead` of each byte as it goes.
using TileKernel = void (*)(const Tile& tile, Lookahead& ahead);

// The kernels for the instruction set in use. One that `streams` writes past the caches, and needs every row of the
// result to be whole cache lines; there is not one for every unit.

int64_t vector_bytes();

/// Any tile, one unit at a time.
TileKernel units_kernel(int64_t unit, bool streams);
/// A tile of width 1, by its shuffle.
TileKernel shuffle_kernel();

// These take units of 1, 2, 4 or 8 bytes, with a step of one unit.

/// How a square of cache lines is worked through. Rows a multiple of some kilobytes apart compete for the same few
/// places in the first cache, so the order decides whether a line is still there when it is next needed.
enum class Patch : uint8_t { by_result_lines, by_source_lines, buffered };

/// Any such tile, transposed in registers. It `is_even` if the rows of each patch have one stride on each side.
TileKernel transpose_kernel(int64_t unit, Patch order, bool is_even, bool streams);
/// To interleave, a height of 2 to 4 `ways` with rows that adjoin in the result. Otherwise, such a width with rows that
/// adjoin in the source.
TileKernel weave_kernel(int64_t unit, int64_t ways, bool interleaves, bool streams);

/// Copies bytes, and writes the whole cache lines among them past the caches.
using Streamer = void (*)(const std::byte* from, std::byte* to, int64_t bytes, Lookahead& ahead);
Streamer streamer();
/// Orders what was streamed before this thread's later stores.
void finish_streaming();

}  // namespace axcheck::kernels
