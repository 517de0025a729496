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
        # A wheel holds no links, so each library goes in once, under its own name. oneDNN asks for OpenMP by another.
        names = {path: self.patchelf("--print-soname", path) for path in (self.stage / "lib/axcheck").iterdir()}
        files = {path.resolve(): f"lib/axcheck/{name}" for path, name in names.items()}
        for alias, name in names.items():
            if alias.is_symlink() and alias.name != name:
                needing = [file for file in files if alias.name in self.patchelf("--print-needed", file).split()]
                for file in needing:
                    self.patchelf("--replace-needed", alias.name, name, file)
        for file, place in (files | {self.stage / "bin/axcheck": "bin/axcheck"}).items():
            build_data["force_include"][str(file)] = f"axcheck/{place}"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")

    def patchelf(self, *arguments: str | Path) -> str:
        return subprocess.check_output([Path(self.root, ".env/bin/patchelf"), *arguments], text=True).strip()

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.stage)
