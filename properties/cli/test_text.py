"""Names, paths and messages stay text wherever they are written."""

import shlex
import sys
from pathlib import Path
from xml.etree import ElementTree

import onnx
from conftest import axcheck, report, stand_alone_test
from models import parse_model

RUDE = ']]></text>\'""" )axg" $(touch broke) `touch broke`; {in} \\ & <b>é'


def test_a_message_in_junit_and_in_a_generated_test():
    message = RUDE + "\n\r\x00\x1b\ud800\nopen('broke', 'w')"
    Path("mine.py").write_text(f"def run(model): raise ValueError({message!r})")
    (finding,) = report("check", "--python", "mine:run", "--cases", 5, "--junit", "j.xml", status=1)["findings"]
    assert RUDE in ElementTree.parse("j.xml").find(".//failure").get("message")
    assert "ValueError" in stand_alone_test(finding)
    assert not Path("broke").exists()


def test_names_that_a_finding_keeps():
    """The pass fails only on this name, so shrinking cannot replace it."""
    model = parse_model("g (float[2,3] x) => (float[3,2] y) { y = Transpose(x) }")
    name = RUDE + "\nopen('broke', 'w')"
    model.graph.input[0].name = model.graph.node[0].input[0] = model.graph.node[0].name = name
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = name
    onnx.save(model, "in.onnx")
    Path("mine.py").write_text(f"def run(model): assert model.graph.input[0].name != {name!r}")
    finding = report("shrink", "in.onnx", "--python", "mine:run", status=1)
    assert "AssertionError" in stand_alone_test(finding)
    assert ElementTree.parse(Path(finding["path"], "picture.svg")).find(".//{*}b") is None
    assert report("replay", finding["path"], status=1)["findings"]
    axcheck("cost", "in.onnx", "-o", "cost.svg")
    assert ElementTree.parse("cost.svg").find(".//{*}b") is None
    assert not Path("broke").exists()


def test_paths_in_a_command_line(monkeypatch):
    folder = Path.cwd() / RUDE.replace("/", "")
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    Path("tool.py").write_text("import shutil, sys\nshutil.copy(*sys.argv[1:])\nopen('ran', 'w')\nsys.exit(1)")
    command = f"{sys.executable} -S tool.py {{in}} '{{out}}'"
    text = axcheck("check", "--command", command, "--cases", 1, "--ops", "Relu", "-o", folder, status=1).stdout
    replay = shlex.split(next(line for line in text.splitlines() if "axcheck replay" in line))
    assert (Path(replay[2]).parent, replay[3:]) == (folder, ["--command", command])
    assert Path("ran").exists() and not Path("broke").exists()
