#include "axcheck/kernels/arguments.h"

#include "axcheck/ir/infer.h"

namespace axcheck::kernels {
namespace {

/// More than any buffer, and small enough for sums of offsets not to overflow.
constexpr int64_t kFurthest = int64_t{1} << 56;

bool is_beyond(int64_t steps, int64_t stride) { return stride > kFurthest / steps || stride < -kFurthest / steps; }

Status check_dense(std::string_view name, const Type& type, int64_t needed, std::span<const std::byte> bytes) {
  if (needed == std::ssize(bytes)) return {};
  return invalid("the {} has {} bytes, but {} takes {}", name, bytes.size(), type, needed);
}

}  // namespace

Result<Spelled> axis_list(std::span<const int64_t> axes) {
  if (axes.size() > kMaxRank)
    return invalid("a list has {} entries, and the highest rank is {}", axes.size(), kMaxRank);
  return Spelled(axes.begin(), axes.end());
}

Result<Operands> check_operands(const Op& op, const Source& source) {
  const Spelled extents = AX_TRY(axis_list(source.shape));
  if (!is_modelled(source.dtype)) return invalid("there is no kernel for {}", source.dtype);
  if (!source.strides.empty() && source.strides.size() != extents.size())
    return invalid("there are {} strides for {} axes", source.strides.size(), extents.size());
  Operands operands{{source.dtype, Shape(extents.begin(), extents.end())}};
  AX_TRY(check_size(operands.source.shape));
  Types results;
  AX_TRY(infer(op, {&operands.source}, Dialect::tflite, results));
  operands.result = results[0];
  operands.result_bytes = operands.result.shape.elements().value() * size_of(operands.result.dtype);

  const int64_t width = operands.width = size_of(source.dtype);
  operands.strides.resize(extents.size());
  if (operands.source.shape.has_no_elements()) return operands;
  operands.end = width;
  for (int64_t axis = std::ssize(extents), dense = 1; axis-- > 0; dense *= extents[axis]) {
    if (extents[axis] == 1) continue;
    const int64_t stride = source.strides.empty() ? dense : source.strides[axis];
    if (is_beyond(extents[axis] * width, stride)) return invalid("a stride of {} is too large", stride);
    operands.strides[axis] = stride * width;
    (stride < 0 ? operands.lowest : operands.end) += stride * width * (extents[axis] - 1);
  }
  return operands;
}

Result<const std::byte*> check_buffers(const Operands& operands, const Source& source,
                                       std::span<const std::byte> result) {
  if (is_beyond(1, source.offset)) return invalid("an offset of {} is too large", source.offset);
  const int64_t origin = operands.end == 0 ? 0 : source.offset * operands.width;
  if (source.strides.empty() && source.offset == 0 && !source.shape.empty()) {
    AX_TRY(check_dense("source", operands.source, operands.end, source.bytes));
  } else if (origin + operands.lowest < 0 || origin + operands.end > std::ssize(source.bytes)) {
    return invalid("the source has {} bytes, but this view of it spans those from {} to {}", source.bytes.size(),
                   origin + operands.lowest, origin + operands.end);
  }
  AX_TRY(check_dense("result", operands.result, operands.result_bytes, result));
  const std::less<> before;
  if (before(source.bytes.data(), result.data() + result.size()) &&
      before(result.data(), source.bytes.data() + source.bytes.size()) && !source.bytes.empty() && !result.empty()) {
    return invalid("the source and the result overlap");
  }
  return source.bytes.data() + origin;
}

}  // namespace axcheck::kernels
