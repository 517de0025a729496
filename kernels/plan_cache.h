#pragma once

#include <algorithm>
#include <memory>

#include "axcheck/ir/random.h"
#include "axcheck/kernels/arguments.h"
#include "axcheck/kernels/machine.h"

namespace axcheck::kernels {

/// A thread's plans, by the arguments as they were spelled, so that a known call is not checked and planned again.
template <class Plan>
class PlanCache {
 public:
  /// `details` is whatever else the plan depends on. `make` gives a Result<Plan>.
  Result<Plan*> find(const Source& source, std::span<const int64_t> axes, int64_t details, const auto& make) {
    std::array<int64_t, 3 * kMaxRank + 4> words;
    size_t size = 0;
    words[size++] = details << 16 | instruction_set_index() << 8 | std::to_underlying(source.dtype);
    for (const std::span<const int64_t> list : {source.shape, source.strides, axes}) {
      if (list.size() > kMaxRank) return std::unexpected(axis_list(list).error());
      words[size++] = std::ssize(list);
      for (const int64_t entry : list) words[size++] = entry;
    }
    const std::span key(words.data(), size);
    uint64_t hash = 0;
    for (const int64_t word : key) hash = std::rotl(hash, 11) + word;

    auto& set = sets_[scramble(hash) % sets_.size()];
    for (const std::unique_ptr<Entry>& entry : set) {
      if (entry && std::ranges::equal(entry->key, key)) return &entry->plan;
    }
    Plan plan = AX_TRY(make());
    // Any plan may go. Dropping the oldest would miss every time on a model with one shape too many.
    const auto vacant = std::ranges::find(set, nullptr);
    std::unique_ptr<Entry>& slot = vacant != set.end() ? *vacant : set[evictions_.below(set.size())];
    slot = std::make_unique<Entry>(std::vector(key.begin(), key.end()), std::move(plan));
    return &slot->plan;
  }

 private:
  struct Entry {
    std::vector<int64_t> key;
    Plan plan;
  };

  std::array<std::array<std::unique_ptr<Entry>, 8>, 32> sets_;
  Random evictions_{0};
};

}  // namespace axcheck::kernels
