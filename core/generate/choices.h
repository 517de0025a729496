#pragma once

#include <optional>
#include <span>

#include "axcheck/ir/random.h"

namespace axcheck {

/// Where the generator's decisions come from: a seed, or the bytes of a fuzzer or of a property test.
class Choices {
 public:
  explicit Choices(uint64_t seed) : random_(seed) {}
  /// Each small decision takes one byte. When they run out, a generator with a fixed seed carries on.
  explicit Choices(std::span<const uint8_t> bytes) : random_(0), bytes_(bytes) {}

  /// A number from 0 to bound - 1.
  int below(size_t bound) {
    if (bytes_.empty() || bound > 256) return static_cast<int>(random_.below(bound));
    const uint8_t byte = bytes_.front();
    bytes_ = bytes_.subspan(1);
    return static_cast<int>(byte * bound >> 8);
  }
  /// A number from low to high, both included.
  int between(int64_t low, int64_t high) { return static_cast<int>(low) + below(high - low + 1); }
  bool percent(int chance) { return below(100) >= 100 - chance; }

  template <class T>
  T pick(std::initializer_list<T> options) {
    return options.begin()[below(options.size())];
  }
  const auto& among(const auto& options) { return options[below(std::size(options))]; }

  void shuffle(auto& items) {
    for (size_t i = 0; i + 1 < items.size(); ++i) std::swap(items[i], items[i + below(items.size() - i)]);
  }

 private:
  Random random_;
  std::span<const uint8_t> bytes_;
};

}  // namespace axcheck
