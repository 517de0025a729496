// A permute stays because an op above it and an op below it insist on different orders. These are found by offering
// each side the order of the other, and following it until it is refused.

#include "axcheck/passes/explain.h"

#include "axcheck/passes/pass.h"
#include "axcheck/passes/placement/search.h"
#include "axcheck/passes/placement/spelling.h"

namespace axcheck {
namespace {

using namespace placement;

class Explainer {
 public:
  Explainer(const Graph& graph, const Network& network) : graph_(graph), network_(network) {}

  std::string why_stays(NodeId permute) const {
    const Alias& alias = network_.alias({permute});
    const Order written = spelled_order(alias.order.size());
    const std::string above = refusal({alias.buffer, alias.order}, true, {});
    const std::string below = refusal({alias.buffer, written}, false, alias.order);
    if (above.empty() && below.empty()) return "another order would move as much elsewhere";
    if (above.empty()) return below + "; further up it would move as much";
    if (below.empty()) return above + "; further down it would move as much";
    return fmt::format("{}, and {}", above, below);
  }

 private:
  struct Offer {
    int buffer;
    Order order;
  };

  std::string mention(NodeId id) const {
    const Node& node = graph_.nodes[id];
    const auto* opaque = node.as<Opaque>();
    return fmt::format("{} '{}'", opaque != nullptr ? opaque->type : name_of(node.op), name_of(graph_, id));
  }

  std::string fixed(std::optional<NodeId> id) const {
    if (!id) return "the order of an output is given";
    const Op& op = graph_.nodes[*id].op;
    if (is<Input>(op)) return fmt::format("the order of {} is given", mention(*id));
    if (is<Opaque>(op)) return mention(*id) + " is not modelled";
    return mention(*id) + (is_view(op) ? " regroups axes that would lie apart" : " runs in one order only");
  }

  std::string limited(const Step& step) const {
    if (step.nest.kind == Nest::Kind::normalisation || !step.nest.trailing.empty())
      return mention(step.node) + " needs its axes innermost";
    return mention(step.node) + (step.forms.empty() ? " needs an axis in one piece" : " needs its matrices innermost");
  }

  static std::optional<Layout> accepting(const Step& step, size_t port, const Order& order) {
    Layout layout = step.adapted(step.own_layout(), port, order);
    for (; layout.form < step.form_count(); ++layout.form) {
      if (step.buffer_order(layout, port) == order && can_spell(step, layout)) return layout;
    }
    return std::nullopt;
  }

  /// The nearest op that refuses the order, or nothing. Downwards, the first offer is only to the readers of `read_as`.
  std::string refusal(const Offer& first, bool upwards, const Order& read_as) const {
    constexpr size_t kFarthest = 64;
    std::vector<Offer> offers{first};
    for (size_t next = 0; next < std::min(offers.size(), kFarthest); ++next) {
      const auto [index, order] = Offer(offers[next]);
      const Buffer& buffer = network_.buffers[index];
      const SmallVector<Read, 2> writer{{buffer.writer, buffer.source, buffer.source.node}};
      for (const auto& [end, value, node] : upwards ? writer : buffer.reads) {
        const Order& present = network_.alias(value).order;
        if (present == order || (!upwards && next == 0 && present != read_as)) continue;
        if (end.step == kNone) return fixed(node);
        const Step& step = network_.steps[end.step];
        const std::optional<Layout> layout = accepting(step, end.port, order);
        if (!layout) return limited(step);
        for (size_t port = 0; port < step.ports.size(); ++port) {
          const int other = step.ports[port].buffer;
          const bool is_operand = port < graph_.nodes[step.node].inputs.size();
          if (other != kNone && is_operand == upwards && !std::ranges::contains(offers, other, &Offer::buffer))
            offers.push_back({other, step.buffer_order(*layout, port)});
        }
      }
    }
    return {};
  }

  const Graph& graph_;
  const Network& network_;
};

}  // namespace

LayoutExplanation explain_layout(const Graph& graph, const Backend& backend) {
  using enum LayoutExplanation::Standing;
  const Network network = network_of(graph, backend);
  const Plan plan = cheapest_plan(network, graph, backend);
  LayoutExplanation explanation{plan.optimal ? optimal : unknown};
  if (std::ranges::contains(plan.changes, true)) {
    Graph placed = graph;
    explanation.standing = run_pass(placed, *find_pass("place-layouts"), backend) ? improvable : unknown;
  }
  const std::vector<bool> constant = constant_nodes(graph);
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (!is<Permute>(graph.nodes[id].op) || constant[id]) continue;
    const Alias& alias = network.alias({id});
    if (alias.permutes == 0) {
      explanation.reasons[id] = "passes may not rewrite it";
    } else if (plan.changes[alias.buffer] && explanation.standing == improvable) {
      explanation.reasons[id] = "it need not stay as it is: `optimize` finds a cheaper layout here";
    } else {
      explanation.reasons[id] = Explainer(graph, network).why_stays(id);
    }
  }
  return explanation;
}

}  // namespace axcheck
