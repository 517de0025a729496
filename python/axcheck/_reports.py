"""What a run gives back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Finding:
    kind: str
    nodes: int  # the ops of the shrunk graph
    count: int  # the cases with this cause
    path: Path
    description: str


@dataclass(frozen=True)
class Missed:
    """The movement that the pass left and axcheck's own passes do not, over the cases that were measured."""

    measured: int
    cases: int  # those where it left more
    bytes_left: int
    bytes_best: int
    percent: float  # how much of what it left is needless
    examples: Sequence[str]


@dataclass(frozen=True)
class Report:
    cases: int
    fired: int
    seconds: float
    verdicts: Mapping[str, int]
    findings: Sequence[Finding]
    gone: Sequence[Path]  # the known findings that no longer fail
    missed: Missed
    page: Path | None = None  # the HTML report, if the run was kept


class CheckFailed(AssertionError):
    """The pass has findings, or it never fired, or it is over `max_missed`, or too many rewrites are undecided."""

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message)
        self.report = report


def concluded(result: dict[str, Any]) -> Report:
    """Raises CheckFailed unless the run holds."""
    __tracebackhide__ = True
    findings = [
        Finding(f["kind"], f["nodes"], f["count"], Path(f["path"]), f["description"]) for f in result["findings"]
    ]
    examples = [example["description"] for example in result["missed"]["examples"]]
    report = Report(
        result["cases"],
        result["fired"],
        result["seconds"],
        result["verdicts"],
        findings,
        [Path(p) for p in result["gone"]],
        Missed(**result["missed"] | {"examples": examples}),
        result["report"] and Path(result["report"]),
    )
    if result["status"] != 0:
        lines = [finding.description for finding in findings]
        if not findings:
            lines = [result["reason"], *(examples if result["status"] == 1 else [])]
        raise CheckFailed("\n".join(lines), report)
    return report
