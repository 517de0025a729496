"""Optimises ONNX models, and compares the results with those of onnxslim followed by ONNX Runtime.

    python bench/layout_models.py MODEL.onnx... [--dim NAME=N] [--seconds S]

Transpose bytes are the outputs of the Transposes on data that is not constant, as ONNX Runtime computes them.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import onnxslim
from layout_scaling import PROGRAM, cpu_seconds

BACKENDS = ("generic", "blas")
HIDING_PLACES = ("Einsum", "Gather", "DepthToSpace", "SpaceToDepth")
Level = onnxruntime.GraphOptimizationLevel
Feeds = dict[str, Any]


def session(model: str | bytes, level: Any, save_as: str = "") -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.optimized_model_filepath = save_as
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def symbols(model: onnx.ModelProto) -> set[str]:
    return {dim.dim_param for value in model.graph.input for dim in value.type.tensor_type.shape.dim} - {""}


def feeds_for(model: onnx.ModelProto, sizes: dict[str, int]) -> Feeds:
    random = np.random.default_rng(0)
    feeds = {}
    for value in model.graph.input:
        tensor = value.type.tensor_type
        shape = [dim.dim_value or sizes[dim.dim_param] for dim in tensor.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        feeds[value.name] = (random.normal(size=shape) if dtype.kind == "f" else np.ones(shape)).astype(dtype)
    return feeds


def transpose_bytes(path: str, feeds: Feeds) -> int:
    model = onnx.load(path)
    varying = set(feeds)
    results: list[str] = []
    for node in model.graph.node:
        if varying.intersection(node.input):
            varying.update(node.output)
            results += node.output if node.op_type == "Transpose" else []
    if not results:
        return 0
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in results)
    return sum(result.nbytes for result in session(model.SerializeToString(), Level.ORT_DISABLE_ALL).run(None, feeds))


def run_peer(path: str, out: str) -> float:
    start = cpu_seconds()
    session(onnxslim.slim(onnx.load(path)).SerializeToString(), Level.ORT_ENABLE_BASIC, out)
    return cpu_seconds() - start


def run_ours(path: str, out: str, backend: str, sizes: dict[str, int]) -> tuple[float, str]:
    dims = [f"--dim={name}={size}" for name, size in sizes.items()]
    start = cpu_seconds()
    result = json.loads(
        subprocess.check_output([PROGRAM, "optimize", path, "-o", out, "--backend", backend, "--json", *dims])
    )
    return cpu_seconds() - start, f"{result['verdict']}, {result['layout']}"


def check_output(before: onnx.ModelProto, out: str) -> None:
    after = onnx.load(out)
    onnx.checker.check_model(after, full_check=True)
    added = Counter(node.op_type for node in after.graph.node) - Counter(node.op_type for node in before.graph.node)
    if symbols(after) != symbols(before) or any(added[name] for name in HIDING_PLACES):
        raise SystemExit(f"{out} pins an extent, or hides movement; it adds {dict(added)}")


def time_ratios(paths: list[str], feeds: Feeds, seconds: float) -> list[float]:
    """How long each model runs, over how long the first does: the median of rounds in which they take turns."""
    sessions = [session(path, Level.ORT_ENABLE_ALL) for path in paths]
    rounds: list[list[float]] = []
    end = time.perf_counter() + seconds
    while len(rounds) < 5 or time.perf_counter() < end:
        rounds.append([])
        for each in sessions:
            each.run(None, feeds)
            start = time.thread_time()
            each.run(None, feeds)
            rounds[-1].append(time.thread_time() - start)
    return [statistics.median(times[i] / times[0] for times in rounds) for i in range(1, len(paths))]


def measure(path: str, given: dict[str, int], seconds: float, folder: str) -> dict[str, Any]:
    model = onnx.load(path)
    sizes = {name: given.get(name, 2) for name in symbols(model)}
    feeds = feeds_for(model, sizes)
    outs = {name: f"{folder}/{Path(path).stem}.{name}.onnx" for name in ("peer", *BACKENDS)}
    row: dict[str, Any] = {"model": Path(path).stem, "static": not sizes, "peer s": run_peer(path, outs["peer"])}
    for backend in BACKENDS:
        row[f"{backend} s"], row[f"{backend} verdict"] = run_ours(path, outs[backend], backend, sizes)
        check_output(model, outs[backend])
    row |= {name: transpose_bytes(file, feeds) for name, file in ({"input": path} | outs).items()}
    ratios = time_ratios([path, *(outs[backend] for backend in BACKENDS)], feeds, seconds)
    return row | {f"{backend} run": ratio for backend, ratio in zip(BACKENDS, ratios, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--dim", action="append", default=[], help="NAME=N, for a symbolic extent (default: 2)")
    parser.add_argument("--seconds", type=float, default=1, help="how long to time each model in ONNX Runtime")
    arguments = parser.parse_args()
    sizes = {name: int(size) for name, _, size in (word.rpartition("=") for word in arguments.dim)}

    columns = ["model", "input", "peer", *(f"{name}{what}" for what in ("", " run", " verdict") for name in BACKENDS)]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    rows = []
    for path in arguments.models:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measure(path, sizes, arguments.seconds, folder))
        cells = (rows[-1][column] for column in columns)
        print(
            "|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True
        )

    static = [row for row in rows if row["static"]] or rows
    print(f"\npeer: optimising takes {sum(row['peer s'] for row in rows):.2f} s")
    for backend in BACKENDS:
        share = sum(row[backend] for row in static) / max(sum(row["peer"] for row in static), 1)
        print(
            f"{backend}: {share:.3f} of the peer's bytes over {len(static)} models;",
            f"run time {statistics.geometric_mean(row[f'{backend} run'] for row in rows):.3f} of the inputs';",
            f"optimising and verifying takes {sum(row[f'{backend} s'] for row in rows):.2f} s",
        )


if __name__ == "__main__":
    main()
