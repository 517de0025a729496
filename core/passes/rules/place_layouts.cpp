// Local rules stop where no single move pays. This one chooses a memory order for every op at once (see placement/),
// and then writes the permutes and views that the choice needs.
//
//   permute(reshape(matmul(reshape(permute(x, p)), w)), inverse(p))  ->  matmul(x, w), if p only reorders the rows

#include "axcheck/layout/algebra.h"
#include "axcheck/passes/placement/search.h"
#include "axcheck/passes/placement/spelling.h"
#include "axcheck/passes/rewriter.h"

namespace axcheck {
namespace placement {
namespace {

/// Carries out a plan. Each connected set of changes is a proposal of its own.
class Rebuilder {
 public:
  Rebuilder(const Network& network, const Plan& plan, Rewriter& graph)
      : network_(network), plan_(plan), graph_(graph), copies_(network.buffers.size()) {}

  void run() {
    std::vector<bool> seen(network_.buffers.size());
    for (int first = 0; first < std::ssize(seen); ++first) {
      if (seen[first] || !plan_.changes[first]) continue;
      seen[first] = true;
      std::vector<int> buffers{first};
      std::set<int> steps;
      for (size_t next = 0; next < buffers.size(); ++next) {
        const auto take = [&](End end) {
          if (!is_changed(end) || !steps.insert(end.step).second) return;
          for (const Port& port : network_.steps[end.step].ports) {
            if (port.buffer != kNone && !seen[port.buffer]) seen[port.buffer] = true, buffers.push_back(port.buffer);
          }
        };
        const Buffer& buffer = network_.buffers[buffers[next]];
        take(buffer.writer);
        for (const Read& read : buffer.reads) take(read.reader);
      }
      propose(buffers, steps);
    }
  }

 private:
  /// A value that holds a buffer in some order, in any shape.
  struct Copy {
    Order order;
    Value value;
  };
  /// Constant data in another layout. Steps that share it go on sharing it.
  struct Relaid {
    PerFactor<Extent> extents;
    Order order;
    Shape shape;
    Value value;
  };

  bool is_changed(End end) const { return end.step != kNone && plan_.layouts[end.step]; }

  void propose(const std::vector<int>& buffers, const std::set<int>& steps) {
    spoiled_ = false;
    constants_.clear();
    for (const int buffer : buffers) keep_old_copies(buffer);
    for (const int step : steps) rebuild(network_.steps[step], *plan_.layouts[step]);
    std::vector<Replacement> replacements;
    for (const int buffer : buffers) {
      std::set<Value> done;
      for (const Read& read : network_.buffers[buffer].reads) {
        if (is_changed(read.reader) || is_kept(read.value) || !done.insert(read.value).second) continue;
        const Value copy = in_order(buffer, network_.alias(read.value).order);
        replacements.push_back({read.value, graph_.add_view(copy, graph_.shape(read.value))});
      }
    }
    spoiled_ ? graph_.drop_tentative_nodes() : void(graph_.propose(replacements));
  }

  /// Where the writer stays, so can one permute for each order.
  void keep_old_copies(int index) {
    const Buffer& buffer = network_.buffers[index];
    if (is_changed(buffer.writer)) return;
    copies_[index].push_back({network_.alias(buffer.source).order, buffer.source});
    for (const NodeId permute : buffer.permutes) {
      const Alias& alias = network_.alias({permute});
      if (alias.permutes == 1 && !std::ranges::contains(copies_[index], alias.order, &Copy::order))
        copies_[index].push_back({alias.order, {permute}});
    }
  }

  bool is_kept(Value value) const {
    const Alias& alias = network_.alias(value);
    const Value origin = alias.permutes == 0 ? network_.buffers[alias.buffer].source : Value{alias.last_permute};
    return std::ranges::contains(copies_[alias.buffer], origin, &Copy::value);
  }

  /// Permutes `value` in the axes that it has, if they will do, and otherwise in the fewest.
  Value reordered(Value value, const PerFactor<Extent>& extents, const Order& from, const Order& to) {
    if (from == to) return value;
    const std::optional<Frame> own = frame_of(graph_.shape(value), from, extents);
    if (const auto order = own ? permutation_to(to, *own, from) : std::nullopt)
      return graph_.add_permute(value, *order);
    const Frame runs = common_runs(from, to);
    const std::optional<Permutation> order = permutation_to(to, runs, from);
    spoiled_ = spoiled_ || !order;
    return order ? graph_.add_permute(graph_.add_view(value, shape_of(runs, extents)), *order) : value;
  }

  Value in_order(int buffer, const Order& order) {
    auto& copies = copies_[buffer];
    if (const auto known = std::ranges::find(copies, order, &Copy::order); known != copies.end()) return known->value;
    const Value copy = reordered(copies[0].value, network_.buffers[buffer].extents, copies[0].order, order);
    return copies.emplace_back(order, copy).value;
  }

  /// Broadcasting pads an operand that lacks some loops, so it needs no view for that.
  Value in_shape(Value value, const Shape& shape, const Step& step, size_t port) {
    const bool is_padded = step.nest.kind == Nest::Kind::broadcast && graph_.shape(value).rank() <= shape.rank() &&
                           step.ports[port].factors.size() < std::ssize(step.loops) &&
                           with_leading_ones(graph_.shape(value), shape.rank()) == shape;
    return is_padded ? value : graph_.add_view(value, shape);
  }

  Value constant_for(const Step& step, const Layout& layout, size_t port, const Shape& shape) {
    const Port& end = step.ports[port];
    const auto moving = [&](const Layout& some) {
      Order order = step.order_at(some, port);
      order.erase(std::ranges::remove(order, 1, [&](Factor factor) { return end.extents[factor]; }).begin(),
                  order.end());
      return order;
    };
    const Order order = moving(layout);
    const Order own = moving(step.own_layout());
    if (order == own) return in_shape(end.value, shape, step, port);
    std::vector<Relaid>& known = constants_[{end.value, own}];
    for (const Relaid& other : known) {
      if (other.extents == end.extents && other.order == order && other.shape == shape) return other.value;
    }
    const Value relaid = graph_.add_view(reordered(end.value, end.extents, own, order), shape);
    return known.emplace_back(end.extents, order, shape, relaid).value;
  }

  void rebuild(const Step& step, const Layout& layout) {
    const Site site = graph_.site(step.node);
    Values inputs = site.node.inputs;
    SmallVector<Arrival, 3> arrivals;
    for (size_t port = 0; port < inputs.size(); ++port) {
      if (step.ports[port].buffer == kNone) continue;
      inputs[port] = in_order(step.ports[port].buffer, step.buffer_order(layout, port));
      arrivals.push_back({port, graph_.shape(inputs[port])});
    }
    if (moves_data(site.node.op) && graph_.backend().is_free && is_free_in(step, layout, site, graph_.backend()))
      arrivals.clear();
    Spelling spelling = spell(step, layout, site, {arrivals.data(), arrivals.size()});
    for (size_t port = 0; port < inputs.size(); ++port) {
      if (step.ports[port].is_parameter) continue;
      inputs[port] = step.ports[port].buffer == kNone ? constant_for(step, layout, port, spelling.shapes[port])
                                                      : in_shape(inputs[port], spelling.shapes[port], step, port);
    }
    if (spelling.swapped) std::swap(inputs[0], inputs[1]);
    const NodeId built = graph_.add_for(step.node, std::move(spelling.op), std::move(inputs)).node;
    for (uint32_t result = 0; result < site.node.results.size(); ++result) {
      const size_t port = site.operands.size() + result;
      copies_[step.ports[port].buffer].push_back({step.buffer_order(layout, port), {built, result}});
    }
  }

  const Network& network_;
  const Plan& plan_;
  Rewriter& graph_;
  std::vector<SmallVector<Copy, 2>> copies_;  // by buffer; the first is what the writer gives
  std::map<std::pair<Value, Order>, std::vector<Relaid>> constants_;
  bool spoiled_ = false;
};

}  // namespace
}  // namespace placement

bool place_layouts(Graph& graph, const Backend& backend) {
  if (std::ranges::none_of(graph.nodes, [](const Node& node) { return is<Permute>(node.op); })) return false;
  const placement::Network network = placement::network_of(graph, backend);
  const placement::Plan plan = placement::cheapest_plan(network, graph, backend);
  if (!std::ranges::contains(plan.changes, true)) return false;
  Rewriter rewriter(graph, backend);
  placement::Rebuilder(network, plan, rewriter).run();
  return std::move(rewriter).finish();
}

}  // namespace axcheck
