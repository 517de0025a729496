#include "axcheck/passes/placement/search.h"

#include "axcheck/cost/cost.h"
#include "axcheck/passes/placement/elimination.h"
#include "axcheck/passes/placement/spelling.h"

namespace axcheck::placement {
namespace {

// The bounds on work
constexpr size_t kMostLayouts = 24;       // for a step
constexpr size_t kMostFactorsInFull = 3;  // up to this, every order is a candidate
constexpr size_t kMostCellsAtOnce = 1 << 15;
constexpr size_t kMostCopySets = 128;
constexpr size_t kMostCells = 1 << 18;

/// What a changed step costs, so that it only breaks ties. Sums of it and of bytes are exact.
constexpr double kChange = 0x1p-16;

/// A set of a buffer's candidate orders.
using Orders = uint64_t;
constexpr size_t kMostOrders = 64;

struct Candidate {
  Layout layout;
  /// The order of each port's buffer. None for a port without one.
  SmallVector<Orders, 4> orders;
};

class Search {
 public:
  Search(const Network& network, const Graph& graph, const Backend& backend)
      : network_(network),
        graph_(graph),
        backend_(backend),
        orders_(network.buffers.size()),
        candidates_(network.steps.size()),
        variables_(network.steps.size(), kNone) {}

  Plan run() && {
    gather_candidates();
    weigh_sizes();
    for (size_t step = 0; step < candidates_.size(); ++step) add_variable(step);
    for (size_t buffer = 0; buffer < orders_.size(); ++buffer) add_copies(buffer);
    const Elimination::Solution solution = std::move(problem_).solve(kMostCells);

    Plan plan{.optimal = solution.exact && complete_};
    const auto chosen = [&](int step) { return variables_[step] == kNone ? 0 : solution.values[variables_[step]]; };
    for (int step = 0; step < std::ssize(candidates_); ++step)
      plan.layouts.push_back(chosen(step) == 0 ? std::nullopt : std::optional(candidates_[step][chosen(step)].layout));
    for (size_t index = 0; index < orders_.size(); ++index) {
      const Buffer& buffer = network_.buffers[index];
      bool changes = buffer.writer.step != kNone && chosen(buffer.writer.step) != 0;
      Orders read_in = 0;
      for (const Read& read : buffer.reads) {
        changes = changes || (read.reader.step != kNone && chosen(read.reader.step) != 0);
        read_in |= bit_of(index, network_.alias(read.value).order);
      }
      plan.changes.push_back(changes || std::popcount(read_in & ~kAsWritten) < std::ssize(buffer.permutes));
    }
    return plan;
  }

 private:
  /// A buffer's first order is the one that the graph writes it in.
  static constexpr Orders kAsWritten = 1;

  /// Makes `order` a candidate for the buffer, if it is not one yet.
  Orders bit_of(size_t buffer, const Order& order) {
    auto& known = orders_[buffer];
    const size_t index = std::ranges::find(known, order) - known.begin();
    if (index == kMostOrders) {
      complete_ = false;
      return Orders{1} << (kMostOrders - 1);
    }
    if (index == known.size()) {
      known.push_back(order);
      spreading_.emplace_back(buffer, index);
    }
    return Orders{1} << index;
  }

  void consider(int index, const Layout& layout) {
    const Step& step = network_.steps[index];
    auto& known = candidates_[index];
    if (!known.empty() && (known.size() == kMostLayouts || !can_spell(step, layout))) return;
    Candidate candidate{layout};
    for (size_t port = 0; port < step.ports.size(); ++port) {
      const int buffer = step.ports[port].buffer;
      if (buffer != kNone && !known.empty() && orders_[buffer].size() >= kMostOrders - 1) return;
      candidate.orders.push_back(buffer == kNone ? 0 : bit_of(buffer, step.buffer_order(layout, port)));
    }
    if (!std::ranges::contains(known, candidate.orders, &Candidate::orders)) known.push_back(std::move(candidate));
  }

  /// Offers an order to one end of its buffer.
  void offer(End end, const Order& order, Orders bit) {
    if (end.step == kNone || candidates_[end.step].size() == kMostLayouts) return;
    const Step& step = network_.steps[end.step];
    const auto has_it = [&](const Candidate& candidate) { return candidate.orders[end.port] == bit; };
    if (step.forms.size() <= 1 && std::ranges::any_of(candidates_[end.step], has_it)) return;
    Layout layout = step.adapted(step.own_layout(), end.port, order);
    consider(end.step, layout);
    for (layout.form = 1; layout.form < step.forms.size(); ++layout.form) {
      if (step.buffer_order(layout, end.port) == order) consider(end.step, layout);
    }
  }

  /// The orders that the graph has now spread, breadth first, through each step that can take them or come close.
  void gather_candidates() {
    for (size_t buffer = 0; buffer < orders_.size(); ++buffer) {
      bit_of(buffer, spelled_order(network_.buffers[buffer].extents.size()));
      for (const Read& read : network_.buffers[buffer].reads) bit_of(buffer, network_.alias(read.value).order);
    }
    for (int step = 0; step < std::ssize(candidates_); ++step) consider(step, network_.steps[step].own_layout());
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows
    for (size_t next = 0; next < spreading_.size(); ++next) {
      const auto [buffer, index] = spreading_[next];
      const Order order = orders_[buffer][index];
      offer(network_.buffers[buffer].writer, order, Orders{1} << index);
      for (const Read& read : network_.buffers[buffer].reads) offer(read.reader, order, Orders{1} << index);
    }
    for (int index = 0; index < std::ssize(candidates_); ++index) {
      const Step& step = network_.steps[index];
      if (step.loops.size() > kMostFactorsInFull) continue;
      Layout layout = step.own_layout();
      const Order pinned = step.pinned.among(layout.order);
      do {
        if (step.pinned.among(layout.order) != pinned) continue;
        for (layout.form = 0; layout.form < step.form_count(); ++layout.form) consider(index, layout);
      } while (std::ranges::next_permutation(layout.order).found);
    }
  }

  /// A rewrite must pay both at the hinted sizes and at large ones, so each gets an equal say.
  void weigh_sizes() {
    double hinted = 1;
    double large = 1;
    for (const Buffer& buffer : network_.buffers) {
      for (const NodeId permute : buffer.permutes) {
        hinted += static_cast<double>(bytes_in(graph_.type({permute}), {graph_.hints}));
        large += static_cast<double>(bytes_in(graph_.type({permute}), large_sizes()));
      }
    }
    large_weight_ = hinted / large;
  }

  double weighed(const auto& bytes_at) const {
    return static_cast<double>(bytes_at(CostSizes{graph_.hints})) +
           static_cast<double>(bytes_at(large_sizes())) * large_weight_;
  }

  void add_variable(size_t index) {
    const auto& candidates = candidates_[index];
    if (candidates.size() == 1) return;
    variables_[index] = problem_.add_variable(candidates.size());
    const std::span<double> costs = problem_.add_term({variables_[index]});
    std::ranges::fill(costs.subspan(1), kChange);

    // A backend may have a slice or the like for free in some layouts only.
    const Step& step = network_.steps[index];
    const Node& node = graph_.nodes[step.node];
    if (!moves_data(node.op) || !backend_.is_free) return;
    const OperandTypes operands = graph_.types(node.inputs);
    const double bytes = weighed([&](CostSizes at) { return bytes_moved(node, operands, generic_backend(), at); });
    for (size_t i = 0; i < costs.size(); ++i) {
      const bool is_free = i == 0 ? backend_.is_free(node.op, operands)
                                  : is_free_in(step, candidates[i].layout, site_of(graph_, step.node), backend_);
      costs[i] += is_free ? 0 : bytes;
    }
  }

  /// What one variable does to a buffer, for each of its values.
  struct Party {
    int variable;
    SmallVector<Orders, 8> reads;
  };

  /// A buffer costs one permute for each order that it is read in, other than the one that it is written in.
  void add_copies(size_t index) {
    const Buffer& buffer = network_.buffers[index];
    Orders always = 0;
    SmallVector<Party, 3> readers;
    for (const Read& read : buffer.reads) {
      const auto [step, port] = read.reader;
      if (step == kNone || variables_[step] == kNone) {
        always |= bit_of(index, network_.alias(read.value).order);
        continue;
      }
      if (readers.empty() || readers.back().variable != variables_[step])
        readers.emplace_back(variables_[step]).reads.resize(candidates_[step].size());
      for (size_t i = 0; i < candidates_[step].size(); ++i)
        readers.back().reads[i] |= candidates_[step][i].orders[port];
    }
    size_t cells = writer_values(buffer);
    for (const Party& reader : readers) cells = std::min(cells * reader.reads.size(), kMostCellsAtOnce + 1);
    if (cells > kMostCellsAtOnce && readers.size() > 1) readers = {share_copies(readers, always)};
    if (cells > 1) add_copy_term(index, readers, always);
  }

  size_t writer_values(const Buffer& buffer) const {
    return buffer.writer.step == kNone ? 1 : candidates_[buffer.writer.step].size();
  }

  void add_copy_term(size_t index, const SmallVector<Party, 3>& readers, Orders always) {
    const Buffer& buffer = network_.buffers[index];
    Elimination::Scope scope;
    if (writer_values(buffer) > 1) scope.push_back(variables_[buffer.writer.step]);
    SmallVector<Orders, 64> unions{always};
    for (const Party& reader : readers) {
      scope.push_back(reader.variable);
      SmallVector<Orders, 64> wider;
      wider.reserve(unions.size() * reader.reads.size());
      for (const Orders before : unions) {
        for (const Orders more : reader.reads) wider.push_back(before | more);
      }
      unions = std::move(wider);
    }
    const double copy = 2 * weighed([&](CostSizes at) { return bytes_in(graph_.type(buffer.source), at); });
    double* cell = problem_.add_term(std::move(scope)).data();
    for (size_t i = 0; i < writer_values(buffer); ++i) {
      const Orders written =
          buffer.writer.step == kNone ? kAsWritten : candidates_[buffer.writer.step][i].orders[buffer.writer.port];
      const Orders far = beyond_one_permute(index, written);
      for (const Orders read : unions)
        *cell++ = copy * (std::popcount(read & ~written) + (far == 0 ? 0 : kMaxRank * std::popcount(read & far)));
    }
  }

  /// The orders that a permute could only reach from `written` with more than kMaxRank axes.
  Orders beyond_one_permute(size_t buffer, Orders written) const {
    const auto& orders = orders_[buffer];
    Orders far = 0;
    for (size_t i = 0; orders[0].size() > kMaxRank && i < orders.size(); ++i) {
      if (common_runs(orders[std::countr_zero(written)], orders[i]).size() > kMaxRank) far |= Orders{1} << i;
    }
    return far;
  }

  /// One table over many readers would be too large. A new variable picks the orders that are to be had, the fewer the
  /// sooner, and each reader must make do with those.
  Party share_copies(const SmallVector<Party, 3>& readers, Orders always) {
    Orders now = always;
    Orders wanted = 0;
    for (const Party& reader : readers) {
      now |= reader.reads[0];
      for (const Orders read : reader.reads) wanted |= read;
    }
    Party sets{kNone, {now, always}};
    for (size_t next = 1; next < sets.reads.size() && sets.reads.size() <= kMostCopySets; ++next) {
      const Orders fewer = sets.reads[next];
      const int above = std::bit_width(fewer & ~always);
      for (size_t i = above; i < kMostOrders; ++i) {
        if (((wanted & ~always) >> i & 1) != 0) sets.reads.push_back(fewer | Orders{1} << i);
      }
    }
    complete_ = complete_ && sets.reads.size() <= kMostCopySets;
    sets.variable = problem_.add_variable(sets.reads.size());
    for (const Party& reader : readers) {
      double* cell = problem_.add_term({sets.variable, reader.variable}).data();
      for (const Orders had : sets.reads) {
        for (const Orders read : reader.reads) *cell++ = (read & ~had) == 0 ? 0 : INFINITY;
      }
    }
    return sets;
  }

  const Network& network_;
  const Graph& graph_;
  const Backend& backend_;
  std::vector<SmallVector<Order, 4>> orders_;             // by buffer
  std::vector<SmallVector<Candidate, 4>> candidates_;     // by step; the first is its own layout
  std::vector<int> variables_;                            // by step
  std::vector<std::pair<uint32_t, uint32_t>> spreading_;  // each buffer and order, as they became known
  Elimination problem_;
  double large_weight_ = 1;
  bool complete_ = true;
};

}  // namespace

Plan cheapest_plan(const Network& network, const Graph& graph, const Backend& backend) {
  return Search(network, graph, backend).run();
}

}  // namespace axcheck::placement
