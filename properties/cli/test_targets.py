"""Other people's passes: Python functions, commands and the adapters."""

import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import onnx
import onnx_faults
import pytest
from conftest import axcheck, real_models, report, stand_alone_test
from models import model_file

RULES = [rule.__name__ for rule in onnx_faults.RULES]


def pass_file(body, trigger="Gather"):
    """A pass that does `body` on the models that have a `trigger`."""
    Path("mine.py").write_text(
        "import ctypes, os, subprocess, sys, time\n"
        f"def run(model):\n    if any(node.op_type == {trigger!r} for node in model.graph.node):\n        {body}\n    return model\n"
    )
    return "mine:run"


@pytest.mark.parametrize("rule", RULES)
def test_a_faulty_pass_is_found_shrunk_and_confirmed(rule):
    findings = report("check", "--python", f"onnx_faults:fault_{rule}", "--cases", 6000, status=1)["findings"]
    assert len(findings) <= 2
    for finding in findings:
        assert finding["nodes"] <= 5
        assert stand_alone_test(finding)
    # The same test passes once the pass is mended.
    (test,) = Path(findings[0]["path"]).glob("test_*.py")
    test.write_text(test.read_text().replace(".fault_", ".twin_"))
    assert stand_alone_test(findings[0]) == ""


@pytest.mark.parametrize("rule", RULES)
def test_its_twin_holds(rule):
    assert report("check", "--python", f"onnx_faults:twin_{rule}")["cases"] == 3000


def test_a_frequent_bug_does_not_hide_a_rare_one():
    Path("both.py").write_text(
        "from onnx_faults import *\ndef run(model): return fault_scale_into_shared_conv(fault_transposes_in_wrong_order(model))"
    )
    findings = report("check", "--python", "both:run", "--cases", 6000, status=1)["findings"]
    assert sorted("conv(" in finding["description"] for finding in findings) == [False, True]


def test_one_edit_behind_any_movement_is_one_cause():
    Path("mine.py").write_text(
        "def run(model):\n"
        "    moved = {node.output[0] for node in model.graph.node if node.op_type in ('Transpose', 'Slice', 'Squeeze')}\n"
        "    for node in model.graph.node:\n"
        "        if node.op_type == 'Neg' and node.input[0] in moved:\n"
        "            node.op_type = 'Abs'\n"
    )
    (finding,) = report(
        "check",
        "--python",
        "mine:run",
        "--ops",
        "Transpose,Slice,Squeeze,Neg",
        "--types",
        "f32",
        "--cases",
        400,
        status=1,
    )["findings"]
    assert finding["nodes"] == 2


@pytest.mark.parametrize(
    ("misdeed", "kind", "message"),
    [
        ("raise ValueError('no')", "crash", "ValueError: no"),
        ("ctypes.string_at(0)", "crash", "SIGSEGV"),
        ("os._exit(0)", "crash", "exits with status 0"),
        ("sys.exit(3)", "crash", "SystemExit"),
        ("bytearray(1 << 36)", "crash", "MemoryError"),
        ("time.sleep(1000)", "hang", "does not finish"),
        ("return 7", "invalid-graph", "not a ModelProto"),
        ("model.graph.node[0].input.append('nothing')", "invalid-graph", ""),
    ],
)
def test_the_run_survives_the_target(misdeed, kind, message):
    run = report("check", "--python", pass_file(misdeed), "--cases", 60, "--timeout", "300ms", status=1)
    assert run["cases"] == 60
    assert {finding["kind"] for finding in run["findings"]} == {kind}
    assert (run["findings"][0]["nodes"], message in run["findings"][0]["message"]) == (1, True)


def test_output_is_contained_and_no_process_is_left(tmp_path):
    helper = (
        f"subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(99)', '{tmp_path}'], start_new_session=True)"
    )
    finished = axcheck(
        "check",
        "--python",
        pass_file(f"print('x' * 10**6); os.write(2, b'x' * 60000); {helper}"),
        "--cases",
        40,
        status=3,
    )
    assert "xxx" not in finished.stdout + finished.stderr
    for process in Path("/proc").glob("[0-9]*/cmdline"):
        assert not process.exists() or str(tmp_path).encode() not in process.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--python", "broken:run"], "ZeroDivisionError"),
        (["--python", "absent:run"], "No module named 'absent'"),
        (["--python", "os"], "MODULE:NAME"),
        (["--command", "cp {in}"], "{out}"),
        (["--command", "no-such-tool {in} {out}"], "no program"),
        (["--target", "nope"], "choose from"),
        (["--target", "onnxruntime:nope"], "extended"),
        (["--ops", "Nope"], "does not model"),
        (["--ranks", "4-2"], "--ranks"),
        (["--opset", "9"], "--opset"),
    ],
)
def test_a_target_that_cannot_be_used(arguments, message):
    Path("broken.py").write_text("1 / 0")
    assert message in axcheck("check", *arguments, status=2).stderr


def test_a_missing_tool_says_how_to_install_it(monkeypatch):
    Path("onnxslim.py").write_text("raise ModuleNotFoundError(name='onnxslim')")
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    assert "pip install onnx onnxslim" in axcheck("check", "--target", "onnxslim", status=2).stderr


def test_a_target_gets_only_valid_models_within_the_limits():
    Path("picky.py").write_text(
        """import onnx
def valid(model):
    onnx.checker.check_model(model, full_check=True)
def narrow(model):
    assert model.opset_import[0].version == 17
    assert {node.op_type for node in model.graph.node} <= {"Transpose", "Conv", "Relu"}
    for value in model.graph.input:
        assert value.type.tensor_type.elem_type == 1 and len(value.type.tensor_type.shape.dim) == 4
"""
    )
    assert report("check", "--python", "picky:valid", "--cases", 10000, status=3)["findings"] == []
    limits = ["--ops", "Transpose,Conv,relu", "--types", "float32", "--ranks", 4, "--opset", 17]
    assert report("check", "--python", "picky:narrow", *limits, status=3)["findings"] == []


def test_an_op_that_is_not_modelled_is_counted_by_name():
    run = report(
        "check",
        "--python",
        pass_file("model.graph.node[-1].op_type = 'Sinh'", "Relu"),
        "--ops",
        "Relu",
        "--types",
        "f32",
        "--cases",
        20,
        status=3,
    )
    assert (run["unmodelled"], run["findings"]) == ({"Sinh": 20}, [])


def test_a_command():
    Path("my tool.py").write_text(
        "import onnx, onnx_faults, sys\nonnx.save(onnx_faults.fault_transposes_in_wrong_order(onnx.load(sys.argv[1])), sys.argv[2])"
    )
    command = f"{sys.executable} 'my tool.py' {{in}} \"{{out}}\""
    model = model_file(
        "m.onnx",
        "g (float[2,2,2] x) => (float[2,2,2] y) { t = Transpose <perm = [0,2,1]> (x) y = Transpose <perm = [1,0,2]> (t) }",
    )
    finding = report("shrink", model, "--command", command, status=1)
    assert stand_alone_test(finding)
    assert "not run unasked" in axcheck("replay", finding["path"], status=2).stderr
    assert report("replay", finding["path"], "--command", command, status=1)["findings"]
    assert "never fired" in axcheck("check", "--command", "cp {in} {out}", "--cases", 20, status=3).stdout
    (failure,) = report("check", "--command", "false {in} {out}", "--cases", 5, status=1)["findings"]
    assert "status 1" in failure["message"]


def test_known_findings_and_junit():
    faulty = ["--python", "onnx_faults:fault_transposes_in_wrong_order", "--cases", 500, "--ops=-Concat"]
    (finding,) = report("check", *faulty, "--out", "known", "--junit", "new.xml", status=1)["findings"]
    assert "permute(" in ElementTree.parse("new.xml").find(".//failure").text
    again = report("check", *faulty, "--seed", 2, "--known", "known", "--junit", "known.xml")
    assert (again["findings"], again["gone"], again["known"][0]["count"] > 0) == ([], [], True)
    assert ElementTree.parse("known.xml").find(".//testsuite").get("failures") == "0"
    assert report("check", "--python", "onnx_faults:twin_transposes_in_wrong_order", "--known", "known")["gone"] == [
        finding["path"]
    ]
    assert report("check", "--python", "onnx_faults:fault_reshape_zero", "--known", "known", status=1)["findings"]
    assert len(report("replay", "known", "--junit", "replay.xml", status=1)["findings"]) == 1


def test_like_draws_from_a_model():
    model = model_file(
        "m.onnx",
        """g (float[1,64,32,32] x) => (float[1,32,32,64] y) {
          a = Softsign (x)  b = Selu (a)  c = Softplus (b)  y = Transpose <perm = [0,2,3,1]> (c) }""",
    )
    Path("rare.py").write_text(
        "def run(model):\n    assert not {'Softsign', 'Selu', 'Softplus'} <= {node.op_type for node in model.graph.node}"
    )
    assert report("check", "--python", "rare:run", "--cases", 200, status=3)["findings"] == []
    assert (
        report("check", "--python", "rare:run", "--cases", 200, "--like", model, status=1)["findings"][0]["nodes"] == 3
    )


@pytest.mark.parametrize("tool", ["onnxruntime", "onnxslim", "onnxscript", "onnxoptimizer"])
def test_every_finding_on_a_real_tool_is_confirmed(tool):
    run = report("check", "--target", tool, "--cases", 400, status=1)
    assert run["fired"] > 100
    for finding in run["findings"]:
        assert stand_alone_test(finding), finding["description"]


@pytest.mark.parametrize("path", real_models("miscompiled/onnxscript*.before.onnx"))
def test_a_real_model_shrinks(path):
    finding = report("shrink", shutil.copy(path, "."), "--target", "onnxscript", status=1)
    assert (finding["kind"], finding["nodes"] <= 6) == ("wrong-values", True)
    onnx.checker.check_model(Path(finding["path"], "before.onnx"), full_check=True)
