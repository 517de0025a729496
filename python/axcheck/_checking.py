"""check."""

from __future__ import annotations

import os
import socket
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from axcheck_worker.server import load_target, serve
from axcheck_worker.target import Unusable

from axcheck._models import Declarations, Model, declarations_file, file_of
from axcheck._program import BadInput, flags, run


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


class CheckFailed(AssertionError):
    """The pass has findings, or it never fired, or it is over `max_missed`, or too many rewrites are undecided."""

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message)
        self.report = report


def run_against(
    the_pass: Callable[..., Any], ir: str, own_arguments: list[str], arguments: list[str]
) -> dict[str, Any]:
    """Serves the pass from forked copies of this process, so that it may be any closure."""
    try:
        target = load_target({"ir": ir, "arguments": own_arguments}, the_pass)
    except Unusable as error:
        raise BadInput(str(error)) from None
    name = getattr(the_pass, "__name__", type(the_pass).__name__)
    ours, theirs = socket.socketpair()

    def meanwhile() -> None:
        theirs.close()
        serve(target, ours)

    with ours, theirs:
        return run([*arguments, *flags(python=name, served_on=theirs.fileno())], [theirs.fileno()], meanwhile)


def check(
    target: Callable[..., Any] | str,
    *,
    ir: str = "onnx",
    args: Mapping[str, object] | None = None,
    declare: Declarations = None,
    cases: int | None = None,
    time: float | str | None = None,
    seed: int = 1,
    jobs: int | None = None,
    ops: Sequence[str] = (),
    types: Sequence[str] = (),
    ranks: tuple[int, int] | None = None,
    opset: int | Sequence[int] = (),
    like: Model | None = None,
    backend: str | None = None,
    allow: Sequence[str] = (),
    rtol: float = 0,
    atol: float = 0,
    timeout: float | str | None = None,
    known: str | os.PathLike[str] | None = None,
    max_missed: float | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Report:
    """Checks a pass on generated graphs, and raises CheckFailed, with the shrunk graphs, unless it holds.

    `target` is a function, a pass class, or the name of an adapter such as "onnxslim". The other arguments are the
    options of `axcheck check`.
    """
    __tracebackhide__ = True
    own_arguments = [f"{name}={value!r}" for name, value in (args or {}).items()]
    with tempfile.TemporaryDirectory() as folder:
        arguments = [
            "check",
            *flags(cases=cases, time=time, seed=seed, jobs=jobs, known=known, out=out, timeout=timeout),
            *flags(ops=ops, types=types, ranks=ranks and f"{ranks[0]}-{ranks[1]}", opset=opset, max_missed=max_missed),
            *flags(declare=declarations_file(declare, folder), backend=backend, allow=allow, rtol=rtol, atol=atol),
            *flags(like=None if like is None else file_of(like, Path(folder, "like"))),
        ]
        result = (
            run([*arguments, *flags(target=target, arg=own_arguments)])
            if isinstance(target, str)
            else run_against(target, ir, own_arguments, [*arguments, *flags(ir=ir)])
        )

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
    )
    if result["status"] != 0:
        lines = [finding.description for finding in findings]
        if not findings:
            lines = [result["reason"], *(examples if result["status"] == 1 else [])]
        raise CheckFailed("\n".join(lines), report)
    return report
