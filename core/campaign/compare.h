#pragma once

#include "axcheck/verify/verify.h"

namespace axcheck {

/// `verify`, seeing through the opaque ops whose meaning ONNX gives.
Verification compare(const Graph& before, const Graph& after, const VerifyOptions& options = {});

}  // namespace axcheck
