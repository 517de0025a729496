import inspect
from typing import Any

import onnx


def apply(the_pass: Any, model: onnx.ModelProto) -> Any:
    """A class is instantiated for each model. A pass that returns nothing has worked in place."""
    result = (the_pass() if inspect.isclass(the_pass) else the_pass)(model)
    return model if result is None else result
