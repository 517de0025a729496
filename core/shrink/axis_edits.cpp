#include <map>

#include "axcheck/eval/fold.h"
#include "axcheck/layout/algebra.h"
#include "axcheck/shrink/axis_classes.h"
#include "axcheck/shrink/edits.h"

namespace axcheck {
namespace {

Shape without(const Shape& shape, AxisSet axes) {
  Shape rest;
  for (const Axis axis : axes_of(shape.size())) {
    if (!axes.contains(axis)) rest.push_back(shape[axis]);
  }
  return rest;
}

/// The leading `length` elements along each of `axes`.
Tensor cropped(const Tensor& tensor, AxisSet axes, int64_t length) {
  Slice slice;
  for (const int64_t axis : axes.spelled()) slice.ranges.push_back({axis, 0, length});
  return run_op(slice, {&tensor}, Dialect::onnx, {kMaxElements})->front();
}

/// Respells `op` for a tensor of rank `rank` that loses `dropped`. Fails if the op works on one of those alone.
bool drop_from_attributes(Op& op, int rank, AxisSet dropped) {
  static constexpr int64_t kGone = INT64_MIN;
  for_each_axis(op, [&](int64_t& spelled) {
    const Axis axis{static_cast<int>(std::clamp<int64_t>(spelled < 0 ? spelled + rank : spelled, -1, rank))};
    if (axis.index >= 0 && dropped.contains(axis)) {
      spelled = kGone;
    } else {
      const int below = axis.index < 0 ? 0 : dropped.count_below(axis);
      spelled += spelled < 0 ? dropped.size() - below : -below;
    }
  });
  const auto sweep = [](auto& list, auto axis_of) {
    list.erase(std::ranges::remove(list, kGone, axis_of).begin(), list.end());
  };
  return std::visit(
      [&]<class T>(T& typed) {
        if constexpr (requires { typed.axes; }) sweep(typed.axes, std::identity());
        if constexpr (std::same_as<T, Permute>) sweep(typed.order, std::identity());
        if constexpr (std::same_as<T, Slice>) sweep(typed.ranges, &Slice::Range::axis);
        if constexpr (std::same_as<T, Pad>) sweep(typed.margins, &Pad::Margin::axis);
        if constexpr (std::same_as<T, Quantize> || std::same_as<T, Dequantize>)
          typed.axis = typed.axis == kGone ? 1 : typed.axis;
        if constexpr (requires { typed.axis; }) return typed.axis != kGone;
        if constexpr (std::same_as<T, Composite>) return !std::ranges::contains(typed.attributes, Attribute(kGone));
        return true;
      },
      op);
}

std::optional<Graph> with_class_dropped(const Graph& graph, const AxisClasses& classes, size_t axis_class) {
  Graph draft = graph;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    Node& node = draft.nodes[id];
    const AxisSet dropped = classes.members(axis_class, {id});
    if (!node.inputs.empty()) {
      const Value counted = is<Unsqueeze>(node.op) ? Value{id} : node.inputs[0];
      if (!drop_from_attributes(node.op, graph.type(counted).rank(), classes.members(axis_class, counted)))
        return std::nullopt;
    }
    if (dropped.empty()) continue;
    const Shape before = std::exchange(node.results[0].shape, without(node.type().shape, dropped));
    if (is<Reshape>(node.op)) node.op = Reshape{node.type().shape, true};
    if (is<Expand>(node.op)) node.op = Expand{node.type().shape};
    if (auto* input = std::get_if<Input>(&node.op)) input->preset = {};
    if (const auto* constant = node.as<Constant>()) {
      if (before.has_no_elements() || !node.type().is_modelled()) return std::nullopt;
      node.op = Constant{cropped(*constant->tensor, dropped, 1).reshaped(node.type().shape)};
    }
  }
  return draft;
}

/// A reshape's target for an operand whose extents changed: each group of axes takes up the change.
Shape refitted(const Shape& old_from, const Shape& from, Shape to) {
  for (const AxisGroup& group : group_axes(old_from, to).value_or(AxisGroups())) {
    Extent rest = Shape(from.begin() + group.from_first, from.begin() + group.from_first + group.from_count).elements();
    for (int axis = group.to_first; axis < group.to_first + group.to_count; ++axis) {
      if (axis + 1 == group.to_first + group.to_count) {
        to[axis] = rest;
      } else if (!divide(rest, to[axis]) || (rest == to[axis] && divide(rest, 2) && rest != 2)) {
        to[axis] = divide(rest, 2) ? 2 : 1;
      }
      rest = divide(rest, to[axis]).value_or(0);
    }
  }
  return to;
}

std::optional<Graph> with_class_shortened(const Graph& graph, const AxisClasses& classes, size_t axis_class,
                                          int64_t length) {
  Graph draft = graph.without_nodes();
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    Node node = graph.nodes[id];
    const AxisSet shortened = classes.members(axis_class, {id});
    Shape& shape = node.results[0].shape;
    for (const int64_t axis : shortened.spelled()) {
      if (shape[axis] > length || (shape[axis] == 0 && !is<Constant>(node.op))) shape[axis] = length;
    }
    if (auto* input = std::get_if<Input>(&node.op); input != nullptr && !shortened.empty()) input->preset = {};
    if (is<Constant>(node.op) && !shortened.empty() && node.type().is_modelled())
      node.op = Constant{cropped(*graph.constant({id}), shortened, length)};
    if (is<Expand>(node.op) && !shortened.empty()) node.op = Expand{shape};
    if (auto* conv = std::get_if<Composite>(&node.op); conv != nullptr && conv->function->name == "conv") {
      conv->set("group",
                divide(draft.shape(node.inputs[0])[1], draft.shape(node.inputs[1])[1]).value_or(1).evaluate({}, 1));
    }
    if (auto* split = std::get_if<Split>(&node.op)) {
      const Shape& whole = draft.shape(node.inputs[0]);
      int64_t rest = whole[from_front(split->axis, whole.rank())].value();
      for (int64_t left = std::ssize(split->sizes); int64_t& size : split->sizes) {
        size = --left == 0 ? rest : std::clamp<int64_t>(rest - left, 0, size);
        rest -= size;
      }
    }
    if (is<Reshape>(node.op) && !draft.add_like(node, node.inputs)) {
      node.op = Reshape{refitted(graph.shape(node.inputs[0]), draft.shape(node.inputs[0]), graph.shape({id}))};
    }
    if (draft.nodes.size() == id && !draft.add_like(node, node.inputs)) return std::nullopt;
  }
  return draft;
}

bool edit_classes(const Graph& graph, const AxisClasses& classes, const Offer& offer) {
  std::map<size_t, Extent> longest;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Shape& shape = graph.nodes[id].type().shape;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      Extent& known = longest[classes.class_of({id}, axis)];
      known = std::max(known, shape[axis]);
    }
  }
  const auto offer_if = [&](std::optional<Graph> draft) { return draft && offer(std::move(*draft)); };
  for (const auto& entry : longest) {
    if (offer_if(with_class_dropped(graph, classes, entry.first))) return true;
  }
  for (const auto& [symbol, hint] : graph.hints) {
    Binding fixed;
    fixed.set(symbol, hint);
    if (Result<Graph> bound = bind_symbols(graph, fixed); bound && offer(std::move(*bound))) return true;
  }
  for (const auto& [axis_class, extent] : longest) {
    const int64_t length = extent.evaluate(graph.hints, 2);
    int64_t tried = 0;
    for (const int64_t shorter : {int64_t{1}, int64_t{2}, int64_t{3}, length / 2, length - length / 8, length - 1}) {
      if (shorter <= tried || (shorter >= length && length != 0)) continue;
      tried = shorter;
      if (offer_if(with_class_shortened(graph, classes, axis_class, shorter))) return true;
    }
  }
  return false;
}

}  // namespace

bool edit_axes(const Graph& graph, const Offer& offer) {
  using enum AxisClasses::Guess;
  const bool has_composite = std::ranges::any_of(graph.nodes, [](const Node& node) { return is<Composite>(node.op); });
  return edit_classes(graph, {graph, channels_first}, offer) ||
         (has_composite && edit_classes(graph, {graph, equal_extents}, offer));
}

}  // namespace axcheck
