from typing import Any

import numpy as np
import onnx
import onnxruntime

MOVEMENT = {"Transpose", "Expand", "Slice", "Concat", "Split", "Pad", "Gather", "Tile", "DepthToSpace", "SpaceToDepth"}


def run_model(model: onnx.ModelProto, feeds: dict[str, Any]) -> dict[str, Any]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    outputs = session.run(None, {value.name: feeds[value.name] for value in session.get_inputs()})
    return {value.name: outputs[i] for i, value in enumerate(session.get_outputs())}


def signature(model: onnx.ModelProto) -> dict[str, list[int]]:
    """Each input's element type and fixed extents."""
    types = {value.name: value.type.tensor_type for value in model.graph.input}
    return {name: [kind.elem_type, *(dim.dim_value for dim in kind.shape.dim)] for name, kind in types.items()}


def assert_same(before: onnx.ModelProto, after: onnx.ModelProto, feeds: dict[str, Any], element: Any = None) -> None:
    """`element` is an output's name, an offset in it, and how far the two may be apart there."""
    assert signature(after).items() <= signature(before).items()
    wanted, got = run_model(before, feeds), run_model(after, feeds)
    assert got.keys() == wanted.keys()
    for name, values in wanted.items():
        assert (got[name].dtype, got[name].shape) == (values.dtype, values.shape)
        if element and name == element[0]:
            np.testing.assert_allclose(
                float(got[name].flat[element[1]]), float(values.flat[element[1]]), rtol=0, atol=element[2]
            )
        if element and values.dtype.kind != "f":
            np.testing.assert_array_equal(got[name], values)


def bytes_moved(model: onnx.ModelProto, feeds: dict[str, Any]) -> int:
    """The bytes that movement ops read and write, of data that depends on the inputs' values."""
    live, moving = set(feeds), []
    for node in model.graph.node:
        if live.intersection(node.input) and node.op_type not in ("Shape", "Size"):
            live.update(node.output)
            moving += [node] if node.op_type in MOVEMENT else []
    probe = onnx.ModelProto.FromString(model.SerializeToString())
    probe.graph.ClearField("output")
    names = {name for node in moving for name in (node.input[0], *node.output)}
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    sizes = {name: array.nbytes for name, array in run_model(probe, feeds).items()} if moving else {}
    total = 0
    for node in moving:
        written = sum(sizes[name] for name in node.output)
        total += written + (
            min(written, sizes[node.input[0]]) if node.op_type in ("Expand", "Tile", "Pad") else written
        )
    return total
