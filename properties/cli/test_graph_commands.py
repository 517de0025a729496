"""verify, optimize, cost, run and show."""

import subprocess
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from conftest import axcheck, graph_file, real_models, report
from models import assert_same_in_onnxruntime


@pytest.mark.parametrize("command", ["check", "verify", "optimize", "cost", "shrink", "replay", "merge", "run", "show"])
def test_help(command):
    assert "--json" in axcheck(command, "--help").stdout


def test_completion():
    def offered(*words):
        script = axcheck("completion", "bash").stdout
        script += f'COMP_WORDS=(axcheck {" ".join(words)}) COMP_CWORD={len(words)}; _axcheck; echo "${{COMPREPLY[@]}}"'
        return subprocess.check_output(["bash", "-c", script], text=True).split()

    assert offered("ve") == ["verify"]
    assert offered("check", "--py") == ["--python"]
    assert offered("cost", "--backend", "c") == ["cadence"]
    assert offered("check", "--pass", "fuse-p") == ["fuse-permutes"]
    assert offered("verify", "model") == []


def test_verdicts_and_their_statuses():
    def square(name, op):
        return graph_file(name, f"x = input f32[3,3]; y = {op}; return y")

    before = square("a.axg", "permute(x)")
    assert report("verify", before, square("b.axg", "permute(x) order=[1,0]"))["verdict"] == "proved"
    wrong = report("verify", before, square("b.axg", "reshape(x) shape=[3,3]"), status=1)
    assert (wrong["verdict"], wrong["node"]) == ("different", "y")
    assert report("verify", before, square("b.axg", "reshape(x) shape=[9]"), status=1)["node"] is None
    assert (
        report("verify", before, square("b.axg", 'opaque(x) type="F" -> f32[3,3]'), status=3)["verdict"] == "undecided"
    )


def test_cost_follows_the_backend_and_the_sizes():
    graph = graph_file("g.axg", "x = input f32[4,N]; y = slice(x) ranges={0: 0:2}; return y")
    assert report("cost", graph, "--dim", "N=5")["bytes_moved"] == 80
    assert report("cost", graph, "--backend", "cadence")["bytes_moved"] == 0
    assert "no symbolic extent 'M'" in axcheck("cost", graph, "--dim", "M=5", status=2).stderr


def test_run_matches_numpy():
    graph = graph_file("g.axg", "x = input f32[N,3,4]; t = permute(x) order=[2,0,1]; y = mean(t) axes=[1]; return y")
    x = np.random.default_rng(0).random((5, 3, 4), np.float32)
    np.save("x.npy", np.asfortranarray(x.astype(">f4")))
    axcheck("run", graph, "x.npy", "-o", "y.npy")
    np.testing.assert_allclose(np.load("y.npy"), x.transpose(2, 0, 1).mean(1), rtol=1e-6, strict=True)
    np.save("x.npy", x[0])
    assert "input 'x' must be" in axcheck("run", graph, "x.npy", status=2).stderr


def test_a_picture_keeps_names_as_text():
    graph = graph_file("g.axg", '"<script>&" = input f32[2]; y = neg("<script>&"); return y')
    axcheck("show", graph, graph, "-o", "g.svg")
    assert "<script>&" in [element.text for element in ElementTree.parse("g.svg").iter()]


def transpose_bytes(path):
    return sum(node["bytes"] for node in report("cost", path)["nodes"] if node["op"] == "permute")


@pytest.mark.parametrize("model", real_models("before/*.onnx"))
def test_real_models_are_optimized(model):
    result = report("optimize", model, "-o", "out.onnx")
    assert result["verdict"] == "proved"
    assert result["bytes_after"] <= result["bytes_before"]
    assert_same_in_onnxruntime(model, "out.onnx")
    assert onnx.load("out.onnx").graph.input == onnx.load(model).graph.input
    if model.name.startswith("nhwc_"):
        assert transpose_bytes("out.onnx") <= transpose_bytes(model) / 4
