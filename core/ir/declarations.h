#pragma once

#include "axcheck/ir/ops.h"

namespace axcheck {

/// A custom op, known only by the family that a user says it belongs to.
struct Declaration {
  enum class Family : uint8_t {
    pointwise,   ///< its operands broadcast, and each element is a function of theirs
    along_axis,  ///< it keeps its one operand's shape, and works on each line along an axis
    permute,
  };

  std::string name;
  Family family = Family::pointwise;
  /// The names of the arguments that are tensors, and of the one that gives the axis or the order.
  std::vector<std::string> operands;
  std::string axis;
  /// The other arguments that generated calls get, as a JSON object.
  std::string arguments = "{}";
  /// Unknown stands for any operand, and for a result of the operand's type.
  DType operand_type = DType::unknown;
  DType result_type = DType::unknown;

  /// The op for a call of one that is not a permute.
  Composite op(std::string with_arguments, int64_t along = 0) const {
    Composite call = Composite::named(family == Family::pointwise ? "declared" : "declared_along");
    call.set("op", name);
    call.set("arguments", std::move(with_arguments));
    call.set("to", result_type == DType::unknown ? "" : std::string(name_of(result_type)));
    if (family == Family::along_axis) call.set("axis", along);
    return call;
  }
};

/// The declared op's name; empty for any other op.
inline std::string_view declared_name(const Op& op) {
  if (const auto* permute = std::get_if<Permute>(&op)) return permute->flavour;
  return is<Composite>(op) && name_of(op).starts_with("declared") ? std::get<Composite>(op).get<std::string>("op")
                                                                  : std::string_view();
}

}  // namespace axcheck
