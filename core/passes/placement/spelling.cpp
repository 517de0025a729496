#include "axcheck/passes/placement/spelling.h"

namespace axcheck::placement {
namespace {

/// The order of all the loops, or for a product of those in its batch.
Order framed_order(const Step& step, const Layout& layout) {
  if (!step.forms.empty()) return step.forms[layout.form].batch.among(layout.order);
  return step.nest.kind == Nest::Kind::normalisation ? step.order_at(layout, 0) : layout.order;
}

/// How many more axes than the frame some operand or result has.
size_t extra_axes(const Step& step) {
  if (!step.forms.empty()) return 2;
  return std::max<ptrdiff_t>(std::ssize(*step.nest.ports.back()) - step.nest.loops, 0);
}

/// The step's own axes as far as the layout allows, with its unit axes in their old places.
Frame own_frame(const Step& step, const Layout& layout) {
  Frame frame = step.frame_for(framed_order(step, layout));
  const size_t last = step.nest.kind == Nest::Kind::normalisation ? step.nest.named.size() : 0;
  for (int loop = 0; loop < (step.forms.empty() ? step.nest.loops : step.nest.rows()); ++loop) {
    if (step.factors_of(loop).empty() && frame.size() + extra_axes(step) < kMaxRank)
      frame.insert(frame.begin() + std::min<size_t>(loop, frame.size() - last), FactorSet());
  }
  return frame;
}

/// Whether the op treats all the factors in each axis alike.
bool suits(const Step& step, const Frame& frame) {
  const FactorSet named = step.factors_of(step.nest.named);
  const FactorSet alone = named & step.factors_of(step.nest.whole);
  const auto is_uniform = [&](FactorSet axis) {
    const auto has_part = [&](const Port& port) {
      return !(axis & port.factors).empty() && !(axis - port.factors).empty();
    };
    return std::ranges::none_of(step.ports, has_part) && (axis.size() == 1 || (axis & alone).empty());
  };
  const auto is_named = [&](FactorSet axis) { return !(axis & named).empty(); };
  const bool ends_well = step.nest.kind != Nest::Kind::normalisation ||
                         std::all_of(std::ranges::find_if(frame, is_named), frame.end(), is_named);
  return ends_well && frame.size() + extra_axes(step) <= kMaxRank && std::ranges::all_of(frame, is_uniform);
}

std::optional<Frame> arriving_frame(const Step& step, const Layout& layout, const Arrival& arrival) {
  const Port& port = step.ports[arrival.port];
  std::optional<Frame> frame = frame_of(arrival.shape, step.order_at(layout, arrival.port), port.extents);
  if (!frame) return std::nullopt;
  if (step.forms.empty())
    return port.factors.size() == std::ssize(step.loops) && suits(step, *frame) ? frame : std::nullopt;

  const Form& form = step.forms[layout.form];
  const auto [batch, first, second] = step.tiers(layout.form, arrival.port);
  if (frame->size() < 2 || frame->back() != second || batch != form.batch) return std::nullopt;
  frame->pop_back();
  // A matrix of weights on the right lets the rows on the left keep any axes.
  const bool are_any_rows = form.batch.empty() && arrival.port == (form.swapped ? 1 : 0);
  if (frame->back() != first && !are_any_rows) return std::nullopt;
  frame->pop_back();
  return suits(step, *frame) ? frame : std::nullopt;
}

Spelling spell_product(const Step& step, const Layout& layout, const Site& site, const Frame& batch) {
  const Form& form = step.forms[layout.form];
  Spelling spelling{MatMul{}, {}, form.swapped};
  const bool is_gemm = form.needs_flags() || is<Composite>(site.node.op);
  if (is_gemm) {
    Composite gemm = is<Composite>(site.node.op) ? *site.node.as<Composite>() : Composite::named("gemm");
    gemm.set("transA", form.flipped[form.swapped ? 1 : 0] != form.swapped ? 1 : 0);
    gemm.set("transB", form.flipped[form.swapped ? 0 : 1] != form.swapped ? 1 : 0);
    spelling.op = std::move(gemm);
  }
  const FactorSet in_batch = std::ranges::fold_left(batch, FactorSet(), std::bit_or());
  for (size_t port = 0; port < site.operands.size(); ++port) {
    const bool is_weights = step.ports[port].buffer == kNone && (in_batch & step.ports[port].factors).empty();
    Frame frame = is_gemm || is_weights ? Frame() : batch;
    const std::array tiers = step.tiers(layout.form, port);
    frame.insert(frame.end(), {tiers[1] - in_batch, tiers[2]});
    spelling.shapes.push_back(shape_of(frame, step.ports[port].extents));
  }
  return spelling;
}

}  // namespace

bool can_spell(const Step& step, const Layout& layout) {
  if (!step.nest.trailing.empty()) {
    const Order last = step.factors_of(step.nest.trailing).among(step.own_layout().order);
    if (!std::equal(last.rbegin(), last.rend(), layout.order.rbegin())) return false;
  }
  return step.loops.size() + extra_axes(step) <= kMaxRank ||
         step.frame_for(framed_order(step, layout)).size() + extra_axes(step) <= kMaxRank;
}

Spelling spell(const Step& step, const Layout& layout, const Site& site, std::span<const Arrival> arrivals) {
  const bool is_gemm = !step.forms.empty() && (step.forms[layout.form].needs_flags() || is<Composite>(site.node.op));
  std::optional<Frame> frame;
  for (size_t i = 0; !frame && !is_gemm && i < arrivals.size(); ++i) frame = arriving_frame(step, layout, arrivals[i]);
  if (!frame) frame = own_frame(step, layout);
  if (!step.forms.empty()) return spell_product(step, layout, site, *frame);

  PerAxis<AxisSet> places(step.nest.loops);
  for (const int64_t loop : step.nest.named.spelled()) {
    for (const Axis axis : axes_of(frame->size())) {
      if (!((*frame)[axis.index] & step.factors_of(static_cast<int>(loop))).empty()) places[loop].insert(axis);
    }
  }
  Spelling spelling{with_loops_at(site, places, shape_of(*frame, step.ports.back().extents))};
  for (size_t port = 0; port < site.operands.size(); ++port)
    spelling.shapes.push_back(shape_of(*frame, step.ports[port].extents));
  return spelling;
}

bool is_free_in(const Step& step, const Layout& layout, const Site& site, const Backend& backend) {
  const Spelling spelling = spell(step, layout, site);
  SmallVector<Type, 3> types;
  OperandTypes operands = site.operands;
  types.reserve(operands.size());
  for (size_t port = 0; port < operands.size(); ++port) {
    if (!step.ports[port].is_parameter)
      operands[port] = &types.emplace_back(operands[port]->dtype, spelling.shapes[port]);
  }
  return backend.is_free(spelling.op, operands);
}

}  // namespace axcheck::placement
