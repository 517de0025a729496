"""What the server needs of a target, whatever its graphs are made of."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

from axcheck_worker.tracing import Tracer

T = TypeVar("T")


class Unusable(Exception):
    """The target cannot be run at all. The message says why, and needs no traceback."""


class Outcome(Exception):
    """Ends one call: `declined` where the target does not take the graph, `undecided`, or a kind of finding."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


@dataclass
class Call:
    """One request and its reply."""

    request: dict[str, Any]
    payload: bytes
    tracer: Tracer | None = None
    reply: dict[str, Any] = field(default_factory=dict)
    target_failed: bool = False

    def timed(self, function: Callable[..., T], *arguments: object) -> T:
        """Runs the target's own part of the work."""
        start = time.perf_counter()
        try:
            with self.tracer.tracing(self.reply) if self.tracer else contextlib.nullcontext():
                return function(*arguments)
        except BaseException:
            self.target_failed = True
            raise
        finally:
            self.reply["seconds"] = self.reply.get("seconds", 0) + time.perf_counter() - start


@dataclass
class Target:
    answer: Callable[[Call], bytes]
    # What axcheck is told at the start, such as `version` and the `source` for stand-alone tests.
    facts: dict[str, Any]
    # Runs first in each forked copy, where it cannot disturb the user's own process.
    prepare: Callable[[], object] = tuple
    tracer: Tracer | None = None


def require(module: str, install: str) -> None:
    """Imports a package that axcheck does not depend on."""
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise Unusable(
            f"{sys.executable} has no module {error.name!r}; run `python3 -m pip install {install}`"
        ) from None


def load_named(spec: str) -> Any:
    """The object that MODULE:NAME or FILE.py:NAME stands for."""
    module, _, name = spec.rpartition(":")
    if not module or not name:
        raise Unusable(f"--python takes MODULE:NAME, not {spec!r}")
    sys.path.insert(0, os.getcwd())
    if module.endswith(".py"):
        sys.path.insert(0, str(Path(module).resolve().parent))
        module = Path(module).stem
    found: Any = reduce(getattr, name.split("."), importlib.import_module(module))
    if not callable(found):
        raise Unusable(f"{spec} is neither a function nor a class")
    return found


def import_source(the_pass: Any, spec: str | None) -> str:
    """Python that binds `the_pass` as it is bound here."""
    module, _, name = (
        spec or f"{getattr(the_pass, '__module__', '')}:{getattr(the_pass, '__qualname__', '')}"
    ).rpartition(":")
    module = Path(module).stem if module.endswith(".py") else module
    file = getattr(sys.modules.get(module), "__file__", None)
    if not file or module == "__main__" or not all(part.isidentifier() for part in name.split(".")):
        return 'def the_pass(graph):\n    raise NotImplementedError("put your pass here")\n'
    root = Path(file).resolve().parents[module.count(".") + file.endswith("__init__.py")]
    return (
        "import importlib\nimport os\nimport sys\n\n"
        f"sys.path[:0] = [os.getcwd(), {str(root)!r}]\nthe_pass = importlib.import_module({module!r}).{name}\n"
    )
