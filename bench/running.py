"""Runs the programs that the reports are made from."""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
PEERS = ("numpy", "onnxruntime", "torch")

Records = dict[str, dict[str, dict[str, Any]]]


def json_from(*command: object, given: object = None) -> Any:
    words = [str(word) for word in command]
    finished = subprocess.run(words, input=json.dumps(given).encode(), stdout=subprocess.PIPE, check=False)
    if finished.returncode not in (0, 1, 3) or not finished.stdout:
        sys.exit(2)
    return json.loads(finished.stdout)


def timings(arguments: argparse.Namespace, *flags: object) -> Records:
    """The fastest of Google Benchmark's records, by case and then by contestant, each with its `seconds`."""
    output = json_from(
        arguments.bin / "axcheck-bench",
        f"--threads={arguments.threads}",
        f"--benchmark_min_time={arguments.min_time}s",
        "--benchmark_format=json",
        *([f"--isa={arguments.isa}"] if arguments.isa else []),
        *flags,
    )
    cases: Records = defaultdict(dict)
    for record in output["benchmarks"]:
        if record.get("skipped") or record["run_type"] != "iteration":
            continue
        case, contestant = record["name"].removesuffix("/real_time").rsplit("/", 1)
        record["seconds"] = record["real_time"] * {"us": 1e-6, "ms": 1e-3}[record["time_unit"]]
        cases[case][contestant] = min(record, cases[case].get(contestant, record), key=lambda each: each["seconds"])
    return cases


def python_with(package: str) -> str | None:
    """The user's Python, ours, or that of our tests with PyTorch: the first that has the package."""
    probe = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec('{package}'))"
    for python in (os.environ.get("AXCHECK_PYTHON"), sys.executable, str(HERE.parent / ".env-torch/bin/python")):
        if python and Path(python).exists() and subprocess.run([python, "-c", probe], check=False).returncode == 0:
            return python
    return None


def peer_timings(arguments: argparse.Namespace, cases: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By installed peer and then by case: `seconds` and `wrong`. See peers.py for the cases."""
    seconds = arguments.min_time * arguments.rounds
    return {
        peer: json_from(python, HERE / "peers.py", peer, arguments.threads, seconds, given=cases)
        for peer in arguments.peers
        if (python := python_with(peer))
    }
