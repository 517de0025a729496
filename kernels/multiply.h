#pragma once

#include <cstdint>

namespace axcheck::kernels {

/// The product of dense row-major matrices of [rows, inner] and [inner, columns], none of them empty.
void multiply(const float* left, const float* right, float* result, int64_t rows, int64_t inner, int64_t columns);

}  // namespace axcheck::kernels
