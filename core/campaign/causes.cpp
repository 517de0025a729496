#include "axcheck/campaign/causes.h"

#include "axcheck/ir/text.h"

namespace axcheck {
namespace {

using Pattern = std::set<std::pair<std::string_view, std::string_view>>;

/// The four operations of arithmetic count as one. A reshape that only adds or drops unit axes goes by that name.
std::string_view op_name(const Graph& graph, const Node& node) {
  if (const auto* opaque = node.as<Opaque>()) return opaque->type;
  if (std::ranges::contains(std::array<std::string_view, 4>{"add", "sub", "mul", "div"}, name_of(node.op)))
    return "arithmetic";
  if (!is<Reshape>(node.op)) return name_of(node.op);
  const Shape& from = graph.shape(node.inputs[0]);
  const Shape& to = node.type().shape;
  const auto moving = std::views::filter([](const Extent& extent) { return extent != 1; });
  if (from.rank() == to.rank() || !std::ranges::equal(from | moving, to | moving)) return Reshape::kName;
  return from.rank() < to.rank() ? Unsqueeze::kName : Squeeze::kName;
}

/// Ops that passes mostly treat alike share a family.
std::string_view family_of(const Graph& graph, const Node& node) {
  if (is<Pointwise>(node.op)) return node.inputs.size() == 1 ? "unary" : "broadcasting";
  return is<Reduce>(node.op) ? "reduction" : op_name(graph, node);
}

/// The unusual things about a node. Shrinking removes them where it can, so those that it leaves are part of the cause.
std::vector<std::string_view> traits_of(const Node& node) {
  std::vector<std::string_view> traits;
  const auto note = [&](bool holds, std::string_view trait) {
    if (holds) traits.push_back(trait);
  };
  Op op = node.op;
  for_each_axis(op, [&](int64_t axis) { note(axis < 0, "negative axis"); });
  if (const auto* slice = node.as<Slice>()) {
    for (const Slice::Range& range : slice->ranges) note(range.step != 1, range.step < 0 ? "reverses" : "strides");
  } else if (const auto* pad = node.as<Pad>()) {
    for (const Pad::Margin& margin : pad->margins) note(std::min(margin.before, margin.after) < 0, "crops");
    note(pad->mode != Pad::Mode::constant, "repeats");
  } else if (const auto* reshape = node.as<Reshape>()) {
    note(std::ranges::contains(reshape->target, Extent(0)), "zero entry");
  }
  return traits;
}

using Naming = std::string_view (*)(const Graph&, const Node&);

/// Shrinking puts this op wherever any would do.
bool is_filler(const Node& node) { return is_pointwise(node.op, "relu"); }
bool is_telling(const Node& node) { return !is_source(node.op) && !is_filler(node); }

/// Each op, and each pair of ops in which one feeds the other, directly or not.
Pattern ops_of(const Graph& graph, Naming name) {
  Pattern pattern;
  std::vector<std::set<std::string_view>> upstream(graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    for (const Value input : node.inputs) upstream[id].insert(upstream[input.node].begin(), upstream[input.node].end());
    if (is_source(node.op) || (is_filler(node) && std::ranges::count_if(graph.nodes, is_telling) >= 2)) continue;
    const std::string_view own = name(graph, node);
    pattern.emplace("", own);
    for (const std::string_view earlier : upstream[id]) pattern.emplace(earlier, own);
    upstream[id].insert(own);
  }
  return pattern;
}

/// The same, with the ops' traits and the graph's styles and unusual types.
Pattern pattern_of(const Graph& graph, Naming name) {
  Pattern pattern = ops_of(graph, name);
  for (size_t style = 0; style < kStyles.size(); ++style) {
    if (graph.styles[style]) pattern.emplace("", kStyles[style]);
  }
  for (const Node& node : graph.nodes) {
    if (node.type().shape.has_no_elements()) pattern.emplace("", "empty tensor");
    if (!node.type().shape.is_static()) pattern.emplace("", "symbolic extent");
    if (is<Input>(node.op) && node.type().dtype != DType::f32) pattern.emplace("", "other type");
    for (const std::string_view trait : traits_of(node)) pattern.emplace(name(graph, node), trait);
  }
  return pattern;
}

/// Silent failures come first among graphs of one size, since they are the ones to worry about.
auto complexity_of(const Finding& finding) {
  return std::tuple(finding.before.op_count(), finding.failure.kind, to_text(finding.before).size(),
                    finding.first_case);
}

bool has_same_words(const Failure& a, const Failure& b) { return a.kind == b.kind && gist_of(a) == gist_of(b); }

bool are_alike(const Failure& a, const Failure& b) {
  return (is_miscompile(a.kind) && is_miscompile(b.kind)) || has_same_words(a, b);
}

/// Whether the message names the line that crashed, or the op that was added.
bool says_where(const Failure& failure) {
  return failure.kind == FindingKind::more_movement ||
         (failure.kind == FindingKind::crash && failure.message.contains('\n'));
}

bool has_op(const Graph& graph, const Node& like) {
  return std::ranges::contains(graph.nodes, name_of(like.op), [](const Node& node) { return name_of(node.op); });
}

bool is_part_of(const Graph& part, const Graph& graph, Naming name) {
  return part.op_count() <= graph.op_count() && std::ranges::includes(pattern_of(graph, name), pattern_of(part, name));
}

/// Where the message is the same, it is enough that the graph has the ops, in whatever order and spelling.
bool has_complaint_of(const Finding& known, const Finding& other) {
  if (!has_same_words(known.failure, other.failure) || gist_of(known.failure).empty()) return false;
  const auto is_there = [&](const Node& node) { return !is_telling(node) || has_op(other.before, node); };
  return (known.before.op_count() == 1 && other.before.op_count() == 1) ||
         std::ranges::all_of(known.before.nodes, is_there);
}

/// A fault in sharing shows in whichever op happens to share the constant.
bool has_sharing_of(const Graph& known, const Graph& other) {
  const auto is_in_both = [&](const Node& node) { return !is_source(node.op) && has_op(other, node); };
  return known.has(Style::shared_lists) && other.has(Style::shared_lists) &&
         std::ranges::any_of(known.nodes, is_in_both);
}

/// Several ops in the same order point to one rule of the target, whichever spelling trips it.
bool has_ops_of(const Graph& known, const Graph& other) {
  const Naming as_spelled = [](const Graph&, const Node& node) { return name_of(node.op); };
  const bool as_many = std::ranges::count_if(known.nodes, is_telling) == std::ranges::count_if(other.nodes, is_telling);
  return std::ranges::any_of(std::array<Naming, 2>{op_name, as_spelled}, [&](Naming name) {
    return (as_many && ops_of(known, name) == ops_of(other, name)) ||
           (known.op_count() != other.op_count() && is_part_of(known, other, name));
  });
}

/// How many more of each op the target's result has.
std::map<std::string_view, int> net_change(const Finding& finding, Naming name) {
  std::map<std::string_view, int> change;
  for (const auto& [graph, sign] : {std::pair(&finding.before, -1), {&*finding.after, 1}}) {
    for (const Node& node : graph->nodes) change[name(*graph, node)] += is_source(node.op) ? 0 : sign;
  }
  std::erase_if(change, [](const auto& entry) { return entry.second == 0; });
  return change;
}

/// Where the target adds and removes the same ops around one that only moves data, it matters little which that is.
bool has_edit_of(const Finding& known, const Finding& other) {
  const Naming loosely = [](const Graph& graph, const Node& node) -> std::string_view {
    return is_view(node.op) || is_movement(node.op) ? "movement" : op_name(graph, node);
  };
  if (!known.after || !other.after || ops_of(known.before, loosely) != ops_of(other.before, loosely)) return false;
  const std::map<std::string_view, int> change = net_change(known, loosely);
  return !change.empty() && !change.contains("movement") && change == net_change(other, loosely);
}

/// Both are shrunk, so their ops are the plainest that fail, and count by name.
bool has_cause_of(const Finding& known, const Finding& other) {
  if (known.target != other.target || !are_alike(known.failure, other.failure)) return false;
  if (says_where(other.failure)) return true;
  const size_t size = known.before.op_count();
  const bool same_size = size == other.before.op_count();
  if (size <= other.before.op_count() && (has_complaint_of(known, other) || has_sharing_of(known.before, other.before)))
    return true;
  if (same_size && size >= 2 && has_edit_of(known, other)) return true;
  if (size < 2)
    return (has_same_words(known.failure, other.failure) || same_size) &&
           is_part_of(known.before, other.before, op_name);
  // A graph that is plainly invalid must not stand for one that silently computes something else.
  const bool is_only_invalid =
      known.failure.kind == FindingKind::invalid_graph && other.failure.kind != known.failure.kind;
  return !(is_only_invalid && !same_size && size < 3) && has_ops_of(known.before, other.before);
}

}  // namespace

bool may_explain(const Finding& known, const Failure& failure, const Graph& graph) {
  if (!has_same_words(known.failure, failure)) return false;
  return says_where(failure) || failure.kind == FindingKind::invalid_graph ||
         is_part_of(known.before, graph, family_of);
}

bool add_by_cause(std::vector<Finding>& findings, Finding finding) {
  for (Finding& known : findings) {
    if (!has_cause_of(known, finding) || complexity_of(finding) < complexity_of(known)) continue;
    known.count += finding.count;
    return false;
  }
  std::erase_if(findings, [&](const Finding& known) {
    if (!has_cause_of(finding, known)) return false;
    finding.count += known.count;
    return true;
  });
  findings.push_back(std::move(finding));
  return true;
}

bool same_cause(const Finding& a, const Finding& b) { return has_cause_of(a, b) || has_cause_of(b, a); }

}  // namespace axcheck
