"""How soon each fault of the zoo is found."""

import argparse
import math
from collections import defaultdict
from statistics import median
from typing import Any

from running import json_from
from tabulate import tabulate


def summary(runs: list[dict[str, Any]]) -> list[object]:
    """A seed on which the fault is missed counts as infinitely late."""
    found = [run for run in runs if "cases" in run]
    cases, seconds = (median(run.get(key, math.inf) for run in runs) for key in ("cases", "seconds"))
    late = [None, None] if math.isinf(cases) else [round(cases), f"{seconds:.3f}"]
    return [f"{len(found)}/{len(runs)}", *late, max((round(run["nodes"]) for run in found), default=None)]


def faults(arguments: argparse.Namespace) -> None:
    seeds = "|".join(map(str, range(1, arguments.seeds + 1)))
    output = json_from(
        arguments.bin / "axcheck-bench", f"--benchmark_filter=^detection/.*/({seeds})/", "--benchmark_format=json"
    )
    runs: dict[str, dict[str, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for record in output["benchmarks"]:
        _, fault, harness, *_ = record["name"].split("/")
        runs[fault][harness].append(record)
    rows = [[fault, *summary(by["axcheck"]), *summary(by["uniform"])] for fault, by in runs.items()]
    columns = ["found", "median cases", "median s", "most ops"]
    print(tabulate(rows, ["fault", *columns, "uniform: found", *columns[1:]], missingval="-"), end="\n\n", flush=True)
