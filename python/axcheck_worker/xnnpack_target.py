"""XNNPACK, as LiteRT's delegate."""

from __future__ import annotations

import inspect
from importlib import metadata

from axcheck_worker.adapters import xnnpack
from axcheck_worker.target import Call, Outcome, Target

# By axcheck's names.
OPS = [
    *("hard_swish" if name == "hardswish" else name for name in xnnpack.UNARY),
    *xnnpack.BINARY,
    "sum",
    "mean",
    "max",
    "min",
    "slice",
    "pad",
    "reshape",
    "softmax",
    "concat",
    "matmul",
    "permute",
    "unsqueeze",
]

TEST = """{heading}
{adapter}

GRAPH = {graph!r}
DATA = bytes.fromhex({data!r})


def test_finding():
    results = run_on_xnnpack(flatbuffer_for(GRAPH, DATA), feeds_of(GRAPH, DATA))
    for outputs, run in zip(results, GRAPH["runs"]):
        for got, (values, tolerances) in zip(outputs, run["outputs"]):
            wanted, tolerance = array_of(values, DATA), array_of(tolerances, DATA)
            assert got.shape == wanted.shape
            assert np.all((abs(got - wanted) <= tolerance) | ~np.isfinite(wanted + tolerance)), (got, wanted)


if __name__ == "__main__":
    test_finding()
"""


def answer(call: Call) -> bytes:
    if "test" in call.request:
        return TEST.format(
            heading=call.request["heading"],
            adapter=inspect.getsource(xnnpack),
            graph=call.request["test"],
            data=call.payload.hex(),
        ).encode()
    graph = call.request["graph"]
    try:
        results = call.timed(
            xnnpack.run_on_xnnpack, xnnpack.flatbuffer_for(graph, call.payload), xnnpack.feeds_of(graph, call.payload)
        )
    except xnnpack.NotTaken as error:
        raise Outcome("declined", str(error)) from None
    data = bytearray()
    call.reply["runs"] = [[] for _ in results]
    for described, outputs in zip(call.reply["runs"], results, strict=True):
        for array in outputs:
            dtype = next(name for name, (own, _) in xnnpack.TYPES.items() if own == array.dtype)
            described.append({"dtype": dtype, "shape": array.shape, "data": len(data)})
            data += array.tobytes()
    return bytes(data)


def xnnpack_target() -> Target:
    return Target(
        answer,
        {
            "ir": "numbers",
            "ops": OPS,
            "layout_only": True,
            "version": f"ai-edge-litert {metadata.version('ai-edge-litert')}",
        },
    )
