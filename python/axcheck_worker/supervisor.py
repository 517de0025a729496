"""Runs code in a process that is watched, and that leaves nothing behind."""

import contextlib
import ctypes
import os
import select
import signal
import socket
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from axcheck_worker.messages import send

PR_SET_CHILD_SUBREAPER = 36
KEPT_OUTPUT = 1 << 15


def in_child(work: Callable[[], object]) -> int:
    """Forks. The child never returns into the caller's code."""
    pid = os.fork()
    if pid == 0:
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return pid


def supervise(work: Callable[[], object], data: socket.socket, status: socket.socket) -> NoReturn:
    """Runs `work`, which talks on `data`, until it ends or axcheck closes `status`. Says there how it ended."""
    os.setsid()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    errors, errors_end = os.pipe()
    os.dup2(os.open(os.devnull, os.O_RDWR), 0)
    os.dup2(0, 1)
    os.dup2(errors_end, 2)

    def watched() -> None:
        status.close()
        work()

    pid = in_child(watched)
    data.close()
    signals, signals_end = os.pipe2(os.O_NONBLOCK)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(signals_end)

    output = b""
    while True:
        ended = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
        ready = select.select([errors, signals, status.fileno()], [], [], 0 if ended else None)[0]
        if errors in ready:
            output = (output + os.read(errors, 1 << 16))[-KEPT_OUTPUT:]
        if signals in ready:
            os.read(signals, 1 << 10)
        if ended or status.fileno() in ready:
            break
    os.kill(pid, signal.SIGKILL)
    wait_status = os.waitpid(pid, 0)[1]
    kill_descendants()
    with contextlib.suppress(OSError):
        send(status, {"wait_status": wait_status, "output": output.decode(errors="replace")})
    os._exit(0)


def kill_descendants() -> None:
    """Orphans become this process's children, so each round reaches one generation further."""
    while True:
        try:
            if os.waitpid(-1, os.WNOHANG)[0] != 0:
                continue
        except ChildProcessError:
            return
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError, IndexError):
                if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                    os.kill(int(stat.parent.name), signal.SIGKILL)
