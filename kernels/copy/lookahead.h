#pragma once

#include "axcheck/kernels/nest.h"

namespace axcheck::kernels {

/// Stretches of a tile that are fetched side by side. Memory serves four streams much faster than it serves one.
struct Streams {
  static constexpr int kCount = 4;
  int64_t first;
  int64_t spacing;
  int64_t bytes;
  bool in_result;
};

/// The stretches that cover one side of a tile of `dims`, whose elements have `unit` bytes.
std::vector<Streams> streams_of(const Dims& dims, int64_t unit, int64_t Dim::* side, bool line_aligned);

/// Prefetches the next tile, a little for each piece of work on this one, so that reads and writes overlap.
class Lookahead {
 public:
  Lookahead() = default;
  /// Fetches a line of each stream for every `pace` bytes of work.
  Lookahead(const std::vector<Streams>& streams, const std::byte* source, const std::byte* result, int64_t pace)
      : next_(streams.data()), end_(next_ + streams.size()), source_(source), result_(result), pace_(pace) {
    take_next();
  }

  bool is_done() const { return line_ == nullptr; }

  [[gnu::always_inline]] void advance(int64_t bytes) {
    if (is_done()) return;
    for (credit_ -= bytes; credit_ < 0; credit_ += pace_) {
      for (int stream = 0; stream < Streams::kCount; ++stream) __builtin_prefetch(line_ + stream * spacing_, 0, 2);
      line_ += kLineBytes;
      if (line_ >= stop_) [[unlikely]] {
        take_next();
        if (is_done()) return;
      }
    }
  }

 private:
  [[gnu::always_inline]] void take_next() {
    line_ = nullptr;
    if (next_ == end_) return;
    line_ = (next_->in_result ? result_ : source_) + next_->first;
    stop_ = line_ + next_->bytes;
    spacing_ = next_++->spacing;
  }

  const Streams* next_ = nullptr;
  const Streams* end_ = nullptr;
  const std::byte* source_ = nullptr;
  const std::byte* result_ = nullptr;
  int64_t pace_ = 0;
  int64_t credit_ = 0;
  const std::byte* line_ = nullptr;
  const std::byte* stop_ = nullptr;
  int64_t spacing_ = 0;
};

}  // namespace axcheck::kernels
