"""Which steps from line to line a target takes in its own source."""

from __future__ import annotations

import contextlib
import inspect
import linecache
import os
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FrameType
from typing import Any

LIMIT = 1 << 20  # of files' numbers and of lines; see step_feature in core/campaign/coverage.h
MOST_FILES = 40


def number_of(file: str) -> int:
    return zlib.crc32(os.fsencode(file)) % (LIMIT - 1) + 1


def file_of(the_pass: Any) -> str | None:
    defined = inspect.unwrap(getattr(the_pass, "func", the_pass))
    with contextlib.suppress(TypeError, OSError):
        return inspect.getsourcefile(
            defined if inspect.isroutine(defined) or inspect.isclass(defined) else type(defined)
        )
    return None


def is_installed(file: str) -> bool:
    return "-packages/" in file or "/axcheck_worker/" in file or file.startswith(os.path.dirname(os.__file__))


def functions_in(code: CodeType, file: str) -> Iterator[dict[str, Any]]:
    if code.co_flags & inspect.CO_OPTIMIZED and code.co_name.isidentifier():
        numbers = sorted({line for *_, line in code.co_lines() if line and line != code.co_firstlineno})
        lines = [(number, linecache.getline(file, number).rstrip()) for number in numbers]
        yield {"file": file, "file_number": number_of(file), "name": code.co_name, "lines": lines}
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from functions_in(constant, file)


class Tracer:
    def __init__(self, includes: Callable[[str], bool], share: float = 1) -> None:
        self.includes, self.share = includes, share
        self.numbers: dict[str, int] = {}  # 0 for a file that is left out
        self.seen: set[tuple[int, int, int]] = set()
        self.steps: set[tuple[int, int, int]] = set()
        self.traced_seconds = self.seconds = 0.0

    @classmethod
    def for_passes(cls, passes: Iterable[Any]) -> Tracer:
        """Follows the passes' own files and, unless those are installed, the others in their folders."""
        files = {file for the_pass in passes if (file := file_of(the_pass))}
        folders = tuple(os.path.dirname(file) + "/" for file in files if not is_installed(file) and os.path.isabs(file))
        return cls(lambda file: file in files or (file.startswith(folders) and not is_installed(file)))

    @classmethod
    def for_package(cls, package: Any) -> Tracer:
        """A whole tool runs several times slower when traced, so this follows calls for only a share of the time."""
        folder = os.path.dirname(package.__file__) + "/"
        return cls(lambda file: file.startswith(folder), share=0.15)

    def functions(self) -> list[dict[str, Any]]:
        """Those whose lines can be said never to have run."""
        files = {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
        own = sorted(file for file in files if isinstance(file, str) and file.endswith(".py") and self.includes(file))
        found: list[dict[str, Any]] = []
        for file in own[:MOST_FILES] if self.share == 1 else []:
            with contextlib.suppress(SyntaxError):  # it has been edited since it was imported
                found += functions_in(compile("".join(linecache.getlines(file)), file, "exec", dont_inherit=True), file)
        return found

    def enter(self, frame: FrameType, event: str, argument: object) -> Any:
        file = frame.f_code.co_filename
        number = self.numbers.get(file)
        if number is None:
            number = self.numbers[file] = number_of(file) if self.includes(file) else 0
        return self.follower(number) if number else None

    def follower(self, file: int) -> Any:
        last, add = 0, self.steps.add

        def follow(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal last
            line = frame.f_lineno % LIMIT if event == "line" else 0
            add((file, last, line))
            last = line
            return follow

        return follow

    @contextlib.contextmanager
    def tracing(self, reply: dict[str, Any]) -> Iterator[None]:
        """Adds the new steps to the reply."""
        start = time.perf_counter()
        traces = self.traced_seconds <= self.share * self.seconds
        if traces:
            sys.settrace(self.enter)
        try:
            yield
        finally:
            sys.settrace(None)
            taken = time.perf_counter() - start
            self.seconds += taken
            self.traced_seconds += taken if traces else 0
            reply.setdefault("steps", []).extend(self.steps - self.seen)
            self.seen |= self.steps
            self.steps.clear()
