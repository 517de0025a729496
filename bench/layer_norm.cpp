// Is it worth turning sum(x) * (1/n) into mean(x), which is unsound once the input is resized? This times an f32
// LayerNorm with its two means computed either way.

#include <benchmark/benchmark.h>

#include "axcheck/ir/random.h"
#include "axcheck/kernels/kernels.h"
#include "benchmarks.h"

namespace axcheck::bench {
namespace {

constexpr std::array<int64_t, 3> kShape{128, 256, 512};
constexpr int64_t kSize = kShape[0] * kShape[1] * kShape[2];

class LayerNorm {
 public:
  LayerNorm(AxisSet axes, bool scales_sum) : axes_(axes.spelled()), scales_sum_(scales_sum) {
    for (const int64_t axis : axes_) kept_[axis] = 1;
    averages_.resize(kept_[0] * kept_[1] * kept_[2]);
  }

  void run(const std::vector<float>& input, std::vector<float>& output) {
    average(input);
    combine(input, output, [](float x, float mean) { return x - mean; });
    combine(output, squares_, [](float x, float /*mean*/) { return x * x; });
    average(squares_);
    for (float& variance : averages_) variance = 1 / std::sqrt(variance + 1e-5F);
    combine(output, output, [](float x, float scale) { return x * scale; });
  }

 private:
  void average(const std::vector<float>& data) {
    kernels::reduce({std::as_bytes(std::span(data)), DType::f32, kShape},
                    scales_sum_ ? Reduce::Kind::sum : Reduce::Kind::mean, {axes_.data(), axes_.size()},
                    AxisPolicy::strict, std::as_writable_bytes(std::span(averages_)))
        .value();
    if (!scales_sum_) return;
    const float scale = static_cast<float>(averages_.size()) / kSize;
    for (float& sum : averages_) sum *= scale;
  }

  /// Applies `function` to each element and the average that broadcasts to it.
  void combine(const std::vector<float>& from, std::vector<float>& to, auto function) const {
    for (int64_t row = 0; row < kShape[0] * kShape[1]; ++row) {
      const float* averages = &averages_[(row / kShape[1] % kept_[0] * kept_[1] + row % kept_[1]) * kept_[2]];
      const float* in = &from[row * kShape[2]];
      float* out = &to[row * kShape[2]];
      if (kept_[2] == 1) {
        std::transform(in, in + kShape[2], out, [&, only = *averages](float x) { return function(x, only); });
      } else {
        std::transform(in, in + kShape[2], averages, out, function);
      }
    }
  }

  Spelled axes_;
  bool scales_sum_;
  std::array<int64_t, 3> kept_ = kShape;
  std::vector<float> averages_;
  std::vector<float> squares_ = std::vector<float>(kSize);
};

/// Checks the group that holds the first element, in doubles.
bool is_normalised(const std::vector<float>& input, const std::vector<float>& output, AxisSet axes) {
  const auto extent = [&](int axis) { return axes.contains({axis}) ? kShape[axis] : 1; };
  const int64_t count = extent(0) * extent(1) * extent(2);
  const auto place = [&](int64_t i) {
    return (i / extent(2) / extent(1) * kShape[1] + i / extent(2) % extent(1)) * kShape[2] + i % extent(2);
  };
  double mean = 0;
  double variance = 0;
  for (int64_t i = 0; i < count; ++i) mean += input[place(i)] / static_cast<double>(count);
  for (int64_t i = 0; i < count; ++i) variance += std::pow(input[place(i)] - mean, 2) / static_cast<double>(count);
  return std::ranges::all_of(std::views::iota(int64_t{0}, count), [&](int64_t i) {
    return std::abs(output[place(i)] - (input[place(i)] - mean) / std::sqrt(variance + 1e-5)) < 1e-4;
  });
}

void measure(benchmark::State& state, AxisSet axes, bool scales_sum) {
  std::vector<float> input(kSize);
  std::vector<float> output(kSize);
  std::ranges::generate(input, [random = Random(0)] mutable { return static_cast<float>(random.uniform(-1, 1)); });
  LayerNorm layer(axes, scales_sum);
  layer.run(input, output);
  const bool is_wrong = !is_normalised(input, output, axes);
  found_a_fault = found_a_fault || is_wrong;
  state.counters["wrong"] = is_wrong;
  for ([[maybe_unused]] const auto iteration : state) {
    layer.run(input, output);
    benchmark::DoNotOptimize(output.data());
  }
}

}  // namespace

void register_layer_norm() {
  for (unsigned mask = 1; mask < 8; ++mask) {
    const AxisSet axes = AxisSet::from_mask(mask);
    std::string letters;
    for (const int64_t axis : axes.spelled()) letters += "MNK"[axis];
    for (const bool scales_sum : {false, true}) {
      const std::string name = fmt::format("layernorm/{}/{}", letters, scales_sum ? "scaled_sum" : "mean");
      benchmark::RegisterBenchmark(name, measure, axes, scales_sum)->UseRealTime()->Unit(benchmark::kMillisecond);
    }
  }
}

}  // namespace axcheck::bench
