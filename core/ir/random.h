#pragma once

#include <cstdint>

namespace axcheck {

/// Scrambles 64 bits, one to one (SplitMix64's finaliser).
constexpr uint64_t scramble(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

inline constexpr uint64_t kGoldenGamma = 0x9e3779b97f4a7c15;

/// Folds `value` into `hash`. The order matters.
constexpr uint64_t mix(uint64_t hash, uint64_t value) { return scramble(scramble(hash + kGoldenGamma) ^ value); }

/// A generator that is free to seed and gives the same numbers on every platform, which <random>'s distributions do
/// not.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(scramble(seed)) {}

  uint64_t next() { return scramble(state_ += kGoldenGamma); }
  uint64_t below(uint64_t bound) { return static_cast<uint64_t>(static_cast<unsigned __int128>(next()) * bound >> 64); }
  double uniform(double low, double high) { return low + (high - low) * (static_cast<double>(next() >> 11) * 0x1p-53); }

 private:
  uint64_t state_;
};

}  // namespace axcheck
