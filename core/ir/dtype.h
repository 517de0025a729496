#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "axcheck/ir/result.h"

namespace axcheck {

/// An element type. The numbers are ONNX's. Any other of ONNX's numbers is carried along, but no op is modelled on it.
enum class DType : uint8_t {
  unknown = 0,  ///< not a tensor, or not inferred
  f32 = 1,
  u8 = 2,
  i8 = 3,
  u16 = 4,
  i16 = 5,
  i32 = 6,
  i64 = 7,
  boolean = 9,
  f16 = 10,
  f64 = 11,
  bf16 = 16,
};

constexpr bool is_float(DType type) {
  return type == DType::f32 || type == DType::f16 || type == DType::bf16 || type == DType::f64;
}
constexpr bool is_integer(DType type) { return type >= DType::u8 && type <= DType::i64; }
constexpr bool is_modelled(DType type) { return is_float(type) || is_integer(type) || type == DType::boolean; }

std::string_view name_of(DType type);
std::optional<DType> dtype_named(std::string_view name);
/// For what users type, so it also takes the names of NumPy and PyTorch.
Result<DType> modelled_dtype_named(std::string_view name);
std::optional<DType> dtype_numbered(int64_t number);

/// Bytes to an element; 0 for types without a whole number of them.
int size_of(DType type);

/// The range of an integer or boolean type.
int64_t lowest_of(DType type);
int64_t highest_of(DType type);
/// Wraps modulo the width of an integer type. For bool, any non-zero value is true.
int64_t wrap_to(DType type, int64_t value);

/// The nearest value of a floating type, ties to even.
double round_to(DType type, double value);
/// Half the distance from 1 to the next value of a floating type.
double unit_roundoff(DType type);
double largest_of(DType type);
double smallest_normal_of(DType type);

inline std::string_view format_as(DType type) { return name_of(type); }

}  // namespace axcheck
