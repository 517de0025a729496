#include "axcheck/passes/rewriter.h"

#include "axcheck/cost/cost.h"
#include "axcheck/eval/fold.h"
#include "axcheck/ir/infer.h"
#include "axcheck/ir/normalize.h"
#include "axcheck/layout/algebra.h"

namespace axcheck {

/// What a proposal would change, and how to undo the counting.
struct Rewriter::Tally {
  __int128 hinted_bytes = 0;
  __int128 large_bytes = 0;
  int nodes = 0;
  SmallVector<std::pair<NodeId, int>, 32> use_changes;
  SmallVector<NodeId, 16> flipped;  // born or died

  bool passes(Gate gate) const {
    if (gate == Gate::open) return true;
    if (hinted_bytes > 0 || large_bytes > 0) return false;
    return gate == Gate::no_more_bytes || hinted_bytes < 0 || large_bytes < 0 || nodes < 0;
  }
};

Rewriter::Rewriter(Graph& graph, const Backend& backend)
    : graph_(graph), backend_(backend), committed_(graph.nodes.size()) {
  states_.reserve(committed_ + 16);
  states_.resize(committed_);
  for (NodeId id = 0; id < committed_; ++id) {
    states_[id].alive = true;
    states_[id].constant =
        axcheck::is_constant_data(graph.nodes[id], [&](NodeId input) { return states_[input].constant; });
    for (const Value input : graph.nodes[id].inputs) {
      states_[input.node].readers.push_back(id);
      ++states_[input.node].uses;
    }
  }
  for (const Output& output : graph.outputs) {
    ++states_[output.value.node].uses;
    ++states_[output.value.node].output_uses;
  }
}

OperandTypes Rewriter::types(const Values& values) const {
  OperandTypes result;
  for (const Value value : values) result.push_back(&type(value));
  return result;
}

NodeIds Rewriter::users(Value value) const {
  NodeIds found;
  for (const NodeId reader : states_[value.node].readers) {
    if (states_[reader].alive && std::ranges::contains(node(reader).inputs, value)) found.push_back(reader);
  }
  if (found.size() > 1) {
    std::ranges::sort(found);
    found.erase(std::ranges::unique(found).begin(), found.end());
  }
  return found;
}

int Rewriter::output_uses(Value value) const {
  if (states_[value.node].output_uses == 0) return 0;
  return static_cast<int>(std::ranges::count(graph_.outputs, value, &Output::value));
}

std::optional<PermuteMatch> Rewriter::permute_at(NodeId id) const {
  const Node& candidate = node(id);
  const auto* permute = candidate.as<Permute>();
  if (permute == nullptr || !std::ranges::contains(backend_.permutes, permute->flavour)) return std::nullopt;
  return PermuteMatch{candidate.inputs[0], *normalize(*permute, candidate.type().rank(), graph_.dialect)};
}

Value Rewriter::add(Op op, Values inputs) {
  auto added = std::make_unique<Node>(std::move(op), std::move(inputs));
  if (!infer(added->op, types(added->inputs), graph_.dialect, added->results)) {
    spoiled_ = true;
    added->results.resize(std::max<size_t>(is<Split>(added->op) ? added->as<Split>()->sizes.size() : 0, 1));
  }
  const bool constant = axcheck::is_constant_data(*added, [&](NodeId input) { return states_[input].constant; });
  states_.emplace_back().constant = constant;
  added_.push_back(std::move(added));
  return {static_cast<NodeId>(states_.size() - 1)};
}

Value Rewriter::add_for(NodeId original, Op op, Values inputs) {
  const Value value = add(std::move(op), std::move(inputs));
  // The results are other tensors than the original's, so they do not take its value names.
  if (const auto& label = node(original).label) {
    added_.back()->label = std::make_shared<Label>(label->node, std::vector<std::string>(), label->provenance);
  }
  return value;
}

Value Rewriter::add_foldable(Op op, Value input) {
  const bool folds = is<Constant>(producer(input).op) || states_[input.node].folds;
  const Value value = add(std::move(op), {input});
  states_.back().folds = folds;
  return value;
}

Value Rewriter::add_permute(Value input, const Permutation& order) {
  if (spoiled_ || order.is_identity()) return input;
  if (moves_only_unit_axes(order, shape(input))) {
    const Shape permuted = order.apply(shape(input));
    if (permuted == shape(input)) return input;
    if (std::optional<Op> view = view_between(shape(input), permuted, graph_.opset))
      return add_foldable(std::move(*view), input);
  }
  return add_foldable(Permute{order.spelled(), backend_.permutes.front()}, input);
}

Value Rewriter::add_view(Value input, const Shape& target) {
  if (spoiled_ || target == shape(input)) return input;
  std::optional<Op> view = view_between(shape(input), target, graph_.opset);
  spoiled_ = !view;
  return view ? add_foldable(std::move(*view), input) : input;
}

Value Rewriter::forwarded(Value value) const {
  while (!states_[value.node].forward.empty() && states_[value.node].forward[value.result]) {
    value = *states_[value.node].forward[value.result];
  }
  return value;
}

void Rewriter::count(NodeId id, int sign, Tally& tally) const {
  const Node& counted = node(id);
  if (!is<Constant>(counted.op) && !states_[id].folds) tally.nodes += sign;
  if (states_[id].constant || !moves_data(counted.op)) return;
  const OperandTypes operands = types(counted.inputs);
  tally.hinted_bytes += static_cast<__int128>(sign) * bytes_moved(counted, operands, backend_, {graph_.hints});
  tally.large_bytes += static_cast<__int128>(sign) * bytes_moved(counted, operands, backend_, large_sizes());
}

/// A node comes alive with its first use and dies with its last, and so in turn may the nodes that it reads.
void Rewriter::change_uses(NodeId id, int change, Tally& tally) {
  SmallVector<std::pair<NodeId, int>, 16> pending{{id, change}};
  while (!pending.empty()) {
    const auto [current, by] = pending.back();
    pending.pop_back();
    State& state = states_[current];
    state.uses += by;
    tally.use_changes.emplace_back(current, by);
    const bool flips = by > 0 ? !state.alive : state.alive && state.uses == 0 && !is<Input>(node(current).op);
    if (!flips) continue;
    state.alive = !state.alive;
    tally.flipped.push_back(current);
    const int sign = state.alive ? 1 : -1;
    count(current, sign, tally);
    for (const Value input : node(current).inputs) pending.emplace_back(forwarded(input).node, sign);
  }
}

Outcome Rewriter::propose(std::span<const Replacement> replacements) {
  const auto is_sound = [&](const Replacement& r) {
    return r.old_value != r.new_value && type(r.old_value) == type(r.new_value);
  };
  if (spoiled_ || !std::ranges::all_of(replacements, is_sound)) {
    drop_tentative_nodes();
    return declined("the replacement cannot be expressed");
  }
  SmallVector<int, 8> moved;
  for (const auto& [old_value, new_value] : replacements) {
    moved.push_back(output_uses(old_value));
    for (const NodeId user : users(old_value)) moved.back() += std::ranges::count(node(user).inputs, old_value);
    states_[old_value.node].forward.resize(producer(old_value).results.size());
    states_[old_value.node].forward[old_value.result] = new_value;
  }
  Tally tally;
  for (size_t i = 0; i < moved.size(); ++i) {
    if (moved[i] > 0) change_uses(forwarded(replacements[i].new_value).node, moved[i], tally);
  }
  for (size_t i = 0; i < moved.size(); ++i) change_uses(replacements[i].old_value.node, -moved[i], tally);

  const bool accepted = tally.passes(gate_);
  if (accepted) {
    commit(replacements);
  } else {
    for (const auto& [id, by] : tally.use_changes) states_[id].uses -= by;
    for (const NodeId id : tally.flipped) states_[id].alive = !states_[id].alive;
  }
  for (const Replacement& replacement : replacements) states_[replacement.old_value.node].forward.clear();
  drop_tentative_nodes();
  return accepted ? Outcome() : declined("the cost would not fall");
}

void Rewriter::commit(std::span<const Replacement> replacements) {
  for (const auto& [old_value, proposed] : replacements) {
    const Value new_value = forwarded(proposed);
    for (const NodeId user : users(old_value)) {
      std::ranges::replace(mutable_node(user).inputs, old_value, new_value);
      states_[new_value.node].readers.push_back(user);
    }
    if (!is_output(old_value)) continue;
    for (Output& output : graph_.outputs) {
      if (output.value != old_value) continue;
      output.value = new_value;
      --states_[old_value.node].output_uses;
      ++states_[new_value.node].output_uses;
    }
  }
  const NodeId first_new = std::exchange(committed_, states_.size());
  for (NodeId id = first_new; id < committed_; ++id) {
    if (!states_[id].alive) continue;
    for (Value& input : mutable_node(id).inputs) {
      input = forwarded(input);
      states_[input.node].readers.push_back(id);
    }
    if (states_[id].folds) fold(id);
  }
  changed_ = true;
}

void Rewriter::fold(NodeId id) {
  Node& folded = mutable_node(id);
  const Value input = folded.inputs[0];
  states_[id].folds = false;
  const auto* constant = producer(input).as<Constant>();
  if (constant == nullptr) return;
  folded.op = Constant{std::move(run_op(folded.op, {&*constant->tensor}, graph_.dialect, {kMaxElements})->front())};
  folded.inputs.clear();
  Tally unused;
  change_uses(input.node, -1, unused);
}

void Rewriter::drop_tentative_nodes() {
  spoiled_ = false;
  if (states_.size() == committed_) return;
  states_.resize(committed_);
  added_.resize(committed_ - graph_.nodes.size());
}

bool Rewriter::finish() && {
  if (!changed_) return false;
  constexpr NodeId kUnplaced = UINT32_MAX;
  SmallVector<NodeId, 64> places(committed_, kUnplaced);
  std::vector<Node> ordered;
  ordered.reserve(std::ranges::count(states_, true, &State::alive));
  const auto place = [&](NodeId id) {
    Node& placed = ordered.emplace_back(std::move(mutable_node(id)));
    for (Value& input : placed.inputs) input.node = places[input.node];
    places[id] = ordered.size() - 1;
  };
  for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
    if (is<Input>(node(id).op)) place(id);
  }
  // Old nodes keep their order. A new one goes in front of its first reader.
  SmallVector<NodeId, 16> path;
  for (NodeId root = 0; root < committed_; ++root) {
    if (states_[root].alive && places[root] == kUnplaced) path.push_back(root);
    while (!path.empty()) {
      const Values& inputs = node(path.back()).inputs;
      const auto missing = std::ranges::find(inputs, kUnplaced, [&](Value input) { return places[input.node]; });
      if (missing != inputs.end()) {
        path.push_back(missing->node);
      } else {
        place(path.back());
        path.pop_back();
      }
    }
  }
  for (Output& output : graph_.outputs) output.value.node = places[output.value.node];
  graph_.nodes = std::move(ordered);
  return true;
}

}  // namespace axcheck
