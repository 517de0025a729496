#pragma once

// Comes before any header of Highway's. Each target compiles every kernel once more, so only these are kept, beside
// the baseline. Vectors of unknown length, as in SVE, could not be held in arrays.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE2 | HWY_NEON_WITHOUT_AES | HWY_EMU128 | HWY_SCALAR))

// The source is the same for each target, so lint need see only one.
#ifdef __clang_analyzer__
#define HWY_COMPILE_ONLY_STATIC
#endif
