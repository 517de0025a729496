#pragma once

#include "axcheck/ir/type.h"

// Memory orders. The axes of a tensor are cut into factors, so finely that each reshape of it only regroups them. A
// chain of permutes and views then comes to a new order of the factors, and it moves data only if that order differs.

namespace axcheck {

inline constexpr size_t kMaxFactors = 16;

template <class T>
using PerFactor = FixedVector<T, kMaxFactors>;

/// A factor's number. Factors are numbered from the outermost, in the order that the graph spells them.
using Factor = uint8_t;
/// Factors from the outermost in memory to the innermost.
using Order = PerFactor<Factor>;

class FactorSet {
 public:
  FactorSet() = default;
  static FactorSet of(Factor factor) { return FactorSet(1U << factor); }

  bool contains(Factor factor) const { return (mask_ >> factor & 1) != 0; }
  bool empty() const { return mask_ == 0; }
  int size() const { return std::popcount(mask_); }
  /// The members of `order`, in that order.
  Order among(const Order& order) const {
    Order members;
    for (const Factor factor : order) {
      if (contains(factor)) members.push_back(factor);
    }
    return members;
  }

  FactorSet operator|(FactorSet other) const { return FactorSet(mask_ | other.mask_); }
  FactorSet operator&(FactorSet other) const { return FactorSet(mask_ & other.mask_); }
  FactorSet operator-(FactorSet other) const { return FactorSet(mask_ & ~other.mask_); }
  void operator|=(FactorSet other) { mask_ |= other.mask_; }
  bool operator==(const FactorSet&) const = default;

 private:
  explicit FactorSet(unsigned mask) : mask_(mask) {}
  uint16_t mask_ = 0;
};

/// The factors that make up each axis of a shape. A unit axis may have none.
using Frame = PerFactor<FactorSet>;

Order spelled_order(size_t factors);

/// `order` with the factors of `part` put in the order that they have there. The others keep their places.
Order with_part(Order order, const Order& part);

/// The fewest axes in which a permute can turn `from` into `to`, as they stand in `from`.
Frame common_runs(const Order& from, const Order& to);

/// The axes of `shape` as runs of `order`, if they are such.
std::optional<Frame> frame_of(const Shape& shape, const Order& order, const PerFactor<Extent>& extents);

/// The frame must have no more than kMaxRank axes.
Shape shape_of(const Frame& frame, const PerFactor<Extent>& extents);

/// The permutation that puts the factors of `frame` into the order `to`, if one does. Unit axes stay where they are.
std::optional<Permutation> permutation_to(const Order& to, const Frame& frame, const Order& from);

}  // namespace axcheck
