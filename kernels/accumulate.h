#pragma once

#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "axcheck/ir/ops.h"

// Reduction loops of our own, for all that oneDNN gets wrong or runs slowly.

namespace axcheck::kernels {

/// Neighbouring axes that are all reduced or all kept. A list of runs is not empty, and none has extent 0.
struct Run {
  int64_t extent;
  bool reduced;
};
using Runs = boost::container::static_vector<Run, kMaxRank + 1>;

/// How one kind of reduction folds elements of type T. Floats are held in doubles. Integer totals wrap in 64 bits,
/// which is right modulo any narrower type, but a mean needs them whole.
template <class T, Reduce::Kind kKind>
struct Fold {
  using enum Reduce::Kind;
  static constexpr bool kPicks = kKind == max || kKind == min;
  using Whole = std::conditional_t<kPicks, int64_t, std::conditional_t<kKind == mean, __int128, uint64_t>>;
  using Total = std::conditional_t<std::is_integral_v<T>, Whole, double>;

  static Total start() {
    if constexpr (!kPicks) {
      return kKind == product ? 1 : 0;
    } else if constexpr (std::is_integral_v<T>) {
      return kKind == max ? std::numeric_limits<T>::min() : std::numeric_limits<T>::max();
    } else {
      return kKind == max ? -INFINITY : INFINITY;
    }
  }

  static Total load(const std::byte* row, int64_t index) {
    using Stored = std::conditional_t<std::same_as<T, bool>, uint8_t, T>;
    Stored element;
    std::memcpy(&element, row + index * sizeof(T), sizeof(T));
    const auto x = static_cast<Total>(static_cast<T>(element));  // NOLINT(bugprone-signed-char-misuse): it is a number
    return kKind == sum_squares ? x * x : x;
  }

  static Total join(Total a, Total b) {
    if constexpr (!kPicks) {
      return kKind == product ? a * b : a + b;
    } else {
      return (kKind == max ? b > a : b < a) || b != b ? b : a;  // NOLINT(misc-redundant-expression): a NaN wins
    }
  }

  /// Independent lanes let the loop be vectorised without reordering anything behind the compiler's back.
  static Total row(const std::byte* data, int64_t length) {
    constexpr int kLanes = 8;
    std::array<Total, kLanes> lanes;
    lanes.fill(start());
    int64_t i = 0;
    for (; i + kLanes <= length; i += kLanes) {
      for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = join(lanes[lane], load(data, i + lane));
    }
    Total total = i == 0 ? start() : std::ranges::fold_left(lanes, start(), join);
    for (; i < length; ++i) total = join(total, load(data, i));
    return total;
  }

  /// Folds the block of `runs` at `data` into `totals`, and returns the end of the block.
  static const std::byte* block(std::span<const Run> runs, const std::byte* data, Total* totals) {
    const auto [extent, reduced] = runs[0];
    if (runs.size() == 1) {
      if (reduced) *totals = join(*totals, row(data, extent));
      for (int64_t i = 0; !reduced && i < extent; ++i) totals[i] = join(totals[i], load(data, i));
      return data + extent * sizeof(T);
    }
    int64_t step = reduced ? 0 : 1;
    for (const Run& inner : runs.subspan(1)) step *= inner.reduced ? 1 : inner.extent;
    for (int64_t i = 0; i < extent; ++i) data = block(runs.subspan(1), data, totals + i * step);
    return data;
  }

  /// `count` is the number of elements behind each result. `runs` is empty if that is 0.
  static void reduce(const Runs& runs, int64_t count, const std::byte* source, std::span<std::byte> result) {
    constexpr bool kWidens = std::is_integral_v<T> && sizeof(T) < 4 && !kPicks && kKind != mean;
    using Out = std::conditional_t<kWidens, int32_t, T>;
    std::vector<Total> totals(result.size() / sizeof(Out), start());
    if (!runs.empty()) block({runs.data(), runs.size()}, source, totals.data());
    const auto divisor = static_cast<Total>(std::is_integral_v<T> ? std::max<int64_t>(count, 1) : count);
    for (size_t i = 0; i < totals.size(); ++i) {
      const auto out = static_cast<Out>(kKind == mean ? totals[i] / divisor : totals[i]);
      std::memcpy(&result[i * sizeof(Out)], &out, sizeof(Out));
    }
  }
};

}  // namespace axcheck::kernels
