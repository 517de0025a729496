// The loops of a reduction, over any fold.

#include <cstring>

#include "axcheck/kernels/fold/folder.h"
#include "axcheck/kernels/nest.h"
#include "axcheck/kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "axcheck/kernels/fold/vector.cpp"
#include <hwy/foreach_target.h>

#include "axcheck/kernels/fold/vector_folds-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axcheck::kernels::HWY_NAMESPACE {
namespace {

// Both loops read several rows at once, from far-apart parts of the block. That keeps the adds independent, and memory
// serves several streams much faster than one. A ragged row ends with a vector that overlaps the one before.
constexpr int64_t kRowsAtOnce = 4;
constexpr int64_t kLinesAtOnce = 4;

template <class Fold>
HWY_INLINE void store_partials(const Fold& fold, const typename Fold::State& state, typename Fold::Partial* to) {
  const hn::ScalableTag<typename Fold::Partial> d;
  const auto parts = fold.spread(state);
  if constexpr (Fold::kParts == 1) hn::StoreU(parts.at[0], d, to);
  if constexpr (Fold::kParts == 2) hn::StoreInterleaved2(parts.at[0], parts.at[1], d, to);
  if constexpr (Fold::kParts == 4) hn::StoreInterleaved4(parts.at[0], parts.at[1], parts.at[2], parts.at[3], d, to);
}

template <class Fold, class State>
HWY_INLINE State add_rows(const Fold& fold, State state, const std::byte* const* rows, int64_t at) {
#pragma unroll
  for (int64_t r = 0; r < kRowsAtOnce; ++r) fold.add(state, load(typename Fold::Read(), rows[r] + at));
  return state;
}

/// Takes a few vectors down all the rows, and so keeps them in registers.
template <class Fold>
void fold_strips(const Folder& folder, const Block& given, std::byte* partials) {
  constexpr typename Fold::Read kRead;
  constexpr int64_t kLanes = hn::MaxLanes(kRead);
  constexpr int64_t kAtOnce = sizeof(typename Fold::State) > 2 * sizeof(Vector<float>) ? 3 : 4;
  const Fold fold(folder);
  const Block block = given;
  const int64_t last = std::max<int64_t>(block.length - kLanes, 0);
  int64_t g = 0;
  int64_t at = 0;
  for (int64_t left = block.group_count * divide_up(block.length, kLanes); left > 0;) {
    const std::byte* from[kAtOnce];
    int64_t to[kAtOnce];
    typename Fold::State states[kAtOnce];
#pragma unroll
    for (int64_t i = 0; i < kAtOnce; ++i) {
      from[i] = block.source + block.groups[g] + at * sizeof(typename Fold::Element);
      to[i] = g * block.length + at;
      states[i] = Fold::start();
      if (--left <= 0) continue;
      g += at == last;
      at = at == last ? 0 : std::min(at + kLanes, last);
    }
#pragma nounroll
    for (int64_t r = 0; r < block.row_count; ++r) {
#pragma unroll
      for (int64_t i = 0; i < kAtOnce; ++i) fold.add(states[i], load(kRead, from[i] + block.rows[r]));
    }
#pragma unroll
    for (int64_t i = 0; i < kAtOnce; ++i) {
      store_partials(fold, states[i], reinterpret_cast<typename Fold::Partial*>(partials) + to[i]);
    }
  }
}

/// Takes a few rows from end to end, and meanwhile prefetches the next few.
template <class Fold>
void fold_columns(const Folder& folder, const Block& given, std::byte* partials) {
  constexpr typename Fold::Read kRead;
  constexpr int64_t kLanes = hn::MaxLanes(kRead);
  constexpr int64_t kWidth = sizeof(typename Fold::Element);
  constexpr int64_t kToALine = kLineBytes / (kLanes * kWidth);
  const Fold fold(folder);
  const Block block = given;
  const int64_t last = block.length - kLanes;
  const int64_t vectors = divide_up(block.length, kLanes);
  const int64_t passes = block.row_count / kRowsAtOnce;
  auto* to = reinterpret_cast<typename Fold::Partial*>(partials);
  typename Fold::State states[kMostColumns / kLanes];

  for (int64_t g = 0; g < block.group_count; ++g, to += block.length) {
    const std::byte* group = block.source + block.groups[g];
    for (int64_t pass = 0; pass < passes; ++pass) {
      const std::byte* rows[kRowsAtOnce];
      for (int64_t r = 0; r < kRowsAtOnce; ++r) rows[r] = group + block.rows[r * passes + pass];
      const int64_t onward =
          pass + 1 < passes ? block.rows[pass + 1] - block.rows[pass] : block.onward - block.rows[pass];
      if (pass == 0) std::fill_n(states, vectors, Fold::start());
      int64_t v = 0;
#pragma nounroll
      for (; v + kToALine < vectors; v += kToALine) {
        for (int64_t r = 0; r < kRowsAtOnce && block.onward != 0; ++r)
          __builtin_prefetch(rows[r] + onward + v * kLanes * kWidth, 0, 2);
#pragma unroll
        for (int64_t i = v; i < v + kToALine; ++i) states[i] = add_rows(fold, states[i], rows, i * kLanes * kWidth);
      }
#pragma nounroll
      for (; v < vectors; ++v) states[v] = add_rows(fold, states[v], rows, std::min(v * kLanes, last) * kWidth);
    }
#pragma nounroll
    for (int64_t v = 0; v < vectors; ++v) {
      const int64_t at = std::min(v * kLanes, last);
      auto state = passes == 0 ? Fold::start() : states[v];
#pragma nounroll
      for (int64_t r = passes * kRowsAtOnce; r < block.row_count; ++r) {
        fold.add(state, load(kRead, group + block.rows[r] + at * kWidth));
      }
      store_partials(fold, state, to + at);
    }
  }
}

template <class Fold>
void fold_runs(const Folder& folder, const std::byte* source, int64_t size, int64_t run, std::byte* partials) {
  constexpr typename Fold::Read kRead;
  constexpr int64_t kLanes = hn::MaxLanes(kRead);
  const Fold fold(folder);
  for (int64_t next = 0; next < size; next += kLanes) {
    const int64_t at = std::min(next, size - kLanes);
    const auto* from = reinterpret_cast<const hn::TFromD<typename Fold::Read>*>(source) + at * run;
    hn::Vec<typename Fold::Read> ways[kLongestRun];
    auto state = Fold::start();
    if (run == 2) {
      hn::LoadInterleaved2(kRead, from, ways[0], ways[1]);
    } else if (run == 3) {
      hn::LoadInterleaved3(kRead, from, ways[0], ways[1], ways[2]);
      fold.add(state, ways[2]);
    } else {
      hn::LoadInterleaved4(kRead, from, ways[0], ways[1], ways[2], ways[3]);
      fold.add(state, ways[2]);
      fold.add(state, ways[3]);
    }
    fold.add(state, ways[0]);
    fold.add(state, ways[1]);
    store_partials(fold, state, reinterpret_cast<typename Fold::Partial*>(partials) + at);
  }
}

/// Joins the blocks of a vector.
template <class Fold, class V>
HWY_INLINE auto join_blocks(V vector) {
  const hn::DFromV<V> d;
  if constexpr (d.MaxBlocks() == 1) {
    return vector;
  } else {
    const hn::Half<decltype(d)> half;
    return join_blocks<Fold>(Fold::join(hn::LowerHalf(half, vector), hn::UpperHalf(half, vector)));
  }
}

/// Joins the lanes of each of four vectors. Interleaving lets them share the steps.
template <class Fold, class V>
HWY_INLINE void join_lanes(const V* vectors, typename Fold::Partial* joined) {
  const hn::DFromV<V> d;
  const hn::Full128<typename Fold::Partial> block;
  V pairs[2];
  for (int i = 0; i < 2; ++i) {
    const V a = vectors[block.MaxLanes() == 4 ? i : 2 * i];
    const V b = vectors[block.MaxLanes() == 4 ? i + 2 : 2 * i + 1];
    pairs[i] = Fold::join(hn::InterleaveLower(d, a, b), hn::InterleaveUpper(d, a, b));
  }
  if constexpr (block.MaxLanes() == 4) {
    const V all = Fold::join(hn::InterleaveLower(d, pairs[0], pairs[1]), hn::InterleaveUpper(d, pairs[0], pairs[1]));
    hn::StoreU(join_blocks<Fold>(all), block, joined);
  } else {
    for (int64_t i = 0; i < 2; ++i) hn::StoreU(join_blocks<Fold>(pairs[i]), block, joined + 2 * i);
  }
}

template <class Fold>
HWY_INLINE Vector<typename Fold::Partial> join_parts(const Fold& fold, const typename Fold::State& state) {
  const auto parts = fold.spread(state);
  auto joined = parts.at[0];
  for (int part = 1; part < Fold::kParts; ++part) joined = Fold::join(joined, parts.at[part]);
  return joined;
}

template <class Fold>
void fold_lines(const Folder& folder, const Block& given, std::byte* partials) {
  using Partial = typename Fold::Partial;
  constexpr typename Fold::Read kRead;
  constexpr int64_t kStep = kRead.MaxBytes();
  constexpr int64_t kStretch = (kMostRows / 2) * kStep;
  const Fold fold(folder);
  const Block block = given;
  const int64_t last = block.length * sizeof(typename Fold::Element) - kStep;
  const int64_t before_last = round_up(last, kStep);
  const int64_t passes = divide_up(block.group_count, kLinesAtOnce);
  // A sum must not count the overlap twice.
  const auto fresh = hn::VecFromMask(
      kRead, hn::Not(hn::FirstN(kRead, Fold::kPicks ? 0 : (before_last - last) / sizeof(typename Fold::Element))));

  for (int64_t pass = 0; pass < passes; ++pass) {
    int64_t groups[kLinesAtOnce];
    const std::byte* lines[kLinesAtOnce];
    typename Fold::State states[kLinesAtOnce];
    Vector<Partial> gathered[kLinesAtOnce];
#pragma unroll
    for (int64_t i = 0; i < kLinesAtOnce; ++i) {
      groups[i] = std::min(i * passes + pass, block.group_count - 1);
      lines[i] = block.source + block.groups[groups[i]];
      states[i] = Fold::start();
    }
    int64_t at = 0;
    for (bool is_first = true, is_last = false; !is_last; is_first = false) {
      const int64_t end = std::min(at + kStretch, before_last);
      is_last = end == before_last;
#pragma nounroll
      for (; at < end; at += kStep) {
#pragma unroll
        for (int64_t i = 0; i < kLinesAtOnce; ++i) fold.add(states[i], load(kRead, lines[i] + at));
      }
#pragma unroll
      for (int64_t i = 0; i < kLinesAtOnce; ++i) {
        if (is_last) fold.add(states[i], hn::And(fresh, load(kRead, lines[i] + last)));
        const auto stretch = join_parts(fold, states[i]);
        gathered[i] = is_first ? stretch : Fold::join(gathered[i], stretch);
        states[i] = Fold::start();
      }
    }
    Partial joined[kLinesAtOnce];
    join_lanes<Fold>(gathered, joined);
#pragma unroll
    for (int64_t i = 0; i < kLinesAtOnce; ++i) reinterpret_cast<Partial*>(partials)[groups[i]] = joined[i];
  }
}

template <class Out, class Partial>
HWY_INLINE Out quotient(Partial partial, int64_t divisor) {
  if constexpr (sizeof(Out) == 1) {
    // Exact, as a block has too few bytes for a quotient to come within an f32's rounding of the next integer.
    static_assert(kLongestLine < 1 << 16);
    return static_cast<Out>(static_cast<int32_t>(static_cast<float>(partial) / static_cast<float>(divisor)));
  } else {
    return hwy::ConvertScalarTo<Out>(partial / static_cast<Partial>(divisor));
  }
}

template <class Out, class Partial>
void finish_sums(const Folder& /*folder*/, const std::byte* partials, int64_t size, int64_t divisor,
                 std::byte* result) {
  if (std::same_as<Out, Partial> && divisor == 1)
    return static_cast<void>(std::memcpy(result, partials, size * sizeof(Out)));
#pragma clang loop interleave_count(1)
  for (int64_t i = 0; i < size; ++i) {
    const Out element = quotient<Out>(reinterpret_cast<const Partial*>(partials)[i], divisor);
    std::memcpy(result + i * sizeof(Out), &element, sizeof(Out));
  }
}

template <class Key, bool kIsFloat>
void finish_keys(const Folder& folder, const std::byte* partials, int64_t size, int64_t /*divisor*/,
                 std::byte* result) {
  const uint32_t bias = folder.bias;
  const uint32_t flip = folder.flip;
#pragma clang loop interleave_count(1)
  for (int64_t i = 0; i < size; ++i) {
    auto bits = static_cast<Key>((reinterpret_cast<const int32_t*>(partials)[i] + bias) ^ flip);
    if (kIsFloat && bits < 0) bits ^= hwy::LimitsMax<Key>();
    std::memcpy(result + i * sizeof(Key), &bits, sizeof(Key));
  }
}

template <class Fold>
Folder folder_of(decltype(Folder::finish) finish, const Totals* totals) {
  return {.lanes = hn::MaxLanes(typename Fold::Read()),
          .partial_bytes = sizeof(typename Fold::Partial),
          .columns = fold_columns<Fold>,
          .strips = fold_strips<Fold>,
          .lines = fold_lines<Fold>,
          .runs = fold_runs<Fold>,
          .finish = finish,
          .totals = totals,
          .picks = Fold::kPicks};
}

template <class Fold, class Out>
Folder sum_folder() {
  return folder_of<Fold>(finish_sums<Out, typename Fold::Partial>, kSumTotals<typename Fold::Partial>);
}

template <class T, class Wide = T>
Folder wide_folder(bool squares) {
  return squares ? sum_folder<WideSum<T, Wide, true>, T>() : sum_folder<WideSum<T, Wide, false>, T>();
}

template <class T>
Folder byte_folder(Reduce::Kind kind) {
  if (kind == Reduce::Kind::sum_squares) return sum_folder<WideSum<T, int32_t, true>, int32_t>();
  return kind == Reduce::Kind::mean ? sum_folder<ByteSum<T>, T>() : sum_folder<ByteSum<T>, int32_t>();
}

/// `mantissa_bits` is 0 for an integer.
template <class Key, bool kIsFloat>
Folder key_folder(int32_t flip, int mantissa_bits = 0) {
  Folder folder = folder_of<Keys<Key, kIsFloat>>(finish_keys<Key, kIsFloat>, kKeyTotals);
  folder.flip = flip;
  folder.bias = (1 << mantissa_bits) - 1;
  return folder;
}

std::optional<Folder> pick_folder(DType dtype, int32_t flip) {
  switch (dtype) {
    case DType::f32: return key_folder<int32_t, true>(flip, 23);
    case DType::f16: return key_folder<int16_t, true>(flip, 10);
    case DType::bf16: return key_folder<int16_t, true>(flip, 7);
    case DType::i32: return key_folder<int32_t, false>(flip);
    case DType::i8: return key_folder<int8_t, false>(flip);
    case DType::boolean:
    case DType::u8: return key_folder<int8_t, false>(flip ^ INT8_MIN);
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<Folder> vector_folder(DType dtype, Reduce::Kind kind, int64_t count) {
  using enum Reduce::Kind;
  if (kind == max || kind == min) return pick_folder(dtype, kind == min ? -1 : 0);
  if (kind == product) return std::nullopt;
  const bool squares = kind == sum_squares;
  switch (dtype) {
    case DType::f32: return wide_folder<float>(squares);
    case DType::f64: return wide_folder<double>(squares);
    case DType::f16: return wide_folder<hwy::float16_t, float>(squares);
    case DType::bf16:
      return squares ? sum_folder<Bf16Sum<true>, hwy::bfloat16_t>() : sum_folder<Bf16Sum<false>, hwy::bfloat16_t>();
    case DType::i8: return byte_folder<int8_t>(kind);
    case DType::u8: return byte_folder<uint8_t>(kind);
    case DType::i32:
      if (kind != mean) return wide_folder<int32_t>(squares);
      if (count > UINT32_MAX) return std::nullopt;  // the total could pass 64 bits
      return sum_folder<WideSum<int32_t, int64_t, false>, int32_t>();
    default: return std::nullopt;
  }
}

}  // namespace axcheck::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axcheck::kernels {

HWY_EXPORT(vector_folder);

std::optional<Folder> vector_folder(DType dtype, Reduce::Kind kind, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(vector_folder)(dtype, kind, count);
}

}  // namespace axcheck::kernels
#endif
