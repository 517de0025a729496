#include "axcheck/kernels/copy/tuner.h"
#include "axcheck/kernels/plan_cache.h"
#include "axcheck/kernels/threads.h"

namespace axcheck::kernels {
namespace {

struct Planned {
  Operands operands;
  /// None for an empty tensor.
  std::optional<Tuner> tuner;
};

Result<Planned> plan(const Source& source, std::span<const int64_t> order, Alignment alignment) {
  if (order.size() != source.shape.size())
    return invalid("the order has {} entries for {} axes", order.size(), source.shape.size());
  const Permute op{AX_TRY(axis_list(order))};
  Planned planned{AX_TRY(check_operands(op, source))};
  if (planned.operands.result_bytes == 0) return planned;

  const Permutation permutation = *normalize(op, static_cast<int>(order.size()), Dialect::tflite);
  Copy copy{{}, size_of(source.dtype)};
  for (const Axis position : axes_of(order.size()) | std::views::reverse) {
    const int axis = permutation.source_of(position).index;
    copy.dims.push_back({source.shape[axis], planned.operands.strides[axis], copy.bytes()});
  }
  planned.tuner.emplace(simplified(copy), alignment);
  return planned;
}

}  // namespace

Status permute(const Source& source, std::span<const int64_t> order, std::span<std::byte> result, Options options) {
  return within("permute", [&]() -> Status {
    thread_local PlanCache<Planned> cache;
    const uint64_t skew = past_line(source.bytes.data()) + static_cast<uint64_t>(source.offset) * size_of(source.dtype);
    const Alignment alignment{skew % kLineBytes == 0, past_line(result.data()) == 0};
    const int threads = threads_for(std::ssize(result), options.threads);
    const int64_t details = int64_t{threads} << 3 | options.tune << 2 | alignment.source << 1 | alignment.result;
    Planned& planned = *AX_TRY(cache.find(source, order, details, [&] { return plan(source, order, alignment); }));
    const std::byte* origin = AX_TRY(check_buffers(planned.operands, source, result));
    if (planned.tuner) {
      planned.tuner->run({origin, source.bytes.data() + source.bytes.size(), result.data()}, threads, options.tune);
    }
    return {};
  }());
}

}  // namespace axcheck::kernels
