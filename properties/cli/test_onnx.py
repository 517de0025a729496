"""ONNX in and out, against ONNX's checker and ONNX Runtime."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
import pytest
from conftest import BIN, axcheck, real_models, report
from models import assert_same_in_onnxruntime, model_file, parse_model

RICH = """
g (float[batch,3,4] x, bool flag) => (float[batch,3,4] y, float[batch,?] z) <float[4] bias = {1,2,3,4}> {
  a = Add(x, bias)
  b = local.Twice(a)
  c = CumSum <reverse = 1> (b, one)
  y = If(flag) <then_branch = t () => (float[batch,3,4] p) { p = Neg(c) },
                else_branch = e () => (float[batch,3,4] q) { q = Mul(a, c) }>
  shape = Shape <end = 1> (a)
  rest = Constant <value_ints = [-1]> ()
  target = Concat <axis = 0> (shape, rest)
  z = Reshape(a, target)
}
<domain: "local", opset_import: ["" : 18]>
Twice (v) => (w) { w = Add(v, v) }
""".replace("  c = ", "  one = Constant <value_int = 1> ()\n  c = ")


def by_output(model):
    return {node.output[0]: node for node in model.graph.node}


def test_what_no_pass_touches_survives():
    model = parse_model(RICH)
    model.doc_string, model.producer_name = "about it", "someone"
    onnx.helper.set_model_props(model, {"key": "value"})
    for index, node in enumerate(model.graph.node):
        node.name = f"/block {index}/é"
    onnx.save(model, "in.onnx")
    assert report("optimize", "in.onnx", "-o", "out.onnx")["verdict"] == "proved"

    out = onnx.load("out.onnx")
    assert by_output(out) == by_output(model)
    assert onnx.numpy_helper.to_array(out.graph.initializer[0]).tolist() == [1, 2, 3, 4]
    for each in (model, out):
        each.graph.ClearField("node")
        each.graph.ClearField("initializer")
    assert out == model


def test_opaque_ops_survive_the_text_format():
    axcheck("show", model_file("in.onnx", RICH), "-o", "text.axg")
    axcheck("show", "text.axg", "-o", "out.onnx")
    assert report("verify", "in.onnx", "out.onnx")["verdict"] == "proved"
    assert_same_in_onnxruntime("in.onnx", "out.onnx")


def with_default(declared):
    return model_file("in.onnx", f"g ({declared} x) => ({declared} y) <float[2] x = {{1, 2}}> {{ y = Identity(x) }}")


def test_the_default_of_a_symbolic_input_survives_the_text_format():
    axcheck("show", with_default("float[N]"), "-o", "text.axg")
    axcheck("show", "text.axg", "-o", "out.onnx")
    graph = onnx.load("out.onnx").graph
    assert graph.input[0].type.tensor_type.shape.dim[0].dim_param == "N"
    assert onnx.numpy_helper.to_array(graph.initializer[0]).tolist() == [1, 2]


@pytest.mark.parametrize("declared", ["int32[2]", "float[3]", "float[1,2]"])
def test_a_default_must_fit_its_input(declared):
    message = axcheck("show", with_default(declared), status=2).stderr
    assert "input 'x'" in message and "its default value is f32[2]" in message


def test_a_captured_value_keeps_its_layout():
    model = model_file(
        "in.onnx",
        """g (float[3,3] x, bool flag) => (float[3,3] y, float[3,3] z) {
          t = Transpose(x)
          r = Relu(t)
          y = Transpose(r)
          z = If(flag) <then_branch = a () => (float[3,3] p) { p = Neg(r) },
                        else_branch = b () => (float[3,3] q) { q = Abs(r) }>
        }""",
    )
    result = report("optimize", model, "-o", "out.onnx")
    assert result["bytes_after"] == result["bytes_before"] / 2
    assert_same_in_onnxruntime(model, "out.onnx")


def test_a_shape_subgraph_that_feeds_data_is_written_back():
    model = model_file(
        "in.onnx",
        """g (float[2,4] x) => (float[2,4] y) <int64 last = {1}> {
          shape = Shape(x)
          width = Gather(shape, last)
          scale = Cast <to = 1> (width)
          y = Div(x, scale)
        }""",
    )
    axcheck("optimize", model, "-o", "out.onnx")
    assert_same_in_onnxruntime(model, "out.onnx")


@pytest.mark.parametrize("opset", range(7, onnx.defs.onnx_opset_version() + 1))
def test_reduction_axes_are_written_as_the_opset_wants(opset):
    mean = "ReduceMean <keepdims = 0, axes = [-1]> (t)" if opset < 18 else "ReduceMean <keepdims = 0> (t, axes)"
    text = f"g (float[N,3,4] x) => (float[N,4] y) <int64[1] axes = {{-1}}> {{ t = Transpose <perm = [0,2,1]> (x) y = {mean} }}"
    assert report("optimize", model_file("in.onnx", text, opset), "-o", "out.onnx")["bytes_after"] == 0
    onnx.checker.check_model("out.onnx", full_check=True)
    assert onnx.load("out.onnx").opset_import[0].version == opset


OLD = """g (float[2,3,4] x, float[3,1] w) => (float[2,2,1] y) <float[3,1] w = {1,2,3}> {
  t = Transpose <perm = [0,2,1]> (x)
  s = Slice <starts = [1], ends = [3], axes = [1]> (t)
  p = Pad <pads = [0,0,1,0,0,0]> (s)
  r = ReduceSum <axes = [2], keepdims = 0> (p)
  c = Clip <min = -1.0> (r)
  u = Unsqueeze <axes = [2]> (c)
  m = MatMul(s, w)
  e = Softmax <axis = 0> (m)
  y = Add(u, e)
}"""


def old_model(name, text):
    model = parse_model(text, 9)
    model.ir_version = 3  # which lists its constants as inputs
    onnx.save(model, name)
    return name


def test_an_old_opset_is_rewritten_in_its_own_terms():
    result = report("optimize", old_model("in.onnx", OLD), "-o", "out.onnx")
    assert result["verdict"] == "proved" and result["bytes_after"] < result["bytes_before"]
    assert onnx.load("out.onnx").opset_import[0].version == 9
    assert_same_in_onnxruntime("in.onnx", "out.onnx")


def test_an_old_softmax_flattens_the_axes_after_its_own():
    text = "g (float[2,3,4] x) => (float[2,3,4] y) { y = Softmax <axis = %d> (x) }"
    assert report("verify", model_file("a.onnx", text % 2, 11), model_file("b.onnx", text % 2))["verdict"] == "proved"
    axcheck("verify", model_file("a.onnx", text % 1, 11), model_file("b.onnx", text % 1), status=1)


def test_equal_ranges_of_a_symbolic_length_are_one_value():
    text = """g (float[N] x) => (int64[N] y) <int64 zero = {0}, int64 one = {1}> {
      n = Size(x) a = Range(zero, n, one) b = Range(zero, n, one) y = Concat <axis = 0> (a, %s) }"""
    assert report("verify", model_file("a.onnx", text % "b"), model_file("b.onnx", text % "a"))["verdict"] == "proved"


@pytest.mark.parametrize("path", real_models("after/*.onnx"))
def test_real_rewrites_hold(path):
    before = path.parents[1] / "before" / f"{path.name.split('.')[0]}.onnx"
    quantizes_biases = path.name == "nhwc_mobilenetv2_qdq.ort.onnx"
    axcheck("verify", before, path, status=1 if quantizes_biases else 0)
    if quantizes_biases:
        assert report("verify", before, path, "--rtol", 0.02, "--atol", 0.02)["verdict"] == "tested"


@pytest.mark.parametrize("path", real_models("miscompiled/*.after.onnx"))
def test_real_miscompiles_are_different(path):
    axcheck("verify", str(path).replace(".after.", ".before."), path, status=1)


def trouble_with(path):
    out = f"{path.parent.name}-{path.name}"
    for command in (["optimize", path, "-o", out], ["verify", path, out]):
        finished = subprocess.run([BIN / "axcheck", *command], capture_output=True, text=True)
        if finished.returncode:
            return f"{path}: {finished.stdout}{finished.stderr}"
    try:
        onnx.checker.check_model(out)
    except onnx.checker.ValidationError as error:
        return f"{path}: {error}"


def test_the_models_that_onnx_tests_with():
    """All of them take some minutes: set AXCHECK_ALL_MODELS=1."""
    paths = sorted(Path(onnx.__file__).parent.glob("backend/test/data/**/*.onnx"))
    assert len(paths) > 1500
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        troubles = list(filter(None, pool.map(trouble_with, paths[:: 1 if "AXCHECK_ALL_MODELS" in os.environ else 20])))
    if troubles:
        pytest.fail("\n".join(troubles))
