#pragma once

#include "axcheck/kernels/copy/tile.h"
#include "axcheck/kernels/copy/tiling.h"

namespace axcheck::kernels {

/// Choices that change only the speed of a copy.
struct Tuning {
  enum class Prefetch : uint8_t { nothing, source, both };
  enum class Writes : uint8_t {
    cached,
    streamed,  ///< past the caches, straight from the registers where rows are whole lines, and otherwise staged
    staged,    ///< past the caches, from a strip that is built in a buffer
  };

  TileBytes tile;
  bool in_source_order = false;
  Prefetch prefetch = Prefetch::nothing;
  Writes writes = Writes::cached;
  /// None to choose by the strides.
  std::optional<Patch> patch;
  /// Whether to shuffle bytes where that can be done, even if the tiles are large enough for another route.
  bool prefers_shuffle = false;
  bool operator==(const Tuning&) const = default;
};

struct Buffers {
  /// The element with all coordinates 0. Bytes between its elements and up to `source_end` may be read.
  const std::byte* source;
  const std::byte* source_end;
  std::byte* result;
};

/// Whether each buffer starts on a cache line.
struct Alignment {
  bool source = false;
  bool result = false;
};

inline Alignment alignment_of(const Buffers& buffers) {
  return {past_line(buffers.source) == 0, past_line(buffers.result) == 0};
}

/// One way to do a simplified copy, on the instruction set that was in use when it was made.
class CopyPlan {
 public:
  CopyPlan(const Copy& copy, const Tuning& tuning, Alignment alignment);

  void run(const Buffers& buffers, int threads) const;

  CopyRoute route() const { return route_; }
  /// Whether tiles are built in a buffer, and streamed from there.
  bool is_staged() const { return streamer_ != nullptr; }

 private:
  int windows_worth_it(const Copy& copy, const Tuning& tuning) const;
  bool rows_adjoin(const Copy& copy) const;
  void try_shuffle(const Copy& copy, const Tuning& tuning, int most_windows);
  Patch usual_patch() const;
  TileKernel kernel(Patch patch, bool streams) const;
  bool has_whole_lines(int64_t Dim::* side) const;
  void plan_stage();
  void plan_prefetch(Tuning::Prefetch prefetch, Alignment alignment);

  void run_tiles(Tile tile, int64_t first, int64_t end) const;
  void run_staged(const Tile& tile, Lookahead& ahead) const;

  CopyRoute route_;
  Tiling tiling_;
  int64_t tile_count_ = 0;
  std::vector<int64_t> source_rows_, result_rows_, source_layers_, result_layers_;
  /// For a whole tile and for the last one.
  std::array<std::optional<Shuffle>, 2> shuffles_;
  /// All but the pointers and the sizes.
  Tile model_{};
  TileKernel kernel_ = nullptr;
  bool streams_;

  std::vector<Streams> prefetched_;
  int64_t pace_ = 0;

  /// A strip of a tile is staged at a time: so many rows of so many layers, back to back.
  Streamer streamer_ = nullptr;
  std::vector<int64_t> stage_rows_, stage_layers_;
};

}  // namespace axcheck::kernels
