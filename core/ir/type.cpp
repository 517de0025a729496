#include "axcheck/ir/type.h"

#include <fmt/ranges.h>

namespace axcheck {

std::string format_as(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ",")); }

std::string format_as(const Type& type) {
  return fmt::format("{}{}", type.dtype, type.ranked ? format_as(type.shape) : "[*]");
}

}  // namespace axcheck
