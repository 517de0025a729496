"""Loads a target once, and forks a fresh copy for each connection, so that a crash costs no second import."""

from __future__ import annotations

import contextlib
import faulthandler
import functools
import gc
import json
import os
import re
import resource
import socket
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from axcheck_worker.messages import receive, send
from axcheck_worker.supervisor import in_child, supervise
from axcheck_worker.target import Call, Outcome, Target, Unusable, require

SPARE_MEMORY = 4 << 30
LONGEST_MESSAGE = 2000


def describe(error: BaseException) -> str:
    """The exception on the first line, and then where it came from, innermost last."""
    seen = {id(error)}
    while error.__cause__ and id(error.__cause__) not in seen:  # a pass manager's wrapper would hide which bug it is
        error = error.__cause__
        seen.add(id(error))
    summary = " ".join(f"{type(error).__name__}: {error}"[:LONGEST_MESSAGE].split())
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not re.search("/(axcheck_worker|site-packages/torch)/", frame.filename)
    ]
    places = [f"\n{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames[-5:]]
    return f"it raises {summary}{''.join(places)}"


def limit_memory() -> None:
    used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    with contextlib.suppress(ValueError):  # the user's own limit is lower
        resource.setrlimit(resource.RLIMIT_DATA, (used + SPARE_MEMORY, used + SPARE_MEMORY))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def answer_calls(target: Target, data: socket.socket) -> None:
    limit_memory()
    gc.freeze()  # a collection would go through, and so copy, all that the target imported
    target.prepare()
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    faulthandler.enable(2, all_threads=False)
    while message := receive(data):
        call, payload = Call(*message, target.tracer if message[0].get("trace") else None), b""
        try:
            payload = target.answer(call)
        except Outcome as outcome:
            call.reply.update(outcome=outcome.kind, message=str(outcome))
        except BaseException as error:
            # An error in translating is ours, and says nothing of the target.
            call.reply.update(outcome="crash" if call.target_failed else "undecided", message=describe(error))
        send(data, call.reply, payload)


def serve(target: Target, control: socket.socket) -> None:
    """Serves the connections that axcheck hands over `control`, until it closes that."""

    def connect(data: socket.socket, status: socket.socket) -> None:
        control.close()
        supervise(functools.partial(answer_calls, target, data), data, status)

    send(control, target.facts | {"functions": target.tracer.functions() if target.tracer else []})
    children: list[int] = []
    with contextlib.suppress(ConnectionResetError):
        while descriptors := socket.recv_fds(control, 1, 2)[1]:
            with socket.socket(fileno=descriptors[0]) as data, socket.socket(fileno=descriptors[1]) as status:
                data.set_inheritable(False)
                children.append(in_child(functools.partial(connect, data, status)))
            children = [pid for pid in children if os.waitpid(pid, os.WNOHANG)[0] == 0]
    for pid in children:
        os.waitpid(pid, 0)


def load_target(settings: dict[str, Any], the_pass: Callable[..., Any] | None = None) -> Target:
    """Imports no framework but the one that the target needs."""
    adapter = settings.get("target", "").partition(":")[0]
    if adapter == "xnnpack":
        require("ai_edge_litert", "ai-edge-litert")
        from axcheck_worker.xnnpack_target import xnnpack_target

        return xnnpack_target()
    if (
        "reads" in settings
        or adapter == "executorch"
        or (settings["ir"] != "onnx" and not adapter and not settings.get("command"))
    ):
        require("torch", "executorch" if adapter else "torch")
        from axcheck_worker.torch_targets import program_reader, torch_target

        return program_reader() if "reads" in settings else torch_target(settings, the_pass)
    if settings.get("arguments"):
        raise Unusable("--arg is for passes on graph modules")
    from axcheck_worker.onnx_targets import onnx_target

    return onnx_target(settings, the_pass)


def main() -> None:
    """The program passes the control and status sockets, and the settings."""
    control, status = (socket.socket(fileno=int(word)) for word in sys.argv[1:3])
    settings = json.loads(sys.argv[3])
    del sys.argv[1:]
    control.set_inheritable(False)

    def load_and_serve() -> None:
        try:
            target = load_target(settings)
        except Unusable as error:
            send(control, {"error": str(error)})
        except BaseException:
            send(control, {"error": "it cannot be loaded:\n" + traceback.format_exc().rstrip()})
        else:
            serve(target, control)

    supervise(load_and_serve, control, status)
