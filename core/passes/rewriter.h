#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "axcheck/cost/backend.h"
#include "axcheck/layout/carry.h"

namespace axcheck {

/// Whether a rule rewrote the graph, or why not.
struct Outcome {
  const char* reason = nullptr;
  explicit operator bool() const { return reason == nullptr; }
};
inline Outcome declined(const char* reason) { return {reason}; }

/// Which proposals are kept.
enum class Gate : uint8_t {
  cost_falls,     ///< fewer bytes, or as many in fewer nodes
  no_more_bytes,  ///< at any number of nodes
  open,
};

/// A permute that the backend lets passes rewrite.
struct PermuteMatch {
  Value input;
  Permutation order;
};

struct Replacement {
  Value old_value;
  Value new_value;
};

using NodeIds = SmallVector<NodeId, 4>;

/// A graph under rewriting. A rule adds nodes, which are tentative, and then proposes them in place of old values. The
/// rewriter owns the cost gate and the clean-up. References to nodes stay valid until `finish`.
class Rewriter {
 public:
  Rewriter(Graph& graph, const Backend& backend);

  const Backend& backend() const { return backend_; }
  const Binding& hints() const { return graph_.hints; }
  Dialect dialect() const { return graph_.dialect; }

  const Node& node(NodeId id) const {
    return id < graph_.nodes.size() ? graph_.nodes[id] : *added_[id - graph_.nodes.size()];
  }
  const Node& producer(Value value) const { return node(value.node); }
  const Type& type(Value value) const { return producer(value).results[value.result]; }
  const Shape& shape(Value value) const { return type(value).shape; }
  Site site(NodeId id) const { return {node(id), types(node(id).inputs), graph_.dialect, graph_.opset}; }
  bool is_constant_data(Value value) const { return states_[value.node].constant; }

  /// The nodes that read `value`, each once.
  NodeIds users(Value value) const;
  bool is_output(Value value) const { return output_uses(value) > 0; }
  /// Whether exactly one node reads `value`, and it is no output.
  bool has_one_user(Value value) const { return !is_output(value) && users(value).size() == 1; }
  std::optional<PermuteMatch> permute_at(NodeId id) const;

  /// An op that is invalid on these operands spoils the proposal that it is part of.
  Value add(Op op, Values inputs);
  /// The same, for a node that takes over the name and the attributes of `original`.
  Value add_for(NodeId original, Op op, Values inputs);
  /// These add nothing where nothing changes, and a view where only unit axes move. On a constant they are folded.
  Value add_permute(Value input, const Permutation& order);
  Value add_view(Value input, const Shape& shape);

  /// Makes every reader of each old value read the new one, if the gate agrees. A new value must not depend on the old
  /// one. Tentative nodes that are not used are dropped either way.
  Outcome propose(std::span<const Replacement> replacements);
  Outcome propose(Value old_value, Value new_value) { return propose(std::array{Replacement{old_value, new_value}}); }

  // For the driver
  void set_gate(Gate gate) { gate_ = gate; }
  NodeId size() const { return committed_; }
  bool is_alive(NodeId id) const { return states_[id].alive; }
  void drop_tentative_nodes();
  /// Writes the result into the graph, in order. Returns whether anything was rewritten.
  bool finish() &&;

 private:
  struct State {
    SmallVector<NodeId, 2> readers;                // of any result; may still list dead nodes
    SmallVector<std::optional<Value>, 1> forward;  // by result: what a proposal puts in its place
    int uses = 0;
    int output_uses = 0;
    bool alive = false;
    bool constant = false;
    bool folds = false;
  };
  struct Tally;

  Node& mutable_node(NodeId id) {
    return id < graph_.nodes.size() ? graph_.nodes[id] : *added_[id - graph_.nodes.size()];
  }
  OperandTypes types(const Values& values) const;
  int output_uses(Value value) const;
  Value add_foldable(Op op, Value input);
  Value forwarded(Value value) const;
  void change_uses(NodeId id, int change, Tally& tally);
  void count(NodeId id, int sign, Tally& tally) const;
  void commit(std::span<const Replacement> replacements);
  void fold(NodeId id);

  Graph& graph_;
  const Backend& backend_;
  SmallVector<std::unique_ptr<Node>, 32> added_;
  SmallVector<State, 48> states_;
  NodeId committed_;
  Gate gate_ = Gate::cost_falls;
  bool spoiled_ = false;
  bool changed_ = false;
};

}  // namespace axcheck
