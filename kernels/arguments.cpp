#include "axcheck/kernels/arguments.h"

#include "axcheck/ir/infer.h"

namespace axcheck::kernels {
namespace {

Status check_buffer(std::string_view name, const Type& type, std::span<const std::byte> bytes) {
  const int64_t needed = type.shape.elements().value() * size_of(type.dtype);
  if (needed == std::ssize(bytes)) return {};
  return invalid("the {} has {} bytes, but {} takes {}", name, bytes.size(), type, needed);
}

}  // namespace

Result<Spelled> axis_list(std::span<const int64_t> axes) {
  if (axes.size() > kMaxRank)
    return invalid("a list has {} entries, and the highest rank is {}", axes.size(), kMaxRank);
  return Spelled(axes.begin(), axes.end());
}

Result<Checked> check_call(const Op& op, const Source& source, std::span<const std::byte> result) {
  const Spelled extents = AX_TRY(axis_list(source.shape));
  const Type type{source.dtype, Shape(extents.begin(), extents.end())};
  AX_TRY(check_size(type.shape));
  Types results;
  AX_TRY(infer(op, {&type}, Dialect::tflite, results));
  AX_TRY(check_buffer("source", type, source.bytes));
  AX_TRY(check_buffer("result", results[0], result));
  const std::less<> before;
  if (before(source.bytes.data(), result.data() + result.size()) &&
      before(result.data(), source.bytes.data() + source.bytes.size()) && !source.bytes.empty() && !result.empty()) {
    return invalid("the source and the result overlap");
  }
  return Checked{type, results[0]};
}

}  // namespace axcheck::kernels
