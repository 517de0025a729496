// The kernels that transpose units of 1, 2, 4 and 8 bytes in registers.

#include "axcheck/kernels/copy/tile.h"
#include "axcheck/kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "axcheck/kernels/copy/transposes.cpp"
#include <hwy/foreach_target.h>

#include "axcheck/kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axcheck::kernels::HWY_NAMESPACE {
namespace {

/// The side of the square that one block of a vector transposes.
template <class T>
constexpr int64_t kSide = kBlockBytes / sizeof(T);

/// The side of a patch: a square of the tile whose rows are cache lines, in the source and in the result.
template <class T>
constexpr int64_t kPatch = kLineBytes / sizeof(T);

/// Offsets that rise by one stride, and so need no table.
struct Even {
  int64_t stride;
  int64_t first = 0;

  int64_t operator[](int64_t index) const { return first + index * stride; }
  Even operator+(int64_t index) const { return {stride, (*this)[index]}; }
};

/// Transposes the square in each block of the vectors, by log2(side) perfect shuffles.
template <class D>
HWY_INLINE void transpose_blocks(D d, hn::Vec<D>* rows) {
  constexpr int64_t kRows = kSide<hn::TFromD<D>>;
#pragma unroll
  for (int64_t round = 1; round < kRows; round *= 2) {
    hn::Vec<D> mixed[kRows];
#pragma unroll
    for (int64_t r = 0; r < kRows / 2; ++r) {
      mixed[2 * r] = hn::InterleaveLower(d, rows[r], rows[r + kRows / 2]);
      mixed[2 * r + 1] = hn::InterleaveUpper(d, rows[r], rows[r + kRows / 2]);
    }
#pragma unroll
    for (int64_t r = 0; r < kRows; ++r) rows[r] = mixed[r];
  }
}

/// Transposes Lanes(d) rows of 16 bytes. The loads put each block in its place, so no shuffle has to cross one.
template <class D, class Offsets>
HWY_INLINE void load_transposed(D d, const std::byte* from, Offsets source_rows, hn::Vec<D>* rows) {
  constexpr int64_t kRows = kSide<hn::TFromD<D>>;
#pragma unroll
  for (int64_t r = 0; r < kRows; ++r) rows[r] = load_blocks<kRows>(d, from, source_rows + r);
  transpose_blocks(d, rows);
}

/// The same, and stores the first `count` vectors.
template <class D, class Offsets>
HWY_INLINE void transpose_squares(D d, const std::byte* from, Offsets source_rows, std::byte* to, Offsets result_rows,
                                  int64_t count = kSide<hn::TFromD<D>>) {
  constexpr int64_t kRows = kSide<hn::TFromD<D>>;
  hn::Vec<D> rows[kRows];
  load_transposed(d, from, source_rows, rows);
#pragma unroll
  for (int64_t r = 0; r < kRows; ++r) {
    if (r < count) store(rows[r], to + result_rows[r]);
  }
}

/// Touches each line of the patch once, at the price of a second pass.
template <class T, bool kStreams>
HWY_INLINE void transpose_buffered(const std::byte* from, const int64_t* source_rows, std::byte* to,
                                   const int64_t* result_rows, Lookahead& ahead) {
  constexpr int64_t kSquares = kLineBytes / kBlockBytes;
  constexpr int64_t kHalfway = kSide<T> * kLineBytes / 2;
  const hn::ScalableTag<T> d;
  alignas(kLineBytes) std::byte buffer[kSide<T>][kSquares][kLineBytes];
#pragma nounroll
  for (int64_t square = 0; square < kSquares; ++square) {
    for (int64_t at = 0; at < kLineBytes; at += kVectorBytes) {
      hn::Vec<decltype(d)> rows[kSide<T>];
#pragma unroll
      for (int64_t r = 0; r < kSide<T>; ++r) rows[r] = load(d, from + source_rows[square * kSide<T> + r] + at);
      transpose_blocks(d, rows);
#pragma unroll
      for (int64_t r = 0; r < kSide<T>; ++r) store(rows[r], buffer[r][square] + at);
    }
    ahead.advance(kHalfway);
  }
#pragma nounroll
  for (int64_t square = 0; square < kSquares; ++square) {
#pragma unroll 4
    for (int64_t r = 0; r < kSide<T>; ++r) {
      std::byte* line = to + result_rows[square * kSide<T> + r];
      for (int64_t at = 0; at < kLineBytes; at += kVectorBytes) {
        const auto* blocks = reinterpret_cast<const std::byte*>(&buffer[r]) + square * kBlockBytes;
        store<kStreams>(load_blocks<1>(d, blocks, Even{kLineBytes} + at / kBlockBytes), line + at);
      }
    }
    ahead.advance(kHalfway);
  }
}

/// Transposes a patch's height of rows of 16 bytes. Each line of the result is streamed in one go, as lines that are
/// half written can push one another out of the CPU's few buffers for them.
template <class T, class Offsets>
HWY_INLINE void stream_squares(const std::byte* from, Offsets source_rows, std::byte* to, Offsets result_rows) {
  constexpr int64_t kVectors = kLineBytes / kVectorBytes;
  const hn::ScalableTag<T> d;
  hn::Vec<decltype(d)> rows[kVectors][kSide<T>];
#pragma unroll
  for (int64_t v = 0; v < kVectors; ++v) load_transposed(d, from, source_rows + v * hn::MaxLanes(d), rows[v]);
#pragma unroll
  for (int64_t r = 0; r < kSide<T>; ++r) {
    for (int64_t v = 0; v < kVectors; ++v) store<true>(rows[v][r], to + result_rows[r] + v * kVectorBytes);
    asm volatile("" ::: "memory");  // keeps the stores in this order
  }
}

template <class T, Patch kOrder, bool kStreams, class Offsets>
HWY_INLINE void transpose_patch(const std::byte* from, Offsets source_rows, std::byte* to, Offsets result_rows,
                                Lookahead& ahead) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kLanes = hn::MaxLanes(d);
  if constexpr (kOrder == Patch::buffered) {
    transpose_buffered<T, kStreams>(from, source_rows, to, result_rows, ahead);
  } else if constexpr (kStreams) {
#pragma nounroll
    for (int64_t j = 0; j < kPatch<T>; j += kSide<T>) {
      stream_squares<T>(from + j * sizeof(T), source_rows, to, result_rows + j);
      ahead.advance(kSide<T> * kLineBytes);
    }
  } else if constexpr (kOrder == Patch::by_result_lines) {
#pragma nounroll
    for (int64_t j = 0; j < kPatch<T>; j += kSide<T>) {
#pragma unroll sizeof(T) < 4 ? 1 : 2
      for (int64_t i = 0; i < kPatch<T>; i += kLanes) {
        transpose_squares(d, from + j * sizeof(T), source_rows + i, to + i * sizeof(T), result_rows + j);
      }
      ahead.advance(kSide<T> * kLineBytes);
    }
  } else {
#pragma nounroll
    for (int64_t i = 0; i < kPatch<T>; i += kLanes) {
#pragma unroll sizeof(T) < 4 ? 1 : 4
      for (int64_t j = 0; j < kPatch<T>; j += kSide<T>) {
        transpose_squares(d, from + j * sizeof(T), source_rows + i, to + i * sizeof(T), result_rows + j);
      }
      ahead.advance(kLanes * kLineBytes);
    }
  }
}

/// Copies what is left of one layer from row `i` and column `j` on.
void move_corner(Tile tile, int64_t k, int64_t i, int64_t j, Lookahead& ahead) {
  tile.source += j * tile.step;
  tile.result += i * tile.unit;
  tile.source_rows += i;
  tile.result_rows += j;
  tile.source_layers += k;
  tile.result_layers += k;
  tile.height -= i;
  tile.width -= j;
  tile.layers = 1;
  kernels::units_kernel(tile.unit, false)(tile, ahead);
}

/// The part of a layer from row `top` and column `left` on, up to column `right`. The tile is at least a vector high
/// and a square wide, so that at a ragged edge the last square can overlap the one before.
template <class D>
HWY_NOINLINE void transpose_edge(const Tile& tile, int64_t k, int64_t top, int64_t left, int64_t right,
                                 Lookahead& ahead) {
  using T = hn::TFromD<D>;
  constexpr int64_t kLanes = hn::MaxLanes(D());
  const std::byte* from = tile.source + tile.source_layers[k];
  std::byte* to = tile.result + tile.result_layers[k];
  const int64_t* source_rows = tile.source_rows;
  const int64_t* result_rows = tile.result_rows;
  const int64_t height = tile.height;
  for (int64_t column = left; column < right; column += kSide<T>) {
    const int64_t j = std::min(column, tile.width - kSide<T>);
#pragma nounroll
    for (int64_t row = top; row < height; row += kLanes) {
      const int64_t i = std::min(row, height - kLanes);
      transpose_squares(D(), from + j * sizeof(T), source_rows + i, to + i * sizeof(T), result_rows + j);
    }
    ahead.advance((height - top) * kBlockBytes);
  }
}

/// At least a vector high, but less than a square wide. It reads past the end of each row, while the source lasts.
template <class D>
void transpose_narrow(const Tile& given, Lookahead& ahead) {
  constexpr int64_t kLanes = hn::MaxLanes(D());
  const Tile tile = given;
  std::array<int64_t, kSide<hn::TFromD<D>>> result_rows{};
  std::copy_n(tile.result_rows, tile.width, result_rows.begin());
  for (int64_t k = 0; k < tile.layers; ++k) {
    const std::byte* from = tile.source + tile.source_layers[k];
    std::byte* to = tile.result + tile.result_layers[k];
    const int64_t last_row = tile.source_end - from - kBlockBytes;
    int64_t safe = tile.furthest_row <= last_row ? tile.height : 0;
    if (safe == 0 && tile.furthest_row - kBlockBytes <= last_row) safe = std::min(tile.rows_well_inside, tile.height);
    while (safe < tile.height && tile.source_rows[safe] <= last_row) ++safe;
    if (safe < kLanes) safe = 0;
    for (int64_t row = 0; row < safe; row += kLanes) {
      const int64_t i = std::min(row, safe - kLanes);
      transpose_squares(D(), from, tile.source_rows + i, to + i * tile.unit, std::as_const(result_rows).data(),
                        tile.width);
      ahead.advance(kLanes * tile.width * tile.unit);
    }
    if (safe < tile.height) move_corner(tile, k, safe, 0, ahead);
  }
}

/// Less than a square high, with rows that adjoin. Each store runs into the next rows, which are written after it.
template <class T>
void transpose_low(const Tile& tile, Lookahead& ahead) {
  std::array<int64_t, kSide<T>> rows{};
  std::copy_n(tile.source_rows, tile.height, rows.begin());
  const int64_t safe = tile.width - divide_up(kSide<T>, tile.height) + 1;
  for (int64_t k = 0; k < tile.layers; ++k) {
    for (int64_t column = 0; column < safe && safe >= kSide<T>; column += kSide<T>) {
      const int64_t j = std::min(column, safe - kSide<T>);
      transpose_squares(hn::Full128<T>(), tile.source + tile.source_layers[k] + j * sizeof(T),
                        std::as_const(rows).data(), tile.result + tile.result_layers[k], tile.result_rows + j);
      ahead.advance(tile.height * kBlockBytes);
    }
    move_corner(tile, k, 0, safe >= kSide<T> ? safe : 0, ahead);
  }
}

/// A tile too small for a patch, on the widest vectors that fit it.
template <class D>
HWY_NOINLINE void transpose_small(const Tile& tile, Lookahead& ahead) {
  using T = hn::TFromD<D>;
  if (tile.height >= hn::MaxLanes(D())) {
    if (tile.width < kSide<T>) return transpose_narrow<D>(tile, ahead);
    for (int64_t k = 0; k < tile.layers; ++k) transpose_edge<D>(tile, k, 0, 0, tile.width, ahead);
  } else if constexpr (D().MaxBlocks() > 1) {
    transpose_small<hn::Half<D>>(tile, ahead);
  } else {
    tile.rows_adjoin ? transpose_low<T>(tile, ahead) : kernels::units_kernel(tile.unit, false)(tile, ahead);
  }
}

template <class T, Patch kOrder, bool kStreams, bool kIsEven = false>
void transpose(const Tile& tile, Lookahead& lookahead) {
  using D = hn::ScalableTag<T>;
  const int64_t height = tile.height / kPatch<T> * kPatch<T>;
  const int64_t width = tile.width / kPatch<T> * kPatch<T>;
  if (height == 0 || width == 0) return transpose_small<D>(tile, lookahead);
  const int64_t* source_rows = tile.source_rows;
  const int64_t* result_rows = tile.result_rows;
  const Even down{source_rows[1]};
  const Even across{result_rows[1]};
  for (int64_t k = 0; k < tile.layers; ++k) {
    const std::byte* from = tile.source + tile.source_layers[k];
    std::byte* to = tile.result + tile.result_layers[k];
    for (int64_t j = 0; j < width; j += kPatch<T>) {
      Lookahead ahead = lookahead;
      for (int64_t i = 0; i < height; i += kPatch<T>) {
        if constexpr (kIsEven) {
          transpose_patch<T, kOrder, kStreams>(from + source_rows[i] + j * sizeof(T), down,
                                               to + result_rows[j] + i * sizeof(T), across, ahead);
        } else {
          transpose_patch<T, kOrder, kStreams>(from + j * sizeof(T), source_rows + i, to + i * sizeof(T),
                                               result_rows + j, ahead);
        }
      }
      lookahead = ahead;
      if (height < tile.height) transpose_edge<D>(tile, k, height, j, j + kPatch<T>, lookahead);
    }
    if (width < tile.width) transpose_edge<D>(tile, k, 0, width, tile.width, lookahead);
  }
}

template <class T>
TileKernel transpose_kernel_of(Patch order, bool is_even, bool streams) {
  using enum Patch;
  if (streams) {
    // Narrow units would leave more lines half written than the CPU can combine writes for.
    if constexpr (sizeof(T) >= 4) {
      if (order != buffered)
        return is_even ? transpose<T, by_result_lines, true, true> : transpose<T, by_result_lines, true>;
    }
    return transpose<T, buffered, true>;
  }
  if (order == buffered) return transpose<T, buffered, false>;
  if (!is_even) return transpose<T, by_result_lines, false>;
  return order == by_result_lines ? transpose<T, by_result_lines, false, true>
                                  : transpose<T, by_source_lines, false, true>;
}

/// Between kWays planes and one row in which they take turns.
template <class T, int kWays, bool kInterleaves, bool kStreams>
void weave(const Tile& given, Lookahead& lookahead) {
  const hn::ScalableTag<T> d;
  const Tile tile = given;
  const int64_t last = (kInterleaves ? tile.width : tile.height) * sizeof(T) - kVectorBytes;
  if (last < 0) return kernels::units_kernel(sizeof(T), false)(given, lookahead);
  Lookahead ahead = lookahead;
  std::array<int64_t, kWays> planes;
  std::copy_n(kInterleaves ? tile.source_rows : tile.result_rows, kWays, planes.begin());
  for (int64_t k = 0; k < tile.layers; ++k) {
    const std::byte* from = tile.source + tile.source_layers[k];
    std::byte* to = tile.result + tile.result_layers[k];
    for (int64_t next = 0; next < last + kVectorBytes; next += kVectorBytes) {
      const int64_t at = std::min(next, last);
      hn::Vec<decltype(d)> v[kWays];
      if constexpr (kInterleaves) {
        for (int way = 0; way < kWays; ++way) v[way] = load(d, from + planes[way] + at);
        HWY_ALIGN T buffer[kWays * hn::MaxLanes(d)];
        auto* woven = kStreams ? buffer : reinterpret_cast<T*>(to + at * kWays);
        if constexpr (kWays == 2) hn::StoreInterleaved2(v[0], v[1], d, woven);
        if constexpr (kWays == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, woven);
        if constexpr (kWays == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, woven);
        for (int way = 0; kStreams && way < kWays; ++way) {
          store<kStreams>(hn::Load(d, buffer + way * hn::MaxLanes(d)), to + at * kWays + way * kVectorBytes);
        }
      } else {
        const auto* woven = reinterpret_cast<const T*>(from + at * kWays);
        if constexpr (kWays == 2) hn::LoadInterleaved2(d, woven, v[0], v[1]);
        if constexpr (kWays == 3) hn::LoadInterleaved3(d, woven, v[0], v[1], v[2]);
        if constexpr (kWays == 4) hn::LoadInterleaved4(d, woven, v[0], v[1], v[2], v[3]);
        for (int way = 0; way < kWays; ++way) store<kStreams>(v[way], to + planes[way] + at);
      }
      ahead.advance(kWays * kVectorBytes);
    }
  }
  lookahead = ahead;
}

template <class T, bool kInterleaves, bool kStreams>
constexpr std::array<TileKernel, 3> kWeaves{weave<T, 2, kInterleaves, kStreams>, weave<T, 3, kInterleaves, kStreams>,
                                            weave<T, 4, kInterleaves, kStreams>};

template <class T>
TileKernel weave_kernel_of(int64_t ways, bool interleaves, bool streams) {
  if (interleaves) return (streams ? kWeaves<T, true, true> : kWeaves<T, true, false>)[ways - 2];
  return (streams ? kWeaves<T, false, true> : kWeaves<T, false, false>)[ways - 2];
}

}  // namespace

TileKernel transpose_kernel(int64_t unit, Patch order, bool is_even, bool streams) {
  return std::array{transpose_kernel_of<uint8_t>, transpose_kernel_of<uint16_t>, transpose_kernel_of<uint32_t>,
                    transpose_kernel_of<uint64_t>}[std::countr_zero<uint64_t>(unit)](order, is_even, streams);
}

TileKernel weave_kernel(int64_t unit, int64_t ways, bool interleaves, bool streams) {
  return std::array{weave_kernel_of<uint8_t>, weave_kernel_of<uint16_t>, weave_kernel_of<uint32_t>,
                    weave_kernel_of<uint64_t>}[std::countr_zero<uint64_t>(unit)](ways, interleaves, streams);
}

}  // namespace axcheck::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axcheck::kernels {

HWY_EXPORT(transpose_kernel);
HWY_EXPORT(weave_kernel);

TileKernel transpose_kernel(int64_t unit, Patch order, bool is_even, bool streams) {
  return HWY_DYNAMIC_DISPATCH(transpose_kernel)(unit, order, is_even, streams);
}
TileKernel weave_kernel(int64_t unit, int64_t ways, bool interleaves, bool streams) {
  return HWY_DYNAMIC_DISPATCH(weave_kernel)(unit, ways, interleaves, streams);
}

}  // namespace axcheck::kernels
#endif
