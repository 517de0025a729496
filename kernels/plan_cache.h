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
    const Lists lists{source.shape, source.strides, axes};
    const int64_t header = details << 16 | instruction_set_index() << 8 | std::to_underlying(source.dtype);
    if (latest_ != nullptr && latest_->matches(header, lists)) return &latest_->plan;
    uint64_t hash = header;
    for (const std::span<const int64_t> list : lists) {
      if (list.size() > kMaxRank) return std::unexpected(axis_list(list).error());
      for (const int64_t entry : list) hash = std::rotl(hash, 11) + entry;
    }

    auto& set = sets_[scramble(hash) % sets_.size()];
    for (const std::unique_ptr<Entry>& entry : set) {
      if (entry && entry->matches(header, lists)) return &(latest_ = entry.get())->plan;
    }
    Plan plan = AX_TRY(make());
    // Any plan may go. Dropping the oldest would miss every time on a model with one shape too many.
    const auto vacant = std::ranges::find(set, nullptr);
    std::unique_ptr<Entry>& slot = vacant != set.end() ? *vacant : set[evictions_.below(set.size())];
    slot = std::make_unique<Entry>(header, std::array{*axis_list(lists[0]), *axis_list(lists[1]), *axis_list(lists[2])},
                                   std::move(plan));
    return &(latest_ = slot.get())->plan;
  }

 private:
  using Lists = std::array<std::span<const int64_t>, 3>;

  struct Entry {
    int64_t header;
    std::array<Spelled, 3> lists;
    Plan plan;

    /// A call to memcmp would cost more than these few words.
    bool matches(int64_t other_header, const Lists& others) const {
      int64_t difference = header ^ other_header;
      for (size_t i = 0; i < lists.size(); ++i) {
        if (lists[i].size() != others[i].size()) return false;
#pragma clang loop vectorize(disable) unroll(disable)
        for (size_t j = 0; j < others[i].size(); ++j) difference |= lists[i][j] ^ others[i][j];
      }
      return difference == 0;
    }
  };

  std::array<std::array<std::unique_ptr<Entry>, 8>, 32> sets_;
  Entry* latest_ = nullptr;
  Random evictions_{0};
};

}  // namespace axcheck::kernels
