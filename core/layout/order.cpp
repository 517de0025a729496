#include "axcheck/layout/order.h"

namespace axcheck {

Order spelled_order(size_t factors) {
  Order order(factors);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order with_part(Order order, const Order& part) {
  FactorSet members;
  for (const Factor factor : part) members |= FactorSet::of(factor);
  for (size_t next = 0; Factor& factor : order) {
    if (members.contains(factor)) factor = part[next++];
  }
  return order;
}

Frame common_runs(const Order& from, const Order& to) {
  std::array<size_t, kMaxFactors> place{};
  for (size_t i = 0; i < to.size(); ++i) place[to[i]] = i;
  Frame runs;
  for (size_t i = 0; i < from.size(); ++i) {
    if (i == 0 || place[from[i]] != place[from[i - 1]] + 1) runs.emplace_back();
    runs.back() |= FactorSet::of(from[i]);
  }
  return runs;
}

std::optional<Frame> frame_of(const Shape& shape, const Order& order, const PerFactor<Extent>& extents) {
  Frame frame(shape.size());
  size_t next = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    for (Extent taken = 1; taken != shape[axis]; ++next) {
      if (next == order.size()) return std::nullopt;
      taken = taken * extents[order[next]];
      frame[axis] |= FactorSet::of(order[next]);
    }
  }
  return next == order.size() ? std::optional(frame) : std::nullopt;
}

Shape shape_of(const Frame& frame, const PerFactor<Extent>& extents) {
  Shape shape(frame.size(), 1);
  for (size_t axis = 0; axis < frame.size(); ++axis) {
    for (size_t factor = 0; factor < extents.size(); ++factor) {
      if (frame[axis].contains(factor)) shape[axis] = shape[axis] * extents[factor];
    }
  }
  return shape;
}

std::optional<Permutation> permutation_to(const Order& to, const Frame& frame, const Order& from) {
  if (frame.size() > kMaxRank) return std::nullopt;
  Spelled sources = AxisSet::all(frame.size()).spelled();
  auto next = to.begin();
  for (int64_t& source : sources) {
    if (frame[source].empty()) continue;
    source = std::ranges::find_if(frame, [&](FactorSet axis) { return axis.contains(*next); }) - frame.begin();
    for (const Factor factor : frame[source].among(from)) {
      if (*next++ != factor) return std::nullopt;
    }
  }
  return Permutation(sources);
}

}  // namespace axcheck
