#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace axcheck {

class Definition;
struct Value;

using Integers = std::vector<int64_t>;
using Attribute = std::variant<int64_t, float, std::string, Integers, std::vector<float>>;

/// Everything about one op that is defined in terms of simpler ones. Its attributes have ONNX's names and defaults.
struct CompositeFunction {
  struct Parameter {
    std::string_view name;
    Attribute standard;
    /// The input that ONNX takes it from, if any, and the first opset in which it does.
    int slot = -1;
    int slot_since = 0;
    /// Whether ONNX needs it spelled out.
    bool required = false;
  };

  std::string_view name;
  /// ONNX's op type, after the domain and a dot if that is not the standard one.
  std::string_view onnx;
  int least_operands;
  int most_operands;
  Value (*define)(Definition& in);
  std::vector<Parameter> parameters;
  /// Whether it only copies elements, so that the cost model counts it.
  bool moves = false;
};

std::span<const CompositeFunction> composite_functions();
const CompositeFunction* find_composite(std::string_view name);

}  // namespace axcheck
