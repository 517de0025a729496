"""What we take each op to mean, against the cases that ONNX publishes with its specification."""

import json
import subprocess
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnx.backend.test.case.node
import pytest
from conftest import BIN

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    CASES = onnx.backend.test.case.node.collect_testcases(None)


def is_plain(value):
    return (
        isinstance(value, np.ndarray | np.generic)
        and value.dtype.kind in "fib"
        or getattr(value, "dtype", None) in (np.uint8, np.uint16)
    )


def outputs_of(case):
    """Runs the case with constants for all its inputs but the first, or gives None if it is not modelled."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    inputs = case.data_sets[0][0]
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(data), value.name)
        for value, data in list(zip(model.graph.input, inputs, strict=True))[1:]
    )
    del model.graph.input[1:]
    onnx.save(model, "m.onnx")
    np.save("x.npy", inputs[0])
    finished = subprocess.run(
        [BIN / "axcheck", "run", "m.onnx", "x.npy", "-o", "out", "--json"], capture_output=True, text=True
    )
    if "is not modelled" in finished.stderr or "is not supported" in finished.stderr:
        return None
    assert finished.returncode == 0, finished.stderr
    return [np.load(Path(output["path"])) for output in json.loads(finished.stdout)["outputs"]]


def test_onnx_node_cases():
    wrong, modelled = [], 0
    for case in CASES:
        inputs, wanted = case.data_sets[0]
        if "expanded" in case.name or not inputs or not all(map(is_plain, [*inputs, *wanted])):
            continue
        try:
            got = outputs_of(case)
            modelled += got is not None
            for mine, theirs in zip(got or wanted, wanted, strict=True):
                np.testing.assert_allclose(
                    mine, theirs, rtol=max(case.rtol, 1e-3), atol=max(case.atol, 1e-5), strict=True
                )
        except AssertionError as error:
            wrong.append(f"{case.name}: {' '.join(str(error).split())[:200]}")
    if wrong:
        pytest.fail("\n".join(wrong))
    assert modelled > 500
