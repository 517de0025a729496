// How each kind of reduction takes in one vector of each type. Highway includes this once for each target.
#if defined(AXCHECK_KERNELS_VECTOR_FOLDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AXCHECK_KERNELS_VECTOR_FOLDS_INL_H
#undef AXCHECK_KERNELS_VECTOR_FOLDS_INL_H
#else
#define AXCHECK_KERNELS_VECTOR_FOLDS_INL_H
#endif

#include "axcheck/kernels/fold/folder.h"
#include "axcheck/kernels/vectors-inl.h"

// A fold has
//   Element, Partial   the types of the source and of partial results
//   Read               the tag of the vector that one step reads, as unsigned lanes of the element's size
//   State              what up to kMostRows steps are gathered in, from start(), by add()
//   spread(state)      kParts vectors of partials: lane l of part p is for the element at l * kParts + p
//   join(a, b)         for vectors of partials

HWY_BEFORE_NAMESPACE();
namespace axcheck::kernels::HWY_NAMESPACE {

template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;

template <class T, int kCount>
struct Vectors {
  Vector<T> at[kCount];
};

template <class ElementType, class PartialType, class Lane, int kVectors>
struct Sum {
  using Element = ElementType;
  using Partial = PartialType;
  using State = Vectors<Lane, kVectors>;
  static constexpr bool kPicks = false;

  explicit Sum(const Folder& /*folder*/) {}
  static HWY_INLINE State start() {
    State state;
    for (auto& vector : state.at) vector = hn::Zero(hn::ScalableTag<Lane>());
    return state;
  }
  template <class V>
  static HWY_INLINE V join(V a, V b) {
    return hn::Add(a, b);
  }
  template <bool kSquares>
  static HWY_INLINE Vector<Lane> plus(Vector<Lane> total, Vector<Lane> term) {
    if constexpr (kSquares) return hn::MulAdd(term, term, total);
    return hn::Add(total, term);
  }
};

template <class Wide, class V>
HWY_INLINE Vector<Wide> promoted(V narrow) {
  const hn::ScalableTag<Wide> d;
  const auto wide = hn::PromoteTo(d, narrow);
  if constexpr (std::same_as<hn::TFromV<V>, hwy::float16_t> && (HWY_TARGET & (HWY_SSE2 | HWY_EMU128)) != 0) {
    // Without an instruction for it, Highway reads the top exponent of an f16 as if it were any other.
    return hn::Or(wide, hn::IfThenElseZero(hn::Ge(hn::Abs(wide), hn::Set(d, 65536)), hn::Inf(d)));
  }
  return wide;
}

/// Converts as many elements as there are partials to a vector.
template <class T, class Wide, bool kSquares>
struct WideSum : Sum<T, Wide, Wide, 1> {
  using WideSum::Sum::Sum;
  using State = Vectors<Wide, 1>;
  using Read = hn::Rebind<hwy::MakeUnsigned<T>, hn::ScalableTag<Wide>>;
  static constexpr int kParts = 1;

  static HWY_INLINE void add(State& state, hn::Vec<Read> bits) {
    const auto elements = hn::BitCast(hn::Rebind<T, Read>(), bits);
    if constexpr (std::same_as<T, Wide>) {
      state.at[0] = WideSum::template plus<kSquares>(state.at[0], elements);
    } else {
      state.at[0] = WideSum::template plus<kSquares>(state.at[0], promoted<Wide>(elements));
    }
  }
  static HWY_INLINE State spread(const State& state) { return state; }
};

/// A bf16 is the upper half of an f32, so a shift and a mask convert a whole vector.
template <bool kSquares>
struct Bf16Sum : Sum<hwy::bfloat16_t, float, float, 2> {
  using Sum::Sum;
  using Read = hn::ScalableTag<uint16_t>;
  static constexpr int kParts = 2;

  static HWY_INLINE void add(State& state, hn::Vec<Read> bits) {
    const hn::ScalableTag<uint32_t> words;
    const hn::ScalableTag<float> floats;
    const auto pairs = hn::BitCast(words, bits);
    state.at[0] = plus<kSquares>(state.at[0], hn::BitCast(floats, hn::ShiftLeft<16>(pairs)));
    state.at[1] = plus<kSquares>(state.at[1], hn::BitCast(floats, hn::And(pairs, hn::Set(words, 0xFFFF0000))));
  }
  static HWY_INLINE State spread(const State& state) { return state; }
};

/// The lanes of `narrow`, as in spread().
template <class V>
HWY_INLINE auto spread_lanes(V narrow) {
  constexpr int kParts = sizeof(int32_t) / sizeof(hn::TFromV<V>);
  constexpr int kBits = 32 / kParts;
  using Word = std::conditional_t<hwy::IsSigned<hn::TFromV<V>>(), int32_t, uint32_t>;
  const auto words = hn::BitCast(hn::ScalableTag<Word>(), narrow);
  Vectors<int32_t, kParts> parts;
#pragma unroll
  for (int part = 0; part < kParts; ++part) {
    const auto at_top = hn::ShiftLeftSame(words, 32 - (part + 1) * kBits);
    parts.at[part] = hn::BitCast(hn::ScalableTag<int32_t>(), hn::ShiftRight<32 - kBits>(at_top));
  }
  return parts;
}

/// Sums the even and the odd bytes in 16 bits each.
template <class T>
struct ByteSum : Sum<T, int32_t, hwy::MakeWide<T>, 2> {
  using ByteSum::Sum::Sum;
  using State = Vectors<hwy::MakeWide<T>, 2>;
  using Read = Bytes;
  static constexpr int kParts = 4;

  static HWY_INLINE void add(State& state, hn::Vec<Read> bits) {
    const hn::ScalableTag<hwy::MakeWide<T>> d;
    const auto pairs = hn::BitCast(d, bits);
    state.at[1] = hn::Add(state.at[1], hn::ShiftRight<8>(pairs));
    if constexpr (hwy::IsSigned<T>()) {
      const hn::ScalableTag<int8_t> signed_bytes;
      const auto evens_only = hn::BitCast(Bytes(), hn::Set(d, 1));
      state.at[0] = hn::Add(state.at[0], hn::SatWidenMulPairwiseAdd(d, evens_only, hn::BitCast(signed_bytes, bits)));
    } else {
      state.at[0] = hn::Add(state.at[0], hn::And(pairs, hn::Set(d, 0xFF)));
    }
  }
  static HWY_INLINE Vectors<int32_t, kParts> spread(const State& state) {
    const auto evens = spread_lanes(state.at[0]);
    const auto odds = spread_lanes(state.at[1]);
    return {{evens.at[0], odds.at[0], evens.at[1], odds.at[1]}};
  }
};

/// Finds the largest key, where keys are signed integers in the wanted order of the elements:
///   key = (bits ^ (a negative float ? all but the sign : 0) ^ flip) - bias.
/// `flip` reverses the order for a min, and moves unsigned integers into the signed range. NaNs lie beyond both
/// infinities, and `bias`, the number of NaNs of one sign, wraps those at the bottom round to the top.
template <class Key, bool kIsFloat>
struct Keys {
  using Element = Key;
  using Partial = int32_t;
  using State = Vectors<Key, kIsFloat ? 3 : 1>;
  using Read = hn::ScalableTag<hwy::MakeUnsigned<Key>>;
  static constexpr bool kPicks = true;
  static constexpr int kParts = sizeof(int32_t) / sizeof(Key);
  static constexpr hn::ScalableTag<Key> kTag;

  explicit Keys(const Folder& folder)
      : flip(hn::Set(kTag, static_cast<Key>(folder.flip))), bias(hn::Set(kTag, static_cast<Key>(folder.bias))) {}

  // Whichever float has the largest key has the largest signed bits, or the largest or smallest unsigned ones. Those
  // three are cheaper to keep than the key is to work out.
  static HWY_INLINE State start() {
    const auto lowest = hn::Set(kTag, hwy::LimitsMin<Key>());
    if constexpr (kIsFloat) {
      return {{lowest, hn::Zero(kTag), hn::Set(kTag, -1)}};
    } else {
      return {{lowest}};
    }
  }
  HWY_INLINE void add(State& state, hn::Vec<Read> bits) const {
    if constexpr (kIsFloat) {
      state.at[0] = hn::Max(state.at[0], hn::BitCast(kTag, bits));
      state.at[1] = hn::BitCast(kTag, hn::Max(hn::BitCast(Read(), state.at[1]), bits));
      state.at[2] = hn::BitCast(kTag, hn::Min(hn::BitCast(Read(), state.at[2]), bits));
    } else {
      state.at[0] = hn::Max(state.at[0], hn::Xor(hn::BitCast(kTag, bits), flip));
    }
  }
  HWY_INLINE auto spread(const State& state) const {
    if constexpr (kIsFloat) {
      return spread_lanes(hn::Max(key_of(state.at[0]), hn::Max(key_of(state.at[1]), key_of(state.at[2]))));
    } else {
      return spread_lanes(state.at[0]);
    }
  }
  HWY_INLINE Vector<Key> key_of(Vector<Key> bits) const {
    const auto magnitude = hn::And(hn::BroadcastSignBit(bits), hn::Set(kTag, hwy::LimitsMax<Key>()));
    return hn::Sub(hn::Xor3(bits, magnitude, flip), bias);
  }
  template <class V>
  static HWY_INLINE V join(V a, V b) {
    return hn::Max(a, b);
  }

  Vector<Key> flip;
  Vector<Key> bias;
};

}  // namespace axcheck::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
