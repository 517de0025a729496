#include "axcheck/cost/backend.h"

#include <fmt/ranges.h>

#include "axcheck/ir/normalize.h"

namespace axcheck {

bool is_outermost_unit_slice(const Op& op, const OperandTypes& operands) {
  const auto* slice = std::get_if<Slice>(&op);
  return slice != nullptr && std::ranges::all_of(slice->ranges, [&](const Slice::Range& range) {
           const Axis axis = valid_axis(range.axis, operands[0]->rank());
           return (axis.index == 0 && range.step == 1) || takes_everything(range, operands[0]->shape[axis]);
         });
}

std::span<const Backend> backends() {
  static const std::array kBackends{
      Backend{.name = "generic"},
      Backend{.name = "cadence", .is_free = is_outermost_unit_slice, .lowerings = {"outermost-slice-concat"}},
      Backend{.name = "blas", .rearranges_products = true},
  };
  return kBackends;
}

const Backend& generic_backend() { return backends().front(); }

Result<const Backend*> find_backend(std::string_view name) {
  const auto found = std::ranges::find(backends(), name, &Backend::name);
  if (found != backends().end()) return &*found;
  return invalid("unknown backend '{}'; choose from {}", name,
                 fmt::join(backends() | std::views::transform(&Backend::name), ", "));
}

}  // namespace axcheck
