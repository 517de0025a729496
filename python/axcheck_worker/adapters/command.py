import collections
import re
import shlex
import subprocess
import tempfile
from pathlib import Path


class CommandFailed(Exception):
    pass


def run(command: str, model: bytes, scratch: str = "") -> bytes:
    with tempfile.TemporaryDirectory(dir=scratch or None) as folder:
        paths = {name: Path(folder, f"{name}.onnx") for name in ("in", "out")}
        paths["in"].write_bytes(model)
        line = re.sub(r"""(["']?)\{(in|out)\}\1""", lambda match: shlex.quote(str(paths[match[2]])), command)
        with subprocess.Popen(
            line, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as process:
            assert process.stderr
            ending = b"".join(collections.deque(iter(lambda: process.stderr.read(1024), b""), 2))  # type: ignore[union-attr]
        if process.returncode == 0 and paths["out"].exists():
            return paths["out"].read_bytes()
        last_line = ending.decode(errors="replace").replace(folder, "").strip().rpartition("\n")[2]
        what = f"exits with status {process.returncode}" if process.returncode else "writes no output"
        raise CommandFailed(f"it {what}{': ' if last_line else ''}{last_line}")
