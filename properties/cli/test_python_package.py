import axcheck
import onnx_faults
import pytest
from models import parse_model

TWICE = (
    "g (float[2,2,2] x) => (float[2,2,2] y) { t = Transpose <perm = [1,2,0]> (x) y = Transpose <perm = [2,0,1]> (t) }"
)
ONCE = "g (float[2,2,2] x) => (float[2,2,2] y) { y = Transpose <perm = [1,2,0]> (x) }"


def test_check_takes_a_closure():
    def pass_for(rule):
        return lambda model: rule(model)

    assert axcheck.check(pass_for(onnx_faults.twin_transposes_in_wrong_order), cases=300).fired > 0
    with pytest.raises(AssertionError, match=r"before:[\s\S]*permute\(x\)") as failure:
        axcheck.check(pass_for(onnx_faults.fault_transposes_in_wrong_order), cases=300)
    assert [(finding.kind, finding.nodes) for finding in failure.value.report.findings] == [("wrong-values", 2)]


def test_check_takes_a_class_and_fails_if_it_never_fires():
    class Idle:
        def __call__(self, model):
            return model

    with pytest.raises(axcheck.CheckFailed, match="Idle never fired"):
        axcheck.check(Idle, cases=20)


def test_check_reports_what_a_pass_misses():
    right = onnx_faults.twin_transposes_in_wrong_order
    with pytest.raises(axcheck.CheckFailed, match=r"is needless[\s\S]*best:") as failure:
        axcheck.check(right, cases=300, max_missed=0)
    missed = failure.value.report.missed
    assert 0 < missed.bytes_best < missed.bytes_left
    assert not failure.value.report.findings


def test_verify_and_optimize():
    optimized = axcheck.optimize(parse_model(TWICE))
    assert [node.op_type for node in optimized.graph.node] == ["Identity"]
    assert axcheck.verify(parse_model(TWICE), optimized).verdict == "proved"
    wrong = axcheck.verify(parse_model(TWICE), parse_model(ONCE))
    assert (bool(wrong), wrong.verdict, wrong.node) == (False, "different", "y")


def test_bad_input_is_an_error():
    with pytest.raises(axcheck.BadInput, match="absent.onnx"):
        axcheck.verify("absent.onnx", "absent.onnx")
    with pytest.raises(axcheck.BadInput, match="--ranks"):
        axcheck.check(lambda model: model, ranks=(5, 1))
