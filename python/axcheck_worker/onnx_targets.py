"""Targets that take and give ONNX models."""

from __future__ import annotations

import importlib
import inspect
import shlex
import shutil
from collections.abc import Callable
from importlib import metadata, resources
from typing import Any

from axcheck_worker.target import Call, Outcome, Target, Unusable, import_source, load_named, require
from axcheck_worker.tracing import Tracer

# Each tool's options, with the default first.
TOOLS = {
    "onnxruntime": ["extended", "basic", "all"],
    "onnxslim": [""],
    "onnxscript": [""],
    "onnxoptimizer": None,  # any of its passes
}


def source_of(module: str) -> str:
    return resources.files("axcheck_worker").joinpath(module).read_text()


def on_models(rewrite: Callable[[Any], Any], source: str, tracer: Tracer, **facts: object) -> Target:
    import onnx

    def answer(call: Call) -> bytes:
        result = call.timed(rewrite, onnx.ModelProto.FromString(call.payload))
        if not isinstance(result, onnx.ModelProto):
            raise Outcome("invalid-graph", f"it returns a {type(result).__name__}, not a ModelProto")
        return bytes(result.SerializeToString())

    return Target(answer, {"source": source + "\n\n" + source_of("onnx_checks.py"), **facts}, tracer=tracer)


def tool_target(name: str) -> Target:
    tool, _, option = name.partition(":")
    if tool not in TOOLS:
        raise Unusable(f"unknown target {name!r}; choose from {', '.join(TOOLS)}, executorch:PASS, xnnpack")
    for package in ("onnx", tool):
        require(package, f"onnx {tool}")
    adapter = importlib.import_module(f"axcheck_worker.adapters.{tool}")
    options = TOOLS[tool] or ["", *adapter.onnxoptimizer.get_available_passes()]
    option = option or options[0]
    if option not in options:
        raise Unusable(f"{tool} has no option {option!r}; it has [{', '.join(filter(None, options))}]")

    def rewrite(model: Any) -> Any:
        try:
            return adapter.optimize(model, option)
        except getattr(adapter, "UNSUPPORTED", ()) as error:
            raise Outcome("declined", str(error)) from None

    source = f"{inspect.getsource(adapter)}\n\ndef rewrite(model):\n    return optimize(model, {option!r})\n"
    return on_models(
        rewrite,
        source,
        Tracer.for_package(importlib.import_module(tool)),
        version=f"{tool} {importlib.import_module(tool).__dict__.get('__version__') or metadata.version(tool)}",
    )


def command_target(command: str) -> Target:
    from axcheck_worker.adapters import command as adapter

    if "{in}" not in command or "{out}" not in command:
        raise Unusable("--command needs {in} and {out}, as in 'tool {in} {out}'")
    try:
        program = shlex.split(command)[0]
    except ValueError as error:
        raise Unusable(f"--command: {error}") from None
    if (
        "=" not in program
        and program not in ("cd", "exec", "exit")
        and "$" not in program
        and program[0] not in "~({"
        and not shutil.which(program)
    ):
        raise Unusable(f"there is no program {program!r}")

    def answer(call: Call) -> bytes:
        try:
            return call.timed(adapter.run, command, call.payload, call.request["scratch"])
        except adapter.CommandFailed as error:
            raise Outcome("crash", str(error)) from None

    call_it = f"def rewrite(model):\n    return onnx.load_from_string(run({command!r}, model.SerializeToString()))\n"
    return Target(answer, {"source": "\n\n".join([inspect.getsource(adapter), call_it, source_of("onnx_checks.py")])})


def onnx_target(settings: dict[str, Any], the_pass: Callable[..., Any] | None) -> Target:
    if settings.get("command"):
        return command_target(settings["command"])
    if settings.get("target"):
        return tool_target(settings["target"])
    require("onnx", "onnx")
    from axcheck_worker.adapters import function as adapter

    found = the_pass or load_named(settings["python"])
    if inspect.isclass(found) and not callable(found()):
        raise Unusable(f"instances of {found.__name__} cannot be called")
    call_it = "def rewrite(model):\n    return apply(the_pass, model)\n"
    source = "\n\n".join([import_source(found, settings.get("python")), inspect.getsource(adapter), call_it])
    return on_models(lambda model: adapter.apply(found, model), source, Tracer.for_passes([found]))
