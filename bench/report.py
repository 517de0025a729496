"""Runs the benchmarks and prints each comparison as a table."""

import argparse
import os
import tempfile
from pathlib import Path
from typing import Any

import python_baseline
from detection import faults
from kernel_report import calibration, compare, kernels, layernorm
from running import PEERS, json_from
from tabulate import tabulate


def harness(arguments: argparse.Namespace) -> None:
    baseline = python_baseline.cases_a_second(arguments.seconds)
    rows: list[list[object]] = [["Python loop", baseline, 10, 1]]
    for jobs in (1, 2):
        run = json_from(arguments.bin / "axcheck", "check", "--json", "--jobs", jobs, "--time", arguments.seconds)
        speed = run["cases"] / run["seconds"]
        rows.append([f"axcheck check --jobs {jobs}", speed, run["mean_nodes"], speed / baseline])
    print(tabulate(rows, ["harness", "cases/s", "ops", "times the loop"], floatfmt=".1f"), end="\n\n", flush=True)


def checked(arguments: argparse.Namespace, *flags: object) -> Any:
    with tempfile.TemporaryDirectory() as out:
        return json_from(arguments.bin / "axcheck", "check", "--json", "--out", out, *flags)


def checking_row(name: str, run: Any) -> list[Any]:
    """The cases a second against a target, and how much of that time is ours, and so could be saved."""
    return [name, run["cases"] / run["seconds"], 100 * (1 - run["target_seconds"] / run["seconds"])]


def print_checking(rows: list[list[Any]]) -> None:
    print(tabulate(rows, ["target", "cases/s", "% of the time in axcheck"], floatfmt=".1f"), end="\n\n", flush=True)


def tools(arguments: argparse.Namespace) -> None:
    print_checking(
        [
            checking_row(tool, checked(arguments, "--target", tool, "--jobs=1", "--time", arguments.seconds))
            for tool in ("onnxslim", "onnxscript", "onnxruntime", "onnxoptimizer")
        ]
    )


def executorch(arguments: argparse.Namespace) -> None:
    """Neither loop steers or shrinks here. The plain one runs in the place of a pass, and only its own time counts."""
    os.environ["PYTHONPATH"] = str(Path(__file__).parent)
    flags = ["--ir=executorch", "--jobs=1", "--cases=1500"]
    flags += [f"--allow={kind}" for kind in ("crash", "wrong-values", "wrong-shape", "invalid-graph", "more-movement")]
    plain, ours = (
        checked(arguments, f"--python=executorch_baseline:{name}", *flags) for name in ("plain_loop", "the_pass")
    )
    print_checking([["Python loop", plain["cases"] / plain["target_seconds"]], checking_row("axcheck", ours)])


def add_kernel_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("kernels").add_argument
    add("--cases", type=Path, action="append", default=[], help="a table of cases, in place of ours")
    add("--model", type=Path, action="append", default=[], help="take the cases from a graph")
    add("--dim", metavar="NAME=N", action="append", default=[], help="the size of a symbolic extent (default: 1)")
    add("--draw", type=int, metavar="N", help="draw this many cases at random")
    add("--seed", type=int, default=1, help="for --draw")
    add("--threads", type=int, default=1)
    add("--isa", help="the instruction set for axcheck (default: the best)")
    add("--skew", type=int, default=0, metavar="BYTES", help="start the buffers this far into a cache line")
    add("--also", nargs="*", choices=("well_used_onednn", "untuned", "executor"), default=["well_used_onednn"])
    add("--peers", nargs="*", choices=PEERS, default=PEERS, help="(default: those that are installed)")
    add("--min-time", type=float, default=0.01, help="seconds for each timing")
    add("--rounds", type=int, default=5, help="timings of each contestant, of which the fastest counts")
    add("--chart", type=Path, metavar="FILE", help="a .svg, .png or .pdf (default: build/release/kernels.svg)")
    add("--save", type=Path, metavar="FILE", help="keep the run, as JSON")
    add("--compare", type=Path, nargs=2, metavar=("BEFORE", "AFTER"), help="show two saved runs, and time nothing")


def main() -> None:
    parts = {part.__name__: part for part in (kernels, layernorm, calibration, harness, faults, tools, executorch)}
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)} (default: all but the last)"
    )
    parser.add_argument("--bin", type=Path, required=True, help=argparse.SUPPRESS)
    add_kernel_options(parser)
    parser.add_argument("--seconds", type=float, default=10, help="seconds for each checking loop")
    parser.add_argument("--seeds", type=int, choices=range(1, 21), metavar="N", default=20, help="for each fault")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part {unknown.pop()!r}")
    if "executorch" in arguments.parts and len(arguments.parts) > 1:
        parser.error("executorch takes another Python than the other parts, so run it alone")
    if arguments.chart and arguments.chart.suffix.lower() not in (".svg", ".png", ".pdf"):
        parser.error("--chart takes a .svg, .png or .pdf file")
    if arguments.compare:
        return compare(*arguments.compare)
    names_cases = arguments.cases or arguments.model or arguments.draw
    for name in arguments.parts or (["kernels"] if names_cases else list(parts)[:-1]):
        parts[name](arguments)


if __name__ == "__main__":
    main()
