import json
import subprocess
from pathlib import Path

from conftest import BIN


def bench(table):
    Path("cases.csv").write_bytes(table.encode())
    flags = ["--cases", "cases.csv", "--threads", "2", "--benchmark_min_time=1x", "--benchmark_format=json"]
    return subprocess.run([BIN / "axcheck-bench", *flags], capture_output=True, text=True)


def test_each_row_of_a_spreadsheet_gives_three_benchmarks():
    table = '\ufeffname,dtype,shape,perm,axes,op\r\np,f32,2 3 5,2 0 1,,permute\r\n,,,,,\r\n"r",int8,4 7,,-1,max\r\n'
    names = [record["name"].removesuffix("/real_time") for record in json.loads(bench(table).stdout)["benchmarks"]]
    assert names == [f"{case}/{who}" for case in "pr" for who in ("axcheck", "onednn", "roofline")]


def test_a_bad_row_is_named():
    finished = bench("name,dtype,shape,perm,op\np,f32,2 3,0 0,permute\n")
    assert finished.returncode == 2
    assert "cases.csv: line 2: invalid permutation" in finished.stderr
