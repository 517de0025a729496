#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "axcheck/ir/dtype.h"

namespace axcheck {

using Parameters = std::array<float, 2>;

/// Everything about one elementwise function. Its operands broadcast against each other.
struct PointwiseFunction {
  enum Trait : uint8_t {
    commutative = 1,
    yields_bool = 2,
    selects = 4,         ///< the first operand is a boolean that picks one of the others
    logical = 8,         ///< takes booleans only
    any_type = 16,       ///< takes booleans too
    scalar_bounds = 32,  ///< the operands after the first are scalars
    steps = 64,          ///< constant between jumps
    cancels = 128,       ///< a small result is usually the difference of terms near 1, as in 1 + erf(x)
  };
  struct Parameter {
    std::string_view name;
    float standard = 0;
  };

  std::string_view name;
  /// ONNX's op type, and the one attribute setting, if any, that picks this function out of that op.
  std::string_view onnx;
  int arity;
  uint8_t traits;
  /// How far an implementation may be off, in units of roundoff: 0 if it only selects, 1 if it rounds correctly.
  int roundings;
  /// The function on floating operands, or null.
  double (*real)(const double* x, const Parameters& p);
  /// The function on integers and booleans, or null. It gives nothing where the result is undefined.
  std::optional<int64_t> (*whole)(const int64_t* x);
  std::array<Parameter, 2> parameters;

  bool has(Trait trait) const { return (traits & trait) != 0; }
  bool accepts(DType type) const;
};

std::span<const PointwiseFunction> pointwise_functions();
const PointwiseFunction* find_pointwise(std::string_view name);

}  // namespace axcheck
