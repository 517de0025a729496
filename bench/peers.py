"""peers.py PEER THREADS SECONDS times NumPy, ONNX Runtime or PyTorch on the cases that standard input holds as JSON.

A case has `op`, `dtype`, `shape` and `axes`. The op is a permute, a reduction, or a LayerNorm by `layernorm_mean` or
`layernorm_scaled_sum`. A case that the peer cannot express is left out of the answer.
"""

import json
import math
import sys
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

EPSILON = 1e-5
NUMPY_TYPES = {"f16": "float16", "f32": "float32", "f64": "float64", "bf16": "float32"}
TOLERANCES = {"f16": 2e-3, "bf16": 2e-2, "f32": 1e-4, "f64": 1e-10}

Array = np.ndarray[Any, Any]
# What is timed, and what then fetches its result.
Prepared = tuple[Callable[[], object], Callable[[], Array]]


@dataclass
class Case:
    op: str
    dtype: str
    shape: list[int]
    axes: list[int]

    @property
    def count(self) -> int:
        return math.prod(self.shape[axis] for axis in self.axes)

    def data(self) -> Array:
        """Small multiples of a power of two, which every type holds exactly. A bf16 is held in an f32."""
        stretch = np.random.default_rng(0).integers(0, 100, 4099) / (64 if self.dtype in TOLERANCES else 1)
        return np.resize(stretch.astype(NUMPY_TYPES.get(self.dtype, self.dtype)), self.shape)


def layer_norm(case: Case, x: Any, mean: Callable[[Any], Any], total: Callable[[Any], Any]) -> Any:
    def average(y: Any) -> Any:
        return mean(y) if case.op == "layernorm_mean" else total(y) * (1 / case.count)

    centred = x - average(x)
    return centred * (average(centred * centred) + EPSILON) ** -0.5


def numpy_result(case: Case, x: Array, wide: Any) -> Any:
    over = {"axis": tuple(case.axes), "keepdims": True}
    if case.op.startswith("layernorm"):
        return layer_norm(case, x, lambda y: y.mean(**over), lambda y: y.sum(**over))
    if case.op in ("max", "min"):
        return getattr(x, case.op)(**over)
    if case.op == "sum_squares":
        x = np.square(x, dtype=wide)
    return getattr(x, {"product": "prod", "sum_squares": "sum"}.get(case.op, case.op))(**over, dtype=wide)


def is_right(case: Case, x: Array, got: Array) -> bool:
    if case.op == "permute":
        return np.array_equal(got, x.transpose(case.axes))
    is_float = case.dtype in TOLERANCES
    wanted = numpy_result(case, x.astype("float64" if is_float else "int64"), None)
    if is_float:
        tolerance = TOLERANCES[case.dtype]
        return got.shape == wanted.shape and np.allclose(got, wanted.astype(got.dtype), tolerance, tolerance, True)
    if case.op == "mean":
        return np.allclose(got, wanted, 0, 1)
    return np.array_equal(got.astype("int32"), wanted.astype("int32"))


def with_numpy(case: Case, x: Array, threads: int) -> Prepared | None:
    if case.op == "permute":
        source = x.astype("float16") if case.dtype == "bf16" else x
        out = np.empty(source.transpose(case.axes).shape, source.dtype)
        return lambda: np.copyto(out, source.transpose(case.axes)), lambda: out
    if case.dtype == "bf16":
        return None
    is_mean = case.op == "mean"
    wide = "float32" if case.dtype == "f16" else "int32" if x.dtype.kind in "iu" and x.itemsize < 4 else x.dtype
    return (run := lambda: numpy_result(case, x, None if is_mean else wide)), run


def with_torch(case: Case, x: Array, threads: int) -> Prepared | None:
    import torch

    torch.set_num_threads(threads)
    tensor = torch.from_numpy(x).to(torch.bfloat16) if case.dtype == "bf16" else torch.from_numpy(x)
    over = {"dim": case.axes, "keepdim": True}
    wide = None if tensor.is_floating_point() else torch.int32
    out = tensor.permute(case.axes).contiguous().clone() if case.op == "permute" else None
    ways: dict[str, Callable[[], Any]] = {
        "permute": lambda: torch.permute_copy(tensor, case.axes, out=out),
        "sum": lambda: tensor.sum(**over, dtype=wide),
        "mean": lambda: tensor.mean(**over, dtype=wide and torch.float32),
        "sum_squares": lambda: tensor.to(wide or tensor.dtype).square().sum(**over, dtype=wide),
        "max": lambda: tensor.amax(**over),
        "min": lambda: tensor.amin(**over),
        "layernorm": lambda: layer_norm(case, tensor, lambda y: y.mean(**over), lambda y: y.sum(**over)),
    }
    run = ways.get("layernorm" if case.op.startswith("layernorm") else case.op)
    if run is None:
        return None
    return run, lambda: (run().float() if case.dtype == "bf16" else run()).numpy()


def onnx_body(case: Case) -> str:
    if case.op == "permute":
        return f"y = Transpose<perm={case.axes}>(x)"
    if not case.op.startswith("layernorm"):
        name = {"sum_squares": "SumSquare", "product": "Prod"}.get(case.op, case.op.title())
        return f"y = Reduce{name}<noop_with_empty_axes=1>(x, axes)"
    by_mean = case.op == "layernorm_mean"
    average = "{1} = ReduceMean({0}, axes)" if by_mean else "{1}_sum = ReduceSum({0}, axes) {1} = Mul({1}_sum, scale)"
    return f"""{average.format("x", "mean")} centred = Sub(x, mean) squares = Mul(centred, centred)
        {average.format("squares", "variance")} padded = Add(variance, epsilon) deviation = Sqrt(padded)
        y = Div(centred, deviation)"""


def with_onnxruntime(case: Case, x: Array, threads: int) -> Prepared | None:
    import onnx
    import onnxruntime

    if case.dtype == "bf16" and case.op != "permute":
        return None
    x = x.astype("float16") if case.dtype == "bf16" else x
    element = onnx.TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(x.dtype)).lower()
    kept = [1 if axis in case.axes and "layernorm" not in case.op else size for axis, size in enumerate(case.shape)]
    out = np.empty(x.transpose(case.axes).shape if case.op == "permute" else kept, x.dtype)
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 20]>
        case ({element}{case.shape or ""} x) => ({element}{list(out.shape) or ""} y) {{ {onnx_body(case)} }}""")
    constants = {"axes": np.array(case.axes, "int64"), "scale": np.float32(1 / max(case.count, 1))}
    for name, value in {**constants, "epsilon": np.float32(EPSILON)}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    errors = onnxruntime.capi.onnxruntime_pybind11_state
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    except (errors.InvalidGraph, errors.NotImplemented):
        return None
    binding = session.io_binding()
    binding.bind_cpu_input("x", x)
    binding.bind_output("y", "cpu", 0, out.dtype, out.shape, out.ctypes.data)
    return lambda: session.run_with_iobinding(binding), lambda: out


def best_seconds(run: Callable[[], object], budget: float) -> float:
    batches = 3
    once = timeit.timeit(run, number=1)
    if once > budget:
        return once
    number = math.ceil(budget / batches / once)
    return min(timeit.repeat(run, number=number, repeat=batches)) / number


def main() -> None:
    prepare = {"numpy": with_numpy, "torch": with_torch, "onnxruntime": with_onnxruntime}[sys.argv[1]]
    results = {}
    for name, fields in json.load(sys.stdin).items():
        case = Case(**fields)
        x = case.data()
        if x.size == 0 or not case.axes or (prepared := prepare(case, x, int(sys.argv[2]))) is None:
            continue
        run, result = prepared
        with np.errstate(all="ignore"):
            run()
            results[name] = {"wrong": not is_right(case, x, result()), "seconds": best_seconds(run, float(sys.argv[3]))}
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
