"""verified."""

from __future__ import annotations

import copy
import functools
import inspect
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from axcheck._models import NotVerified, file_of, verify

Pass = TypeVar("Pass", bound=Callable[..., Any])


def run_verified(run: Callable[[], Any], graph: Any, options: dict[str, Any]) -> Any:
    __tracebackhide__ = True
    with tempfile.TemporaryDirectory() as folder:
        before = file_of(
            graph, Path(folder, "before"), options.get("inputs", ())
        )  # now, since the pass may work in place
        result = run()
        after = graph if result is None or isinstance(result, bool) else result
        if not hasattr(after, "graph"):  # a PassResult
            after = getattr(after, "exported_program", None) or after.graph_module
        verification = verify(before, after, **options)
    if not verification:
        raise NotVerified(verification)
    return result


def verified(the_pass: Pass, **options: Any) -> Pass:
    """The same pass, which now verifies every rewrite that it makes, and raises NotVerified unless that holds.

    It takes a function, a pass class or an instance of one, on ONNX models, graph modules or exported programs. The
    options are those of `verify`.
    """
    if inspect.isroutine(the_pass) or isinstance(the_pass, functools.partial):

        @functools.wraps(the_pass)
        def function(graph: Any, *args: Any, **kwargs: Any) -> Any:
            return run_verified(lambda: the_pass(graph, *args, **kwargs), graph, options)

        return cast(Pass, function)

    base: Any = the_pass if inspect.isclass(the_pass) else type(the_pass)
    # Tests of ExecuTorch's passes use `call` as often as they call the instance, which leads there too.
    entry = "call" if hasattr(base, "call") else "__call__"

    def method(self: Any, graph: Any, *args: Any, **kwargs: Any) -> Any:
        return run_verified(lambda: getattr(base, entry)(self, graph, *args, **kwargs), graph, options)

    subclass = type(base)(base.__name__, (base,), {entry: method, "__module__": base.__module__})
    if inspect.isclass(the_pass):
        return cast(Pass, subclass)
    instance = copy.copy(the_pass)
    instance.__class__ = subclass
    return instance
