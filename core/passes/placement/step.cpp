// The layouts in which one step can run.

#include "axcheck/passes/placement/network.h"

namespace axcheck::placement {

FactorSet Step::factors_of(AxisSet some_loops) const {
  FactorSet factors;
  for (size_t factor = 0; factor < loops.size(); ++factor) {
    if (some_loops.contains({loops[factor]})) factors |= FactorSet::of(factor);
  }
  return factors;
}

std::array<FactorSet, 3> Step::tiers(size_t form, size_t port) const {
  if (forms.empty()) {
    const FactorSet last = nest.kind == Nest::Kind::normalisation ? factors_of(nest.named) : FactorSet();
    return {ports[port].factors - last, last};
  }
  const auto& [batch, rows, columns, swapped, flipped] = forms[form];
  const FactorSet inner = factors_of(nest.inner());
  std::array tiers{batch, port == 1 ? inner : rows, port == 0 ? inner : columns};
  if (port < 2 ? flipped[port] : swapped) std::swap(tiers[1], tiers[2]);
  for (FactorSet& tier : tiers) tier = tier & ports[port].factors;
  return tiers;
}

Order Step::order_at(const Layout& layout, size_t port) const {
  Order order;
  for (const FactorSet tier : tiers(layout.form, port)) {
    for (size_t i = 0; !tier.empty() && i < layout.order.size(); ++i) {
      if (tier.contains(layout.order[i])) order.push_back(layout.order[i]);
    }
  }
  return order;
}

Order Step::buffer_order(const Layout& layout, size_t port) const {
  const Port& end = ports[port];
  Order order;
  for (const Factor own : order_at(layout, port)) {
    for (size_t i = 0; i < end.spelled.size(); ++i) {
      if (end.owners[i] == own) order.push_back(end.spelled[i]);
    }
  }
  return order;
}

Layout Step::adapted(Layout base, size_t port, const Order& wanted) const {
  const Port& end = ports[port];
  Order part;
  for (const Factor factor : wanted) {
    const Factor own = end.owners[std::ranges::find(end.spelled, factor) - end.spelled.begin()];
    if (!std::ranges::contains(part, own)) part.push_back(own);
  }
  base.order = with_part(base.order, part);
  if (!pinned.empty()) base.order = with_part(base.order, pinned.among(spelled_order(loops.size())));
  return base;
}

Frame Step::frame_for(const Order& order) const {
  Frame frame;
  for (size_t i = 0; i < order.size(); ++i) {
    if (i == 0 || order[i] != order[i - 1] + 1 || loops[order[i]] != loops[order[i - 1]]) frame.emplace_back();
    frame.back() |= FactorSet::of(order[i]);
  }
  return frame;
}

}  // namespace axcheck::placement
