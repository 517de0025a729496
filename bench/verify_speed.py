"""Times `axcheck verify` beside loading and running both models in ONNX Runtime, and on deep models of two sizes.

Usage: verify_speed.py AXCHECK [FOLDER], where FOLDER has before/NAME.onnx and after/NAME.ANYTHING.onnx. It needs
GNU time.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from mutants import outputs_of, pairs_in
from onnx import helper, numpy_helper
from tabulate import tabulate

REPEATS = 3
WIDTH = 8


def measured(command: list[Any]) -> tuple[Any, float, float]:
    """The JSON that a command prints, its seconds, and its peak memory in MB."""
    start = time.perf_counter()
    done = subprocess.run(["time", "--format=%M", *command], capture_output=True, check=False)
    return json.loads(done.stdout), time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def verified(program: str, before: Path, after: Path) -> tuple[str, float, float]:
    runs = [measured([program, "verify", "--json", before, after]) for _ in range(REPEATS)]
    return runs[0][0]["verdict"], min(run[1] for run in runs), runs[0][2]


def run_both(before: str, after: str) -> None:
    """Prints the seconds, which leave out starting Python."""
    start = time.perf_counter()
    np.allclose(outputs_of(before), outputs_of(after))
    print(time.perf_counter() - start)


def deep_model(layers: int, rewritten: bool, path: Path) -> Path:
    """Five nodes a layer. The rewritten form has no Transposes, and its scales are folded into its weights."""
    numbers, nodes, weights = np.random.default_rng(0), [], []
    for i in range(layers):
        matrix = np.linalg.qr(numbers.standard_normal((WIDTH, WIDTH)))[0].astype(np.float32)
        scale = numbers.uniform(0.9, 1.1, WIDTH).astype(np.float32)
        weights.append(numpy_helper.from_array(matrix * scale if rewritten else matrix.T, f"w{i}"))
        weights += [] if rewritten else [numpy_helper.from_array(scale, f"s{i}")]
        steps = [
            ("Transpose", [f"x{i}"], f"t{i}"),
            ("MatMul", [f"w{i}", f"t{i}"], f"p{i}"),
            ("Transpose", [f"p{i}"], f"u{i}"),
            ("Mul", [f"u{i}", f"s{i}"], f"m{i}"),
        ]
        steps = [("MatMul", [f"x{i}", f"w{i}"], f"m{i}")] if rewritten else steps
        nodes += [helper.make_node(op, ins, [out]) for op, ins, out in [*steps, ("Tanh", [f"m{i}"], f"x{i + 1}")]]
    first, last = (helper.make_tensor_value_info(f"x{i}", onnx.TensorProto.FLOAT, [4, WIDTH]) for i in (0, layers))
    graph = helper.make_graph(nodes, "deep", [first], [last], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), path)
    return path


def main(program: str, folder: str = "") -> None:
    rows = []
    for before, after in pairs_in(Path(folder)) if folder else []:
        verdict, seconds, memory = verified(program, before, after)
        runs = [measured([sys.executable, __file__, "--run", before, after]) for _ in range(REPEATS)]
        theirs = min(run[0] for run in runs)
        rows.append([after.stem, verdict, seconds, theirs, theirs / seconds, memory, runs[0][2]])
    print(tabulate(rows, ["pair", "verdict", "s", "ONNX Runtime s", "ratio", "MB", "ONNX Runtime MB"], floatfmt=".2f"))

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for layers in (1000, 10_000):
            before, after = (deep_model(layers, flag, Path(scratch, f"{flag}.onnx")) for flag in (False, True))
            rows += [[5 * layers, *verified(program, before, other)] for other in (before, after)]
    print(tabulate(rows, ["nodes", "verdict", "s", "MB"], floatfmt=".2f"))


if __name__ == "__main__":
    run_both(*sys.argv[2:]) if sys.argv[1] == "--run" else main(*sys.argv[1:])
