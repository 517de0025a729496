// The first byte is the rank, and each 8 bytes after it are an axis.

#include <cstring>

#include "axcheck/laws/laws.h"
#include "require.h"

using namespace axcheck;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return -1;
  std::array<int64_t, kMaxRank> axes{};
  const size_t count = std::min((size - 1) / sizeof(int64_t), axes.size());
  std::memcpy(axes.data(), data + 1, count * sizeof(int64_t));
  require(laws::axes_follow_policies(std::span(axes).first(count), data[0] % (kMaxRank + 1)));
  return 0;
}
