#include "axcheck/onnx/shape_values.h"

#include "axcheck/eval/fold.h"
#include "axcheck/eval/native.h"

namespace axcheck {
namespace {

struct ExtentArithmetic {
  using Scalar = PartialExtent;
  using Line = std::span<const PartialExtent>;

  static PartialExtent constant(DType dtype, Number value) {
    return is_float(dtype) ? PartialExtent() : Extent(value.whole);
  }

  static PartialExtent element(const Op& op, Signature signature, Line x) {
    if (is_float(signature.result) || !x[0]) return std::nullopt;
    if (is_pointwise(op, "where")) return x[0]->is_static() ? x[*x[0] != 0 ? 1 : 2] : std::nullopt;
    if (std::ranges::contains(x, PartialExtent())) return std::nullopt;
    if (std::ranges::all_of(x, [](const PartialExtent& extent) { return extent->is_static(); })) {
      std::array<Number, 3> numbers{};
      std::ranges::transform(x, numbers.begin(),
                             [](const PartialExtent& extent) { return Number::of_whole(extent->value()); });
      return exact_element(op, signature, std::span(numbers).first(x.size())).transform([](Number y) {
        return Extent(y.whole);
      });
    }
    return symbolic_element(op, signature, x).and_then([](const Extent& extent) {
      constexpr size_t kMostComplex = 16;
      return extent.complexity() <= kMostComplex ? PartialExtent(extent) : std::nullopt;
    });
  }

  static PartialExtent symbolic_element(const Op& op, Signature signature, Line x) {
    if (is_pointwise(op, "identity") || (is<Cast>(op) && size_of(signature.result) >= 4)) return x[0];
    if (is_pointwise(op, "add")) return *x[0] + *x[1];
    if (is_pointwise(op, "sub")) return *x[0] - *x[1];
    if (is_pointwise(op, "mul")) return *x[0] * *x[1];
    if (is_pointwise(op, "div")) return divide(*x[0], *x[1]);
    if (!is_pointwise(op, "equal")) return std::nullopt;
    if (*x[0] == *x[1]) return 1;
    // Exporters test extents against -1. No symbol is negative, so a difference of positive terms is never 0.
    const std::vector<Extent::Monomial> gap = (std::max(*x[0], *x[1]) - std::min(*x[0], *x[1])).monomials();
    const bool positive =
        gap.back().factors.empty() && std::ranges::all_of(gap, [](const auto& term) { return term.coefficient > 0; });
    return positive ? PartialExtent(0) : std::nullopt;
  }

  static PartialExtent reduce(const Reduce& op, Signature signature, Line line) {
    if (op.kind != Reduce::Kind::product) return std::nullopt;
    PartialExtent product = 1;
    for (const PartialExtent& factor : line)
      product = element(Pointwise::named("mul"), signature, std::array{product, factor});
    return product;
  }

  static PartialExtent dot(DType /*dtype*/, Line /*row*/, Line /*column*/) { return std::nullopt; }
  static void softmax(const Softmax& /*op*/, DType /*dtype*/, std::span<PartialExtent> line) {
    std::ranges::fill(line, std::nullopt);
  }
  static std::optional<int64_t> index(const PartialExtent& x) {
    return x && x->is_static() ? std::optional(x->value()) : std::nullopt;
  }
  static PartialExtent blend(Line /*values*/) { return std::nullopt; }
};

}  // namespace

ShapeValue ShapeValue::of(Array<PartialExtent> array, bool from_shape) {
  if (is_float(array.type.dtype) ||
      !std::ranges::all_of(array.data, [](const auto& x) { return ExtentArithmetic::index(x).has_value(); })) {
    return {{}, std::move(array), from_shape};
  }
  Tensor tensor(array.type.dtype, array.type.shape);
  for (size_t i = 0; i < array.data.size(); ++i) tensor.set(i, Number::of_whole(array.data[i]->value()));
  return {std::move(tensor), {}, from_shape};
}

std::optional<std::vector<Extent>> ShapeValue::extents() const {
  if (!is_integer(data ? data->dtype() : symbolic.type.dtype) || std::ranges::contains(symbolic.data, PartialExtent()))
    return std::nullopt;
  std::vector<Extent> values;
  values.reserve(symbolic.data.size());
  for (const PartialExtent& extent : symbolic.data) values.push_back(*extent);
  for (int64_t i = 0; data && i < data->size(); ++i) values.emplace_back(data->at(i).whole);
  return values;
}

std::vector<ShapeValue> apply_to_shape_values(const Op& op, std::span<const ShapeValue* const> operands) {
  const bool from_shape = std::ranges::any_of(operands, &ShapeValue::from_shape);
  const Budget budget{4 * kLargestResolvedValue};
  std::vector<ShapeValue> results;
  if (std::ranges::all_of(operands, [](const ShapeValue* operand) { return static_cast<bool>(operand->data); })) {
    TensorOperands tensors;
    for (const ShapeValue* operand : operands) tensors.push_back(&*operand->data);
    for (Tensor& tensor : run_op(op, tensors, Dialect::onnx, budget).value_or(Tensors()))
      results.push_back({std::move(tensor), {}, from_shape});
    return results;
  }
  ExtentArithmetic arithmetic;
  Evaluator evaluator(arithmetic, Dialect::onnx, {}, budget);
  std::vector<Arrays<PartialExtent>> loaded(operands.size());
  decltype(evaluator)::Operands arrays;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i]->data && !evaluator.apply(Constant{operands[i]->data}, {}, loaded[i])) return {};
    arrays.push_back(operands[i]->data ? loaded[i].data() : &operands[i]->symbolic);
  }
  Arrays<PartialExtent> computed;
  if (!evaluator.apply(op, arrays, computed)) return {};
  for (Array<PartialExtent>& array : computed) results.push_back(ShapeValue::of(std::move(array), from_shape));
  return results;
}

}  // namespace axcheck
