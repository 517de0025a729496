"""The reports on permutes and reductions: throughput, LayerNorm, the cost model, and two runs side by side."""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from running import HERE, peer_timings, timings
from tabulate import tabulate

TITLES = {
    "axcheck": "axcheck",
    "untuned": "axcheck, untuned",
    "executor": "axcheck, executor",
    "onednn": "plain oneDNN",
    "well_used_onednn": "well-used oneDNN",
    "numpy": "NumPy",
    "onnxruntime": "ONNX Runtime",
    "torch": "PyTorch",
}
OURS = ("axcheck", "untuned", "executor")

# By case and then by contestant: `gb_per_second`, `fraction` of the roofline, and `wrong`. A saved run has one by name.
Table = dict[str, dict[str, dict[str, Any]]]


def show(rows: Iterable[Iterable[object]], headers: list[str], digits: str = ".2f") -> None:
    print(tabulate(rows, headers, floatfmt=digits, missingval="-"), end="\n\n", flush=True)


def mean_of(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value]
    return geometric_mean(known) if known else None


def sources(arguments: argparse.Namespace) -> Iterator[tuple[str, list[str]]]:
    """The name of each table, and the flags that make axcheck-bench take it."""
    is_usual = not (arguments.cases or arguments.model or arguments.draw)
    for table in sorted((HERE / "tables").glob("*.csv")) if is_usual else arguments.cases:
        yield table.name, [f"--cases={table}"]
    for model in arguments.model:
        yield model.name, [f"--model={model}", *(f"--dim={dim}" for dim in arguments.dim)]
    if arguments.draw:
        yield f"drawn with seed {arguments.seed}", [f"--draw={arguments.draw}", f"--seed={arguments.seed}"]


def measure(arguments: argparse.Namespace, flags: list[str]) -> Table:
    also = [f"--also={name}" for name in arguments.also]
    records = timings(arguments, *flags, *also, f"--rounds={arguments.rounds}", f"--skew={arguments.skew}")
    cases = {name: json.loads(by_name["roofline"]["label"]) for name, by_name in records.items()}
    for peer, results in peer_timings(arguments, cases).items():
        for name, result in results.items():
            records[name][peer] = result
    table: Table = {}
    for name, by_name in records.items():
        roofline = by_name["roofline"]
        table[name] = {
            contestant: {
                "gb_per_second": roofline["bytes_per_second"] / 1e9 * roofline["seconds"] / record["seconds"],
                "fraction": roofline["seconds"] / record["seconds"],
                "wrong": bool(record["wrong"]),
            }
            for contestant, record in by_name.items()
        }
    return table


def contestants_in(table: Table) -> list[str]:
    return [name for name in TITLES if any(name in case for case in table.values())]


def cell(result: dict[str, Any] | None) -> str | None:
    if result is None:
        return None
    return f"{result['gb_per_second']:6.1f} {result['fraction']:5.2f}{' wrong' if result['wrong'] else ''}"


def print_table(title: str, table: Table) -> None:
    names = contestants_in(table)
    rows: list[list[object]] = [
        [case, results["roofline"]["gb_per_second"], *(cell(results.get(name)) for name in names)]
        for case, results in table.items()
    ]
    means = [mean_of(results[name]["fraction"] for results in table.values() if name in results) for name in names]
    rows.append(["geometric mean", None, *(f"{mean:12.2f}" for mean in means)])
    headers = [title, "roofline\nGB/s", *(f"{TITLES[name]}\n  GB/s  frac" for name in names)]
    print(tabulate(rows, headers, floatfmt=".1f", missingval="-", preserve_whitespace=True))
    leads = {
        case: each["axcheck"]["fraction"] / each["onednn"]["fraction"]
        for case, each in table.items()
        if "onednn" in each
    }
    if leads:
        closest = min(leads, key=leads.__getitem__)
        print(f"Against plain oneDNN, axcheck is at its worst on {closest}: {leads[closest]:.2f} times the speed.")
    print(flush=True)


def draw_chart(run: dict[str, Table], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    heights = [len(table) + 4 for table in run.values()]
    with rc_context({"text.parse_math": False, "font.size": 8}):
        figure = Figure((12, 0.18 * sum(heights) + 0.5), layout="constrained")
        panels = figure.subplots(len(run), 2, sharey="row", squeeze=False, height_ratios=heights)
        for (title, table), (speeds, fractions) in zip(run.items(), panels, strict=True):
            for name in ["roofline", *contestants_in(table)]:
                marks = [(row, each[name]) for row, each in enumerate(table.values()) if name in each]
                colour = "black" if name == "roofline" else f"C{list(TITLES).index(name)}"
                style = {"marker": "|" if name == "roofline" else "o" if name in OURS else ".", "color": colour}
                for panel, key in ((speeds, "gb_per_second"), (fractions, "fraction")):
                    right = [(result[key], row) for row, result in marks if not result["wrong"]]
                    wrong = [(result[key], row) for row, result in marks if result["wrong"]]
                    panel.plot(*np.reshape(right, (-1, 2)).T, linestyle="", label=TITLES.get(name, name), **style)
                    panel.plot(*np.reshape(wrong, (-1, 2)).T, linestyle="", marker="x", color=colour)
            speeds.set_yticks(range(len(table)), list(table))
            speeds.set(title=title, xlabel="GB/s", xlim=0, ylim=(len(table), -1))
            fractions.set(title="a cross is a wrong result", xlabel="fraction of the roofline", xlim=0)
            fractions.legend(loc="upper left", bbox_to_anchor=(1, 1))
            for panel in (speeds, fractions):
                panel.grid(alpha=0.3)
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path)


def kernels(arguments: argparse.Namespace) -> None:
    run: dict[str, Table] = {}
    for title, flags in sources(arguments):
        while title in run:
            title += "_"
        run[title] = measure(arguments, flags)
        print_table(title, run[title])
    if arguments.save:
        arguments.save.parent.mkdir(parents=True, exist_ok=True)
        arguments.save.write_text(json.dumps(run, indent=1))
    chart = arguments.chart or arguments.bin.parent / "kernels.svg"
    draw_chart(run, chart)
    print(f"The chart is in {chart}.\n")
    if any(case[name]["wrong"] for table in run.values() for case in table.values() for name in OURS if name in case):
        sys.exit(1)


def saved_results(path: Path) -> dict[tuple[str, str], tuple[float, float]]:
    try:
        return {
            (title, case): (results["axcheck"]["gb_per_second"], results["axcheck"]["fraction"])
            for title, table in json.loads(path.read_text()).items()
            for case, results in table.items()
        }
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        print(f"{path}: this is not a run from --save: {error}", file=sys.stderr)
        sys.exit(2)


def compare(before_path: Path, after_path: Path) -> None:
    """The fraction decides, since it does not move with the machine's load as the speed does. The worst comes first."""
    before, after = saved_results(before_path), saved_results(after_path)
    ratios = {key: after[key][1] / before[key][1] for key in before if key in after}
    if not ratios:
        print(f"{before_path} and {after_path} have no case in common", file=sys.stderr)
        sys.exit(2)
    rows: list[list[object]] = [
        [*key, before[key][0], after[key][0], before[key][1], after[key][1], ratios[key]]
        for key in sorted(ratios, key=ratios.__getitem__)
    ]
    rows.append(["geometric mean", *[None] * 5, geometric_mean(ratios.values())])
    show(rows, ["table", "case", "GB/s before", "after", "fraction before", "after", "after/before"])


def layernorm(arguments: argparse.Namespace) -> None:
    ways = ("mean", "scaled_sum")
    records = timings(arguments, "--benchmark_filter=^layernorm/", f"--benchmark_repetitions={arguments.rounds}")
    masks = [case.removeprefix("layernorm/") for case in records]
    cases = {
        f"{mask}/{way}": {
            "op": f"layernorm_{way}",
            "dtype": "f32",
            "shape": [128, 256, 512],
            "axes": ["MNK".index(letter) for letter in mask],
        }
        for mask in masks
        for way in ways
    }
    results = {"axcheck": {f"{mask}/{way}": records[f"layernorm/{mask}"][way] for mask in masks for way in ways}}
    results |= peer_timings(arguments, cases)
    columns = [[each[f"{mask}/{way}"] for mask in masks] for each in results.values() for way in ways]
    rows: list[list[object]] = [
        [mask, *(f"{1e3 * column[row]['seconds']:.1f}{' wrong' * bool(column[row]['wrong'])}" for column in columns)]
        for row, mask in enumerate(masks)
    ]
    means = [geometric_mean(1e3 * each["seconds"] for each in column) for column in columns]
    rows.append(["geometric mean", *(f"{mean:.1f}" for mean in means)])
    show(rows, ["ms for 128x256x512 over", *(f"{TITLES[name]}\n{way}" for name in results for way in ways)], ".1f")
    if any(each["wrong"] for each in results["axcheck"].values()):
        sys.exit(1)


def calibration(arguments: argparse.Namespace) -> None:
    """Fits time = bytes / speed, with one speed for all the cases of a row."""
    records = timings(arguments, "--benchmark_filter=^calibration/", f"--benchmark_repetitions={arguments.rounds}")
    groups = {name.removeprefix("calibration/"): list(cases.values()) for name, cases in records.items()}
    groups["all"] = [record for cases in groups.values() for record in cases]
    rows = []
    for name, cases in groups.items():
        cost, seconds = np.array([[record["cost"], record["seconds"]] for record in cases]).T
        speed = np.median(cost / seconds)
        misses = np.exp(np.abs(np.log(cost / speed / seconds)))
        in_order = np.corrcoef(cost.argsort().argsort(), seconds.argsort().argsort())[0, 1]
        rows.append([name, len(cases), speed / 1e9, in_order, *np.percentile(misses, [50, 90])])
    show(rows, ["op", "cases", "fitted GB/s", "rank correlation", "median miss, times", "90th percentile"])
