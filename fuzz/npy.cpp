// Any bytes are rejected, or are an array that is written and read back the same.

#include "axcheck/io/npy.h"

#include "require.h"

using namespace axcheck;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Result<Tensor> tensor = decode_npy({reinterpret_cast<const char*>(data), size});
  if (tensor && decode_npy(encode_npy(*tensor)) != *tensor) require(invalid("{} does not read back", tensor->type()));
  return 0;
}
