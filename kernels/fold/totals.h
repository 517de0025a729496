#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace axcheck::kernels {

/// Arithmetic on arrays of totals, in which the partial results of many blocks are gathered. Totals are as wide as it
/// takes for that to lose nothing that matters.
struct Totals {
  int64_t bytes;
  void (*start)(std::byte* totals, int64_t size);
  void (*absorb)(const std::byte* partials, std::byte* totals, int64_t size);
  void (*join)(const std::byte* others, std::byte* totals, int64_t size);
  /// Joins along the middle axis of an array of [outer, extent, inner], in place.
  void (*join_axis)(std::byte* totals, int64_t outer, int64_t extent, int64_t inner);
  void (*narrow)(const std::byte* totals, int64_t size, int64_t divisor, std::byte* partials);

  /// Joins `copies` arrays of `size`, which lie back to back, into the first.
  void join_copies(std::byte* totals, int64_t size, int64_t copies) const {
    while (copies > 1) {
      const int64_t gone = copies / 2;
      copies -= gone;
      join(totals + copies * size * bytes, totals, gone * size);
    }
  }
};

/// An integer mean of nothing is 0.
template <class T>
T divided(T total, int64_t divisor) {
  if (divisor == 1 || (divisor == 0 && !std::is_floating_point_v<T>)) return total;
  return total / static_cast<T>(divisor);
}

/// Signed sums and products wrap.
template <class T>
using Wrapping = std::conditional_t<std::is_same_v<T, int64_t>, uint64_t, T>;

template <class T>
struct Add {
  static constexpr T kStart = 0;
  static T join(T a, T b) { return static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b); }
};

template <class T>
struct Multiply {
  static constexpr T kStart = 1;
  static T join(T a, T b) { return static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b); }
};

template <class T, bool kLargest>
struct Pick {
  using Limits = std::numeric_limits<T>;
  static constexpr T kStart = Limits::has_infinity ? (kLargest ? -Limits::infinity() : Limits::infinity())
                                                   : (kLargest ? Limits::lowest() : Limits::max());
  static T join(T a, T b) {
    return (kLargest ? b > a : b < a) || b != b ? b : a;  // NOLINT(misc-redundant-expression): a NaN wins
  }
};

template <class Partial, class Operation>
struct TotalsOf {
  using Total = std::remove_const_t<decltype(Operation::kStart)>;

  static void start(std::byte* totals, int64_t size) {
    std::fill_n(reinterpret_cast<Total*>(totals), size, Operation::kStart);
  }

  template <class From>
  static void join(const std::byte* others, std::byte* totals, int64_t size) {
    const auto* __restrict from = reinterpret_cast<const From*>(others);
    auto* __restrict into = reinterpret_cast<Total*>(totals);
    for (int64_t i = 0; i < size; ++i) into[i] = Operation::join(into[i], from[i]);
  }

  static void join_axis(std::byte* totals, int64_t outer, int64_t extent, int64_t inner) {
    auto* all = reinterpret_cast<Total*>(totals);
    for (int64_t o = 0; o < outer; ++o) {
      for (int64_t i = 0; i < inner; ++i) {
        const Total* first = all + o * extent * inner + i;
        Total total = *first;
#pragma clang loop unroll(disable) vectorize(disable)
        for (int64_t j = 1; j < extent; ++j) total = Operation::join(total, first[j * inner]);
        all[o * inner + i] = total;
      }
    }
  }

  static void narrow(const std::byte* totals, int64_t size, int64_t divisor, std::byte* partials) {
    for (int64_t i = 0; i < size; ++i) {
      reinterpret_cast<Partial*>(partials)[i] = divided(reinterpret_cast<const Total*>(totals)[i], divisor);
    }
  }

  static constexpr Totals kTable{sizeof(Total), start, join<Partial>, join<Total>, join_axis, narrow};
};

template <class Partial>
constexpr const Totals* kSumTotals =
    &TotalsOf<Partial, Add<std::conditional_t<std::is_integral_v<Partial>, int64_t, double>>>::kTable;
inline constexpr const Totals* kKeyTotals = &TotalsOf<int32_t, Pick<int32_t, true>>::kTable;

}  // namespace axcheck::kernels
