#include "axcheck/kernels/fold/plan.h"

#include <cstring>

#include "axcheck/kernels/machine.h"
#include "axcheck/kernels/scratch.h"
#include "axcheck/kernels/threads.h"

namespace axcheck::kernels {
namespace {

constexpr int64_t kOrigin = 0;

/// Room for the partials of any block, and for a vector's worth beyond them.
std::byte* partials_buffer(const Folder& folder) {
  thread_local Scratch scratch;
  return scratch.at_least((kMostColumns + folder.lanes) * folder.partial_bytes);
}

/// Runs a kernel on rows of any length. Those shorter than a vector are first padded to one, with what changes no
/// result: zeros for a sum, and an element of their own for a max or a min. Groups that are in order need no padding
/// for their columns as long as a vector stays before `readable_end`.
void fold_block(const Folder& folder, bool by_lines, const Block& block, int64_t width, std::byte* partials,
                const std::byte* readable_end = nullptr) {
  constexpr int64_t kFewRows = 7;
  constexpr int64_t kSmallGroup = 8 << 10;
  const bool in_strips = block.length < folder.lanes || block.row_count <= kFewRows ||
                         block.row_count * block.length * width <= kSmallGroup;
  const Folder::Kernel kernel = by_lines ? folder.lines : in_strips ? folder.strips : folder.columns;
  if (block.length >= folder.lanes) return kernel(folder, block, partials);
  const int64_t pitch = folder.lanes * width;
  Block unpadded = block;
  unpadded.group_count = 0;
  if (!by_lines && readable_end != nullptr) {
    const int64_t furthest = readable_end - block.source - block.rows[block.row_count - 1] - pitch;
    unpadded.group_count = std::upper_bound(block.groups, block.groups + block.group_count, furthest) - block.groups;
    kernel(folder, unpadded, partials);
  }
  std::array<std::byte, kMostRows * kLineBytes> padded;
  std::array<int64_t, kMostRows> rows;
  for (int64_t g = unpadded.group_count; g < block.group_count; ++g) {
    std::memset(padded.data(), 0, block.row_count * pitch);
    for (int64_t r = 0; r < block.row_count; ++r) {
      const std::byte* row = block.source + block.groups[g] + block.rows[r];
      rows[r] = r * pitch;
      std::memcpy(&padded[rows[r]], row, block.length * width);
      for (int64_t at = block.length * width; by_lines && folder.picks && at < pitch; ++at)
        padded[at] = padded[at - width];
    }
    kernel(folder, {padded.data(), &kOrigin, 1, rows.data(), block.row_count, folder.lanes},
           partials + g * (by_lines ? 1 : block.length) * folder.partial_bytes);
  }
}

}  // namespace

ReducePlan::ReducePlan(const Reduction& reduction)
    : width_(size_of(reduction.dtype)), result_width_(reduction.result_width) {
  Dims dims = reduction.dims;
  for (Dim& dim : dims) {
    if (dim.source >= 0) continue;
    source_shift_ += dim.source * (dim.extent - 1);
    result_shift_ += dim.result * (dim.extent - 1);
    dim = {dim.extent, -dim.source, -dim.result};
  }
  sort_by_source(dims);
  const int64_t count = volume(only(dims, true));
  divisor_ = reduction.kind == Reduce::Kind::mean ? count : 1;
  const std::optional<Folder> vectors = vector_folder(reduction.dtype, reduction.kind, count);
  folder_ = vectors ? *vectors : plain_folder(reduction.dtype, reduction.kind);
  // The plain kernels take any length, but pay for a call on each row.
  constexpr int64_t kWorthACall = 16;
  blocking_ = block_reduction(merged(dims), width_, vectors ? folder_.lanes : kWorthACall);

  if (blocking_.route == FoldRoute::columns) joined_ = volume(only(blocking_.line.dims, true));
  groups_ = offsets_of(blocking_.groups.dims, &Dim::source);
  rows_ = offsets_of(blocking_.rows.dims, &Dim::source);
  has_groups_in_order_ = std::ranges::is_sorted(groups_);
  // The CPU's own prefetcher is slow to pick up a new stream, and rows of a block are short ones unless they adjoin.
  const int64_t row_bytes = blocking_.line.size * blocking_.copies * width_;
  if (4 * volume(dims) * width_ > shared_cache_bytes() && rows_.size() > 1 &&
      (rows_[1] != row_bytes || blocking_.line.full)) {
    for (const Dims* outer : {&blocking_.kept_loops, &blocking_.reduced_loops, &blocking_.groups.dims}) {
      if (!outer->empty()) onward_ = outer->front().source;
    }
  }
  if (blocking_.route == FoldRoute::staged) {
    stages_.push_back(plan_stage(blocking_.line.size));
    if (blocking_.line.last_size != blocking_.line.size) stages_.push_back(plan_stage(blocking_.line.last_size));
  }
  Dims outputs = only(blocking_.line.dims, false);
  outputs.insert(outputs.end(), blocking_.groups.dims.begin(), blocking_.groups.dims.end());
  for (Dim& dim : outputs) dim.source = 0;
  outputs = merged(outputs);
  if (outputs.size() > 1 || (!outputs.empty() && outputs[0].result != result_width_)) {
    result_offsets_ = offsets_of(outputs, &Dim::result);
  }

  constexpr int64_t kEnoughShares = 32;
  constexpr int64_t kSmallestShare = 256 << 10;
  items_ = volume(blocking_.kept_loops);
  steps_ = volume(blocking_.reduced_loops);
  segments_ = std::clamp<int64_t>(std::min(kEnoughShares, volume(dims) * width_ / kSmallestShare) / items_, 1, steps_);
}

/// The longer of the block's two sides goes along the vectors.
ReducePlan::Stage ReducePlan::plan_stage(int64_t elements) const {
  Dims dims = blocking_.line.dims;
  if (!dims.empty()) dims.back().extent = dims.back().extent * elements / blocking_.line.size;
  const int64_t reduced = volume(only(dims, true));
  const int64_t kept = elements / reduced;
  const bool by_lines = reduced > kept;
  Copy copy{{}, width_};
  for (const bool takes_reduced : {by_lines, !by_lines}) {
    for (const Dim& dim : only(dims, takes_reduced)) copy.dims.push_back({dim.extent, dim.source, copy.bytes()});
  }
  const Dim across{std::min(kept, reduced), std::max(kept, reduced) * width_};
  const Tuning one_tile{{copy.bytes(), copy.bytes(), copy.bytes()}};
  const bool is_short_runs = folder_.runs != nullptr && dims.size() == 2 && dims[0].source == width_ &&
                             dims[0].extent == reduced && is_reduced(dims[0]) && reduced <= kLongestRun &&
                             dims[1].source == reduced * width_ && kept >= folder_.lanes;
  return {CopyPlan(simplified(copy), one_tile, {}), is_short_runs, by_lines, kept, reduced,
          offsets_of({across}, &Dim::source)};
}

void ReducePlan::run(Buffers buffers, int threads) const {
  buffers.source += source_shift_;
  buffers.result += result_shift_;
  if (segments_ > 1) return run_in_segments(buffers, threads);
  share_out(items_, threads, [&](int64_t first, int64_t end) { run_items(buffers, first, end); });
}

int64_t ReducePlan::outputs_of(const Cursor& item) const {
  const int64_t line = blocking_.line.size_at(item.last_chunks);
  if (blocking_.route == FoldRoute::staged) return stages_[line != blocking_.line.size].kept;
  return blocking_.groups.size_at(item.last_chunks) * (blocking_.route == FoldRoute::columns ? line / joined_ : 1);
}

void ReducePlan::fold_step(const std::byte* source, const std::byte* source_end, unsigned last_chunks,
                           std::byte* partials) const {
  const int64_t line = blocking_.line.size_at(last_chunks);
  if (blocking_.route != FoldRoute::staged) {
    const Block block{source,
                      groups_.data(),
                      blocking_.groups.size_at(last_chunks),
                      rows_.data(),
                      blocking_.rows.size_at(last_chunks),
                      line * blocking_.copies,
                      onward_};
    return fold_block(folder_, blocking_.route == FoldRoute::lines, block, width_, partials,
                      has_groups_in_order_ ? source_end : nullptr);
  }
  const Stage& stage = stages_[line != blocking_.line.size];
  if (stage.is_short_runs) return folder_.runs(folder_, source, stage.kept, stage.reduced, partials);
  thread_local Scratch scratch;
  std::byte* staged = scratch.at_least(line * width_);
  stage.copy.run({source, source_end, staged}, 1);
  const Block block = stage.by_lines ? Block{staged, stage.offsets.data(), stage.kept, &kOrigin, 1, stage.reduced}
                                     : Block{staged, &kOrigin, 1, stage.offsets.data(), stage.reduced, stage.kept};
  fold_block(folder_, stage.by_lines, block, width_, partials);
}

std::byte* ReducePlan::fold_segment(const Buffers& buffers, const Cursor& item, int64_t segment) const {
  thread_local Scratch scratch;
  const Totals& totals = *folder_.totals;
  const int64_t outputs = outputs_of(item);
  const int64_t one_copy = outputs * joined_;
  const int64_t size = one_copy * blocking_.copies;
  std::byte* gathered = scratch.at_least(size * totals.bytes);
  std::byte* partials = partials_buffer(folder_);
  const std::byte* source = buffers.source + item.source;

  totals.start(gathered, size);
  const int64_t first = steps_ * segment / segments_;
  const int64_t end = steps_ * (segment + 1) / segments_;
  Cursor step(blocking_.reduced_loops, first);
  for (int64_t index = first; index < end; ++index, step.advance()) {
    fold_step(source + step.source, buffers.source_end, item.last_chunks | step.last_chunks, partials);
    totals.absorb(partials, gathered, size);
  }
  if (blocking_.spare_copies > 0 && end == steps_) {
    Cursor spare(blocking_.spare_loops, 0);
    for (int64_t left = volume(blocking_.spare_loops); left > 0; --left, spare.advance()) {
      const Block row{
          source + spare.source, &blocking_.spare_offset, 1, &kOrigin, 1, one_copy * blocking_.spare_copies};
      fold_block(folder_, false, row, width_, partials);
      totals.absorb(partials, gathered, row.length);
    }
  }
  totals.join_copies(gathered, one_copy, blocking_.copies);
  int64_t left = one_copy;
  int64_t inner = 1;
  for (const Dim& dim : std::span(blocking_.line.dims.data(), joined_ > 1 ? blocking_.line.dims.size() : 0)) {
    if (is_reduced(dim)) {
      left /= dim.extent;
      totals.join_axis(gathered, left / inner, dim.extent, inner);
    } else {
      inner *= dim.extent;
    }
  }
  return gathered;
}

void ReducePlan::run_items(const Buffers& buffers, int64_t first, int64_t end) const {
  const bool is_one_block = steps_ == 1 && joined_ == 1 && blocking_.copies == 1;
  std::byte* partials = partials_buffer(folder_);
  Cursor item(blocking_.kept_loops, first);
  for (int64_t index = first; index < end; ++index, item.advance()) {
    if (is_one_block) {
      fold_step(buffers.source + item.source, buffers.source_end, item.last_chunks, partials);
      write_partials(partials, divisor_, item, buffers.result);
    } else {
      write_totals(fold_segment(buffers, item, 0), item, buffers.result);
    }
  }
}

void ReducePlan::run_in_segments(const Buffers& buffers, int threads) const {
  thread_local Scratch scratch;
  const int64_t pitch = round_up(outputs_of(Cursor(blocking_.kept_loops, 0)) * folder_.totals->bytes, kLineBytes);
  std::byte* all = scratch.at_least(items_ * segments_ * pitch);
  share_out(items_ * segments_, threads, [&](int64_t first, int64_t end) {
    for (int64_t share = first; share < end; ++share) {
      const Cursor item(blocking_.kept_loops, share / segments_);
      std::memcpy(all + share * pitch, fold_segment(buffers, item, share % segments_),
                  outputs_of(item) * folder_.totals->bytes);
    }
  });
  Cursor item(blocking_.kept_loops, 0);
  for (int64_t index = 0; index < items_; ++index, item.advance(), all += segments_ * pitch) {
    for (int64_t i = 1; i < segments_; ++i) folder_.totals->join(all + i * pitch, all, outputs_of(item));
    write_totals(all, item, buffers.result);
  }
}

void ReducePlan::write_totals(const std::byte* totals, const Cursor& item, std::byte* result) const {
  std::byte* partials = partials_buffer(folder_);
  folder_.totals->narrow(totals, outputs_of(item), divisor_, partials);
  write_partials(partials, 1, item, result);
}

void ReducePlan::write_partials(const std::byte* partials, int64_t divisor, const Cursor& item,
                                std::byte* result) const {
  const int64_t outputs = outputs_of(item);
  result += item.result;
  if (result_offsets_.empty()) return folder_.finish(folder_, partials, outputs, divisor, result);
  thread_local Scratch scratch;
  std::byte* finished = scratch.at_least(outputs * result_width_);
  folder_.finish(folder_, partials, outputs, divisor, finished);
  Lookahead none;
  const Tile scatter{finished, result,  &kOrigin, result_offsets_.data(), &kOrigin,     &kOrigin,
                     1,        outputs, 1,        result_width_,          result_width_};
  units_kernel(result_width_, false)(scatter, none);
}

void reduce_nothing(DType dtype, Reduce::Kind kind, int64_t result_width, std::span<std::byte> result) {
  const Folder folder = plain_folder(dtype, kind);
  std::byte* start = partials_buffer(folder);
  folder.totals->start(start, 1);
  for (size_t at = 0; at < result.size(); at += result_width) {
    folder.finish(folder, start, 1, kind == Reduce::Kind::mean ? 0 : 1, &result[at]);
  }
}

}  // namespace axcheck::kernels
