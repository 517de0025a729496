#pragma once

#include "axcheck/cost/backend.h"
#include "axcheck/layout/nest.h"
#include "axcheck/layout/order.h"

// A graph without its permutes and views: steps, which can run in several memory orders, and the buffers between them.
// A buffer is written in one order, and costs a permute for each other order in which it is read.

namespace axcheck::placement {

inline constexpr int kNone = -1;

/// Where a step reads or writes a buffer.
struct Port {
  Value value;
  /// kNone for constant data, which is laid out to suit.
  int buffer = kNone;
  /// The op takes it as it is. Nothing below applies then.
  bool is_parameter = false;
  /// The step's factors that the value has, and the extent of each factor here: 1 for the others.
  FactorSet factors;
  PerFactor<Extent> extents;
  /// The buffer's factors, in the order of `value`, and the step's factor that each is part of.
  Order spelled;
  PerFactor<Factor> owners;
};

/// One way to spell a product. Its factors are stored batch first, and then as matrices.
struct Form {
  FactorSet batch;
  FactorSet rows;
  FactorSet columns;
  /// Whether the operands trade places, which gives columns by rows.
  bool swapped = false;
  /// Whether each operand is stored as its transpose.
  std::array<bool, 2> flipped{};

  bool needs_flags() const { return flipped[0] != swapped || flipped[1] != swapped; }
};

/// How a step runs: the order of its loops, and for a product the form.
struct Layout {
  Order order;
  size_t form = 0;
};

/// An op with a choice of layouts. Its factors are those of its loops.
struct Step {
  NodeId node;
  Nest nest;
  /// The loop of each factor.
  PerFactor<int8_t> loops;
  SmallVector<Port, 3> ports;
  /// Factors that must keep their order among themselves.
  FactorSet pinned;
  /// Empty unless it is a product. The first is the graph's own.
  SmallVector<Form, 1> forms;

  FactorSet factors_of(AxisSet some_loops) const;
  FactorSet factors_of(int loop) const { return factors_of(AxisSet::from_mask(1U << loop)); }
  size_t form_count() const { return std::max<size_t>(forms.size(), 1); }
  Layout own_layout() const { return {spelled_order(loops.size())}; }

  /// Sets of factors that a port stores one after the other, whatever the order of the loops.
  std::array<FactorSet, 3> tiers(size_t form, size_t port) const;
  /// The order in which a port stores the step's factors, and in which it stores its buffer's.
  Order order_at(const Layout& layout, size_t port) const;
  Order buffer_order(const Layout& layout, size_t port) const;
  /// The layout nearest to `base` in which the port has its buffer in the order `wanted`, or comes close.
  Layout adapted(Layout base, size_t port, const Order& wanted) const;
  /// One axis for each run of factors that is a run of one loop too.
  Frame frame_for(const Order& order) const;
};

/// A step's port. If `step` is kNone, it is a node that has one layout only, or an output.
struct End {
  int step = kNone;
  int port = 0;
};

struct Read {
  End reader;
  Value value;
  /// None for an output.
  std::optional<NodeId> node;
};

/// A result that is not constant, with all the permutes and views of it.
struct Buffer {
  Value source;
  PerFactor<Extent> extents;
  End writer;
  SmallVector<Read, 2> reads;
  /// The permutes that the graph has now.
  SmallVector<NodeId, 1> permutes;
};

/// A buffer's source, or a permute or a view of it.
struct Alias {
  int buffer = kNone;
  Order order;
  /// How many permutes lie between the source and it, and the last of them.
  int permutes = 0;
  NodeId last_permute = 0;
};

struct Network {
  /// Both in the order of the graph's nodes.
  std::vector<Step> steps;
  std::vector<Buffer> buffers;
  /// By node and result.
  std::vector<SmallVector<Alias, 1>> aliases;

  const Alias& alias(Value value) const { return aliases[value.node][value.result]; }
};

Network network_of(const Graph& graph, const Backend& backend);

}  // namespace axcheck::placement
