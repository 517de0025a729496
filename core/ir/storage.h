#pragma once

#include <cassert>

#include "axcheck/ir/dtype.h"

namespace axcheck {

/// Calls `visit` with a value of the C++ type that stores `dtype`.
template <class Visit>
auto with_storage(DType dtype, Visit visit) {
  switch (dtype) {
    case DType::f32: return visit(float{});
    case DType::f16: return visit(_Float16{});
    case DType::bf16: return visit(__bf16{});
    case DType::f64: return visit(double{});
    case DType::i8: return visit(int8_t{});
    case DType::boolean:
    case DType::u8: return visit(uint8_t{});
    case DType::i16: return visit(int16_t{});
    case DType::u16: return visit(uint16_t{});
    case DType::i32: return visit(int32_t{});
    default: assert(dtype == DType::i64); return visit(int64_t{});
  }
}

}  // namespace axcheck
