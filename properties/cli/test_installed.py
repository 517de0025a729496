"""The C++ library and the wheel, used from outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

from conftest import ROOT


def run(*command, **options):
    finished = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def test_a_project_finds_the_library(tmp_path):
    run(ROOT / "dev", "install", "prefix")
    run(
        ROOT / "dev",
        "with",
        "cmake",
        "-GNinja",
        "-S",
        ROOT / "properties/consumer",
        "-B",
        "build",
        f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix",
    )
    run(ROOT / "dev", "with", "cmake", "--build", "build")
    assert "PASSED  ] 5 tests" in run("build/pass_test", env={"ASAN_OPTIONS": "symbolize=0"})


def test_the_wheel_carries_the_program(tmp_path):
    run("hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    run(sys.executable, "-m", "venv", "--system-site-packages", "venv")
    run("venv/bin/pip", "install", "--no-index", "--no-deps", *Path().glob("*.whl"))
    bare = {"PATH": os.defpath}
    assert "0 findings" in run("venv/bin/axcheck", "check", "--cases", 1000, env=bare)
    assert (
        int(
            run(
                "venv/bin/python",
                "-c",
                "import axcheck; print(axcheck.check('onnxruntime:basic', ops=['Identity', 'Relu'], cases=50).fired)",
                env=bare,
            )
        )
        > 0
    )
    program = next(Path("venv").glob("lib/*/site-packages/axcheck/bin/axcheck"))
    loaded = run("ldd", program, env=bare)
    assert str(ROOT) not in loaded
    assert sum("omp.so" in line for line in loaded.splitlines()) == 1  # two OpenMP runtimes would abort
