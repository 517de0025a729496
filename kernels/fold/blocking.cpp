#include "axcheck/kernels/fold/blocking.h"

#include "axcheck/kernels/fold/folder.h"

namespace axcheck::kernels {
namespace {

/// Long enough for streams to get up to speed, and short enough to share out.
constexpr int64_t kBytesToABlock = 512 << 10;
/// Fits the first cache beside its source.
constexpr int64_t kStageBytes = 8 << 10;
/// Partial results to a block, where there is a choice.
constexpr int64_t kPartials = 2048;

class Blocker {
 public:
  Blocker(Dims dims, int64_t width, int64_t lanes)
      : dims_(dims), width_(width), lanes_(lanes), count_(volume(only(dims_, true))) {}

  Blocking block() {
    const bool is_contiguous = !dims_.empty() && dims_[0].source == width_;
    if (!is_contiguous || !(try_columns() || try_lines())) stage();
    const Dims loops = loops_left(dims_);
    blocking_.kept_loops = only(loops, false);
    blocking_.reduced_loops = only(loops, true);
    return blocking_;
  }

 private:
  /// Whether dim `index` starts where `elements` neighbours end.
  bool follows(size_t index, int64_t elements, bool reduced) const {
    return index < dims_.size() && dims_[index].source == elements * width_ && is_reduced(dims_[index]) == reduced;
  }

  /// How many copies of a short row of `length` to take as one, from the reduced dim `index`. Joining them in the end
  /// costs as much as reading some kilobytes.
  int64_t copies_for(size_t index, int64_t length, int64_t depth) const {
    const int64_t wanted = std::max<int64_t>(128, 4 * lanes_);
    const int64_t copies = std::bit_ceil<uint64_t>(divide_up(wanted, length));
    if (!follows(index, length, true) || dims_[index].extent < copies) return 1;
    return depth * length * width_ >= (length < lanes_ ? 8 << 10 : 32 << 10) ? copies : 1;
  }

  /// Whether to lengthen a row of `length` by a whole reduced dim. That dim is then joined in the totals, which costs
  /// about as much as reading 64 bytes for each element, so enough rows must be left to pay for it.
  bool is_worth_joining(const Dim& dim, int64_t length, int64_t depth) const {
    const int64_t bytes_below = depth / dim.extent * width_;
    const bool is_a_line = length == 1 && dim.extent >= lanes_;
    if (length * dim.extent > kPartials / 2 || length * width_ >= 256 || (is_a_line && dim.extent >= 4 * lanes_))
      return false;
    return bytes_below >= (is_a_line || length >= lanes_ ? 128 : 32);
  }

  bool try_columns() {
    size_t taken = 0;
    int64_t length = 1;
    int64_t depth = count_;
    for (; taken < dims_.size() && dims_[taken].source == length * width_ && length <= kPartials; ++taken) {
      const Dim& dim = dims_[taken];
      if (is_reduced(dim) && !is_worth_joining(dim, length, depth)) break;
      if (is_reduced(dim)) depth /= dim.extent;
      length *= dim.extent;
    }
    const bool has_lines = taken == 0 && (volume(dims_) >= 4 * count_ || dims_[0].extent < kMostColumns);
    const int64_t copies = has_lines ? 1 : copies_for(taken, length, depth);
    // A row that fills a fair part of a vector is cheaper to read past than to stage.
    const bool is_too_short = length * copies < lanes_ && (length == 1 || length * 4 <= lanes_ || depth == 1);
    if (is_too_short || has_lines) return false;

    blocking_.route = FoldRoute::columns;
    const int64_t wanted = length > 16 * kMostColumns ? kMostColumns : kPartials;
    for (Dim& dim : std::span(dims_.data(), taken)) blocking_.line.take(dim, wanted, wanted, kLineBytes / width_);
    if (copies > 1) take_copies(dims_[taken], copies);
    take_all(blocking_.rows, true, kMostRows);
    if (copies == 1 && !blocking_.line.full) {
      take_all(blocking_.groups, false, std::min(kPartials / length, kBytesToABlock / (depth * length * width_)));
    }
    return true;
  }

  void take_copies(Dim& dim, int64_t copies) {
    const int64_t whole = dim.extent / copies;
    blocking_.copies = copies;
    blocking_.spare_copies = dim.extent % copies;
    blocking_.spare_offset = whole * copies * dim.source;
    dim.extent = 1;
    blocking_.spare_loops = only(loops_left(dims_), true);
    dim = {whole, dim.source * copies};
  }

  bool try_lines() {
    if (!is_reduced(dims_[0]) || dims_[0].extent < lanes_) return false;
    blocking_.route = FoldRoute::lines;
    blocking_.line.take(dims_[0], kLongestLine, kLongestLine, kLineBytes / width_);
    take_all(blocking_.groups, false,
             std::clamp<int64_t>(kBytesToABlock / (blocking_.line.size * width_), 16, kPartials));
    return true;
  }

  void stage() {
    const int64_t elements = std::min(kStageBytes / width_, kMostColumns);
    for (Dim& dim : dims_) {
      if (!blocking_.line.full) blocking_.line.take(dim, elements, elements, kLineBytes / width_);
    }
  }

  /// From the dims of one sort, innermost first, up to `most` elements.
  void take_all(Group& group, bool reduced, int64_t most) {
    constexpr int64_t kAtOnce = 8;
    for (Dim& dim : dims_) {
      if (dim.extent > 1 && is_reduced(dim) == reduced && !group.full && most > 1) group.take(dim, most, most, kAtOnce);
    }
  }

  Dims dims_;
  int64_t width_;
  int64_t lanes_;
  int64_t count_;
  Blocking blocking_;
};

}  // namespace

Blocking block_reduction(Dims dims, int64_t width, int64_t lanes) { return Blocker(dims, width, lanes).block(); }

Dims only(const Dims& dims, bool reduced) {
  Dims chosen;
  std::ranges::copy_if(dims, std::back_inserter(chosen), [&](const Dim& dim) { return is_reduced(dim) == reduced; });
  return chosen;
}

}  // namespace axcheck::kernels
