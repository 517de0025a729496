#include "axcheck/kernels/kernels.h"

#include <sys/mman.h>

#include <boost/scope/scope_exit.hpp>
#include <numeric>

#include "axcheck/kernels/machine.h"
#include "axcheck/laws/laws.h"
#include "support.h"

namespace axcheck {
namespace {

using enum Reduce::Kind;
using Integers = std::vector<int64_t>;

template <class Out, class In>
Out reduced(DType dtype, Reduce::Kind kind, const std::vector<In>& data) {
  Out result{};
  const Integers shape{std::ssize(data)};
  must(kernels::reduce({std::as_bytes(std::span(data)), dtype, shape}, kind, Integers{0}, AxisPolicy::strict,
                       std::as_writable_bytes(std::span(&result, 1))));
  return result;
}

/// Runs each example on every instruction set of this CPU.
class Kernels : public testing::TestWithParam<std::string_view> {
  void SetUp() override { must(kernels::use_instruction_set(GetParam())); }
  void TearDown() override { must(kernels::use_instruction_set(kernels::instruction_sets()[0])); }
};
INSTANTIATE_TEST_SUITE_P(, Kernels, testing::ValuesIn(kernels::instruction_sets()));

TEST(KernelLaws, MatchTheReference) {
  for (uint64_t seed = 0; seed < 4000; ++seed) {
    Choices choices(seed);
    must(within(fmt::format("seed {}", seed), laws::kernels_match_reference(choices)));
  }
}

// oneDNN, called plainly, gets each of these wrong.

TEST_P(Kernels, ANanWinsAMaxWhereverItStands) {
  for (const size_t place : {0, 100, 255}) {
    std::vector<float> data(256, 1);
    data[place] = NAN;
    EXPECT_TRUE(std::isnan(reduced<float>(DType::f32, max, data)));
  }
}

TEST_P(Kernels, TheMaxOfMinusInfinitiesIsMinusInfinity) {
  EXPECT_EQ(reduced<float>(DType::f32, max, std::vector<float>(256, -INFINITY)), -INFINITY);
}

TEST_P(Kernels, LongSumsDoNotStall) {
  EXPECT_EQ(reduced<float>(DType::f32, sum, std::vector<float>(1 << 25, 1)), 1 << 25);
}

TEST_P(Kernels, IntegersStayExact) {
  EXPECT_EQ(reduced<int32_t>(DType::i32, max, std::vector<int32_t>{16777217, 3}), 16777217);
  EXPECT_EQ(reduced<int32_t>(DType::i32, sum, std::vector<int32_t>{16777216, 1}), 16777217);
  EXPECT_EQ(reduced<int32_t>(DType::i8, sum, std::vector<int8_t>(100, 100)), 10000);
}

TEST_P(Kernels, TheErrorOfALongSumDoesNotGrow) {
  EXPECT_NEAR(reduced<float>(DType::f32, mean, std::vector<float>(5'000'003, 0.1F)), 0.1F, 4e-7);
}

TEST_P(Kernels, TheLargestIntegersDoNotOverflowAMean) {
  for (const size_t count : {255, 256, 257, 4095, 32768, 100'000}) {
    EXPECT_EQ(reduced<int8_t>(DType::i8, mean, std::vector<int8_t>(count, -128)), -128);
    EXPECT_EQ(reduced<uint8_t>(DType::u8, mean, std::vector<uint8_t>(count, 255)), 255);
    EXPECT_EQ(reduced<int32_t>(DType::i32, mean, std::vector<int32_t>(count, INT32_MIN)), INT32_MIN);
    EXPECT_EQ(reduced<int64_t>(DType::i64, mean, std::vector<int64_t>(count, INT64_MAX)), INT64_MAX);
  }
}

TEST_P(Kernels, AnEmptyAxisGivesTheIdentity) {
  EXPECT_EQ(reduced<float>(DType::f32, sum, std::vector<float>()), 0);
  EXPECT_EQ(reduced<float>(DType::f32, max, std::vector<float>()), -INFINITY);
  EXPECT_TRUE(std::isnan(reduced<float>(DType::f32, mean, std::vector<float>())));
  EXPECT_EQ(reduced<int8_t>(DType::i8, min, std::vector<int8_t>()), 127);
}

TEST_P(Kernels, EverySixteenBitFloatSurvivesAReduction) {
  // Each number beside a zero for a sum, and beside itself for the others.
  for (const DType dtype : {DType::f16, DType::bf16}) {
    for (const Reduce::Kind kind : {sum, max, min}) {
      std::vector<uint16_t> bits(2 << 16);
      std::iota(bits.begin(), kind == sum ? bits.begin() + (1 << 16) : bits.end(), 0);
      const Tensor data = Tensor::copy_of({dtype, {2, 1 << 16}}, std::as_bytes(std::span(bits)));
      Tensor result(dtype, {1 << 16});
      must(kernels::reduce({data.bytes(), dtype, Integers{2, 1 << 16}}, kind, Integers{0}, AxisPolicy::strict,
                           {result.mutable_data(), result.bytes().size()}));
      for (int64_t i = 0; i < 1 << 16; ++i) {
        const double wanted = data.at(i).real;
        ASSERT_TRUE(std::isnan(wanted) ? std::isnan(result.at(i).real) : result.at(i).real == wanted) << i;
      }
    }
  }
}

TEST_P(Kernels, SumsDoNotDependOnTheThreads) {
  const Integers shape{37, 141, 7, 33};
  std::vector<float> data(size_t{37} * 141 * 7 * 33);
  std::ranges::generate(data, [random = Random(0)] mutable { return static_cast<float>(random.uniform(0, 1)); });
  const double total = std::accumulate(data.begin(), data.end(), 0.0);
  for (unsigned mask = 1; mask < 16; ++mask) {
    const Spelled axes = AxisSet::from_mask(mask).spelled();
    size_t outputs = data.size();
    for (const int64_t axis : axes) outputs /= shape[axis];
    const auto sums_on = [&](int threads) {
      std::vector<float> sums(outputs);
      must(kernels::reduce({std::as_bytes(std::span(data)), DType::f32, shape}, sum, {axes.data(), axes.size()},
                           AxisPolicy::strict, std::as_writable_bytes(std::span(sums)), {threads}));
      return sums;
    };
    const std::vector<float> alone = sums_on(1);
    EXPECT_NEAR(std::accumulate(alone.begin(), alone.end(), 0.0), total, total * 1e-6) << mask;
    EXPECT_TRUE(sums_on(2) == alone && sums_on(3) == alone) << mask;
  }
}

TEST_P(Kernels, EveryCallOfATunedPermuteIsRight) {
  constexpr int64_t kRows = 304;
  constexpr int64_t kColumns = 331;
  std::vector<uint32_t> data(kRows * kColumns);
  std::iota(data.begin(), data.end(), 0x7F800000);  // signalling NaNs
  std::vector<uint32_t> wanted(data.size());
  for (size_t i = 0; i < data.size(); ++i) wanted[i] = data[i % kRows * kColumns + i / kRows];
  for (int call = 0; call <= kernels::kTuningCalls; ++call) {
    std::vector<uint32_t> result(data.size());
    must(kernels::permute({std::as_bytes(std::span(data)), DType::f32, Integers{kRows, kColumns}}, Integers{1, 0},
                          std::as_writable_bytes(std::span(result)), {.threads = 3}));
    ASSERT_TRUE(result == wanted) << call;
  }
}

TEST_P(Kernels, PermutesKeepEverySixteenBitPattern) {
  std::vector<uint16_t> data(1 << 16);
  std::iota(data.begin(), data.end(), 0);
  for (const DType dtype : {DType::f16, DType::bf16}) {
    std::vector<uint16_t> result(data.size());
    must(kernels::permute({std::as_bytes(std::span(data)), dtype, Integers{256, 256}}, Integers{1, 0},
                          std::as_writable_bytes(std::span(result))));
    for (size_t i = 0; i < result.size(); ++i) ASSERT_EQ(result[i], i % 256 * 256 + i / 256);
  }
}

// The source is zeros that take no memory, but for a few marks.
TEST(LargeKernels, TakeOverTwoToTheThirtyOneElements) {
  constexpr int64_t kRows = 46'400;
  constexpr int64_t kColumns = 46'351;
  constexpr size_t kSize = kRows * kColumns;
  static_assert(kSize > INT32_MAX);
  void* const pages = mmap(nullptr, 2 * kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(pages, MAP_FAILED);
  const boost::scope::scope_exit unmap([&] { munmap(pages, 2 * kSize); });
  madvise(pages, 2 * kSize, MADV_HUGEPAGE);
  const std::span data(static_cast<std::byte*>(pages), kSize);
  const std::span result(data.data() + kSize, kSize);
  const std::vector<std::pair<int64_t, int64_t>> marks{
      {0, 1}, {5, kColumns - 1}, {kRows - 2, 7}, {kRows - 1, kColumns - 1}};
  for (const auto [row, column] : marks) data[row * kColumns + column] = std::byte{9};

  const Integers shape{kRows, kColumns};
  must(kernels::permute({data, DType::u8, shape}, Integers{1, 0}, result));
  for (const auto [row, column] : marks) EXPECT_EQ(result[column * kRows + row], std::byte{9});
  const auto sums = [&](std::span<const std::byte> bytes, const Integers& axes, size_t count) {
    std::vector<int32_t> totals(count);
    must(kernels::reduce({bytes, DType::u8, shape}, sum, axes, AxisPolicy::strict,
                         std::as_writable_bytes(std::span(totals))));
    return totals;
  };
  EXPECT_EQ(sums(result, {0, 1}, 1)[0], 36);
  EXPECT_EQ(sums(data, {0}, kColumns).back(), 18);
  EXPECT_EQ(sums(data, {1}, kRows).back(), 9);
}

TEST_P(Kernels, BadCallsAreNamed) {
  std::array<std::byte, 6> data{};
  std::array<std::byte, 6> result{};
  const Integers shape{2, 3};
  const kernels::Source source{data, DType::u8, shape};
  EXPECT_THAT(error_of(kernels::permute(source, Integers{1, 1}, result)), HasSubstr("permute: invalid permutation"));
  EXPECT_THAT(error_of(kernels::permute(source, Integers{1, 0}, data)), HasSubstr("overlap"));
  EXPECT_THAT(error_of(kernels::reduce(source, max, Integers{1}, AxisPolicy::strict, result)),
              HasSubstr("the result has 6 bytes, but uint8[2] takes 2"));
  EXPECT_THAT(error_of(kernels::reduce(source, max, Integers{1, -1}, AxisPolicy::strict, result)), HasSubstr("twice"));

  const auto view_error = [&](const Integers& strides, int64_t offset) {
    return error_of(kernels::permute({data, DType::u8, shape, strides, offset}, Integers{1, 0}, result));
  };
  EXPECT_EQ(view_error({-3, -1}, 5), "no error");
  EXPECT_THAT(view_error({-3, -1}, 4), HasSubstr("has 6 bytes, but this view of it spans those from -1 to 5"));
  EXPECT_THAT(view_error({4, 1}, 0), HasSubstr("from 0 to 7"));
  EXPECT_THAT(view_error({1}, 0), HasSubstr("1 strides for 2 axes"));
  EXPECT_THAT(view_error({INT64_MIN, 1}, 0), HasSubstr("too large"));
  EXPECT_THAT(view_error({3, 1}, INT64_MAX), HasSubstr("too large"));
}

}  // namespace
}  // namespace axcheck
