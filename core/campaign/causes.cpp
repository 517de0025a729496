#include "axcheck/campaign/causes.h"

#include "axcheck/ir/text.h"

namespace axcheck {
namespace {

/// Ops that passes mostly treat alike share a family.
std::string_view family_of(const Node& node) {
  if (const auto* opaque = node.as<Opaque>()) return opaque->type;
  if (is<Pointwise>(node.op)) return node.inputs.size() == 1 ? "unary" : "broadcasting";
  return is<Reduce>(node.op) ? "reduction" : name_of(node.op);
}

/// Each op's family, and each pair of families in which one feeds the other, directly or not.
std::set<std::pair<std::string_view, std::string_view>> pattern_of(const Graph& graph) {
  std::set<std::pair<std::string_view, std::string_view>> pattern;
  std::vector<std::set<std::string_view>> upstream(graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (is_source(node.op)) continue;
    for (const Value input : node.inputs) upstream[id].insert(upstream[input.node].begin(), upstream[input.node].end());
    pattern.emplace("", family_of(node));
    for (const std::string_view earlier : upstream[id]) pattern.emplace(earlier, family_of(node));
    upstream[id].insert(family_of(node));
  }
  return pattern;
}

/// One wrong permutation gives wrong values on equal extents, and a wrong shape or an invalid graph on others.
bool is_miscompile(FindingKind kind) {
  return kind == FindingKind::wrong_values || kind == FindingKind::wrong_shape || kind == FindingKind::invalid_graph;
}

/// Silent failures come first among graphs of one size, since they are the ones to worry about.
auto complexity_of(const Finding& finding) {
  return std::tuple(finding.before.op_count(), finding.failure.kind, to_text(finding.before).size(),
                    finding.first_case);
}

}  // namespace

bool may_explain(const Finding& known, const Failure& failure, const Graph& graph) {
  if (known.failure.kind != failure.kind && !(is_miscompile(known.failure.kind) && is_miscompile(failure.kind)))
    return false;
  if (failure.kind == FindingKind::crash) {
    if (gist_of(known.failure) != gist_of(failure)) return false;
    if (failure.message.contains('\n')) return true;  // it says where it happened
  }
  return known.before.op_count() <= graph.op_count() &&
         std::ranges::includes(pattern_of(graph), pattern_of(known.before));
}

void add_by_cause(std::vector<Finding>& findings, Finding finding) {
  const auto explains = [](const Finding& a, const Finding& b) {
    return a.target == b.target && may_explain(a, b.failure, b.before);
  };
  for (Finding& known : findings) {
    if (!explains(known, finding) || complexity_of(finding) < complexity_of(known)) continue;
    known.count += finding.count;
    return;
  }
  std::erase_if(findings, [&](const Finding& known) {
    if (!explains(finding, known)) return false;
    finding.count += known.count;
    return true;
  });
  findings.push_back(std::move(finding));
}

}  // namespace axcheck
