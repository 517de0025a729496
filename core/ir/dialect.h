#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace axcheck {

/// Whose rules say which spellings are legal, and what they mean.
enum class Dialect : uint8_t { onnx, aten, tflite };
inline constexpr std::array<std::string_view, 3> kDialects{"onnx", "aten", "tflite"};

inline std::string_view format_as(Dialect dialect) { return kDialects[static_cast<size_t>(dialect)]; }

}  // namespace axcheck
