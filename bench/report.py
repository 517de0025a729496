"""Runs the benchmarks and prints each comparison as a table."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import python_baseline
from tabulate import tabulate

TABLES = sorted((Path(__file__).parent / "tables").glob("*.csv"))


def json_from(*command: object) -> Any:
    finished = subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, check=False)
    if finished.returncode == 2 or not finished.stdout:
        sys.exit(2)
    return json.loads(finished.stdout)


def timings(arguments: argparse.Namespace, *flags: object) -> dict[str, dict[str, Any]]:
    """Google Benchmark's records, by case and then by contestant."""
    output = json_from(
        arguments.bin / "axcheck-bench",
        f"--threads={arguments.threads}",
        f"--benchmark_min_time={arguments.min_time}s",
        "--benchmark_format=json",
        *flags,
    )
    cases: dict[str, dict[str, Any]] = defaultdict(dict)
    for record in output["benchmarks"]:
        case, contestant = record["name"].removesuffix("/real_time").rsplit("/", 1)
        if not record.get("skipped"):
            cases[case][contestant] = record
    return cases


def kernels(arguments: argparse.Namespace) -> None:
    for table in arguments.cases or TABLES:
        rows = []
        for case, records in timings(arguments, "--cases", table).items():
            speeds = [records.get(name, {}).get("bytes_per_second") for name in ("axcheck", "onednn", "roofline")]
            fractions = [speed and speed / speeds[2] for speed in speeds[:2]]
            rows.append([case, *(speed and speed / 1e9 for speed in speeds), *fractions])
        columns = [[row[i] for row in rows if row[i]] for i in range(1, 6)]
        rows.append(["geometric mean", *(geometric_mean(column) if column else None for column in columns)])
        headers = [table.name, "axcheck GB/s", "oneDNN GB/s", "roofline GB/s", "axcheck/roofline", "oneDNN/roofline"]
        print(tabulate(rows, headers, floatfmt=".2f", missingval="refused"), end="\n\n", flush=True)


def layernorm(arguments: argparse.Namespace) -> None:
    cases = timings(arguments, "--benchmark_filter=^layernorm/")
    rows = [[case, times["mean"]["real_time"], times["scaled_sum"]["real_time"]] for case, times in cases.items()]
    rows.append(["geometric mean", *(geometric_mean(row[i] for row in rows) for i in (1, 2))])
    print(tabulate(rows, ["128x256x512 over", "mean ms", "sum * 1/n ms"], floatfmt=".2f"), end="\n\n", flush=True)


def harness(arguments: argparse.Namespace) -> None:
    baseline = python_baseline.cases_a_second(arguments.seconds)
    rows: list[list[object]] = [["Python loop", baseline, 10, 1]]
    for jobs in (1, 2):
        run = json_from(arguments.bin / "axcheck", "check", "--json", "--jobs", jobs, "--time", arguments.seconds)
        speed = run["cases"] / run["seconds"]
        rows.append([f"axcheck check --jobs {jobs}", speed, run["mean_nodes"], speed / baseline])
    print(tabulate(rows, ["harness", "cases/s", "ops", "times the loop"], floatfmt=".1f"), end="\n\n", flush=True)


def checking_row(arguments: argparse.Namespace, target: str, *flags: object) -> list[Any]:
    """The cases a second against a target, and how much of that time is ours, and so could be saved."""
    with tempfile.TemporaryDirectory() as out:
        run = json_from(
            arguments.bin / "axcheck",
            "check",
            "--json",
            "--target",
            target,
            "--jobs",
            1,
            "--time",
            arguments.seconds,
            "--out",
            out,
            *flags,
        )
    return [target, run["cases"] / run["seconds"], 100 * (1 - run["target_seconds"] / run["seconds"])]


def print_checking(rows: list[list[Any]]) -> None:
    print(tabulate(rows, ["target", "cases/s", "% of the time in axcheck"], floatfmt=".1f"), end="\n\n", flush=True)


def tools(arguments: argparse.Namespace) -> None:
    print_checking(
        [checking_row(arguments, tool) for tool in ("onnxslim", "onnxscript", "onnxruntime", "onnxoptimizer")]
    )


def executorch(arguments: argparse.Namespace) -> None:
    """Neither loop steers or shrinks here."""
    baseline = json_from(
        os.environ["AXCHECK_PYTHON"], Path(__file__).with_name("executorch_baseline.py"), arguments.seconds
    )
    allowed = [f"--allow={kind}" for kind in ("crash", "wrong-values", "wrong-shape", "invalid-graph", "more-movement")]
    print_checking(
        [
            ["Python loop", baseline],
            checking_row(arguments, "executorch:RemovePermutesAroundElementwiseOps", "--cases=1000000000", *allowed),
        ]
    )


def main() -> None:
    parts = {part.__name__: part for part in (kernels, layernorm, harness, tools, executorch)}
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)} (default: all but the last)"
    )
    parser.add_argument("--bin", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cases", type=Path, action="append", help="a table of kernel cases, in place of ours")
    parser.add_argument("--threads", type=int, default=1, help="for the kernels")
    parser.add_argument("--min-time", type=float, default=0.2, help="seconds for each kernel timing")
    parser.add_argument("--seconds", type=float, default=10, help="seconds for each checking loop")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part {unknown.pop()!r}")
    for name in arguments.parts or (["kernels"] if arguments.cases else list(parts)[:-1]):
        parts[name](arguments)


if __name__ == "__main__":
    main()
