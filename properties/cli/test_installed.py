"""The C++ library and the wheel, used from outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from conftest import ROOT


def run(*command, **options):
    finished = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def test_a_project_finds_the_library_wherever_it_is_moved(tmp_path):
    run(ROOT / "dev", "install", "first")
    Path("first").rename("prefix")
    assert str(ROOT) not in run("readelf", "-d", "prefix/bin/axcheck", "prefix/lib/libaxcheck.so")
    assert "0 findings" in run("prefix/bin/axcheck", "check", "--cases", 1000, env={})
    source = ROOT / "properties/consumer"
    run(ROOT / "dev", "with", "cmake", "-GNinja", "-S", source, "-B", "build", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix")
    run(ROOT / "dev", "with", "cmake", "--build", "build")
    assert "PASSED  ] 5 tests" in run("build/pass_test", env={"ASAN_OPTIONS": "symbolize=0"})


FETCHING = f"""
cmake_minimum_required(VERSION 3.24)
project(user CXX)
include(FetchContent)
FetchContent_Declare(axcheck SOURCE_DIR "{ROOT}")
FetchContent_MakeAvailable(axcheck)
add_executable(user user.cpp)
target_link_libraries(user PRIVATE axcheck::axcheck)
add_custom_target(check ALL COMMAND axcheck::program check --cases 1000)
"""
USER = """
#include <axcheck/campaign/check.h>
int main() {
  using namespace axcheck;
  const Target target = function_target("pass", [](Graph graph) {
    for (Node& node : graph.nodes) if (is_pointwise(node.op, "neg")) node.op = Pointwise::named("abs");
    return graph;
  });
  fmt::print("{}", describe(check({&target, 1}, {.cases = 500}).findings.at(0)));
}
"""


def test_a_project_fetches_it_and_uses_its_own_compiler():
    """That is the system's, if it has one."""
    Path("CMakeLists.txt").write_text(FETCHING)
    Path("user.cpp").write_text(USER)
    cmake, compiler = shutil.which("cmake"), shutil.which("g++", path=os.defpath) or shutil.which("clang++")
    bare = {"PATH": os.defpath, "HOME": Path.home()}
    tools = [f"-DCMAKE_CXX_COMPILER={compiler}", f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}"]
    run(cmake, "-GNinja", "-B", "build", "-DCMAKE_CXX_SCAN_FOR_MODULES=OFF", *tools, env=bare)
    assert "0 findings in 1000 cases" in run(cmake, "--build", "build", env=bare)
    assert "v1 = abs(x)" in run("build/user", env=bare)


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
