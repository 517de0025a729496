#include "axcheck/kernels/kernels.h"

#include "axcheck/eval/fold.h"
#include "axcheck/ir/text.h"
#include "axcheck/laws/laws.h"

namespace axcheck::laws {
namespace {

Spelled draw_extents(Choices& choices) {
  constexpr int64_t kMostElements = 20'000;
  Spelled extents;
  for (int64_t rank = choices.between(0, kMaxRank), room = kMostElements; rank > 0; --rank) {
    const int64_t wanted = choices.percent(2) ? 0 : choices.pick({1, 2, 3, 4, 5, 7, 8, 16, 17, 64, 65, 192});
    extents.push_back(std::min(wanted, room));
    room /= std::max<int64_t>(extents.back(), 1);
  }
  choices.shuffle(extents);
  return extents;
}

/// Any bits at all, or for floating arithmetic moderate numbers and now and then a special one.
Tensor draw_data(Choices& choices, DType dtype, const Spelled& extents, bool any_bits) {
  Tensor data(dtype, Shape(extents.begin(), extents.end()));
  Random random(choices.below(256));
  for (size_t i = 0; i < data.bytes().size(); ++i) {
    data.mutable_data()[i] = static_cast<std::byte>(random.below(dtype == DType::boolean ? 2 : 256));
  }
  if (any_bits || !is_float(dtype) || data.size() == 0) return data;
  for (int64_t i = 0; i < data.size(); ++i) data.set(i, Number::of_real(random.uniform(0.97, 1.03)));
  if (choices.percent(25)) {
    const auto special = choices.pick<double>({NAN, INFINITY, -INFINITY, 0, -3});
    data.set(static_cast<int64_t>(random.below(data.size())), Number::of_real(special));
  }
  return data;
}

bool is_close(DType dtype, Number got, Number wanted) {
  if (!is_float(dtype)) return got.whole == wanted.whole;
  if (!std::isfinite(wanted.real)) return std::isnan(wanted.real) ? std::isnan(got.real) : got.real == wanted.real;
  const double roundoff = dtype == DType::f64 ? 1e-12 : std::max(2 * unit_roundoff(dtype), 1e-5);
  return std::abs(got.real - wanted.real) <= roundoff * (std::abs(wanted.real) + 1);
}

Op draw_op(Choices& choices, DType dtype, int rank) {
  using enum Reduce::Kind;
  Spelled axes = AxisSet::all(rank).spelled();
  choices.shuffle(axes);
  for (int64_t& axis : axes) axis -= choices.percent(25) ? rank : 0;
  if (choices.percent(50)) return Permute{axes};
  axes.resize(choices.between(0, rank));
  if (axes.size() < kMaxRank && choices.percent(25)) axes.push_back(choices.between(-rank - 2, rank + 1));
  const auto kind = choices.pick({max, min, sum, mean, sum_squares, product});
  Reduce reduce{dtype == DType::boolean && kind != min ? max : kind, axes, false, true};
  if (is_float(dtype) && kind != max && kind != min) reduce.accumulator = DType::f64;
  return reduce;
}

}  // namespace

Status kernels_match_reference(Choices& choices) {
  using enum DType;
  const DType dtype = choices.pick({f32, f32, f16, bf16, f64, i8, u8, i16, i32, i64, boolean});
  const Spelled extents = draw_extents(choices);
  const Op op = draw_op(choices, dtype, static_cast<int>(extents.size()));
  const Tensor data = draw_data(choices, dtype, extents, is<Permute>(op));
  const Tensor wanted = AX_TRY(run_op(op, {&data}, Dialect::tflite)).front();

  const size_t skew = choices.percent(30) ? choices.between(1, 7) : 0;
  std::vector<std::byte> source_buffer(skew);
  source_buffer.append_range(data.bytes());
  std::vector<std::byte> result_buffer(skew + wanted.bytes().size());
  const kernels::Source source{std::span(source_buffer).subspan(skew), dtype, {extents.data(), extents.size()}};
  const std::span<std::byte> result = std::span(result_buffer).subspan(skew);
  if (const auto* reduce = std::get_if<Reduce>(&op)) {
    const std::span axes(reduce->axes.data(), reduce->axes.size());
    AX_TRY(kernels::reduce(source, reduce->kind, axes, AxisPolicy::lenient, result));
  } else {
    AX_TRY(kernels::permute(source, {std::get<Permute>(op).order.data(), extents.size()}, result));
  }

  const Tensor got = Tensor::copy_of(wanted.type(), result);
  for (int64_t i = 0; got != wanted && i < got.size(); ++i) {
    if (is<Permute>(op) || !is_close(got.dtype(), got.at(i), wanted.at(i))) {
      return invalid("{} {} of {} differs from the reference", name_of(op), attributes_text(op, TextStyle::whole),
                     data.type());
    }
  }
  return {};
}

}  // namespace axcheck::laws
