import inspect
from typing import Any

import onnx


def apply(the_pass: Any, model: onnx.ModelProto) -> Any:
    """A class is instantiated for each model. A pass that returns nothing has worked in place."""
    function: Any = the_pass() if inspect.isclass(the_pass) else the_pass
    result = function(model)
    return model if result is None else result
