"""Global placement, explanations and missed optimisations."""

import csv
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import axcheck, graph_file, real_models, report
from models import assert_same_in_onnxruntime

PRODUCT = (
    "x = input f32[4,6]; w = input f32[4,5]; p = permute(x); m = matmul(p, w); y = slice(m) ranges={0: 0:1}; return y"
)


def test_cost_says_why_a_permute_stays():
    graph = graph_file("g.axg", PRODUCT)
    result = report("cost", graph)
    assert result["layout"] == "optimal"
    assert (
        result["nodes"][0]["reason"] == "the order of input 'x' is given, and matmul 'm' needs its matrices innermost"
    )
    assert report("cost", graph, "--backend", "blas")["layout"] == "improvable"
    optimized = report("optimize", graph, "-o", "out.onnx", "--backend", "blas")
    assert (optimized["verdict"], optimized["layout"], optimized["bytes_after"]) == ("proved", "optimal", 40)


def test_cost_draws_movement_by_size():
    graph = graph_file("g.axg", PRODUCT)
    axcheck("cost", graph, "-o", "g.svg")
    elements = list(ElementTree.parse("g.svg").iter())
    permute, slice_ = (float(e.get("style").rpartition(":")[2]) for e in elements if e.get("style"))
    assert permute > 2 * slice_
    assert "f32[6,4], 192 bytes" in [e.text for e in elements]
    assert any("matmul 'm'" in e.text for e in elements if e.tag.endswith("title"))
    assert "takes a .svg" in axcheck("cost", graph, "-o", "g.png", status=2).stderr


def test_missed_optimisations_are_information_unless_asked():
    run = ["check", "--pass", "fuse-permutes", "--cases", 2000]
    missed = report(*run, "--jobs", 1)["missed"]
    assert 0 < missed["cases"] <= missed["measured"] < 2000
    assert missed == report(*run, "--jobs", 3)["missed"]
    example = missed["examples"][0]
    assert example["nodes"] <= 2
    for name, key in (("after", "bytes_left"), ("best", "bytes_best")):
        Path("g.axg").write_text(example[name])
        assert report("cost", "g.axg")["bytes_moved"] == example[key]
    assert example["bytes_best"] < example["bytes_left"]

    failed = report(*run, "--max-missed", 1, "--junit", "junit.xml", status=1)
    assert (failed["findings"], failed["missed"]["measured"]) == ([], 2000)
    assert ElementTree.parse("junit.xml").find(".//failure").get("message") == failed["reason"]
    axcheck(*run, "--max-missed", 99)
    axcheck(*run, "--max-missed", 101, status=2)
    assert report("check", "--pass", "pipeline", "--cases", 500, "--max-missed", 0)["missed"]["cases"] == 0


@pytest.mark.parametrize("table", real_models("transpose_bytes.csv"))
@pytest.mark.parametrize(("backend", "share"), [("generic", 0.8), ("blas", 0.5)])
def test_real_models_move_less_than_after_the_best_peer(table, backend, share):
    ours = theirs = 0
    for row in csv.DictReader(table.read_text().splitlines()):
        model = table.parent / "before" / f"{row['model']}.onnx"
        assert report("optimize", model, "-o", "out.onnx", "--backend", backend)["verdict"] == "proved", model
        if backend != "generic":  # that one is run with the other tests of optimize
            assert_same_in_onnxruntime(model, "out.onnx")
        nodes = report("cost", "out.onnx", "--dim", "batch=2")["nodes"]
        written = sum(node["bytes"] for node in nodes if node["op"] == "permute") // 2
        assert written <= int(row["best_peer"]), model
        if "dynbatch" not in row["model"]:
            ours, theirs = ours + written, theirs + int(row["best_peer"])
    assert ours <= share * theirs
