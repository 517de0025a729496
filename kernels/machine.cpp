#include "axcheck/kernels/machine.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "axcheck/kernels/simd.h"

#include <hwy/targets.h>

namespace axcheck::kernels {
namespace {

int chosen_index = 0;

const std::vector<int64_t>& targets() {
  static const std::vector<int64_t> kTargets = [] {
    std::vector<int64_t> each;
    for (int64_t left = hwy::SupportedTargets() & HWY_TARGETS; left != 0; left &= left - 1)
      each.push_back(left & -left);
    return each;
  }();
  return kTargets;
}

/// Some CPUs do not say, and some give the sum over a whole socket, of which a core reaches only a part.
int64_t cache_bytes(int name, int64_t usual, int64_t most) {
  const int64_t reported = sysconf(name);
  return reported > 0 ? std::min(reported, most) : usual;
}

}  // namespace

std::vector<std::string_view> instruction_sets() {
  std::vector<std::string_view> names;
  for (const int64_t target : targets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

Status use_instruction_set(std::string_view name) {
  const std::vector<std::string_view> names = instruction_sets();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return invalid("no instruction set '{}': this CPU has {}", name, fmt::join(names, ", "));
  chosen_index = static_cast<int>(found - names.begin());
  hwy::GetChosenTarget().Update(targets()[chosen_index]);
  return {};
}

int instruction_set_index() { return chosen_index; }

int64_t private_cache_bytes() {
  static const int64_t kBytes = cache_bytes(_SC_LEVEL2_CACHE_SIZE, 1 << 20, 2 << 20);
  return kBytes;
}

int64_t shared_cache_bytes() {
  static const int64_t kBytes = cache_bytes(_SC_LEVEL3_CACHE_SIZE, 16 << 20, 32 << 20);
  return kBytes;
}

}  // namespace axcheck::kernels
