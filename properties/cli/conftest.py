import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / "build/release/bin"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AXCHECK_PROGRAM", str(BIN / "axcheck"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "corpus/faults"))


def axcheck(*arguments, status=0):
    finished = subprocess.run([BIN / "axcheck", *map(str, arguments)], capture_output=True, text=True, timeout=300)
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished


def report(*arguments, status=0):
    return json.loads(axcheck(*arguments, "--json", status=status).stdout)


def stand_alone_test(finding):
    """Runs a finding's own test, and gives what it printed if it failed."""
    (test,) = Path(finding["path"]).glob("test_*.py")
    finished = subprocess.run([sys.executable, test], capture_output=True, text=True)
    assert not any(
        mistake in finished.stderr for mistake in ("SyntaxError", "NameError", "ImportError", "ModuleNotFoundError")
    )
    return (finished.stderr or "it dies") if finished.returncode else ""


def graph_file(name, text):
    Path(name).write_text("axg 1\n" + text.replace("; ", "\n"))
    return name


def parse_model(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>\n{text}')


def model_file(name, text, opset=18):
    onnx.save(parse_model(text, opset), name)
    return name


def session_for(path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(str(path), options)


def random_feeds(path, symbolic_size=2):
    random = np.random.default_rng(0)
    feeds = {}
    for value in onnx.load(path).graph.input:
        tensor = value.type.tensor_type
        shape = [d.dim_value if d.HasField("dim_value") else symbolic_size for d in tensor.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        feeds[value.name] = np.array(
            random.uniform(-2, 2, shape) if dtype.kind == "f" else random.integers(0, 2, shape), dtype
        )
    return feeds


def assert_same_in_onnxruntime(before, after):
    onnx.checker.check_model(after, full_check=True)
    for size in (1, 3):
        feeds = random_feeds(before, size)
        for wanted, got in zip(session_for(before).run(None, feeds), session_for(after).run(None, feeds), strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5, strict=True)


def real_models(pattern):
    """Parameters for a test on the real models that may lie beside the checkout."""
    paths = sorted((ROOT.parent / "shared/models").glob(pattern))
    absent = pytest.param(None, marks=pytest.mark.skip(reason="there are no real models beside the checkout"))
    return [pytest.param(path, id=path.stem) for path in paths] or [absent]
