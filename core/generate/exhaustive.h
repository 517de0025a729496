#pragma once

#include "axcheck/generate/generate.h"

// Every small graph of a few families, as far as the generator's limits admit it. Ranks go up to 4 unless the limits
// set another bound, and never past 6.

namespace axcheck {

struct Family {
  /// In words, with the bounds.
  std::string graphs;
  uint64_t count = 0;
};

std::vector<Family> families_within(const GeneratorOptions& options);
uint64_t size_of(std::span<const Family> families);

/// Makes each sequence of picks in turn, like the wheels of an odometer.
class Picks {
 public:
  /// A number from 0 to bound - 1.
  int below(size_t bound);
  int between(int low, int high) { return low + below(std::max(high - low + 1, 1)); }
  bool either() { return below(2) == 1; }
  /// Moves on to the next sequence. After the last, it gives false and starts again.
  bool turn();

 private:
  struct Wheel {
    int value;
    int bound;
  };
  std::vector<Wheel> wheels_;
  size_t used_ = 0;
};

class Enumeration {
 public:
  explicit Enumeration(const GeneratorOptions& options) : options_(options) {}

  /// The index is in range, and no lower than in the last call.
  const Graph& at(uint64_t index);
  /// Moves to the next graph, and gives the position of its family. Nothing at the end.
  std::optional<size_t> advance();

 private:
  const GeneratorOptions& options_;
  size_t family_ = 0;
  Picks picks_;
  uint64_t made_ = 0;
  Graph graph_;
};

}  // namespace axcheck
