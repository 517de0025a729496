#include "axcheck/campaign/coverage.h"

#include <algorithm>

// Code with counters announces them through this. A sanitizer or a fuzzer brings its own.
// NOLINTNEXTLINE(*-reserved-identifier)
extern "C" [[gnu::weak]] void __sanitizer_cov_8bit_counters_init(uint8_t* /*start*/, uint8_t* /*stop*/) {}

namespace axcheck {
namespace {

void drop_empty(std::vector<SourceFunction>& functions) {
  std::erase_if(functions, [](const SourceFunction& function) { return function.lines.empty(); });
}

}  // namespace

std::vector<SourceFunction> unreached_in(std::vector<SourceFunction> functions, const Features& reached) {
  constexpr Feature kFrom = step_feature(0, (1 << 20) - 1, 0) ^ step_feature(0, 0, 0);
  Features lines;
  for (const Feature feature : reached) lines.insert(feature & ~kFrom);
  for (SourceFunction& function : functions) {
    function.was_called = std::erase_if(function.lines, [&](const SourceLine& line) {
                            return lines.contains(step_feature(function.file_number, 0, line.number));
                          }) > 0;
  }
  drop_empty(functions);
  return functions;
}

void keep_common_lines(std::vector<SourceFunction>& unreached, const std::vector<SourceFunction>& others) {
  for (SourceFunction& function : unreached) {
    const auto is_missed_there = [&](const SourceLine& line) {
      return std::ranges::any_of(others, [&](const SourceFunction& other) {
        return other.name == function.name && std::ranges::contains(other.lines, line.number, &SourceLine::number);
      });
    };
    function.was_called |= std::erase_if(function.lines, std::not_fn(is_missed_there)) > 0;
  }
  drop_empty(unreached);
}

}  // namespace axcheck
