import math
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

TYPES = {
    "f32": (np.float32, schema.TensorType.FLOAT32),
    "f16": (np.float16, schema.TensorType.FLOAT16),
    "int32": (np.int32, schema.TensorType.INT32),
    "f64": (np.float64, schema.TensorType.FLOAT64),
}
UNARY = {
    "relu": "RELU",
    "neg": "NEG",
    "abs": "ABS",
    "floor": "FLOOR",
    "ceil": "CEIL",
    "round": "ROUND",
    "sqrt": "SQRT",
    "tanh": "TANH",
    "sigmoid": "LOGISTIC",
    "exp": "EXP",
    "sin": "SIN",
    "cos": "COS",
    "hardswish": "HARD_SWISH",
}
BINARY = {"add": "ADD", "sub": "SUB", "mul": "MUL", "div": "DIV", "maximum": "MAXIMUM", "minimum": "MINIMUM"}
REDUCTIONS = {"sum": "SUM", "mean": "MEAN", "amax": "REDUCE_MAX", "amin": "REDUCE_MIN"}


class NotTaken(Exception):
    """XNNPACK left some node to LiteRT's own kernels."""


def array_of(description: dict[str, Any], data: bytes) -> Any:
    dtype, shape = TYPES[description["dtype"]][0], description["shape"]
    return np.frombuffer(data, dtype, math.prod(shape), description["data"]).reshape(shape)


def operator_for(name: str, args: dict[str, Any], rank: int) -> tuple[str, list[Any], str, dict[str, Any]]:
    """The builtin, its operands after the first (tensors, or lists of integers), and its options."""
    if name in UNARY:
        return UNARY[name], [], "", {}
    if name in BINARY:
        return BINARY[name], [args["other"]], "MaximumMinimum" if name.endswith("imum") else name.title(), {}
    if name in REDUCTIONS:
        return REDUCTIONS[name], [args["dim"] or list(range(rank))], "Reducer", {"keepDims": args["keepdim"]}
    if name == "slice":
        bounds = [[0] * rank, [0] * rank, [1] * rank]
        for column, key in zip(bounds, ("start", "end", "step"), strict=True):
            column[args["dim"]] = max(min(args[key], 2**31 - 1), -(2**31) + 1)
        others = 2**rank - 1 - 2 ** (args["dim"] % rank)
        return "STRIDED_SLICE", bounds, "StridedSlice", {"beginMask": others, "endMask": others}
    if name == "constant_pad_nd" and args["value"] == 0 and min(args["pad"]) >= 0:
        return "PAD", [np.reshape(args["pad"] + [0] * (2 * rank - len(args["pad"])), (rank, 2))[::-1].tolist()], "", {}
    if name in ("view", "reshape") and all(isinstance(size, int) for size in args.get("size", args.get("shape", []))):
        return "RESHAPE", [args.get("size", args.get("shape"))], "", {}
    if name == "_softmax" and args["dim"] in (-1, rank - 1):
        return "SOFTMAX", [], "Softmax", {"beta": 1.0}
    if name == "cat":
        return "CONCATENATION", args["tensors"][1:], "Concatenation", {"axis": args["dim"]}
    if name in ("mm", "bmm", "matmul"):
        return "BATCH_MATMUL", [args.get("mat2", args.get("other"))], "BatchMatMul", {}
    if name == "permute":
        return "TRANSPOSE", [args["dims"]], "", {}
    if name == "unsqueeze":
        return "EXPAND_DIMS", [[args["dim"]]], "", {}
    raise NotTaken(name)


def flatbuffer_for(graph: dict[str, Any], data: bytes) -> bytes:
    model, subgraph = schema.ModelT(), schema.SubGraphT()
    model.version, model.subgraphs, model.buffers, model.operatorCodes = 3, [subgraph], [schema.BufferT()], []
    subgraph.tensors, subgraph.operators, subgraph.inputs = [], [], []
    places: dict[str, int] = {}

    def size(extent: Any) -> Any:
        return (
            sum(math.prod(map(size, term)) for term in extent)
            if isinstance(extent, list)
            else graph["hints"].get(extent, extent)
        )

    def add_tensor(name: str, dtype: str, shape: list[Any], values: Any = None) -> int:
        tensor = schema.TensorT()
        tensor.name, tensor.type = name, TYPES[dtype][1]
        tensor.shape = [size(extent) for extent in shape]
        tensor.shapeSignature = [extent if isinstance(extent, int) else -1 for extent in shape]
        if values is not None:
            tensor.buffer = len(model.buffers)
            model.buffers.append(schema.BufferT())
            model.buffers[-1].data = np.frombuffer(values.tobytes(), np.uint8)
        subgraph.tensors.append(tensor)
        places[name] = len(subgraph.tensors) - 1
        return places[name]

    def operand(value: Any) -> int:
        return (
            places[value["v"]]
            if isinstance(value, dict)
            else add_tensor(f"k{len(places)}", "int32", list(np.shape(value)), np.array(value, np.int32))
        )

    for node in graph["nodes"]:
        kind = node["types"][0]
        if kind["dtype"] not in TYPES:
            raise NotTaken(kind["dtype"])
        result = add_tensor(
            node["name"],
            kind["dtype"],
            kind["shape"],
            array_of(kind | node, data) if node["op"] == "constant" else None,
        )
        if node["op"] == "input":
            subgraph.inputs.append(result)
        elif node["op"] != "constant":
            first = operand(node["args"].get("self") or node["args"]["tensors"][0])
            builtin, others, options, settings = operator_for(
                node["op"].split(".")[1], node["args"], len(subgraph.tensors[first].shape)
            )
            code, operator = schema.OperatorCodeT(), schema.OperatorT()
            code.builtinCode, code.version = getattr(schema.BuiltinOperator, builtin), 1
            code.deprecatedBuiltinCode = min(code.builtinCode, 127)
            operator.opcodeIndex, operator.inputs, operator.outputs = (
                len(model.operatorCodes),
                [first, *map(operand, others)],
                [result],
            )
            if options:
                operator.builtinOptionsType, operator.builtinOptions = (
                    getattr(schema.BuiltinOptions, f"{options}Options"),
                    getattr(schema, f"{options}OptionsT")(),
                )
                vars(operator.builtinOptions).update(settings)
            model.operatorCodes.append(code)
            subgraph.operators.append(operator)
    subgraph.outputs = [places[output["v"]] for output in graph["outputs"]]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def run_on_xnnpack(model: bytes, runs: list[dict[str, Any]]) -> list[list[Any]]:
    """Builds the graph once, and runs it on each set of inputs, resizing it where their shapes differ."""
    try:
        interpreter = Interpreter(model_content=model, num_threads=1)
        interpreter.allocate_tensors()
    except (RuntimeError, ValueError) as error:
        raise NotTaken(str(error)) from None
    inputs, outputs = (
        {each["name"]: each["index"] for each in details}
        for details in (interpreter.get_input_details(), interpreter.get_output_details())
    )
    operators = interpreter._get_ops_details()
    computed = {tensor for each in operators if each["op_name"] != "DELEGATE" for tensor in each["outputs"]}
    delegated = [each for each in operators if each["op_name"] == "DELEGATE"]
    if (
        len(delegated) != 1
        or set(outputs.values()) - set(delegated[0]["outputs"])
        or computed & set(delegated[0]["inputs"])
    ):
        raise NotTaken("part of the graph is not delegated")

    results = []
    for feeds in runs:
        for name, array in feeds.items():
            interpreter.resize_tensor_input(inputs[name], array.shape)
        interpreter.allocate_tensors()
        for name, array in feeds.items():
            interpreter.set_tensor(inputs[name], array)
        interpreter.invoke()
        results.append([interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()])
    return results


def feeds_of(graph: dict[str, Any], data: bytes) -> list[dict[str, Any]]:
    return [{name: array_of(each, data) for name, each in run.get("inputs", {}).items()} for run in graph["runs"]]
