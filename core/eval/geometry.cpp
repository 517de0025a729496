#include "axcheck/eval/geometry.h"

namespace axcheck {
namespace {

Result<Shape> stretch(const Shape& a, const Shape& b) {
  Shape both(std::max(a.size(), b.size()), 1);
  for (int back = 1; back <= both.rank(); ++back) {
    const Extent x = back <= a.rank() ? a[a.rank() - back] : 1;
    const Extent y = back <= b.rank() ? b[b.rank() - back] : 1;
    if (x != y && x != 1 && y != 1) return invalid("{} and {} do not broadcast", format_as(a), format_as(b));
    both[both.rank() - back] = x == 1 ? y : x;
  }
  return both;
}

bool lists(const Spelled& axes, int axis, int rank) {
  return std::ranges::any_of(axes, [&](int64_t entry) { return entry == axis || entry == axis - rank; });
}

struct Reader {
  const OperandTypes& operands;
  Dialect dialect;
  const Binding& symbols;
  Geometry& out;

  const Shape& shape(size_t operand = 0) const { return operands[operand]->shape; }
  int rank(size_t operand = 0) const { return shape(operand).rank(); }
  /// Starts a result as a copy of the first operand's type.
  Type& result() { return out.results.emplace_back(*operands[0]); }
  Shape& fresh_shape() { return out.results.emplace_back(operands[0]->dtype).shape; }

  Status operator()(const Input&) { return unmodelled("an input has no geometry"); }
  Status operator()(const Opaque& op) { return unmodelled("{} is not modelled", op.type); }

  Status operator()(const Composite& op) { return unmodelled("{} has not been expanded", op.function->name); }
  Status operator()(const Constant& op) {
    out.results.push_back(op.tensor->type());
    return {};
  }

  Status operator()(const Extents& op) {
    out.results.push_back({DType::i64, Shape(op.scalar ? 0 : 1, op.values.rank())});
    return {};
  }

  Status operator()(const Reshape& op) {
    Shape& target = fresh_shape() = op.target.substitute(symbols);
    int open = -1;
    for (int i = 0; i < target.rank(); ++i) {
      if (op.target[i] == 0 && !op.allow_zero && dialect == Dialect::onnx) target[i] = shape()[i];
      if (op.target[i] == -1) target[open = i] = 1;
    }
    if (open >= 0) target[open] = divide(shape().elements(), target.elements()).value_or(-1);
    if ((open >= 0 && target[open] == -1) || target.elements() != shape().elements()) {
      return invalid("{} cannot be reshaped to {}", format_as(shape()), format_as(op.target));
    }
    return {};
  }

  Status operator()(const Squeeze& op) {
    Shape& kept = fresh_shape();
    for (int axis = 0; axis < rank(); ++axis) {
      if (shape()[axis] != 1 || (!op.axes.empty() && !lists(op.axes, axis, rank()))) kept.push_back(shape()[axis]);
    }
    return {};
  }

  Status operator()(const Unsqueeze& op) {
    Shape& grown = fresh_shape();
    const int grown_rank = rank() + static_cast<int>(op.axes.size());
    for (int axis = 0, next = 0; axis < grown_rank; ++axis) {
      grown.push_back(lists(op.axes, axis, grown_rank) ? 1 : shape()[next++]);
    }
    return {};
  }

  Status operator()(const Permute& op) {
    Shape& permuted = fresh_shape();
    for (int i = 0; i < rank(); ++i) {
      out.order.push_back(op.order.empty() ? rank() - 1 - i : from_front(op.order[i], rank()));
      permuted.push_back(shape()[out.order.back()]);
    }
    return {};
  }

  Status operator()(const Expand& op) {
    Shape target;
    for (const Extent& extent : op.target) target.push_back(extent == -1 ? 1 : extent.substitute(symbols));
    fresh_shape() = AX_TRY(stretch(shape(), target));
    return {};
  }

  Status operator()(const Slice& op) {
    Shape& sliced = result().shape;
    for (const Slice::Range& range : op.ranges) {
      Extent& extent = sliced[from_front(range.axis, rank())];
      extent = extent.is_static() ? window_of(range, extent.value()).count
                                  : Extent::sliced(extent, range.start, range.end, range.step);
    }
    return {};
  }

  Status operator()(const Concat& op) {
    out.axis = from_front(op.axis, rank());
    Shape& joined = result().shape;
    for (size_t i = 1; i < operands.size(); ++i) {
      Shape other = shape(i);
      joined[out.axis] = joined[out.axis] + other[out.axis];
      other[out.axis] = joined[out.axis];
      if (other != joined) return invalid("{} and {} do not join", format_as(shape()), format_as(shape(i)));
    }
    return {};
  }

  Status operator()(const Split& op) {
    out.axis = from_front(op.axis, rank());
    Extent rest = shape()[out.axis];
    for (const int64_t size : op.sizes) {
      result().shape[out.axis] = size;
      rest = rest - size;
    }
    if (rest != 0) return invalid("the sizes do not cover extent {}", shape()[out.axis]);
    return {};
  }

  Status operator()(const Pad& op) {
    Shape& padded = result().shape;
    for (const Pad::Margin& margin : op.margins) {
      Extent& extent = padded[from_front(margin.axis, rank())];
      const bool repeats = op.mode != Pad::Mode::constant && (margin.before > 0 || margin.after > 0);
      if (repeats && extent == 0) return invalid("an empty axis has nothing to repeat");
      extent = extent + margin.before + margin.after;
    }
    return {};
  }

  Status operator()(const Gather& op) {
    out.axis = from_front(op.axis, rank());
    Shape& picked = fresh_shape();
    for (int axis = 0; axis < rank(); ++axis) {
      if (axis == out.axis) {
        std::ranges::copy(shape(1), std::back_inserter(picked));
      } else {
        picked.push_back(shape()[axis]);
      }
    }
    return {};
  }

  Status operator()(const Pointwise& op) {
    Type& type = result();
    for (size_t i = 1; i < operands.size(); ++i) {
      if (shape(i) != type.shape) type.shape = AX_TRY(stretch(type.shape, shape(i)));
    }
    type.dtype = op.function->has(PointwiseFunction::yields_bool) ? DType::boolean : operands.back()->dtype;
    return {};
  }

  Status operator()(const Cast& op) {
    result().dtype = op.to;
    return {};
  }

  Status operator()(const Quantize& op) { return quantization(op.axis, op.to); }
  Status operator()(const Dequantize& op) { return quantization(op.axis, operands[1]->dtype); }

  Status quantization(int64_t axis, DType dtype) {
    result().dtype = dtype;
    if (shape(1).elements() == 1) return {};
    out.axis = from_front(axis, rank());
    if (shape(1)[0] != shape()[out.axis]) return invalid("the scales do not match the axis");
    return {};
  }

  // Every legal list means "the axes that some entry names", so the policies differ only in what they reject.
  Status operator()(const Reduce& op) {
    using enum Reduce::Kind;
    Shape& kept = fresh_shape();
    for (int axis = 0; axis < rank(); ++axis) {
      const bool reduced = op.axes.empty() ? !op.noop_if_empty : lists(op.axes, axis, rank());
      out.reduced.push_back(reduced);
      if (!reduced || op.keep_dims) kept.push_back(reduced ? 1 : shape()[axis]);
      const bool needs_element = op.kind == argmax || ((op.kind == max || op.kind == min) && dialect == Dialect::aten);
      if (reduced && needs_element && shape()[axis] == 0) return invalid("axis {} is empty", axis);
    }
    DType& dtype = out.results[0].dtype;
    const bool totals = op.kind == sum || op.kind == sum_squares || op.kind == product;
    if (is_float(dtype) && (totals || op.kind == mean)) {
      out.accumulator = op.accumulator != DType::unknown ? op.accumulator : dtype == DType::f64 ? dtype : DType::f32;
    }
    if (totals && is_integer(dtype) && dtype != DType::i64) dtype = DType::i32;
    if (op.kind == argmax) dtype = DType::i64;
    return {};
  }

  Status operator()(const Softmax& op) {
    out.axis = from_front(op.axis, rank());
    result();
    return {};
  }

  Status operator()(const MatMul&) {
    Shape left = shape(0);
    Shape right = shape(1);
    if (rank(0) == 1) left.insert(left.begin(), 1);
    if (rank(1) == 1) right.push_back(1);
    Extent& inner_right = right[right.size() - 2];
    if (left.back() != inner_right) return invalid("the inner extents {} and {} differ", left.back(), inner_right);
    left.back() = inner_right = 1;
    Shape& product = fresh_shape() = AX_TRY(stretch(left, right));
    if (rank(0) == 1) product.erase(product.end() - 2);
    if (rank(1) == 1) product.pop_back();
    return {};
  }
};

}  // namespace

Status read_geometry(const Op& op, const OperandTypes& operands, Dialect dialect, const Binding& symbols,
                     Geometry& out) {
  return std::visit(Reader{operands, dialect, symbols, out}, op);
}

Window window_of(const Slice::Range& range, int64_t extent) {
  if (extent == 0) return {};
  int64_t first = std::max<int64_t>(range.start < 0 ? range.start + extent : range.start, 0);
  int64_t stop = range.end < 0 ? range.end + extent : range.end;
  if (range.step > 0) {
    stop = std::min(stop, extent);
    if (stop <= first) return {};
    return {first, 1 + (stop - 1 - first) / range.step};
  }
  first = std::min(first, extent - 1);
  stop = std::max<int64_t>(stop, -1);
  if (stop >= first) return {};
  return {first, 1 - (first - 1 - stop) / range.step};
}

}  // namespace axcheck
