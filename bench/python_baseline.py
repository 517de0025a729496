"""The usual way to fuzz a graph optimizer, as a yardstick for `axcheck check`.

Each case is a random chain of ten ops, which ONNX Runtime runs with its optimizer off and on.
"""

import random
import time

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

LEVELS = [onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL, onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL]


def random_chain(draw: random.Random, shape: list[int]) -> bytes:
    graph = helper.make_graph([], "chain", [helper.make_tensor_value_info("0", onnx.TensorProto.FLOAT, shape)], [])
    extents = np.array(shape)
    for step in range(10):
        kind = draw.choice(["Transpose", "Transpose", "Slice", "ReduceMean", "Add", "Relu"])
        node = graph.node.add(op_type=kind, input=[str(step)], output=[str(step + 1)])
        axis = draw.randrange(len(shape))
        operands = []
        if kind == "Transpose":
            order = draw.sample(range(len(shape)), len(shape))
            node.attribute.append(helper.make_attribute("perm", order))
            extents = extents[order]
        elif kind == "Slice":
            extents[axis] = draw.randint(1, extents[axis])
            operands = [np.array([entry]) for entry in (0, extents[axis], axis)]
        elif kind == "ReduceMean":
            extents[axis] = 1
            operands = [np.array([axis])]
        elif kind == "Add":
            operands = [np.full(extents[axis:], draw.random(), np.float32)]
        for operand in operands:
            node.input.append(f"k{len(graph.initializer)}")
            graph.initializer.append(numpy_helper.from_array(operand, node.input[-1]))
    graph.output.append(helper.make_tensor_value_info("10", onnx.TensorProto.FLOAT, extents.tolist()))
    return bytes(
        helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)]).SerializeToString()
    )


def cases_a_second(seconds: float) -> float:
    draw = random.Random(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    cases, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        shape = draw.choices(range(1, 5), k=draw.randint(2, 4))
        model, feeds = random_chain(draw, shape), {"0": np.random.standard_normal(shape).astype(np.float32)}
        outputs = []
        for options.graph_optimization_level in LEVELS:
            outputs += onnxruntime.InferenceSession(model, options).run(None, feeds)
        if not np.allclose(outputs[0], outputs[1], atol=1e-4):
            raise AssertionError("ONNX Runtime's optimizer changed a result")
        cases += 1
    return cases / elapsed
