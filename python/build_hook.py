"""Builds the program and puts it in the wheel, with the libraries that it needs."""

import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ProgramHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.stage = Path(tempfile.mkdtemp())
        subprocess.run([Path(self.root, "dev"), "install", self.stage], check=True)
        libraries = list((self.stage / "lib/axcheck").iterdir())
        # A wheel holds no links, so each library goes in once, under the name that it is loaded by.
        linked_to = {library.readlink().name for library in libraries if library.is_symlink()}
        for file in [self.stage / "bin/axcheck", *(library for library in libraries if library.name not in linked_to)]:
            build_data["force_include"][str(file.resolve())] = f"axcheck/{file.relative_to(self.stage)}"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.stage)
