#pragma once

#include <cstddef>
#include <vector>

#include "axcheck/ir/axis.h"

// How both planners cut a tensor up: groups of axes make a tile, and a nest of loops visits the tiles.

namespace axcheck::kernels {

inline constexpr int64_t kLineBytes = 64;

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

/// The bytes since the start of its cache line.
inline int64_t past_line(const std::byte* address) { return reinterpret_cast<uintptr_t>(address) % kLineBytes; }

/// An axis, with the bytes between its elements in the source and in the result. A reduced one has 0 for the latter.
struct Dim {
  int64_t extent = 1;
  int64_t source = 0;
  int64_t result = 0;
  /// For a loop over the chunks of an axis: the mark of the group that holds one chunk.
  unsigned mark = 0;
};
inline constexpr size_t kMostDims = kMaxRank + 2;
/// Innermost first.
using Dims = FixedVector<Dim, kMostDims>;

/// Without the dims of extent 1, and with neighbours that step as one merged.
Dims merged(const Dims& dims);
int64_t volume(const Dims& dims);
void sort_by_source(Dims& dims);
/// The offset of each element of `dims` in turn, on one side.
std::vector<int64_t> offsets_of(const Dims& dims, int64_t Dim::* side);

/// A place in a nest of loops.
class Cursor {
 public:
  /// After `steps` steps. `loops` must outlive the cursor.
  Cursor(const Dims& loops, int64_t steps) : loops_(&loops) {
    for (size_t i = 0; i < loops.size(); ++i) {
      const Dim& loop = loops[i];
      index_[i] = steps == 0 ? 0 : steps % loop.extent;
      steps = steps == 0 ? 0 : steps / loop.extent;
      source += index_[i] * loop.source;
      result += index_[i] * loop.result;
      if (index_[i] + 1 == loop.extent) last_chunks |= loop.mark;
    }
  }

  /// After the last place comes the first.
  void advance() {
    for (size_t i = 0; i < loops_->size(); ++i) {
      const Dim& loop = (*loops_)[i];
      const int64_t next = index_[i] + 1 == loop.extent ? 0 : index_[i] + 1;
      source += (next - index_[i]) * loop.source;
      result += (next - index_[i]) * loop.result;
      last_chunks = next + 1 == loop.extent ? last_chunks | loop.mark : last_chunks & ~loop.mark;
      index_[i] = next;
      if (next != 0) return;
    }
  }

  int64_t source = 0;
  int64_t result = 0;
  /// The marks of the groups that are at their last chunk.
  unsigned last_chunks = 0;

 private:
  const Dims* loops_;
  std::array<int64_t, kMostDims> index_;
};

/// Axes that a tile counts through as one. Only the outermost can be cut into chunks, so the elements of a short last
/// chunk are the first ones of a whole chunk, and one table of offsets serves every tile.
struct Group {
  /// A bit of its own.
  unsigned mark = 0;
  Dims dims;
  int64_t size = 1;
  int64_t last_size = 1;
  /// Whether it has met an axis that it could not take whole.
  bool full = false;

  /// Grows toward `wanted` elements, and never past `most`, by taking all of `dim` or a chunk of it. It prefers a size
  /// that is a multiple of `grain`. What is left of `dim` is the loop over its chunks.
  void take(Dim& dim, int64_t wanted, int64_t most, int64_t grain = 1);
  int64_t size_at(unsigned last_chunks) const { return (last_chunks & mark) != 0 ? last_size : size; }
};

/// The dims that groups have left something of.
Dims loops_left(const Dims& dims);

}  // namespace axcheck::kernels
