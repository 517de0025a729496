#include "axcheck/kernels/multiply.h"

#include <dnnl.h>

#include <new>

namespace axcheck::kernels {

void multiply(const float* left, const float* right, float* result, int64_t rows, int64_t inner, int64_t columns) {
  // The arguments are valid, so only its scratch space can fail.
  if (dnnl_sgemm('N', 'N', rows, columns, inner, 1, left, inner, right, columns, 0, result, columns) != dnnl_success)
    throw std::bad_alloc();
}

}  // namespace axcheck::kernels
