// The kernels that take units of any size.

#include <cstring>

#include "axcheck/kernels/copy/tile.h"
#include "axcheck/kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "axcheck/kernels/copy/moves.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "axcheck/kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axcheck::kernels::HWY_NAMESPACE {
namespace {

template <int64_t kBytes, bool kStreams>
HWY_INLINE void move(const std::byte* from, std::byte* to) {
  if constexpr (kStreams) {
    for (int64_t i = 0; i < kBytes; i += kVectorBytes) store<true>(load(Bytes(), from + i), to + i);
  } else {
    std::memcpy(to, from, kBytes);
  }
}

enum class Fit : uint8_t {
  exact,  ///< a unit is one move
  two,    ///< two that overlap
  many,
};

template <int64_t kBytes, Fit kFit, bool kStreams = false>
void move_units(const Tile& given, Lookahead& lookahead) {
  const Tile tile = given;
  Lookahead ahead = lookahead;
  const int64_t unit = kFit == Fit::exact ? kBytes : tile.unit;
  for (int64_t k = 0; k < tile.layers; ++k) {
    for (int64_t j = 0; j < tile.width; ++j) {
      const std::byte* column = tile.source + tile.source_layers[k] + j * tile.step;
      std::byte* to = tile.result + tile.result_layers[k] + tile.result_rows[j];
      for (int64_t i = 0; i < tile.height; ++i, to += unit) {
        const std::byte* from = column + tile.source_rows[i];
        if constexpr (kFit == Fit::two) move<kBytes, kStreams>(from, to);
        if constexpr (kFit == Fit::many) {
#pragma nounroll
          for (int64_t at = 0; at < unit - kBytes; at += kBytes) {
            move<kBytes, kStreams>(from + at, to + at);
            ahead.advance(kBytes);
          }
        }
        move<kBytes, kStreams>(from + unit - kBytes, to + unit - kBytes);
        if constexpr (kBytes >= kLineBytes) ahead.advance(kFit == Fit::two ? unit : kBytes);
      }
      if constexpr (kBytes < kLineBytes) ahead.advance(tile.height * unit);
    }
  }
  lookahead = ahead;
}

/// Units of under kBytes, each as one move that runs into the next unit, which is written after it.
template <int64_t kBytes>
void move_spilling_units(const Tile& given, Lookahead& lookahead) {
  const Tile tile = given;
  Lookahead ahead = lookahead;
  for (int64_t k = 0; k < tile.layers; ++k) {
    for (int64_t j = 0; j < tile.width; ++j) {
      const std::byte* column = tile.source + tile.source_layers[k] + j * tile.step;
      std::byte* to = tile.result + tile.result_layers[k] + tile.result_rows[j];
      const int64_t spilling = tile.furthest_row + kBytes <= tile.source_end - column ? tile.height - 1 : 0;
      int64_t i = 0;
#pragma unroll 4
      for (; i < spilling; ++i, to += tile.unit) move<kBytes, false>(column + tile.source_rows[i], to);
#pragma nounroll
      for (; i < tile.height; ++i, to += tile.unit) {
        for (const int64_t at : {int64_t{0}, tile.unit - kBytes / 2})
          move<kBytes / 2, false>(column + tile.source_rows[i] + at, to + at);
      }
      ahead.advance(tile.height * tile.unit);
    }
  }
  lookahead = ahead;
}

void move_long_units(const Tile& tile, Lookahead& ahead) {
  if (!ahead.is_done()) return move_units<kLineBytes, Fit::many>(tile, ahead);
  for (int64_t k = 0; k < tile.layers; ++k) {
    for (int64_t j = 0; j < tile.width; ++j) {
      for (int64_t i = 0; i < tile.height; ++i) {
        std::memcpy(tile.result + tile.result_layers[k] + tile.result_rows[j] + i * tile.unit,
                    tile.source + tile.source_layers[k] + tile.source_rows[i] + j * tile.step, tile.unit);
      }
    }
  }
}

template <int64_t kBytes>
TileKernel short_units_kernel(int64_t unit) {
  if constexpr (kBytes > 1) {
    if (unit < kBytes) return short_units_kernel<kBytes / 2>(unit);
    if constexpr (kBytes < kVectorBytes) {
      if (unit > kBytes) return move_spilling_units<2 * kBytes>;
    } else {
      if (unit > kBytes) return move_units<kBytes, Fit::two>;
    }
  }
  return move_units<kBytes, Fit::exact>;
}

/// `kWindows` is 0 for any number.
template <int kWindows>
void shuffle_rows(const Tile& given, Lookahead& lookahead) {
  constexpr int64_t kBlocks = kVectorBytes / kBlockBytes;
  const Tile tile = given;
  Lookahead ahead = lookahead;
  const int windows = kWindows == 0 ? tile.shuffle->windows : kWindows;
  const int64_t last = tile.height * tile.unit - kVectorBytes;
  for (int64_t k = 0; k < tile.layers; ++k) {
    const std::byte* from = tile.source + tile.source_layers[k];
    std::byte* to = tile.result + tile.result_layers[k];
    const int32_t* starts = tile.shuffle->starts.data();
    const uint8_t* picks = tile.shuffle->picks.data();
    for (int64_t at = 0; at < last + kVectorBytes; at += kVectorBytes) {
      auto built = hn::Zero(Bytes());
#pragma unroll kWindows == 0 ? 1 : kWindows
      for (int window = 0; window < windows; ++window, starts += kBlocks, picks += kVectorBytes) {
        built =
            hn::Or(built, hn::TableLookupBytesOr0(load_blocks<1>(Bytes(), from, starts), hn::LoadU(Bytes(), picks)));
      }
      store(built, to + std::min(at, last));
      ahead.advance(kVectorBytes);
    }
  }
  lookahead = ahead;
}

void shuffle(const Tile& tile, Lookahead& ahead) {
  constexpr std::array kByWindows{shuffle_rows<0>, shuffle_rows<1>, shuffle_rows<2>, shuffle_rows<3>};
  kByWindows[tile.shuffle->windows < kByWindows.size() ? tile.shuffle->windows : 0](tile, ahead);
}

void stream_bytes(const std::byte* from, std::byte* to, int64_t bytes, Lookahead& lookahead) {
  Lookahead ahead = lookahead;
  int64_t at = std::min((kLineBytes - past_line(to)) % kLineBytes, bytes);
  if (at != 0) std::memcpy(to, from, at);
  for (; at + kLineBytes <= bytes; at += kLineBytes) {
    move<kLineBytes, true>(from + at, to + at);
    ahead.advance(kLineBytes);
  }
  if (at != bytes) std::memcpy(to + at, from + at, bytes - at);
  lookahead = ahead;
}

}  // namespace

int64_t vector_bytes() { return kVectorBytes; }

TileKernel units_kernel(int64_t unit, bool streams) {
  constexpr int64_t kWorthACall = 1024;
  if (streams) return unit % kLineBytes == 0 ? move_units<kLineBytes, Fit::many, true> : nullptr;
  if (unit >= kWorthACall) return move_long_units;
  return unit > 2 * kLineBytes ? move_units<kLineBytes, Fit::many> : short_units_kernel<kLineBytes>(unit);
}

TileKernel shuffle_kernel() { return shuffle; }
Streamer streamer() { return stream_bytes; }

}  // namespace axcheck::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axcheck::kernels {

HWY_EXPORT(vector_bytes);
HWY_EXPORT(units_kernel);
HWY_EXPORT(shuffle_kernel);
HWY_EXPORT(streamer);

int64_t vector_bytes() { return HWY_DYNAMIC_DISPATCH(vector_bytes)(); }
TileKernel units_kernel(int64_t unit, bool streams) { return HWY_DYNAMIC_DISPATCH(units_kernel)(unit, streams); }
TileKernel shuffle_kernel() { return HWY_DYNAMIC_DISPATCH(shuffle_kernel)(); }
Streamer streamer() { return HWY_DYNAMIC_DISPATCH(streamer)(); }
void finish_streaming() { hwy::FlushStream(); }

}  // namespace axcheck::kernels
#endif
