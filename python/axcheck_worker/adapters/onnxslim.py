from typing import Any

import onnx
import onnxslim


def optimize(model: onnx.ModelProto, option: str) -> Any:
    return onnxslim.slim(model)
