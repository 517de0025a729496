#include "axcheck/kernels/copy/tiling.h"

#include <algorithm>
#include <numeric>

namespace axcheck::kernels {
namespace {

constexpr int64_t kMostWays = 4;
/// Bounds the tables of offsets.
constexpr int64_t kLongestSide = 2048;

/// The dim along which a tile's width starts, unless it is the first.
const Dim* innermost_in_source(const Dims& dims) {
  const Dim* best = nullptr;
  for (const Dim& dim : dims) {
    if (dim.source != 0 && (best == nullptr || std::abs(dim.source) < std::abs(best->source))) best = &dim;
  }
  return best;
}

/// The units of the result that lie together before it comes to the source's innermost dim.
int64_t longest_height(const Dims& dims) {
  const Dim* stop = innermost_in_source(dims);
  return stop == nullptr || stop == dims.data() ? volume(dims) : stop->result / dims[0].result;
}

/// The same with the two sides swapped.
int64_t longest_width(const Dims& dims) {
  const Dim* first = innermost_in_source(dims);
  int64_t width = 1;
  for (const Dim* next = first; next != nullptr && next != dims.data();) {
    width *= next->extent;
    const auto found = std::ranges::find(dims, first->source * width, &Dim::source);
    next = found == dims.end() ? nullptr : &*found;
  }
  return width;
}

/// Grows the height of a tile along the result and its width along the source.
class Tiler {
 public:
  Tiler(const Copy& copy, CopyRoute route) : dims_(copy.dims), unit_(copy.unit), route_(route) {}

  Tiling tile(TileBytes bytes, bool in_source_order) {
    Dim unit{unit_, 1, 1};
    grow(tiling_.unit, unit, bytes.whole, kLineBytes, bytes.whole);
    if (!tiling_.unit.full) grow_sides(bytes);

    if (in_source_order) sort_by_source(dims_);
    dims_.insert(dims_.begin(), unit);
    const int64_t layers = bytes.whole / (tiling_.unit.size * tiling_.height.size * tiling_.width.size);
    for (Dim& dim : dims_) {
      if (dim.extent == 1) continue;
      if (dim.mark != 0 || !grow(tiling_.layers, dim, layers, 1)) break;
    }
    tiling_.loops = loops_left(dims_);
    return tiling_;
  }

 private:
  static bool grow(Group& group, Dim& dim, int64_t wanted, int64_t grain, int64_t longest = kLongestSide) {
    wanted = std::min(wanted, longest);
    if (group.full || group.size >= wanted) return false;
    group.take(dim, wanted, wanted + wanted / 2, grain);
    return true;
  }

  void grow_sides(TileBytes bytes) {
    Group& height = tiling_.height;
    Group& width = tiling_.width;
    int64_t wanted_height = divide_up(bytes.result_row, unit_);
    int64_t wanted_width = divide_up(bytes.source_row, unit_);
    if (route_ == CopyRoute::shuffle) {
      while (grow_height(wanted_height));
      return;
    }
    // A side that cannot reach its size leaves the room to the other one.
    const int64_t area = divide_up(bytes.whole, unit_);
    wanted_height = std::max(wanted_height, area / std::min(wanted_width, longest_width(dims_)));
    wanted_width = std::max(wanted_width, area / std::min(wanted_height, longest_height(dims_)));
    if (route_ == CopyRoute::interleave || route_ == CopyRoute::deinterleave) {
      const bool interleaves = route_ == CopyRoute::interleave;
      wanted_height = interleaves ? longest_height(dims_) : std::max(wanted_height, kLineBytes);
      wanted_width = interleaves ? std::max(wanted_width, kLineBytes) : longest_width(dims_);
    }

    // An axis that both sides could use goes to the one that is further from its size. But a kernel can read past the
    // end of a short row, and cannot write past one, so the height first needs enough for a vector.
    const Dim* first = innermost_in_source(dims_);
    const bool has_width = first != nullptr && first != dims_.data();
    if (has_width) grow(width, dims_[first - dims_.data()], wanted_width, grain());
    for (bool higher = grow_height(wanted_height), wider = has_width; higher || wider;) {
      const bool is_low = height.size * unit_ < kLineBytes / 2;
      if (higher && (!wider || is_low || height.size * wanted_width <= width.size * wanted_height)) {
        higher = route_ != CopyRoute::deinterleave && grow_height(wanted_height);
      } else {
        wider = route_ != CopyRoute::interleave && grow_width(wanted_width);
      }
    }
  }

  /// Units to a whole number of cache lines.
  int64_t grain() const { return kLineBytes / std::gcd(kLineBytes, unit_); }

  bool grow_height(int64_t wanted) {
    const size_t next = tiling_.height.dims.size();
    return next < dims_.size() && dims_[next].mark == 0 && grow(tiling_.height, dims_[next], wanted, grain());
  }

  bool grow_width(int64_t wanted) {
    Group& width = tiling_.width;
    if (width.dims.empty()) return false;
    const auto next = std::ranges::find_if(
        dims_, [&](const Dim& dim) { return dim.mark == 0 && dim.source == width.dims[0].source * width.size; });
    return next != dims_.end() && grow(width, *next, wanted, grain());
  }

  Dims dims_;
  int64_t unit_;
  CopyRoute route_;
  Tiling tiling_;
};

}  // namespace

Copy simplified(const Copy& copy) {
  Copy simple{merged(copy.dims), copy.unit};
  if (!simple.dims.empty() && simple.dims[0].source == simple.unit) {
    simple.unit *= simple.dims[0].extent;
    simple.dims.erase(simple.dims.begin());
  }
  return simple;
}

CopyRoute route_for(const Copy& copy, int64_t vector_bytes) {
  const Dim* across = innermost_in_source(copy.dims);
  if (across == nullptr || across->source != copy.unit || copy.unit > 8 || !std::has_single_bit<uint64_t>(copy.unit)) {
    return CopyRoute::units;
  }
  const Dim& down = copy.dims[0];
  if (longest_height(copy.dims) <= kMostWays && across->extent * copy.unit >= vector_bytes)
    return CopyRoute::interleave;
  const int64_t width = longest_width(copy.dims);
  if (width <= kMostWays && down.source == width * copy.unit && down.extent * copy.unit >= vector_bytes) {
    return CopyRoute::deinterleave;
  }
  return CopyRoute::transpose;
}

Tiling tile_copy(const Copy& copy, CopyRoute route, TileBytes bytes, bool in_source_order) {
  return Tiler(copy, route).tile(bytes, in_source_order);
}

}  // namespace axcheck::kernels
