"""Runs the libFuzzer targets in turns, files each failure as it comes, and carries on where it was stopped."""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).parent
VERSION = 1
LEAST_FREE_BYTES = 50 << 20


def duration(text: str) -> int:
    match = re.fullmatch(r"(\d+)([smh]?)", text)
    if not match:
        raise argparse.ArgumentTypeError("it takes a duration such as 90s, 10m or 8h")
    return int(match[1]) * {"": 1, "s": 1, "m": 60, "h": 3600}[match[2]]


def run(*command: object, **variables: str) -> subprocess.CompletedProcess[str]:
    words = ["setpriv", "--pdeathsig=KILL", *map(str, command)]
    return subprocess.run(words, capture_output=True, text=True, errors="replace", env=os.environ | variables)


def cause_in(output: str) -> str:
    """The place that a sanitizer names, or else the words of the complaint."""
    summary = re.search(r"^SUMMARY: (?!libFuzzer: deadly).*", output, re.MULTILINE)
    complaint = re.search(r"^Running: .*\n(.*)", output, re.MULTILINE)
    return summary[0] if summary else re.sub(r"[^a-zA-Z ]", "", complaint[1] if complaint else "")[:80]


class Fuzzer:
    def __init__(self, program: Path, out: Path) -> None:
        self.program, self.name = program, program.name.removeprefix("fuzz-")
        self.corpus, self.pending, self.findings = (
            out / "corpus" / self.name,
            out / ".pending" / self.name,
            out / "findings",
        )
        self.announced: set[str] = set()
        for folder in (self.corpus, self.pending, self.findings):
            folder.mkdir(parents=True, exist_ok=True)

    def fuzz(self, seconds: int) -> None:
        if shutil.disk_usage(self.corpus).free < LEAST_FREE_BYTES:  # libFuzzer says nothing when a write fails
            raise OSError(f"{self.corpus}: the disk is full")
        seeds, words = HERE.parent / "corpus/seeds" / self.name, HERE / f"{self.name}.dict"
        finished = run(
            self.program,
            *(f"-max_total_time={seconds}", "-timeout=30", f"-artifact_prefix={self.pending}/", "-verbosity=0"),
            *("-report_slow_units=1000", "-print_final_stats=1", *[f"-dict={words}"] * words.exists()),
            *(self.corpus, *[seeds] * seeds.exists()),
        )
        if finished.returncode and not any(self.pending.iterdir()) and "interrupted" not in finished.stderr:
            raise OSError(f"{self.program} fails on no input:\n{finished.stderr[-2000:]}")
        inputs = re.search(r"executed_units: (\d+)", finished.stderr)
        print(f"{self.name}: {inputs[1] if inputs else 0} inputs", file=sys.stderr)

    def file_failures(self) -> None:
        """An input stays pending until its finding is whole."""
        for failing in sorted(self.pending.iterdir()):
            output = run(self.program, "-timeout=30", failing).stderr
            graphs = run(self.program, "-timeout=3600", "-handle_abrt=0", failing, AXCHECK_FINDINGS=str(self.findings))
            finding = graphs.stdout.strip() or str(self.file_bytes(failing, output))
            if finding not in self.announced:
                self.announced.add(finding)
                print("finding:", finding, flush=True)
            failing.unlink()

    def file_bytes(self, failing: Path, output: str) -> Path:
        """For a target that shrinks no graph itself."""
        folder = self.findings / f"{self.name}-{hashlib.sha256(cause_in(output).encode()).hexdigest()[:8]}"
        if folder.exists():
            return folder
        draft = Path(tempfile.mkdtemp(prefix=".", dir=self.findings))
        shutil.copy(failing, draft / "original")
        (draft / "report.txt").write_text(output)
        run(self.program, "-minimize_crash=1", "-runs=2000", f"-exact_artifact_path={draft}/input", failing)
        if not (draft / "input").exists() or cause_in(run(self.program, draft / "input").stderr) != cause_in(output):
            shutil.copy(failing, draft / "input")
        return draft.rename(folder)

    def minimise(self) -> None:
        with tempfile.TemporaryDirectory() as needed:
            if run(self.program, "-merge=1", f"-artifact_prefix={self.pending}/", needed, self.corpus).returncode == 0:
                kept = {path.read_bytes() for path in Path(needed).iterdir()}
                for path in self.corpus.iterdir():
                    if path.read_bytes() not in kept:
                        path.unlink()


class Schedule:
    """The seconds that each target has left, kept on disk until none has any."""

    def __init__(self, file: Path, names: list[str], seconds: int, jobs: int) -> None:
        self.file, self.plan = file, {"version": VERSION, "seconds": seconds, "jobs": jobs}
        share = max(seconds * jobs // len(names), 1)
        stored = json.loads(file.read_text()) if file.exists() else {}
        earlier = stored["left"] if stored.get("plan") == self.plan else {}
        self.left: dict[str, int] = {name: earlier.get(name, share) for name in names}
        self.unclaimed, self.turn, self.lock = dict(self.left), min(max(share // 4, 60), 600), threading.Lock()

    def claim(self) -> tuple[str, int]:
        with self.lock:
            name = max(self.unclaimed, key=self.unclaimed.__getitem__)
            seconds = min(self.unclaimed[name], self.turn)
            self.unclaimed[name] -= seconds
            return name, seconds

    def settle(self, name: str, claimed: int, used: int) -> None:
        with self.lock:
            self.unclaimed[name] += claimed - used
            self.left[name] -= used
            draft = self.file.with_suffix(".tmp")
            draft.write_text(json.dumps({"plan": self.plan, "left": self.left}))
            draft.rename(self.file)


def campaign(arguments: argparse.Namespace) -> int:
    programs = [path for path in sorted(arguments.bin.glob("fuzz-*")) if not path.suffix]
    fuzzers = {fuzzer.name: fuzzer for fuzzer in (Fuzzer(program, arguments.out) for program in programs)}
    if unknown := set(arguments.targets) - set(fuzzers):
        raise OSError(f"there is no target {unknown.pop()!r}; choose from {', '.join(fuzzers)}")
    names = arguments.targets or list(fuzzers)
    schedule = Schedule(arguments.out / "schedule.json", names, arguments.time, arguments.jobs)
    stop, filing = threading.Event(), threading.Lock()

    def work() -> None:
        while not stop.is_set() and (turn := schedule.claim())[1]:
            (name, seconds), start = turn, time.monotonic()
            fuzzers[name].fuzz(seconds)
            with filing:
                fuzzers[name].file_failures()
            schedule.settle(name, seconds, min(max(round(time.monotonic() - start), 1), seconds))

    for name in names:
        fuzzers[name].file_failures()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        try:
            for job in [pool.submit(work) for _ in range(arguments.jobs)]:
                job.result()
        finally:
            stop.set()
        list(pool.map(Fuzzer.minimise, [fuzzers[name] for name in names]))
    schedule.file.unlink(missing_ok=True)
    count = len(list(arguments.out.glob("findings/[!.]*")))
    print(f"{count} finding{'s' * (count != 1)} in {arguments.out / 'findings'}")
    return int(count > 0)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="(default: all)")
    parser.add_argument("--time", type=duration, default="10m", help="(default: 10m)")
    parser.add_argument("--jobs", type=int, choices=range(1, 1025), metavar="N", default=1)
    parser.add_argument("--out", type=Path, default=Path("fuzz-findings"), metavar="DIR", help="(default: %(default)s)")
    parser.add_argument("--bin", type=Path, required=True, help=argparse.SUPPRESS)
    try:
        return campaign(parser.parse_args())
    except OSError as error:
        print(f"dev: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted: the same command carries on from here", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main())
