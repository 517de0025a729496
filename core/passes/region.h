#pragma once

#include "axcheck/passes/rewriter.h"

namespace axcheck {

/// Nodes that are to run on stored tensors (see layout/carry.h). Permutes, for Layout = Permutation, or views, for
/// Layout = Shape, are its converters: those on its boundary fuse with the conversions that the region needs there.
template <class Layout>
class Region {
 public:
  enum Direction : uint8_t { down = 1, up = 2, both = down | up };
  using Filter = bool (*)(const Site&);

  explicit Region(Rewriter& graph, Filter admits = nullptr) : graph_(graph), admits_(admits) {}

  bool is_converter(NodeId id) const;

  /// Adds `user`, which reads `value`, in the layout that `value` has from a converter or from a member.
  bool take_user(NodeId user, Value value);

  /// Queues the nodes below or above a converter, for `grow`.
  void seed(NodeId converter, Direction direction);
  /// Takes one more node, breadth first, and queues its neighbours. Returns it, or nothing at the end.
  std::optional<NodeId> grow(Direction direction);
  size_t size() const { return members_.size(); }

  /// Proposes the region as it stands. If that is declined, the region may grow further.
  Outcome propose();

 private:
  struct Member {
    NodeId id;
    Carried<Layout> carried;
    std::optional<NodeId> built;
  };
  /// A user of `value`, or its producer if a layout is `wanted` of it.
  struct Step {
    NodeId node;
    Value value;
    std::optional<Layout> wanted;
  };
  struct Stored {
    Value value;
    Layout layout;
  };
  struct Conversion {
    Stored from;
    Layout to;
    Value result;
  };

  bool take(const Step& step);
  void queue_users(Value value);
  const Member* member(NodeId id) const;
  Value before_converters(Value value) const;
  Stored stored(Value value) const;
  Value in_layout(Value value, const std::optional<Layout>& layout);
  void build(size_t index);

  Rewriter& graph_;
  Filter admits_;
  SmallVector<Member, 6> members_;
  SmallVector<NodeId, 16> ids_;  // of the members. A region is small enough to search.
  SmallVector<Step, 8> steps_;
  size_t next_step_ = 0;
  SmallVector<Conversion, 4> conversions_;
};

extern template class Region<Permutation>;
extern template class Region<Shape>;

/// Moves one converter down or up the graph, and keeps the first stopping place that lowers the cost.
template <class Layout>
Outcome propagate(Rewriter& graph, NodeId converter);

}  // namespace axcheck
