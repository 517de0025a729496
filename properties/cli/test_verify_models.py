"""`verify` on deep and on large models: regions, excerpts and weights that stay in their files."""

import os
import pty
import select
import subprocess
from pathlib import Path

import axcheck as package
import numpy as np
import onnx
import pytest
from conftest import BIN, axcheck, report
from models import parse_model, session_for
from onnx import numpy_helper

LAYERS, WIDTH = 10, 48
PLAIN = """
  [turn{i}] t{i} = Transpose <perm = [0,2,3,1,4]> (x{i})
  [mix{i}] m{i} = Gemm <transB = 1> (flat{i}, w{i})
  [flat{i}] flat{i} = Flatten <axis = 4> (t{i})
  [back{i}] b{i} = Reshape(m{i}, shape)
  [norm{i}] n{i} = LayerNormalization <epsilon = 0.001> (b{i}, ones)
  [gate{i}] g{i} = Sigmoid(n{i})
  [add{i}] x{next} = Add(g{i}, x{i})
"""


def deep_model(name, changes=(), edit=lambda weights: None, **saving):
    """Each of `changes` is the text of a layer's part, what replaces it, and in which layers."""
    layers = [PLAIN] * LAYERS
    for old, new, places in changes:
        assert old in PLAIN
        layers = [text.replace(old, new) if i in places else text for i, text in enumerate(layers)]
    body = "".join(text.format(i=i, next=i + 1) for i, text in enumerate(layers))
    model = parse_model(f"g (float[N,4,4,4,{WIDTH}] x0) => (float[N,4,4,4,{WIDTH}] x{LAYERS}) {{ {body} }}")
    random = np.random.default_rng(0)
    weights = {f"w{i}": random.normal(0, 0.1, (WIDTH, WIDTH)).astype(np.float32) for i in range(LAYERS)}
    weights |= {"shape": np.array([-1, 4, 4, 4, WIDTH]), "ones": np.ones(WIDTH, np.float32), "half": np.float32(0.5)}
    edit(weights)
    model.graph.initializer.extend(numpy_helper.from_array(data, key) for key, data in weights.items())
    onnx.save(model, name, **saving)
    return name


def transposing(weights):
    weights.update({f"w{i}": weights[f"w{i}"].T.copy() for i in range(LAYERS)})


EVERYWHERE = range(LAYERS)
UNFLAGGED = ("<transB = 1>", "", EVERYWHERE)
BY_TANH = "[h{i}] h{i} = Mul(n{i}, half) [a{i}] a{i} = Tanh(h{i}) [s{i}] s{i} = Mul(a{i}, half) [sum{i}] g{i} = Add(s{i}, half)"
REWRITTEN_GATES = ("[gate{i}] g{i} = Sigmoid(n{i})", BY_TANH, (2, 7))


def test_weights_are_compared_in_any_layout_and_any_file():
    before = deep_model("before.onnx")
    after = deep_model("after.onnx", [UNFLAGGED], transposing, save_as_external_data=True, location="after.data")
    assert report("verify", before, after)["verdict"] == "proved"
    assert report("verify", before, deep_model("wrong.onnx", [UNFLAGGED]), status=1)["node"] == "mix0"


def test_it_says_which_regions_were_only_tested():
    result = report("verify", deep_model("before.onnx"), deep_model("after.onnx", [REWRITTEN_GATES]))
    assert (result["verdict"], result["method"]) == ("tested", "numeric")
    assert result["tested_regions"] == [
        {"before": [f"gate{i}"], "after": [f"h{i}", f"a{i}", f"s{i}", f"sum{i}"]} for i in (2, 7)
    ]


def test_a_folded_scale_is_a_tested_region():
    def scaled(weights):
        weights["w4"] = weights["w4"] * weights["half"]

    before = deep_model(
        "before.onnx", [("Reshape(m{i},", "Reshape(k{i},", [4]), ("[back", "[k] k{i} = Mul(m{i}, half) [back", [4])]
    )
    result = report("verify", before, deep_model("after.onnx", edit=scaled))
    assert (result["method"], result["tested_regions"]) == ("proof", [{"before": ["mix4", "k"], "after": ["mix4"]}])


def one_weight(weights):
    weights["w6"][3, 5] += 0.01


@pytest.mark.parametrize(
    ("changes", "edit", "node"),
    [
        ([("[0,2,3,1,4]", "[0,3,1,2,4]", [3])], dict, "turn3"),
        ([("[0,2,3,1,4]", "[0,3,1,2,4]", [3, 4, 8])], dict, "turn3"),
        ([("0.001", "0.005", [5])], dict, "norm5"),
        ([], one_weight, "mix6"),
    ],
)
def test_a_fault_is_cut_out_beside_its_counterpart(changes, edit, node):
    before, after = deep_model("before.onnx"), deep_model("after.onnx", [REWRITTEN_GATES, *changes], edit)
    result = report("verify", before, after, "-o", "out", status=1)
    assert (result["node"], result["counterpart"]) == (node, node)

    folder = Path(result["path"])
    old, new = (session_for(path).run(None, {"x0": np.load(folder / "input_0.npy")})[0] for path in (before, after))
    assert old.flat[result["element"]["offset"]] != new.flat[result["element"]["offset"]]

    parts = [folder / "before.onnx", folder / "after.onnx"]
    assert [[each.name for each in onnx.load(part).graph.node if each.name] for part in parts] == [[node], [node]]
    sessions = [session_for(part) for part in parts]
    feeds = {sessions[0].get_inputs()[0].name: np.load(folder / "excerpt_input_0.npy")}
    assert not np.allclose(*(session.run(None, feeds)[0] for session in sessions), rtol=1e-5, atol=0)
    assert (folder / "picture.svg").read_text().count("class='fault'") == 2


def test_a_fault_that_the_model_damps_is_not_tested():
    def with_tiny(weights):
        weights["tiny"] = np.float32(1e-7)

    damped = ("[add{i}] x{next} = Add(g{i},", "d{i} = Mul(g{i}, tiny) x{next} = Add(d{i},", [5])
    before = deep_model("before.onnx", [damped], with_tiny)
    after = deep_model("after.onnx", [damped, ("0.001", "0.01", [5])], with_tiny)
    result = report("verify", before, after, status=3)
    assert "beyond rounding" in result["reason"]


def test_the_python_package_saves_a_difference():
    found = package.verify(deep_model("a.onnx"), deep_model("b.onnx", edit=one_weight), out="out")
    assert found.counterpart == "mix6" and (found.path / "after.onnx").exists()


def test_a_model_of_over_two_gigabytes():
    """The weights are a hole in their file, so they take no room."""
    rows = 2**31 // 4 // 1024 + 1
    for name, body in [("a.onnx", "d = Dropout(x) y = MatMul(w, d)"), ("b.onnx", "y = MatMul(w, x)")]:
        model = parse_model(f"g (float[1024,2] x) => (float[{rows},2] y) {{ {body} }}")
        weights = model.graph.initializer.add(name="w", data_type=1, dims=[rows, 1024], data_location=1)
        weights.external_data.add(key="location", value=f"{name}.data")
        Path(name).write_bytes(model.SerializeToString())
        with open(f"{name}.data", "wb") as file:
            file.write(np.float32(1).tobytes())
            file.truncate(rows * 1024 * 4)
    assert report("verify", "a.onnx", "b.onnx")["verdict"] == "proved"
    assert report("optimize", "b.onnx", "-o", "b.onnx")["verdict"] == "proved"
    written = Path("b.onnx.1.data")
    assert (written.stat().st_size, np.fromfile(written, "f", 2).tolist()) == (rows * 1024 * 4, [1, 0])
    written.unlink()


def test_progress_shows_only_on_a_terminal():
    models = deep_model("before.onnx"), deep_model("after.onnx", [REWRITTEN_GATES])
    assert axcheck("verify", *models).stderr == ""
    ours, theirs = pty.openpty()
    with subprocess.Popen([BIN / "axcheck", "verify", *models], stdout=subprocess.DEVNULL, stderr=theirs):
        shown = b""
        while b"%" not in shown and select.select([ours], [], [], 10)[0]:
            shown += os.read(ours, 1 << 16)
    assert b"proving" in shown + os.read(ours, 1 << 16)


def test_a_convolution_over_symbolic_extents_is_tested_at_sizes():
    def scaled_conv(name, scale, rest):
        model = parse_model(
            f"g (float[N,1,H,W] x) => (float[N,1,P,Q] y) <float two = {{2}}> {{ c = Conv(x, w) y = {rest} }}"
        )
        model.graph.initializer.append(
            numpy_helper.from_array(np.arange(49, dtype="f").reshape(1, 1, 7, 7) * scale, "w")
        )
        onnx.save(model, name)
        return name

    before = scaled_conv("before.onnx", 1, "Mul(c, two)")
    assert report("verify", before, scaled_conv("after.onnx", 2, "Identity(c)"))["verdict"] == "tested"
    assert report("verify", before, scaled_conv("wrong.onnx", 3, "Identity(c)"), status=1)["verdict"] == "different"


def test_a_slightly_wrong_weight_is_not_hidden_by_a_worst_case_bound():
    def two_layers(name, nudge):
        model = parse_model("g (float[16,96] x) => (float[16,96] y) { a = MatMul(x, v) b = Tanh(a) y = MatMul(b, w) }")
        v, w = np.random.default_rng(0).normal(0, 0.1, (2, 96, 96)).astype(np.float32)
        v[1, 2] += nudge
        model.graph.initializer.extend([numpy_helper.from_array(v, "v"), numpy_helper.from_array(w, "w")])
        onnx.save(model, name)
        return name

    assert report("verify", two_layers("a.onnx", 0), two_layers("b.onnx", 1e-4), status=1)["node"] == "a"
