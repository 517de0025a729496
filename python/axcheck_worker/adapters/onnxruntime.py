import tempfile

import onnx
import onnxruntime

# It has no kernel for some op on some type, which says nothing about its optimizer.
UNSUPPORTED = onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented


def optimize(model: onnx.ModelProto, level: str) -> onnx.ModelProto:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, f"ORT_ENABLE_{level.upper()}")
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    with tempfile.TemporaryFile() as file:
        options.optimized_model_filepath = f"/proc/self/fd/{file.fileno()}"
        onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
        return onnx.load_from_string(file.read())
