#include "axcheck/kernels/copy/plan.h"

#include <algorithm>

#include "axcheck/kernels/scratch.h"
#include "axcheck/kernels/threads.h"

namespace axcheck::kernels {
namespace {

/// Whether lines from the first `count` rows cannot all stay in a first cache of 64 sets and 8 ways.
bool are_crowded(std::span<const int64_t> rows, size_t count) {
  std::array<int, 64> in_set{};
  return std::ranges::any_of(rows.first(std::min(count, rows.size())),
                             [&](uint64_t row) { return ++in_set[row / kLineBytes % in_set.size()] > 8; });
}

}  // namespace

CopyPlan::CopyPlan(const Copy& copy, const Tuning& tuning, Alignment alignment)
    : route_(route_for(copy, vector_bytes())),
      tiling_(tile_copy(copy, route_, tuning.tile, tuning.in_source_order)),
      streams_(tuning.writes != Tuning::Writes::cached) {
  if (const int windows = windows_worth_it(copy, tuning); windows > 0) try_shuffle(copy, tuning, windows);

  tile_count_ = volume(tiling_.loops);
  source_rows_ = offsets_of(tiling_.height.dims, &Dim::source);
  result_rows_ = offsets_of(tiling_.width.dims, &Dim::result);
  source_layers_ = offsets_of(tiling_.layers.dims, &Dim::source);
  result_layers_ = offsets_of(tiling_.layers.dims, &Dim::result);
  model_.step = tiling_.width.dims.empty() ? copy.unit : tiling_.width.dims[0].source;
  model_.furthest_row = std::ranges::max(source_rows_);
  model_.rows_well_inside =
      std::ranges::find_if(source_rows_, [&](int64_t row) { return row > model_.furthest_row - kBlockBytes; }) -
      source_rows_.begin();
  model_.rows_adjoin = rows_adjoin(copy);

  const Patch patch = tuning.patch.value_or(usual_patch());
  if (tuning.writes == Tuning::Writes::streamed && alignment.result && has_whole_lines(&Dim::result)) {
    kernel_ = kernel(patch, true);
  }
  if (kernel_ == nullptr) {
    kernel_ = kernel(patch, false);
    if (streams_) plan_stage();
  }
  if (tile_count_ > 1) plan_prefetch(tuning.prefetch, alignment);
}

/// The most windows at which a shuffle beats the route that is otherwise taken.
int CopyPlan::windows_worth_it(const Copy& copy, const Tuning& tuning) const {
  if (copy.unit >= kBlockBytes) return 0;
  const int64_t height = tiling_.height.size * copy.unit;
  const int64_t width = tiling_.width.size * copy.unit;
  const bool is_one_by_one = route_ == CopyRoute::units || (route_ == CopyRoute::transpose && height < kBlockBytes &&
                                                            (width < 2 * kBlockBytes || !rows_adjoin(copy)));
  // A window costs about what one unit does on its own.
  if (is_one_by_one || tuning.prefers_shuffle)
    return static_cast<int>(std::clamp<int64_t>(kBlockBytes / copy.unit, 2, 8));
  return route_ == CopyRoute::transpose && std::min(height, width) < kBlockBytes ? 2 : 0;
}

bool CopyPlan::rows_adjoin(const Copy& copy) const {
  int64_t next_row = tiling_.height.size * copy.unit;
  for (const Dim& dim : tiling_.width.dims) {
    if (dim.result != std::exchange(next_row, next_row * dim.extent)) return false;
  }
  return tiling_.height.size == tiling_.height.last_size;
}

void CopyPlan::try_shuffle(const Copy& copy, const Tuning& tuning, int most_windows) {
  // Planning a byte of a row costs as much as moving some tens of them.
  constexpr int64_t kShortestRow = 512;
  constexpr int64_t kLongestRow = 2048;
  const int64_t row = std::clamp(copy.bytes() / 8, kShortestRow, kLongestRow);
  const Tiling tiling = tile_copy(copy, CopyRoute::shuffle, {row, 0, tuning.tile.whole}, tuning.in_source_order);
  const std::vector<int64_t> offsets = offsets_of(tiling.height.dims, &Dim::source);
  shuffles_[0] = plan_shuffle(offsets, copy.unit, vector_bytes(), most_windows);
  if (!shuffles_[0] || tiling.unit.full) return;
  shuffles_[1] =
      plan_shuffle(std::span(offsets).first(tiling.height.last_size), copy.unit, vector_bytes(), kBlockBytes);
  route_ = CopyRoute::shuffle;
  tiling_ = tiling;
}

Patch CopyPlan::usual_patch() const {
  if (route_ != CopyRoute::transpose) return Patch::by_result_lines;
  const int64_t side = kLineBytes / tiling_.unit.size;
  if (!are_crowded(source_rows_, side) && !are_crowded(result_rows_, kBlockBytes / tiling_.unit.size)) {
    return Patch::by_result_lines;
  }
  const bool by_source =
      !streams_ && !are_crowded(source_rows_, vector_bytes() / tiling_.unit.size) && !are_crowded(result_rows_, side);
  return by_source ? Patch::by_source_lines : Patch::buffered;
}

TileKernel CopyPlan::kernel(Patch patch, bool streams) const {
  const int64_t unit = tiling_.unit.size;
  const auto has_even_patches = [&](const Group& side) {
    return side.dims.size() <= 1 || side.dims[0].extent * unit % kLineBytes == 0;
  };
  const bool writes_stage = streams_ && !streams;
  const bool is_even = has_even_patches(tiling_.height) && (writes_stage || has_even_patches(tiling_.width));
  switch (route_) {
    case CopyRoute::units: return units_kernel(unit, streams);
    case CopyRoute::transpose: return transpose_kernel(unit, patch, is_even, streams);
    case CopyRoute::interleave: return weave_kernel(unit, tiling_.height.size, /*interleaves=*/true, streams);
    case CopyRoute::deinterleave: return weave_kernel(unit, tiling_.width.size, /*interleaves=*/false, streams);
    case CopyRoute::shuffle: return streams ? nullptr : shuffle_kernel();
  }
  std::unreachable();
}

/// Whether every row of every tile is whole cache lines, given a buffer that starts on one. On the woven side of a
/// weave, the rows count as one.
bool CopyPlan::has_whole_lines(int64_t Dim::* side) const {
  const bool is_woven = route_ == (side == &Dim::result ? CopyRoute::interleave : CopyRoute::deinterleave);
  const bool by_height = (side == &Dim::result) != is_woven;
  const Group& along = by_height ? tiling_.height : tiling_.width;
  const Dims across = is_woven ? Dims() : (by_height ? tiling_.width : tiling_.height).dims;
  int64_t bits = (tiling_.unit.size * along.size) | (tiling_.unit.last_size * along.last_size);
  for (const Dims* dims : {&across, &tiling_.layers.dims, &tiling_.loops}) {
    for (const Dim& dim : *dims) bits |= dim.*side;
  }
  return bits % kLineBytes == 0;
}

void CopyPlan::plan_stage() {
  constexpr int64_t kStripBytes = 4096;
  const int64_t row = tiling_.height.size * tiling_.unit.size;
  const int64_t grain = std::max<int64_t>(kLineBytes / tiling_.unit.size, 1);
  const int64_t rows = std::min(round_up(divide_up(kStripBytes, row), grain), tiling_.width.size);
  const int64_t layers =
      rows < tiling_.width.size ? 1 : std::min(divide_up(kStripBytes, rows * row), tiling_.layers.size);
  stage_rows_ = offsets_of({{rows, row}}, &Dim::source);
  stage_layers_ = offsets_of({{layers, rows * row}}, &Dim::source);
  streamer_ = streamer();
}

void CopyPlan::plan_prefetch(Tuning::Prefetch prefetch, Alignment alignment) {
  if (prefetch == Tuning::Prefetch::nothing) return;
  Dims dims;
  for (const Group* group : {&tiling_.height, &tiling_.width, &tiling_.layers}) {
    dims.insert(dims.end(), group->dims.begin(), group->dims.end());
  }
  prefetched_ = streams_of(dims, tiling_.unit.size, &Dim::source, alignment.source && has_whole_lines(&Dim::source));
  if (prefetch == Tuning::Prefetch::both && !streams_) {
    prefetched_.append_range(
        streams_of(dims, tiling_.unit.size, &Dim::result, alignment.result && has_whole_lines(&Dim::result)));
  }
  int64_t steps = 0;
  for (const Streams& streams : prefetched_) steps += divide_up(streams.bytes, kLineBytes);
  pace_ = std::max<int64_t>(volume(dims) * tiling_.unit.size * (is_staged() ? 2 : 1) / steps, 1);
}

void CopyPlan::run(const Buffers& buffers, int threads) const {
  Tile tile = model_;
  tile.source = buffers.source;
  tile.source_end = buffers.source_end;
  tile.result = buffers.result;
  tile.source_rows = source_rows_.data();
  tile.result_rows = result_rows_.data();
  tile.source_layers = source_layers_.data();
  tile.result_layers = result_layers_.data();
  share_out(tile_count_, threads, [&](int64_t first, int64_t end) { run_tiles(tile, first, end); });
}

void CopyPlan::run_tiles(Tile tile, int64_t first, int64_t end) const {
  const std::byte* const source = tile.source;
  std::byte* const result = tile.result;
  Cursor cursor(tiling_.loops, first);
  for (int64_t index = first; index < end; ++index) {
    tile.source = source + cursor.source;
    tile.result = result + cursor.result;
    tile.unit = tiling_.unit.size_at(cursor.last_chunks);
    tile.height = tiling_.height.size_at(cursor.last_chunks);
    tile.width = tiling_.width.size_at(cursor.last_chunks);
    tile.layers = tiling_.layers.size_at(cursor.last_chunks);
    const std::optional<Shuffle>& shuffle = shuffles_[tile.height != tiling_.height.size];
    tile.shuffle = shuffle ? &*shuffle : nullptr;
    cursor.advance();

    Lookahead ahead;
    if (index + 1 < end) ahead = {prefetched_, source + cursor.source, result + cursor.result, pace_};
    if (tile.unit != tiling_.unit.size || (route_ == CopyRoute::shuffle && !shuffle)) {
      units_kernel(tile.unit, false)(tile, ahead);
    } else if (is_staged()) {
      run_staged(tile, ahead);
    } else {
      kernel_(tile, ahead);
    }
  }
  if (streams_) finish_streaming();
}

void CopyPlan::run_staged(const Tile& tile, Lookahead& ahead) const {
  thread_local Scratch scratch;
  const int64_t row_bytes = tile.height * tile.unit;
  Tile strip = tile;
  strip.result = scratch.at_least(stage_layers_.size() * stage_rows_.size() * tiling_.height.size * tile.unit);
  strip.result_rows = stage_rows_.data();
  strip.result_layers = stage_layers_.data();
  strip.rows_adjoin = tile.height == tiling_.height.size;

  // Pieces that follow one another, in the stage and in the result, go out as one.
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  int64_t waiting = 0;
  const auto flush = [&] { streamer_(from, to, std::exchange(waiting, 0), ahead); };
  const auto send = [&](const std::byte* staged, std::byte* place, int64_t bytes) {
    if (waiting != 0 && (staged != from + waiting || place != to + waiting)) flush();
    if (waiting == 0) from = staged, to = place;
    waiting += bytes;
  };

  for (int64_t k = 0; k < tile.layers; k += std::ssize(stage_layers_)) {
    strip.source_layers = tile.source_layers + k;
    strip.layers = std::min(std::ssize(stage_layers_), tile.layers - k);
    for (int64_t j = 0; j < tile.width; j += std::ssize(stage_rows_)) {
      strip.source = tile.source + j * tile.step;
      strip.width = std::min(std::ssize(stage_rows_), tile.width - j);
      const int64_t together = tile.rows_adjoin ? strip.width : 1;
      // The lines at the ends of a row are shared with other tiles, so they go through the caches.
      for (int64_t row = j + strip.width; row < std::min(j + 2 * strip.width, tile.width) && together == 1; ++row) {
        const std::byte* start = tile.result + tile.result_layers[k] + tile.result_rows[row];
        for (const std::byte* edge : {start, start + row_bytes}) {
          if (past_line(edge) != 0) __builtin_prefetch(edge, 1);
        }
      }
      kernel_(strip, ahead);
      for (int64_t layer = 0; layer < strip.layers; ++layer) {
        for (int64_t row = 0; row < strip.width; row += together) {
          send(strip.result + stage_layers_[layer] + stage_rows_[row],
               tile.result + tile.result_layers[k + layer] + tile.result_rows[j + row], together * row_bytes);
        }
      }
      flush();
    }
  }
}

}  // namespace axcheck::kernels
