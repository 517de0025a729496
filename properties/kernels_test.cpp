#include "axcheck/kernels/kernels.h"

#include <numeric>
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

RC_GTEST_PROP(Kernels, MatchTheReference, ()) {
  Choices choices(*rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>())));
  must(laws::kernels_match_reference(choices));
}

// oneDNN, called plainly, gets each of these wrong.

TEST(Kernels, ANanWinsAMaxWhereverItStands) {
  for (const size_t place : {0, 100, 255}) {
    std::vector<float> data(256, 1);
    data[place] = NAN;
    EXPECT_TRUE(std::isnan(reduced<float>(DType::f32, max, data)));
  }
}

TEST(Kernels, TheMaxOfMinusInfinitiesIsMinusInfinity) {
  EXPECT_EQ(reduced<float>(DType::f32, max, std::vector<float>(256, -INFINITY)), -INFINITY);
}

TEST(Kernels, LongSumsDoNotStall) {
  EXPECT_EQ(reduced<float>(DType::f32, sum, std::vector<float>(1 << 25, 1)), 1 << 25);
}

TEST(Kernels, IntegersStayExact) {
  EXPECT_EQ(reduced<int32_t>(DType::i32, max, std::vector<int32_t>{16777217, 3}), 16777217);
  EXPECT_EQ(reduced<int32_t>(DType::i32, sum, std::vector<int32_t>{16777216, 1}), 16777217);
  EXPECT_EQ(reduced<int32_t>(DType::i8, sum, std::vector<int8_t>(100, 100)), 10000);
}

TEST(Kernels, PermutesKeepEverySixteenBitPattern) {
  std::vector<uint16_t> data(1 << 16);
  std::iota(data.begin(), data.end(), 0);
  for (const DType dtype : {DType::f16, DType::bf16}) {
    std::vector<uint16_t> result(data.size());
    must(kernels::permute({std::as_bytes(std::span(data)), dtype, Integers{256, 256}}, Integers{1, 0},
                          std::as_writable_bytes(std::span(result))));
    for (size_t i = 0; i < result.size(); ++i) ASSERT_EQ(result[i], i % 256 * 256 + i / 256);
  }
}

TEST(Kernels, BadCallsAreNamed) {
  std::array<std::byte, 6> data{};
  std::array<std::byte, 6> result{};
  const Integers shape{2, 3};
  const kernels::Source source{data, DType::u8, shape};
  EXPECT_THAT(error_of(kernels::permute(source, Integers{1, 1}, result)), HasSubstr("permute: invalid permutation"));
  EXPECT_THAT(error_of(kernels::permute(source, Integers{1, 0}, data)), HasSubstr("overlap"));
  EXPECT_THAT(error_of(kernels::reduce(source, max, Integers{1}, AxisPolicy::strict, result)),
              HasSubstr("the result has 6 bytes, but uint8[2] takes 2"));
  EXPECT_THAT(error_of(kernels::reduce(source, max, Integers{1, -1}, AxisPolicy::strict, result)), HasSubstr("twice"));
}

}  // namespace
}  // namespace axcheck
