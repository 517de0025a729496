#pragma once

#include <cstdint>
#include <functional>

namespace axcheck::kernels {

/// How many of the `allowed` threads (0 for OpenMP's number) are worth waking for `bytes` of source.
int threads_for(int64_t bytes, int allowed);

void share_among_threads(int64_t count, int threads, const std::function<void(int64_t, int64_t)>& work);

/// Calls `work(first, end)` on shares of the items from 0 to `count`, one share to a thread.
void share_out(int64_t count, int threads, const auto& work) {
  threads == 1 || count == 1 ? work(0, count) : share_among_threads(count, threads, std::cref(work));
}

}  // namespace axcheck::kernels
