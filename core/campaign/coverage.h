#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

// The bounds of the section that holds the counters, in the program that includes this. They are null without it.
// NOLINTBEGIN(*-reserved-identifier): the linker names them
extern "C" [[gnu::weak, gnu::visibility("hidden")]] uint8_t __start___sancov_cntrs[], __stop___sancov_cntrs[];
// NOLINTEND(*-reserved-identifier)

namespace axcheck {

/// Something that a case can reach: a kind of rewrite, an edge of compiled code, or a step from one line to another.
using Feature = uint64_t;
using Features = std::unordered_set<Feature>;

constexpr Feature rewrite_feature(uint64_t hash) { return hash >> 2; }
constexpr Feature edge_feature(uint64_t edge) { return Feature{1} << 62 | edge; }
/// Each of the three is under 2^20.
constexpr Feature step_feature(uint64_t file, uint64_t from, uint64_t to) {
  return Feature{2} << 62 | file << 40 | from << 20 | to;
}

/// The edge counters of the calling program. Each program needs its own copy of this function.
[[maybe_unused]] static std::span<const uint8_t> own_edges() {
  return {+__start___sancov_cntrs, +__stop___sancov_cntrs};
}

struct SourceLine {
  int number = 0;
  std::string text;
};

struct SourceFunction {
  std::string file;
  /// As in `step_feature`.
  uint64_t file_number = 0;
  std::string name;
  std::vector<SourceLine> lines;
  /// Whether any line of it ran.
  bool was_called = false;
};

/// The functions with only their lines that never ran, if they have any.
std::vector<SourceFunction> unreached_in(std::vector<SourceFunction> functions, const Features& reached);

/// Leaves in `unreached` what another run did not reach either.
void keep_common_lines(std::vector<SourceFunction>& unreached, const std::vector<SourceFunction>& others);

}  // namespace axcheck
