#include "axcheck/kernels/threads.h"

#include <omp.h>

#include <algorithm>

namespace axcheck::kernels {

int threads_for(int64_t bytes, int allowed) {
  constexpr int64_t kBytesToAThread = 128 << 10;
  if (bytes < 2 * kBytesToAThread) return 1;
  return static_cast<int>(std::min<int64_t>(bytes / kBytesToAThread, allowed > 0 ? allowed : omp_get_max_threads()));
}

void share_among_threads(int64_t count, int threads, const std::function<void(int64_t, int64_t)>& work) {
  const int shares = static_cast<int>(std::min<int64_t>(threads, count));
#pragma omp parallel for num_threads(shares) schedule(static)
  for (int share = 0; share < shares; ++share) work(count * share / shares, count * (share + 1) / shares);
}

}  // namespace axcheck::kernels
