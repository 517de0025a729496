#include "axcheck/kernels/arguments.h"
#include "axcheck/kernels/onednn.h"

namespace axcheck::kernels {
namespace {

/// The axes in the result's order, without those of extent 1, and with neighbours that stay together merged.
PerAxis<onednn::CopyAxis> merged_axes(const Shape& shape, const Permutation& order) {
  PerAxis<onednn::CopyAxis> axes;
  int64_t result_stride = shape.elements().value();
  for (const Axis position : axes_of(shape.size())) {
    const Axis source = order.source_of(position);
    const int64_t extent = shape[source].value();
    const int64_t source_stride = Shape(shape.begin() + source.index + 1, shape.end()).elements().value();
    result_stride /= extent;
    if (extent == 1) continue;
    if (!axes.empty() && axes.back().source_stride == source_stride * extent) {
      axes.back() = {axes.back().extent * extent, source_stride, result_stride};
    } else {
      axes.push_back({extent, source_stride, result_stride});
    }
  }
  return axes;
}

}  // namespace

Status permute(const Source& source, std::span<const int64_t> order, std::span<std::byte> result) {
  return within("permute", [&]() -> Status {
    if (order.size() != source.shape.size())
      return invalid("the order has {} entries for {} axes", order.size(), source.shape.size());
    const Permute op{AX_TRY(axis_list(order))};
    const Shape shape = AX_TRY(check_call(op, source, result)).source.shape;
    if (shape.has_no_elements()) return {};
    const PerAxis<onednn::CopyAxis> axes = merged_axes(shape, *normalize(op, shape.rank(), Dialect::tflite));
    if (axes.size() > 1)
      return onednn::reorder({axes.data(), axes.size()}, size_of(source.dtype), source.bytes.data(), result.data());
    std::ranges::copy(source.bytes, result.begin());
    return {};
  }());
}

}  // namespace axcheck::kernels
