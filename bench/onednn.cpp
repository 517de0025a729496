#include <oneapi/dnnl/dnnl.hpp>

#include "contestants.h"

namespace axcheck::bench {
namespace {

using dnnl::memory;

memory::data_type onednn_type(DType dtype) {
  switch (dtype) {
    case DType::f32: return memory::data_type::f32;
    case DType::f16: return memory::data_type::f16;
    case DType::bf16: return memory::data_type::bf16;
    case DType::i8: return memory::data_type::s8;
    case DType::u8: return memory::data_type::u8;
    case DType::i32: return memory::data_type::s32;
    default: return memory::data_type::undef;
  }
}

dnnl::algorithm onednn_algorithm(Reduce::Kind kind) {
  using enum dnnl::algorithm;
  return std::array{reduction_sum, reduction_mean, reduction_norm_lp_power_p_sum,
                    reduction_max, reduction_min,  reduction_mul}[static_cast<size_t>(kind)];
}

/// Axis i of the data is axis order[i] of `extents`. With no order, it is row-major.
memory::desc laid_out(const memory::dims& extents, memory::data_type type, std::vector<int64_t> order = {}) {
  if (order.empty()) order = std::views::iota(int64_t{0}, std::ssize(extents)) | std::ranges::to<std::vector>();
  memory::dims strides(extents.size());
  int64_t stride = 1;
  for (const int64_t axis : order | std::views::reverse) strides[axis] = std::exchange(stride, stride * extents[axis]);
  return {extents, type, strides};
}

/// Primitives that each read what the one before wrote. The last writes the arena's result.
class Chain {
 public:
  explicit Chain(const Arena& arena) : arena_(arena), data_(const_cast<std::byte*>(arena.source.bytes().data())) {}

  void reorder(const memory::desc& from, const memory::desc& to, bool is_last) {
    add(dnnl::reorder({engine_, from, engine_, to}), from, to, is_last);
  }
  void reduce(Reduce::Kind kind, const memory::desc& from, const memory::desc& to, bool is_last) {
    add(dnnl::reduction({engine_, onednn_algorithm(kind), from, to, 2, 0}), from, to, is_last);
  }

  Work work() const {
    return [steps = steps_, stream = dnnl::stream(engine_), result = arena_.result] mutable {
      for (const auto& [primitive, arguments] : steps) primitive.execute(stream, arguments);
      stream.wait();
      return result;
    };
  }

 private:
  void add(const dnnl::primitive& primitive, const memory::desc& from, const memory::desc& to, bool is_last) {
    const memory result = is_last ? memory(to, engine_, arena_.result.data()) : memory(to, engine_);
    steps_.push_back({primitive, {{DNNL_ARG_SRC, memory(from, engine_, data_)}, {DNNL_ARG_DST, result}}});
    data_ = result.get_data_handle();
  }

  const Arena& arena_;
  void* data_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  std::vector<std::pair<dnnl::primitive, std::unordered_map<int, memory>>> steps_;
};

/// A case's extents, and its order or its reduced axes.
struct Problem {
  memory::dims extents;
  std::vector<int64_t> axes;
};

/// Without the axes of extent 1, and with neighbours that stay together merged.
Problem merged(const KernelCase& row) {
  const auto place_of = [&](int64_t axis) {
    return std::ranges::count_if(row.axes.begin(), std::ranges::find(row.axes, axis),
                                 [&](int64_t other) { return row.source.shape[other] != 1; });
  };
  Problem problem;
  std::map<int64_t, int64_t> by_place;
  for (int64_t axis = 0, before = -1; axis < row.source.rank(); ++axis) {
    if (row.source.shape[axis] == 1) continue;
    const bool is_listed = std::ranges::contains(row.axes, axis);
    if (before < 0 || (row.reduction ? is_listed != std::ranges::contains(row.axes, before)
                                     : place_of(axis) != place_of(before) + 1)) {
      if (is_listed) by_place[place_of(axis)] = std::ssize(problem.extents);
      problem.extents.push_back(1);
    }
    problem.extents.back() *= row.source.shape[axis].value();
    before = axis;
  }
  problem.axes = std::views::values(by_place) | std::ranges::to<std::vector>();
  return problem;
}

Work one_primitive(const Arena& arena, const Problem& problem, memory::data_type type) {
  Chain chain(arena);
  if (arena.row.reduction) {
    memory::dims kept = problem.extents;
    for (const int64_t axis : problem.axes) kept[axis] = 1;
    chain.reduce(*arena.row.reduction, laid_out(problem.extents, type),
                 laid_out(kept, onednn_type(arena.row.result.dtype)), true);
  } else {
    chain.reorder(laid_out(problem.extents, type), laid_out(problem.extents, type, problem.axes), true);
  }
  return chain.work();
}

/// oneDNN generates code only to reduce trailing axes, so the others are first moved there, and into `wide`. With
/// `starts_inside`, an innermost axis is reduced before that, to leave less to move.
Work reorder_and_reduce(const Arena& arena, Problem problem, memory::data_type wide, bool starts_inside) {
  const int64_t last = std::ssize(problem.extents) - 1;
  Reduce::Kind kind = *arena.row.reduction;
  memory::data_type type = onednn_type(arena.row.source.dtype);
  Chain chain(arena);
  if (starts_inside) {
    const memory::desc whole = laid_out(problem.extents, type);
    problem.extents[last] = 1;
    type = memory::data_type::f32;
    chain.reduce(kind, whole, laid_out(problem.extents, type), false);
    if (kind == Reduce::Kind::sum_squares) kind = Reduce::Kind::sum;
  }
  std::vector<int64_t> order;
  int64_t outputs = 1;
  int64_t count = 1;
  for (int64_t axis = 0; axis <= last; ++axis) {
    const bool is_reduced = std::ranges::contains(problem.axes, axis);
    (is_reduced ? count : outputs) *= problem.extents[axis];
    if (!is_reduced) order.push_back(axis);
  }
  order.append_range(problem.axes);
  chain.reorder(laid_out(problem.extents, type), laid_out(problem.extents, wide, order), false);
  const memory::desc result = laid_out({outputs, 1}, onednn_type(arena.row.result.dtype));
  const bool narrows = wide == memory::data_type::f32 && size_of(arena.row.result.dtype) == 2;
  const memory::desc totals = narrows ? laid_out({outputs, 1}, wide) : result;
  chain.reduce(kind, laid_out({outputs, count}, wide), totals, !narrows);
  if (narrows) chain.reorder(totals, result, true);
  return chain.work();
}

/// A permute only moves bits, so its elements can be called whatever oneDNN moves fastest.
Work relabelled_permute(const Arena& arena, Problem problem, memory::data_type lane) {
  problem.axes.push_back(std::ssize(problem.extents));
  problem.extents.push_back(size_of(arena.row.source.dtype) / static_cast<int64_t>(memory::data_type_size(lane)));
  return one_primitive(arena, problem, lane);
}

/// The fastest of those ways that oneDNN accepts.
Result<Work> fastest_accepted(const std::vector<std::function<Work()>>& ways) {
  std::vector<Work> accepted;
  std::string refusal;
  for (const auto& way : ways) {
    try {
      accepted.push_back(way());
    } catch (const dnnl::error& error) {
      refusal = error.what();
    }
  }
  if (accepted.empty()) return invalid("oneDNN refuses it: {}", refusal);
  return fastest_of(accepted);
}

}  // namespace

Result<Work> plain_onednn(const Arena& arena) {
  const Problem problem{extents_of(arena.row.source.shape), arena.row.axes};
  return fastest_accepted({[&] { return one_primitive(arena, problem, onednn_type(arena.row.source.dtype)); }});
}

Result<Work> well_used_onednn(const Arena& arena) {
  using enum memory::data_type;
  const Problem problem = merged(arena.row);
  const memory::data_type type = onednn_type(arena.row.source.dtype);
  std::vector<std::function<Work()>> ways;
  if (!arena.row.reduction) {
    const int width = size_of(arena.row.source.dtype);
    for (const memory::data_type lane : width == 2 ? std::vector{u8, bf16} : std::vector{width == 1 ? u8 : f32}) {
      ways.emplace_back([&, lane] { return relabelled_permute(arena, problem, lane); });
    }
    return fastest_accepted(ways);
  }
  const bool ends_reduced = std::ranges::contains(problem.axes, std::ssize(problem.extents) - 1);
  if (ends_reduced && problem.axes.size() == 1) ways.emplace_back([&] { return one_primitive(arena, problem, type); });
  if (ends_reduced && problem.axes.size() > 1)
    ways.emplace_back([&] { return reorder_and_reduce(arena, problem, f32, true); });
  ways.emplace_back([&] { return reorder_and_reduce(arena, problem, type, false); });
  if (type != f32) ways.emplace_back([&] { return reorder_and_reduce(arena, problem, f32, false); });
  return fastest_accepted(ways);
}

}  // namespace axcheck::bench
