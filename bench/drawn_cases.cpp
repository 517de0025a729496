#include "axcheck/generate/choices.h"
#include "cases.h"

namespace axcheck::bench {
namespace {

/// Short axes and one that takes up the rest, or long axes that share the elements about evenly.
Shape draw_shape(Choices& choices, double elements) {
  const int rank = choices.pick({2, 3, 3, 4, 4, 4, 5, 6});
  const bool is_round = choices.percent(50);
  Shape shape;
  for (int left = rank; left > 0; --left) {
    const double share = std::pow(elements, (left == 1 ? 100 : choices.between(60, 130)) / (100.0 * left));
    int64_t extent =
        left > 1 && choices.percent(20) ? choices.between(2, 7) : std::max<int64_t>(std::llround(share), 2);
    if (is_round && extent >= 12) extent = (extent + 8) / 16 * 16;
    shape.emplace_back(extent);
    elements /= static_cast<double>(extent);
  }
  choices.shuffle(shape);
  return shape;
}

KernelCase draw_case(Choices& choices, int number) {
  using enum DType;
  using enum Reduce::Kind;
  const bool permutes = number % 2 == 0;
  const DType dtype = choices.pick({f32, f32, f32, f16, bf16, i8, i8, permutes ? i64 : i32});
  const Type source{dtype, draw_shape(choices, std::exp2(choices.between(100, 260) / 10.0) / size_of(dtype))};
  Spelled axes = AxisSet::all(source.rank()).spelled();
  while (std::ranges::is_sorted(axes)) choices.shuffle(axes);
  if (!permutes) axes.resize(choices.between(1, source.rank() - 1));
  const Op op = permutes ? Op(Permute{}) : Op(Reduce{choices.pick({sum, sum, mean, mean, sum_squares, max, min})});
  return *make_case(fmt::format("drawn{}", number), source, op, axes);
}

}  // namespace

KernelCases draw_cases(int count, uint64_t seed) {
  Choices choices(seed);
  KernelCases cases;
  for (int number = 0; number < count; ++number) cases.push_back(draw_case(choices, number));
  return cases;
}

}  // namespace axcheck::bench
