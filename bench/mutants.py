"""Breaks correct rewrites of real models, one edit at a time, and compares our verdicts with ONNX Runtime's numbers.

Usage: mutants.py AXCHECK FOLDER COUNT, where FOLDER has before/NAME.onnx and after/NAME.ANYTHING.onnx.
"""

import functools
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from tabulate import tabulate

BEYOND_ROUNDING = 1e-5


def edits_of(node: onnx.NodeProto, constants: dict[str, onnx.TensorProto]) -> list[tuple[str, Any]]:
    """Each is a kind of edit, and the part of the model that it changes."""
    edits: list[tuple[str, Any]] = (
        [("operand order", node)] if node.op_type in ("Sub", "Div", "MatMul", "Concat") else []
    )
    for attribute in node.attribute:
        kind = {"perm": "permutation", "axis": "axis", "epsilon": "epsilon"}.get(attribute.name, "attribute")
        edits += [(kind, attribute)] if attribute.type in (attribute.INT, attribute.INTS, attribute.FLOAT) else []
    for tensor in (constants[name] for name in node.input if name in constants):
        is_list = tensor.data_type == onnx.TensorProto.INT64
        edits.append(("weight" if not is_list else "slice bound" if node.op_type == "Slice" else "axis", tensor))
    return edits


def apply_edit(part: Any, draw: random.Random) -> None:
    if isinstance(part, onnx.NodeProto):
        part.input.reverse()
    elif isinstance(part, onnx.TensorProto):
        array = numpy_helper.to_array(part).copy()
        array.flat[draw.randrange(array.size)] += array.dtype.type(
            draw.choice([0.5, 0.01]) if array.dtype.kind == "f" else 1
        )
        part.CopyFrom(numpy_helper.from_array(array, part.name))
    elif part.type == part.FLOAT:
        part.f *= draw.choice([2, 100])
    elif part.type == part.INT:
        part.i ^= 1
    else:
        first, second = draw.sample(range(len(part.ints)), 2)
        part.ints[first], part.ints[second] = (
            part.ints[second] + (part.name == "pads"),
            part.ints[first] - (part.name == "pads"),
        )


def pairs_in(folder: Path) -> list[tuple[Path, Path]]:
    afters = sorted((folder / "after").glob("*.onnx"))
    return [(folder / "before" / f"{after.name.partition('.')[0]}.onnx", after) for after in afters]


def outputs_of(model: str | bytes) -> Any:
    """The first output of a model's file or bytes, on one thread, with ONNX Runtime's own rewrites off."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session, numbers = (
        onnxruntime.InferenceSession(model, options, enable_fallback=False),
        np.random.default_rng(0),
    )
    feeds = {}
    for value in session.get_inputs():
        shape = [extent if isinstance(extent, int) else 2 for extent in value.shape]
        feeds[value.name] = (
            numbers.integers(0, 8, shape) if "int" in value.type else numbers.standard_normal(shape).astype(np.float32)
        )
    return session.run(None, feeds)[0]


def first_to_compute(model: onnx.ModelProto, start: onnx.NodeProto) -> set[str]:
    """The node, the layout ops after it, and the first other ops after those."""
    reached, names = set(start.output), {start.name or start.output[0]}
    for node in model.graph.node:
        if reached.intersection(node.input):
            names.add(node.name or node.output[0])
            if node.op_type in (
                "Transpose",
                "Reshape",
                "Squeeze",
                "Unsqueeze",
                "Flatten",
                "Identity",
                "Slice",
                "Split",
                "Gather",
                "Concat",
                "Pad",
            ):
                reached.update(node.output)
    return names


def main() -> None:
    program, pairs, count = sys.argv[1], pairs_in(Path(sys.argv[2])), int(sys.argv[3])
    draw, right_outputs = random.Random(1), functools.cache(outputs_of)
    counts: Counter[tuple[str, str]] = Counter()
    while sum(number for (_, column), number in counts.items() if column != "located") < count:
        before, path = draw.choice(pairs)
        model = onnx.load(path)
        wanted, constants = right_outputs(str(path)), {tensor.name: tensor for tensor in model.graph.initializer}
        edits = [(node, *edit) for node in model.graph.node for edit in edits_of(node, constants)]
        kind = draw.choice(sorted({edit[1] for edit in edits}))
        node, _, part = draw.choice([edit for edit in edits if edit[1] == kind])
        try:
            apply_edit(part, draw)
            model.graph.ClearField("value_info")
            got = outputs_of(model.SerializeToString())
        except Exception:  # the mutant is not a valid model
            continue
        if got.shape == wanted.shape and np.abs(got - wanted).max() <= BEYOND_ROUNDING * np.abs(wanted).max():
            continue
        with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
            onnx.save(model, file.name)
            result = json.loads(
                subprocess.run(
                    [program, "verify", "--json", before, file.name], capture_output=True, check=False
                ).stdout
            )
        verdict = result.get("verdict", "rejected")
        counts[kind, "wrong shape" if verdict == "different" and result["node"] is None else verdict] += 1
        located = result.get("node") in first_to_compute(model, node)
        counts[kind, "located"] += located
        if verdict != "different" or (result["node"] and not located):
            print(
                f"{path.name}: {kind} of {node.name or node.output[0]}: {result.get('node') or result}",
                file=sys.stderr,
            )
    columns = ["proved", "tested", "undecided", "rejected", "wrong shape", "different", "located"]
    print(
        tabulate(
            [[kind, *(counts[kind, column] for column in columns)] for kind in sorted({kind for kind, _ in counts})],
            ["mutation", *columns],
        )
    )


if __name__ == "__main__":
    main()
