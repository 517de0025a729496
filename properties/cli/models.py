"""ONNX models for the tests, and ONNX Runtime as their judge."""

import numpy as np
import onnx
import onnxruntime


def parse_model(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>\n{text}')


def model_file(name, text, opset=18):
    onnx.save(parse_model(text, opset), name)
    return name


def session_for(path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(str(path), options)


def random_feeds(path, symbolic_size=2):
    random = np.random.default_rng(0)
    feeds = {}
    graph = onnx.load(path).graph
    for value in graph.input:
        if value.name in (initializer.name for initializer in graph.initializer):
            continue
        tensor = value.type.tensor_type
        shape = [d.dim_value if d.HasField("dim_value") else symbolic_size for d in tensor.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        feeds[value.name] = np.array(
            random.uniform(-2, 2, shape) if dtype.kind == "f" else random.integers(0, 2, shape), dtype
        )
    return feeds


def assert_same_in_onnxruntime(before, after):
    onnx.checker.check_model(after, full_check=True)
    for size in (1, 3):
        feeds = random_feeds(before, size)
        for wanted, got in zip(session_for(before).run(None, feeds), session_for(after).run(None, feeds), strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5, strict=True)
