from typing import Any

import onnx
import onnxoptimizer


def optimize(model: onnx.ModelProto, only_pass: str) -> Any:
    return onnxoptimizer.optimize(model, [only_pass] if only_pass else None)
