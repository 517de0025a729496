#pragma once

#include "axcheck/generate/steps.h"

namespace axcheck {

/// Draws steps with weights that were themselves drawn for the graph, so that each graph has its own mix of ops.
class StepMix {
 public:
  enum Family : uint8_t {
    elementwise = 1,
    along_axes = 2,
    view = 4,
    other = 8,
    carried = elementwise | along_axes | view,
    any = 15
  };

  explicit StepMix(Builder& builder);
  /// Takes one step from these families, if any fits.
  bool step(Walk& walk, Family families);
  void steps(Walk& walk, Family families, int count) {
    while (count-- > 0) step(walk, families);
  }

  Builder& builder;

 private:
  SmallVector<uint8_t, 128> deck_;  // each step's index, as many times as its weight
};

/// A pattern of several ops that passes look for, or that they trip over.
struct Motif {
  std::string_view name;
  int weight;
  /// The least rank that the walk should start with.
  int rank;
  void (*build)(StepMix& mix, Walk& walk);
  /// The dialect that it needs, if any.
  std::optional<Dialect> dialect;
  /// Its weight in the broad mix.
  int broad_weight = weight;
};

namespace fusions {
using Build = void(StepMix& mix, Walk& walk);
Build conv_block, dense_block, constant_chain, repetition, undoing, near_twins, reused_op, written_out;
}  // namespace fusions
std::span<const Motif> motifs();

}  // namespace axcheck
