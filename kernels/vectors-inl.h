// Loads and stores at any address. Highway includes this once for each target.
#if defined(AXCHECK_KERNELS_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AXCHECK_KERNELS_VECTORS_INL_H
#undef AXCHECK_KERNELS_VECTORS_INL_H
#else
#define AXCHECK_KERNELS_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>

HWY_BEFORE_NAMESPACE();
namespace axcheck::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Bytes = hn::ScalableTag<uint8_t>;
inline constexpr int64_t kVectorBytes = Bytes().MaxBytes();

template <class D>
HWY_INLINE hn::Vec<D> load(D d, const std::byte* from) {
  return hn::BitCast(d, hn::LoadU(hn::Repartition<uint8_t, D>(), reinterpret_cast<const uint8_t*>(from)));
}

/// To stream, `to` must be aligned to the vector.
template <bool kStreams = false, class V>
HWY_INLINE void store(V vector, std::byte* to) {
  const hn::Repartition<uint8_t, hn::DFromV<V>> bytes;
  if constexpr (kStreams) {
    hn::Stream(hn::BitCast(bytes, vector), bytes, reinterpret_cast<uint8_t*>(to));
  } else {
    hn::StoreU(hn::BitCast(bytes, vector), bytes, reinterpret_cast<uint8_t*>(to));
  }
}

/// Block b of the vector is the 16 bytes at base + offsets[b * kSpacing].
template <int kSpacing, class D, class Offsets>
HWY_INLINE hn::Vec<D> load_blocks(D d, const std::byte* base, Offsets offsets) {
  if constexpr (D().MaxBlocks() == 1) {
    return load(d, base + offsets[0]);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks<kSpacing>(half, base, offsets + half.MaxBlocks() * kSpacing),
                       load_blocks<kSpacing>(half, base, offsets));
  }
}

}  // namespace axcheck::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
