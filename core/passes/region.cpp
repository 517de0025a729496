#include "axcheck/passes/region.h"

#include "axcheck/layout/algebra.h"

namespace axcheck {
namespace {

/// What differs between moving permutes and moving views.
template <class Layout>
struct Motion;

template <>
struct Motion<Permutation> {
  static bool converts(const Rewriter& graph, NodeId id) {
    const auto* permute = graph.node(id).as<Permute>();
    return permute != nullptr && std::ranges::contains(graph.backend().permutes, permute->flavour);
  }
  static Permutation plain(const Shape& shape) { return Permutation::identity(shape.size()); }
  static bool fits(const Permutation& layout, const Shape& shape) { return layout.rank() == shape.rank(); }
  /// The layout of a converter's result, given that of its operand.
  static Permutation through(const Rewriter& graph, NodeId converter, const Permutation& layout) {
    return layout.then(graph.permute_at(converter)->order);
  }
  /// The layout in which a converter's operand is stored as that converter's result.
  static Permutation undoing(const Rewriter& graph, NodeId converter) {
    return graph.permute_at(converter)->order.inverse();
  }

  static Value convert(Rewriter& graph, Value stored, const Permutation& have, const Permutation& want) {
    if (graph.shape(stored).rank() != have.rank()) return stored;  // the proposal is spoiled already
    const Permutation net = with_leading_axes(have, want.rank()).then(want.inverse());
    if (net.is_identity()) return stored;
    const Shape padded = with_leading_ones(graph.shape(stored), want.rank());
    if (moves_only_unit_axes(net, padded)) {
      const Shape target = net.apply(padded);
      if (target == padded) return stored;  // broadcasting does the padding
      if (have.rank() != want.rank()) return graph.add_view(stored, target);
    }
    for (const NodeId user : graph.users(stored)) {
      if (const auto twin = graph.permute_at(user); twin && twin->order == net) return {user};
    }
    return graph.add_permute(graph.add_view(stored, padded), net);
  }
};

template <>
struct Motion<Shape> {
  static bool converts(const Rewriter& graph, NodeId id) { return is_view(graph.node(id).op); }
  static Shape plain(const Shape& shape) { return shape; }
  static bool fits(const Shape& /*layout*/, const Shape& /*shape*/) { return true; }
  static Shape through(const Rewriter& /*graph*/, NodeId /*converter*/, const Shape& layout) { return layout; }
  static Shape undoing(const Rewriter& graph, NodeId converter) { return graph.shape({converter}); }

  static Value convert(Rewriter& graph, Value stored, const Shape& /*have*/, const Shape& want) {
    for (const NodeId user : graph.users(stored)) {
      if (converts(graph, user) && graph.shape({user}) == want && want != graph.shape(stored)) return {user};
    }
    return graph.add_view(stored, want);
  }
};

}  // namespace

template <class Layout>
bool Region<Layout>::is_converter(NodeId id) const {
  return Motion<Layout>::converts(graph_, id);
}

template <class Layout>
auto Region<Layout>::member(NodeId id) const -> const Member* {
  const NodeId* found = std::ranges::find(ids_, id);
  return found == ids_.end() ? nullptr : &members_[found - ids_.begin()];
}

template <class Layout>
bool Region<Layout>::take(const Step& step) {
  const Node& node = graph_.node(step.node);
  if (member(step.node) != nullptr || is_converter(step.node) || !graph_.backend().may_cross(node.op)) return false;
  const Site site = graph_.site(step.node);
  if (admits_ != nullptr && !admits_(site)) return false;
  std::optional<Carried<Layout>> carried =
      step.wanted ? carry_up(site, *step.wanted)
                  : carry_down(site, std::ranges::find(node.inputs, step.value) - node.inputs.begin(),
                               stored(step.value).layout);
  if (!carried) return false;
  ids_.push_back(step.node);
  members_.push_back({step.node, std::move(*carried)});
  return true;
}

template <class Layout>
bool Region<Layout>::take_user(NodeId user, Value value) {
  return take({user, value});
}

template <class Layout>
void Region<Layout>::queue_users(Value value) {
  for (const NodeId user : graph_.users(value)) steps_.push_back({user, value});
}

template <class Layout>
void Region<Layout>::seed(NodeId converter, Direction direction) {
  const Value input = graph_.node(converter).inputs[0];
  if (direction == up) {
    steps_.push_back({input.node, input, Motion<Layout>::undoing(graph_, converter)});
  } else {
    queue_users({converter});
  }
}

template <class Layout>
std::optional<NodeId> Region<Layout>::grow(Direction direction) {
  while (next_step_ < steps_.size() && !take(steps_[next_step_])) ++next_step_;
  if (next_step_ == steps_.size()) return std::nullopt;
  const Member& taken = members_.back();
  const Node& node = graph_.node(taken.id);
  for (uint32_t result = 0; (direction & down) != 0 && result < node.results.size(); ++result)
    queue_users({taken.id, result});
  for (size_t i = 0; (direction & up) != 0 && i < node.inputs.size(); ++i) {
    const Value input = node.inputs[i];
    const std::optional<Layout>& wanted = taken.carried.operands[i];
    if (wanted && !graph_.is_constant_data(input) && Motion<Layout>::fits(*wanted, graph_.shape(input))) {
      steps_.push_back({input.node, input, wanted});
    }
  }
  return taken.id;
}

template <class Layout>
Value Region<Layout>::before_converters(Value value) const {
  while (is_converter(value.node)) value = graph_.producer(value).inputs[0];
  return value;
}

/// Looks through converters to the tensor that will hold the data.
template <class Layout>
auto Region<Layout>::stored(Value value) const -> Stored {
  NodeIds converters;
  for (; is_converter(value.node); value = graph_.producer(value).inputs[0]) converters.push_back(value.node);
  const Member* source = member(value.node);
  Stored found = source != nullptr ? Stored{{source->built.value_or(0), value.result}, source->carried.result}
                                   : Stored{value, Motion<Layout>::plain(graph_.shape(value))};
  for (const NodeId converter : converters | std::views::reverse) {
    found.layout = Motion<Layout>::through(graph_, converter, found.layout);
  }
  return found;
}

template <class Layout>
Value Region<Layout>::in_layout(Value value, const std::optional<Layout>& layout) {
  if (!layout && member(before_converters(value).node) == nullptr) return value;
  const Stored from = stored(value);
  const Layout to = layout ? *layout : Motion<Layout>::plain(graph_.shape(value));
  if (from.layout == to) return from.value;
  for (const Conversion& conversion : conversions_) {
    if (conversion.from.value == from.value && conversion.from.layout == from.layout && conversion.to == to)
      return conversion.result;
  }
  return conversions_.emplace_back(from, to, Motion<Layout>::convert(graph_, from.value, from.layout, to)).result;
}

template <class Layout>
void Region<Layout>::build(size_t index) {
  SmallVector<size_t, 8> path{index};
  while (!path.empty()) {
    Member& current = members_[path.back()];
    const Values& operands = graph_.node(current.id).inputs;
    const auto unbuilt = std::ranges::find_if(operands, [&](Value operand) {
      const Member* source = member(before_converters(operand).node);
      return source != nullptr && !source->built;
    });
    if (unbuilt != operands.end()) {
      path.push_back(member(before_converters(*unbuilt).node) - members_.data());
      continue;
    }
    Values inputs;
    for (size_t i = 0; i < operands.size(); ++i) inputs.push_back(in_layout(operands[i], current.carried.operands[i]));
    current.built = graph_.add_for(current.id, current.carried.op, std::move(inputs)).node;
    path.pop_back();
  }
}

template <class Layout>
Outcome Region<Layout>::propose() {
  if (members_.empty()) return declined("no neighbour can run in the other layout");
  conversions_.clear();
  for (Member& each : members_) each.built.reset();
  for (size_t index = 0; index < members_.size(); ++index) {
    if (!members_[index].built) build(index);
  }
  SmallVector<Replacement, 8> replacements;
  for (const Member& each : members_) {
    for (uint32_t result = 0; result < graph_.node(each.id).results.size(); ++result) {
      const Value value{each.id, result};
      const NodeIds users = graph_.users(value);
      bool escapes = graph_.is_output(value);
      for (const NodeId user : users) {
        if (is_converter(user)) replacements.push_back({{user}, in_layout({user}, std::nullopt)});
        escapes = escapes || (!is_converter(user) && member(user) == nullptr);
      }
      if (escapes || users.empty()) replacements.push_back({value, in_layout(value, std::nullopt)});
    }
  }
  return graph_.propose({replacements.data(), replacements.size()});
}

template class Region<Permutation>;
template class Region<Shape>;

template <class Layout>
Outcome propagate(Rewriter& graph, NodeId converter) {
  constexpr size_t kFarthest = 64;
  constexpr int kMostProposals = 12;
  if (!Motion<Layout>::converts(graph, converter)) return declined("not a converter");
  for (const auto direction : {Region<Layout>::down, Region<Layout>::up}) {
    Region<Layout> region(graph);
    // A stop can only pay if the data changes in size or in shape there, or another converter is near.
    const auto may_pay = [&](NodeId id) {
      const Node& node = graph.node(id);
      const auto is_other = [&](NodeId other) { return other != converter && region.is_converter(other); };
      return !is_elementwise(node.op) || node.type() != graph.type(node.inputs[0]) ||
             std::ranges::any_of(graph.users({id}), is_other) ||
             std::ranges::any_of(node.inputs, [&](Value input) { return is_other(input.node); });
    };
    region.seed(converter, direction);
    for (int proposals = 0; proposals < kMostProposals && region.size() < kFarthest;) {
      const std::optional<NodeId> taken = region.grow(direction);
      if (!taken) break;
      if (!may_pay(*taken)) continue;
      if (region.propose()) return {};
      ++proposals;
    }
  }
  return declined("no place within reach is cheaper");
}

template Outcome propagate<Permutation>(Rewriter&, NodeId);
template Outcome propagate<Shape>(Rewriter&, NodeId);

}  // namespace axcheck
