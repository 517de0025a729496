from typing import Any

import onnx
import onnxscript.optimizer


def optimize(model: onnx.ModelProto, option: str) -> Any:
    return onnxscript.optimizer.optimize(model)
