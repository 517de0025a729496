"""Mutates the built-in passes mechanically, and counts the mutants that checking catches.

    ./dev with python bench/pass_mutants.py [--cases N] [--survivors FILE]

All the mutants are compiled into one program, and $AXCHECK_MUTANT switches one on.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tabulate import tabulate

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build/release"
MUTATED = ("core/passes/rules/*.cpp", "core/passes/region.cpp", "core/layout/algebra.cpp", "core/layout/carry.cpp")
PRELUDE = """#include <cstdlib>
static bool mutated(int id) {
  static const int chosen = std::atoi(std::getenv("AXCHECK_MUTANT"));
  return id == chosen;
}
template <class Order>
static Order flipped(int id, const Order& order) {
  if constexpr (requires { order.inverse(); }) return mutated(id) ? order.inverse() : order;
  return order;
}
#line 1
"""
OPENERS, CLOSERS = "([{", ")]}"


@dataclass(frozen=True)
class Site:
    """The text from `start` to `end` goes between `before` and `after`, in which ID is the mutant's number."""

    kind: str
    start: int
    end: int
    before: str
    after: str


def blanked(source: str) -> str:
    """With spaces for comments, strings and whatever must stay a constant."""
    pattern = r'//.*|"(?:\\.|[^"\\])*"|^#.*|\b(?:assert|constexpr)\b.*|template <.*|\w<[\w:, ]+>'
    return re.sub(pattern, lambda m: "_" * len(m[0]) if m[0].endswith(">") else " " * len(m[0]), source, flags=re.M)


def extent(code: str, at: int, step: int, stop: str) -> int:
    """How far the expression at `at` goes, to a bracket that closes it or to a match of `stop` outside all brackets."""
    inward, outward = (OPENERS, CLOSERS) if step > 0 else (CLOSERS, OPENERS)
    depth, ends = 0, re.compile(stop if step > 0 else f"(?:{stop})\\Z")
    while depth or not (
        code[at] in outward or (ends.match(code, at) if step > 0 else ends.search(code, at - 8, at + 1))
    ):
        depth += (code[at] in inward) - (code[at] in outward)
        at += step
    return at if step > 0 else at + 1


def sites_in(source: str) -> Iterator[Site]:
    code = blanked(source)
    looser = r"&&|\|\||[,;]|\s[?:=]\s|[|&+]= |return "
    for match in re.finditer(r"\s(==|!=|<=?|>=?)\s", code):
        start, end = extent(code, match.start(), -1, looser), extent(code, match.end(), 1, looser)
        yield Site("flip a comparison", start, end, "(mutated(ID) != (", "))")
    for match in re.finditer(r"\bif \(", code):
        start, end = match.end(), extent(code, match.end(), 1, ";")
        declines = re.match(r"\)\s*{?\s*(continue|return (declined|std::nullopt|false|{}))", code[end:])
        while declines and start < end and not re.search(r" = ", code[start:end]):
            stop = extent(code, start, 1, r"\|\|")
            yield Site("drop a precondition", start, stop, "(!mutated(ID) && (", "))")
            start = stop + 2
    for match in re.finditer(r"\.(inverse|source_of|then|apply)\(", code):
        start = extent(code, match.start() - 1, -1, r"[\s,!*&]")
        yield Site("swap a permutation for its inverse", start, match.start(), "flipped(ID, ", ")")


def with_mutants(source: str, sites: dict[int, Site]) -> str:
    marks = [(site.start, 1, -site.end, number, site.before) for number, site in sites.items()]
    marks += [(site.end, 0, -site.start, -number, site.after) for number, site in sites.items()]
    for at, _, _, number, text in sorted(marks, reverse=True):
        source = source[:at] + text.replace("ID", str(abs(number))) + source[at:]
    return PRELUDE + source


def build(folder: Path) -> dict[int, tuple[str, str]]:
    """Links `axcheck` and `axcheck-properties` in `folder`, and gives each mutant's kind and place."""
    subprocess.run(["ninja", "-C", BUILD, "--quiet"], check=True)
    commands = {entry["file"]: entry["command"] for entry in json.loads((BUILD / "compile_commands.json").read_text())}
    mutants: dict[int, tuple[str, str]] = {}
    compiles = []
    for path in sorted(path for pattern in MUTATED for path in ROOT.glob(pattern)):
        source = path.read_text()
        sites = dict(enumerate(sites_in(source), len(mutants) + 1))
        for number, site in sites.items():
            place = f"{path.relative_to(ROOT)}:{source.count(chr(10), 0, site.start) + 1}"
            mutants[number] = site.kind, f"{place}: {' '.join(source[site.start : site.end].split())}"
        (folder / path.name).write_text(with_mutants(source, sites))
        words = shlex.split(commands[str(path)])
        compiles.append([*words[: words.index("-o")], "-w", "-o", folder / f"{path.stem}.o", "-c", folder / path.name])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda command: subprocess.run(command, cwd=BUILD, check=True), compiles))
    for program in ("axcheck", "axcheck-properties"):
        link = subprocess.check_output(["ninja", "-C", BUILD, "-t", "commands", "-s", f"bin/{program}"], text=True)
        # Objects on the command line keep those of the same names in the libraries out.
        output = shlex.join(map(str, ["-o", folder / program, *folder.glob("*.o")]))
        subprocess.run(link.replace(f"-o bin/{program}", output), shell=True, cwd=BUILD, check=True)
    return mutants


def checked(folder: Path, mutant: int, *flags: object) -> Any:
    """What the passes did, or None if the run did not hold."""
    with tempfile.TemporaryDirectory() as out:
        words = [folder / "axcheck", "check", "--json", "--jobs=1", "--fail-fast", "--timeout=0.2", "-o", out, *flags]
        variables = os.environ | {"AXCHECK_MUTANT": str(mutant)}
        finished = subprocess.run(list(map(str, words)), env=variables, capture_output=True)
    return None if finished.returncode else json.loads(finished.stdout)["targets"]


def fails_examples(folder: Path, mutant: int) -> bool:
    words = [str(folder / "axcheck-properties"), "--gtest_filter=Examples.*:Algebra.*", "--gtest_fail_fast"]
    variables = os.environ | {"AXCHECK_MUTANT": str(mutant)}
    return subprocess.run(words, env=variables, capture_output=True).returncode != 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=20_000, help="for each mutant (default: %(default)s)")
    parser.add_argument("--longer", type=int, default=5, help="a survivor gets this many times more (default: 5)")
    parser.add_argument("--survivors", type=Path, metavar="FILE", help="list those that were not caught")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        mutants = build(folder)
        runs = [[f"--cases={arguments.cases}"], [f"--cases={arguments.cases * arguments.longer}", "--seed=2"]]
        original = [checked(folder, 0, *flags) for flags in runs]
        if None in original or fails_examples(folder, 0):
            raise SystemExit("the passes fail with no mutant switched on")

        def fate(mutant: int) -> str:
            if (first := checked(folder, mutant, *runs[0])) is None:
                return "caught by check"
            if fails_examples(folder, mutant):
                return "caught by an example"
            if (second := checked(folder, mutant, *runs[1])) is None:
                return "wrong, and missed"
            return "no change seen" if [first, second] == original else "rewrites otherwise, but rightly"

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            fates = dict(zip(mutants, pool.map(fate, mutants), strict=True))
    counts = Counter((mutants[number][0], fate) for number, fate in fates.items())
    kinds, outcomes = (sorted({key[i] for key in counts}) for i in (0, 1))
    print(tabulate([[outcome, *(counts[kind, outcome] for kind in kinds)] for outcome in outcomes], ["", *kinds]))
    if arguments.survivors:
        lines = [f"{fate}: {': '.join(mutants[number])}\n" for number, fate in fates.items() if "caught" not in fate]
        arguments.survivors.write_text("".join(sorted(lines)))


if __name__ == "__main__":
    main()
