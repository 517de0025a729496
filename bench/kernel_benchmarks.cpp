#include <benchmark/benchmark.h>

#include <boost/align/aligned_allocator.hpp>

#include "axcheck/ir/random.h"
#include "axcheck/kernels/kernels.h"
#include "benchmarks.h"
#include "contestants.h"

namespace axcheck::bench {
namespace {

constexpr size_t kLine = 64;

/// Aligned to a cache line, with room to the end of the last one.
class Buffer {
 public:
  explicit Buffer(size_t size) : storage_(size + kLine), size_(size) {}
  std::span<std::byte> bytes() { return std::span(storage_).first(size_); }

 private:
  std::vector<std::byte, boost::alignment::aligned_allocator<std::byte, kLine>> storage_;
  size_t size_;
};

/// Repeats a stretch of ordinary numbers, since arbitrary bits would hold denormals and NaNs.
void fill(std::span<std::byte> bytes, DType dtype) {
  Tensor stretch(dtype, {4099});
  Random random(0);
  for (int64_t i = 0; i < stretch.size(); ++i) {
    stretch.set(i, {random.uniform(-1, 1), static_cast<int64_t>(random.below(100))});
  }
  for (const auto part : bytes | std::views::chunk(stretch.bytes().size())) {
    std::ranges::copy(stretch.bytes().first(part.size()), part.begin());
  }
}

void measure(benchmark::State& state, const KernelCase& row, Contestant* contestant) {
  Buffer source(bytes_of(row.source));
  Buffer result(bytes_of(row.result));
  fill(source.bytes(), row.source.dtype);
  const Result<Work> work = contestant(row, source.bytes(), result.bytes());
  if (!work) return state.SkipWithMessage(work.error().message);
  (*work)();
  for ([[maybe_unused]] const auto iteration : state) {
    (*work)();
    benchmark::ClobberMemory();
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(source.bytes()) * (row.reduction ? 1 : 2));
}

}  // namespace

Result<Work> axcheck_kernel(const KernelCase& row, std::span<const std::byte> source, std::span<std::byte> result) {
  const auto call = [=, shape = extents_of(row.source.shape)] {
    const kernels::Source data{source, row.source.dtype, shape};
    return row.reduction ? kernels::reduce(data, *row.reduction, row.axes, AxisPolicy::strict, result)
                         : kernels::permute(data, row.axes, result);
  };
  AX_TRY(call());
  // NOLINTNEXTLINE(bugprone-exception-escape): only a move of the closure is meant not to throw
  return [call] { std::ignore = call(); };
}

void register_kernel_case(const KernelCase& row) {
  for (const auto& [name, contestant] :
       {std::pair("axcheck", axcheck_kernel), {"onednn", plain_onednn}, {"roofline", roofline}}) {
    benchmark::RegisterBenchmark(row.name + '/' + name, measure, row, contestant)
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
}

}  // namespace axcheck::bench
