#pragma once

#include <array>
#include <bit>

#include <cassert>
#include <compare>
#include <cstdint>
#include <ranges>

#include "axcheck/ir/inline_vector.h"

namespace axcheck {

inline constexpr int kMaxRank = 8;

template <class T>
using PerAxis = FixedVector<T, kMaxRank>;

/// Axes as a framework spelled them: perhaps negative, repeated or out of range.
using Spelled = PerAxis<int64_t>;

/// An axis after normalisation, counted from the front.
struct Axis {
  int index = 0;
  auto operator<=>(const Axis&) const = default;
};

/// Axes 0 to rank - 1.
inline auto axes_of(size_t rank) {
  return std::views::iota(0, static_cast<int>(rank)) | std::views::transform([](int index) { return Axis{index}; });
}

class AxisSet {
 public:
  AxisSet() = default;
  static AxisSet from_mask(unsigned mask) {
    AxisSet set;
    set.mask_ = mask;
    return set;
  }
  static AxisSet all(size_t rank) { return from_mask((1U << rank) - 1); }

  bool contains(Axis axis) const { return (mask_ >> axis.index & 1) != 0; }
  void insert(Axis axis) { mask_ |= 1U << axis.index; }
  bool empty() const { return mask_ == 0; }
  int size() const { return std::popcount(mask_); }
  /// How many members come before `axis`.
  int count_below(Axis axis) const { return std::popcount(mask_ & ((1U << axis.index) - 1)); }
  /// The members in increasing order.
  Spelled spelled() const {
    Spelled axes;
    for (const Axis axis : axes_of(kMaxRank)) {
      if (contains(axis)) axes.push_back(axis.index);
    }
    return axes;
  }
  bool operator==(const AxisSet&) const = default;

 private:
  unsigned mask_ = 0;
};

/// y = permute(x, p) has y.shape[i] = x.shape[p.source_of(i)].
class Permutation {
 public:
  Permutation() = default;
  /// `sources` must hold each of 0 to size - 1 once.
  explicit Permutation(const Spelled& sources) : rank_(sources.size()) {
    for (int i = 0; i < rank_; ++i) sources_[i] = sources[i];
  }
  static Permutation identity(size_t rank) { return Permutation(AxisSet::all(rank).spelled()); }

  int rank() const { return rank_; }
  /// The operand's axis that lands at `position` in the result.
  Axis source_of(Axis position) const {
    assert(position.index < rank_);
    return {sources_[position.index]};
  }
  bool is_identity() const {
    for (int i = 0; i < rank_; ++i) {
      if (sources_[i] != i) return false;
    }
    return true;
  }
  Permutation inverse() const {
    Permutation result = *this;
    for (int i = 0; i < rank_; ++i) result.sources_[sources_[i]] = i;
    return result;
  }
  /// This permutation, followed by `next`.
  Permutation then(const Permutation& next) const {
    assert(next.rank_ == rank_);
    Permutation result = *this;
    for (int i = 0; i < rank_; ++i) result.sources_[i] = sources_[next.sources_[i]];
    return result;
  }
  /// Permutes a list with one entry to an axis, such as a shape.
  template <class List>
  List apply(const List& list) const {
    assert(std::ssize(list) == rank_);
    List result;
    for (int i = 0; i < rank_; ++i) result.push_back(list[sources_[i]]);
    return result;
  }
  Spelled spelled() const { return Spelled(sources_.begin(), sources_.begin() + rank_); }
  bool operator==(const Permutation&) const = default;

 private:
  std::array<uint8_t, kMaxRank> sources_{};
  uint8_t rank_ = 0;
};

}  // namespace axcheck
