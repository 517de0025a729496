#include "axcheck/kernels/kernels.h"

#include <fmt/ranges.h>

#include <boost/scope/scope_exit.hpp>
#include <cstring>

#include "axcheck/eval/fold.h"
#include "axcheck/ir/text.h"
#include "axcheck/kernels/copy/onednn.h"
#include "axcheck/kernels/machine.h"
#include "axcheck/laws/laws.h"

namespace axcheck::laws {
namespace {

using kernels::kLineBytes;

Spelled draw_extents(Choices& choices) {
  Spelled extents;
  int64_t room = choices.pick({500, 5'000, 5'000, 60'000});
  for (int64_t rank = choices.percent(70) ? choices.between(2, 4) : choices.between(0, kMaxRank); rank > 0; --rank) {
    const int64_t usual = choices.pick({1, 2, 2, 3, 3, 4, 5, 7, 8, 16, 17, 32, 64, 65, 128, 192, 300});
    const int64_t wanted = choices.percent(1) ? 0 : choices.percent(20) ? choices.between(1, 80) : usual;
    extents.push_back(rank == 1 && choices.percent(40) ? room : std::min(wanted, room));
    room /= std::max<int64_t>(extents.back(), 1);
  }
  choices.shuffle(extents);
  return extents;
}

/// Any bits at all, or for floating arithmetic moderate numbers and now and then a special one.
Tensor draw_data(Choices& choices, DType dtype, const Spelled& extents, const Op& op) {
  Tensor data(dtype, Shape(extents.begin(), extents.end()));
  Random random(choices.below(256));
  for (size_t i = 0; i < data.bytes().size(); ++i) {
    data.mutable_data()[i] = static_cast<std::byte>(random.below(dtype == DType::boolean ? 2 : 256));
  }
  if (is<Permute>(op) || !is_float(dtype) || data.size() == 0) return data;
  const Reduce::Kind kind = std::get<Reduce>(op).kind;
  const bool picks = kind == Reduce::Kind::max || kind == Reduce::Kind::min;
  const double middle = picks ? choices.pick({-1, 0, 1}) : choices.pick({-1, 1});
  const double spread = kind == Reduce::Kind::product ? 0.03 : 0.5;
  for (int64_t i = 0; i < data.size(); ++i) data.set(i, Number::of_real(middle + random.uniform(-spread, spread)));
  if (choices.percent(25)) {
    const auto special = choices.pick<double>({NAN, -NAN, INFINITY, -INFINITY, 0, -3});
    data.set(static_cast<int64_t>(random.below(data.size())), Number::of_real(special));
  }
  return data;
}

Op draw_op(Choices& choices, DType dtype, int rank) {
  using enum Reduce::Kind;
  Spelled axes = AxisSet::all(rank).spelled();
  choices.shuffle(axes);
  for (int64_t& axis : axes) axis -= choices.percent(25) ? rank : 0;
  if (choices.percent(50)) return Permute{axes};
  axes.resize(choices.between(rank == 0 || choices.percent(10) ? 0 : 1, rank));
  if (axes.size() < kMaxRank && choices.percent(10)) axes.push_back(choices.between(-rank - 2, rank + 1));
  const auto kind = choices.pick({max, min, sum, mean, sum_squares, product});
  Reduce reduce{dtype == DType::boolean && kind != min ? max : kind, axes, false, true};
  if (is_float(dtype) && kind != max && kind != min) reduce.accumulator = DType::f64;
  return reduce;
}

/// Bytes at some distance from a cache line, which end where their allocation does, so that a sanitizer sees a step
/// past them. Those before them are checked by hand.
class Buffer {
 public:
  Buffer(Choices& choices, size_t size)
      : skew_(choices.percent(50) ? 0 : choices.pick({1, 3, 4, 8, 16, 32, 48, 63})),
        size_(size),
        storage_(new (std::align_val_t(kLineBytes)) std::byte[skew_ + size]) {
    clear();
  }

  std::span<std::byte> bytes() const { return {storage_.get() + skew_, size_}; }
  void clear() { std::memset(storage_.get(), std::to_integer<int>(kFiller), skew_ + size_); }
  bool is_intact() const { return std::count(storage_.get(), storage_.get() + skew_, kFiller) == skew_; }

 private:
  /// A NaN in every floating type.
  static constexpr std::byte kFiller{0xFF};
  struct Delete {
    void operator()(std::byte* bytes) const { operator delete[](bytes, std::align_val_t(kLineBytes)); }
  };
  size_t skew_;
  size_t size_;
  std::unique_ptr<std::byte[], Delete> storage_;
};

struct Layout {
  Spelled strides;
  int64_t offset = 0;
  int64_t size = 1;
};

/// Dense, or with axes that are reordered, stepped over, padded, reversed or broadcast.
Layout draw_layout(Choices& choices, const Spelled& extents, bool is_dense) {
  Layout layout{Spelled(extents.size())};
  Spelled order = AxisSet::all(extents.size()).spelled();
  if (!is_dense && choices.percent(50)) choices.shuffle(order);
  int64_t stride = 1;
  for (const int64_t axis : order | std::views::reverse) {
    enum Twist : uint8_t { none, stepped, padded, reversed, broadcast };
    const Twist twist = is_dense || choices.percent(60) ? none : choices.pick({stepped, padded, reversed, broadcast});
    if (twist == broadcast) continue;
    if (twist == stepped && stride < 10'000) stride *= choices.between(2, 3);
    layout.strides[axis] = twist == reversed ? -stride : stride;
    layout.offset += twist == reversed ? stride * (extents[axis] - 1) : 0;
    layout.size += stride * (extents[axis] - 1);
    stride *= extents[axis] + (twist == padded ? choices.between(1, 3) : 0);
  }
  return std::ranges::contains(extents, 0) ? Layout{layout.strides, 0, 0} : layout;
}

/// Puts `data` into the view, and then makes it what the view shows, which differs where an axis is broadcast.
void lay_out(Tensor& data, const Spelled& extents, const Layout& layout, std::span<std::byte> bytes) {
  const int64_t width = size_of(data.dtype());
  std::vector<int64_t> places(data.size(), layout.offset);
  for (int64_t i = 0; i < std::ssize(places); ++i) {
    for (int64_t axis = std::ssize(extents), left = i; axis-- > 0; left /= extents[axis]) {
      places[i] += left % extents[axis] * layout.strides[axis];
    }
    std::memcpy(&bytes[places[i] * width], data.mutable_data() + i * width, width);
  }
  for (size_t i = 0; i < places.size(); ++i)
    std::memcpy(data.mutable_data() + i * width, &bytes[places[i] * width], width);
}

kernels::Tuning draw_tuning(Choices& choices) {
  using kernels::Tuning;
  const auto bytes = [&] { return choices.pick<int64_t>({16, 64, 100, 128, 256, 1024}); };
  return {{bytes(), bytes(), bytes() * choices.pick({1, 4, 32})}, choices.percent(50),
          static_cast<Tuning::Prefetch>(choices.below(3)),        static_cast<Tuning::Writes>(choices.below(3)),
          static_cast<kernels::Patch>(choices.below(3)),          choices.percent(25)};
}

kernels::Copy copy_for(const kernels::Source& source, const Permute& op, const Layout& layout) {
  const int64_t width = size_of(source.dtype);
  kernels::Copy copy{{}, width};
  for (const int64_t entry : op.order | std::views::reverse) {
    const int axis = from_front(entry, static_cast<int>(op.order.size()));
    copy.dims.push_back({source.shape[axis], layout.strides[axis] * width, copy.bytes()});
  }
  return kernels::simplified(copy);
}

bool is_close(DType dtype, Number got, Number wanted) {
  if (!is_float(dtype)) return got.whole == wanted.whole;
  if (!std::isfinite(wanted.real)) return std::isnan(wanted.real) ? std::isnan(got.real) : got.real == wanted.real;
  const double roundoff = dtype == DType::f64 ? 1e-11 : std::max(2 * unit_roundoff(dtype), 1e-5);
  return std::abs(got.real - wanted.real) <= roundoff * (std::abs(wanted.real) + 1);
}

bool holds(const Buffer& result, const Tensor& wanted, bool is_exact) {
  const Tensor got = Tensor::copy_of(wanted.type(), result.bytes());
  if (!result.is_intact()) return false;
  if (got == wanted || is_exact) return got == wanted;
  return std::ranges::all_of(std::views::iota(int64_t{0}, got.size()),
                             [&](int64_t i) { return is_close(got.dtype(), got.at(i), wanted.at(i)); });
}

}  // namespace

Status kernels_match_reference(Choices& choices) {
  using enum DType;
  const DType dtype = choices.pick({f32, f32, f16, bf16, f64, i8, u8, i16, u16, i32, i64, boolean});
  const Spelled extents = draw_extents(choices);
  const Op op = draw_op(choices, dtype, static_cast<int>(extents.size()));
  Tensor data = draw_data(choices, dtype, extents, op);
  const bool is_dense = choices.percent(60);
  const Layout layout = draw_layout(choices, extents, is_dense);
  const Buffer input(choices, layout.size * size_of(dtype));
  lay_out(data, extents, layout, input.bytes());
  const kernels::Source source{input.bytes(),
                               dtype,
                               {extents.data(), extents.size()},
                               {layout.strides.data(), is_dense ? 0 : extents.size()},
                               layout.offset};
  const Tensor wanted = AX_TRY(run_op(op, {&data}, Dialect::tflite)).front();
  Buffer result(choices, wanted.bytes().size());

  const std::vector<std::string_view> sets = kernels::instruction_sets();
  const boost::scope::scope_exit restore([&] { std::ignore = kernels::use_instruction_set(sets[0]); });
  for (const std::string_view set : sets) {
    const auto check = [&](std::string_view how) -> Status {
      const bool is_right = holds(result, wanted, is<Permute>(op));
      result.clear();
      if (is_right) return {};
      return invalid("{} {} of {} with strides {} differs from the reference, on {} and {}", name_of(op),
                     attributes_text(op, TextStyle::whole), data.type(), layout.strides, set, how);
    };
    AX_TRY(kernels::use_instruction_set(set));
    if (const auto* reduce = std::get_if<Reduce>(&op)) {
      const std::span axes(reduce->axes.data(), reduce->axes.size());
      AX_TRY(kernels::reduce(source, reduce->kind, axes, AxisPolicy::lenient, result.bytes(), {.threads = 1}));
      AX_TRY(check("planned by rule"));
      continue;
    }
    const auto& permute = std::get<Permute>(op);
    AX_TRY(kernels::permute(source, {permute.order.data(), extents.size()}, result.bytes(), {1, /*tune=*/false}));
    AX_TRY(check("planned by rule"));
    if (data.size() == 0) continue;

    // Small tiles bring out, on small tensors, all that the planner does with large ones.
    const kernels::Copy copy = copy_for(source, permute, layout);
    const kernels::Buffers buffers{&source.bytes[layout.offset * size_of(dtype)], std::to_address(source.bytes.end()),
                                   result.bytes().data()};
    for (int left = 4; left > 0; --left) {
      kernels::CopyPlan(copy, draw_tuning(choices), alignment_of(buffers)).run(buffers, 1);
      AX_TRY(check("tuned at random"));
    }
    if (const auto reorder = choices.percent(10) ? plan_reorder(copy, alignment_of(buffers), 1) : nullptr) {
      reorder(buffers);
      AX_TRY(check("through oneDNN"));
    }
  }
  return {};
}

}  // namespace axcheck::laws
