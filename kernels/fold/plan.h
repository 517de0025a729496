#pragma once

#include "axcheck/kernels/copy/plan.h"
#include "axcheck/kernels/fold/blocking.h"
#include "axcheck/kernels/fold/folder.h"

namespace axcheck::kernels {

/// A reduction into a dense result. The dims are in any order, and none is empty.
struct Reduction {
  Dims dims;
  DType dtype;
  Reduce::Kind kind;
  /// Of an element of the result.
  int64_t result_width;
};

/// How to do a reduction, on the instruction set that was in use when it was made.
///
/// An item is the part of the result that one block gives, and a step is one of the blocks behind it. Where items are
/// too few to share out, the steps of each are cut into segments. Their number depends only on the shape, so the
/// arithmetic is the same on any number of threads.
class ReducePlan {
 public:
  explicit ReducePlan(const Reduction& reduction);

  void run(Buffers buffers, int threads) const;

 private:
  /// A staged block, as it lies in the buffer.
  struct Stage {
    CopyPlan copy;
    /// Whether the block is just short runs back to back, which are pulled apart in registers, with no buffer.
    bool is_short_runs;
    bool by_lines;
    int64_t kept;
    int64_t reduced;
    /// Of the groups for lines, and of the rows for columns.
    std::vector<int64_t> offsets;
  };

  Stage plan_stage(int64_t elements) const;

  int64_t outputs_of(const Cursor& item) const;
  void fold_step(const std::byte* source, const std::byte* source_end, unsigned last_chunks, std::byte* partials) const;
  /// Gives the item's totals, which last until the thread's next call.
  std::byte* fold_segment(const Buffers& buffers, const Cursor& item, int64_t segment) const;
  void run_items(const Buffers& buffers, int64_t first, int64_t end) const;
  void run_in_segments(const Buffers& buffers, int threads) const;
  void write_totals(const std::byte* totals, const Cursor& item, std::byte* result) const;
  void write_partials(const std::byte* partials, int64_t divisor, const Cursor& item, std::byte* result) const;

  int64_t width_;
  int64_t result_width_;
  int64_t divisor_;
  Folder folder_;
  Blocking blocking_;
  /// Where turning the backward axes round has moved the element with all coordinates 0.
  int64_t source_shift_ = 0;
  int64_t result_shift_ = 0;

  /// For the columns route: the elements of the line behind each output.
  int64_t joined_ = 1;
  std::vector<int64_t> groups_, rows_;
  bool has_groups_in_order_;
  int64_t onward_ = 0;
  /// For a whole block, and for the last one if it differs.
  std::vector<Stage> stages_;
  /// Of an item's outputs. Empty if they lie together.
  std::vector<int64_t> result_offsets_;
  int64_t items_;
  int64_t steps_;
  int64_t segments_ = 1;
};

/// Fills a result with the reduction of no elements.
void reduce_nothing(DType dtype, Reduce::Kind kind, int64_t result_width, std::span<std::byte> result);

}  // namespace axcheck::kernels
