import json
import subprocess
import sys
from pathlib import Path

from conftest import BIN, ROOT

TABLE = "name,dtype,shape,perm,axes,op\n$p$,f32,2 3 5,2 0 1,,permute\nr,f16,4 7 20,,0 2,mean\n"


def bench(*flags):
    command = [BIN / "axcheck-bench", *flags, "--threads", "2", "--benchmark_min_time=1x", "--benchmark_format=json"]
    return subprocess.run(command, capture_output=True, text=True)


def records(*flags):
    finished = bench(*flags)
    assert finished.returncode == 0, finished.stderr
    return {record["name"].removesuffix("/real_time"): record for record in json.loads(finished.stdout)["benchmarks"]}


def table(text):
    Path("cases.csv").write_bytes(text.encode())
    return "--cases", "cases.csv"


def report(*flags):
    command = [sys.executable, ROOT / "bench/report.py", "--bin", BIN, "--min-time", "0.001", "--rounds", "1", *flags]
    return subprocess.run(command, capture_output=True, text=True)


def test_each_row_of_a_spreadsheet_gives_three_benchmarks():
    text = '\ufeffname,dtype,shape,perm,axes,op\r\np,f32,2 3 5,2 0 1,,permute\r\n,,,,,\r\n"r",int8,4 7,,-1,max\r\n'
    assert list(records(*table(text))) == [
        f"{case}/{who}" for case in "pr" for who in ("axcheck", "onednn", "roofline")
    ]


def test_a_bad_row_is_named():
    finished = bench(*table("name,dtype,shape,perm,op\np,f32,2 3,0 0,permute\n"))
    assert finished.returncode == 2
    assert "cases.csv: line 2: invalid permutation" in finished.stderr


def test_a_wrong_result_is_marked():
    # oneDNN sums int32 in f32, which cannot hold this total.
    found = records(*table("name,dtype,shape,axes,op\ns,int32,3 700001,1,sum\n"), "--also", "executor", "--skew", "4")
    assert [found[f"s/{who}"]["wrong"] for who in ("axcheck", "executor", "onednn")] == [0, 0, 1]


def test_a_model_gives_its_distinct_shapes():
    Path("model.axg").write_text(
        "axg 1\nx = input f32[N,3,8]\na = permute(x) order=[0,2,1]\nb = permute(x) order=[0,2,1]\n"
        "c = add(a, b)\ny = max(c) axes=[-1]\nreturn y\n"
    )
    found = records("--model", "model.axg", "--dim", "N=5")
    assert [json.loads(record["label"]) for name, record in found.items() if name.endswith("/axcheck")] == [
        {"op": "permute", "dtype": "f32", "shape": [5, 3, 8], "axes": [0, 2, 1]},
        {"op": "max", "dtype": "f32", "shape": [5, 8, 3], "axes": [2]},
    ]
    assert "no extent 'M'" in bench("--model", "model.axg", "--dim", "M=5").stderr


def test_a_run_is_drawn_saved_and_compared():
    finished = report(*table(TABLE), "--peers", "numpy", "onnxruntime", "--chart", "chart.svg", "--save", "run.json")
    assert finished.returncode == 0, finished.stderr
    assert "$p$" in Path("chart.svg").read_text()
    run = json.loads(Path("run.json").read_text())
    results = run["cases.csv"]["$p$"]
    assert set(results) == {"axcheck", "onednn", "well_used_onednn", "roofline", "numpy", "onnxruntime"}
    assert not any(result["wrong"] for case in run["cases.csv"].values() for result in case.values())

    results["axcheck"]["fraction"] /= 4
    Path("slower.json").write_text(json.dumps(run))
    lines = report("--compare", "run.json", "slower.json").stdout.splitlines()
    assert [line.split()[-1] for line in lines[2:5]] == ["0.25", "1.00", "0.50"]
    assert "cases.csv: this is not a run" in report("--compare", "run.json", "cases.csv").stderr
