"""check, shrink and replay."""

import json
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import ROOT, axcheck, findings_in, graph_file, report


def test_every_builtin_pass_holds_and_fires():
    run = report("check", "--cases", 40000)
    assert (run["cases"], run["findings"]) == (40000, [])
    assert run["fired"] > run["cases"] / 2
    assert run["mean_nodes"] >= 10
    assert not Path("axcheck-findings").exists()


def test_a_run_ends_in_a_table():
    lines = axcheck("check", "--cases", 1000).stdout.splitlines()
    assert lines[2].split() == [
        "pass",
        "cases",
        "fired",
        "proved",
        "tested",
        "different",
        "undecided",
        "bytes",
        "saved",
        "missed",
    ]
    assert lines[-1].split()[:2] == ["all", "1000"]


def test_a_failure_is_explained_saved_and_replayed():
    text = axcheck(
        "check", "--pass", "fault:duplicate-axes-mean", "--cases", 2000, "-o", "my findings", status=1
    ).stdout
    for part in ("before:", "after:", "output 0 at [", "before, it comes from x["):
        assert part in text
    (folder,) = findings_in("my findings")
    assert {"before.axg", "after.axg", "before.onnx", "input_0.npy", "test.cpp"} <= {f.name for f in folder.iterdir()}
    assert json.loads((folder / "finding.json").read_text())["version"] == 1
    ElementTree.parse(folder / "picture.svg")

    replay = next(line for line in text.splitlines() if "axcheck replay" in line)
    assert report(*shlex.split(replay)[1:], status=1)["findings"][0]["kind"] == "wrong-values"
    assert report("replay", "my findings", status=1)["findings"][0]["nodes"] == 1
    assert report("replay", "my findings", "--pass", "twin:duplicate-axes-mean")["findings"] == []


def test_shrink_cuts_a_given_graph():
    graph = graph_file(
        "g.axg",
        "dialect tflite; x = input f32[4,5,6]; t = permute(x); r = relu(t); m = mean(r) axes=[2,-1]; y = exp(m); return y",
    )
    assert report("shrink", graph, "--pass", "fault:duplicate-axes-mean", status=1)["nodes"] == 1
    assert report("shrink", graph, "--pass", "twin:duplicate-axes-mean")["path"] is None


def test_a_target_that_never_fires_is_undecided():
    assert "never fired" in axcheck("check", "--pass", "twin:sum-to-mean", "--cases", 1, status=3).stdout


def test_the_corpus_replays():
    assert report("replay", ROOT / "corpus/seeds/text")["findings"] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--pass", "nope"], "unknown pass 'nope'"),
        (["--backend", "nope"], "unknown backend"),
        (["--allow", "nope"], "unknown kind"),
        (["--shard", "3/2"], "--shard"),
        (["--cases", "-1"], "--cases"),
        (["--time", "soon"], "--time"),
    ],
)
def test_bad_usage(arguments, message):
    assert message in axcheck("check", *arguments, status=2).stderr
