#include "axcheck/kernels/fold/plan.h"
#include "axcheck/kernels/plan_cache.h"
#include "axcheck/kernels/threads.h"

namespace axcheck::kernels {
namespace {

struct Planned {
  Operands operands;
  int64_t bytes_read = 0;
  /// None for an empty source.
  std::optional<ReducePlan> plan;
};

Result<Planned> plan(const Source& source, Reduce::Kind kind, std::span<const int64_t> axes, AxisPolicy policy) {
  if (kind == Reduce::Kind::argmax) return invalid("there is no kernel for argmax");
  const int rank = static_cast<int>(source.shape.size());
  const AxisSet reduced = AX_TRY(normalize_axes(AX_TRY(axis_list(axes)), rank, policy));
  Planned planned{AX_TRY(check_operands(with_axes({kind}, reduced), source))};
  if (planned.operands.source.shape.has_no_elements()) return planned;

  Reduction reduction{{}, source.dtype, kind, size_of(planned.operands.result.dtype)};
  int64_t result_stride = reduction.result_width;
  for (const Axis axis : axes_of(rank) | std::views::reverse) {
    const int64_t extent = source.shape[axis.index];
    reduction.dims.push_back(
        {extent, planned.operands.strides[axis.index], reduced.contains(axis) ? 0 : result_stride});
    if (!reduced.contains(axis)) result_stride *= extent;
  }
  planned.bytes_read = volume(reduction.dims) * size_of(source.dtype);
  planned.plan.emplace(reduction);
  return planned;
}

}  // namespace

Status reduce(const Source& source, Reduce::Kind kind, std::span<const int64_t> axes, AxisPolicy policy,
              std::span<std::byte> result, Options options) {
  return within("reduce", [&]() -> Status {
    thread_local PlanCache<Planned> cache;
    const int64_t details = std::to_underlying(kind) << 8 | std::to_underlying(policy);
    const Planned& planned =
        *AX_TRY(cache.find(source, axes, details, [&] { return plan(source, kind, axes, policy); }));
    const std::byte* origin = AX_TRY(check_buffers(planned.operands, source, result));
    if (planned.plan) {
      planned.plan->run({origin, source.bytes.data() + source.bytes.size(), result.data()},
                        threads_for(planned.bytes_read, options.threads));
    } else {
      reduce_nothing(source.dtype, kind, size_of(planned.operands.result.dtype), result);
    }
    return {};
  }());
}

}  // namespace axcheck::kernels
