import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
BIN = ROOT / "build/release/bin"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AXCHECK_PROGRAM", str(BIN / "axcheck"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "corpus/faults"))


def axcheck(*arguments, status=0):
    finished = subprocess.run([BIN / "axcheck", *map(str, arguments)], capture_output=True, text=True, timeout=300)
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished


def report(*arguments, status=0):
    return json.loads(axcheck(*arguments, "--json", status=status).stdout)


def commands_in_the_docs():
    """The arguments of each line of shell that runs the program."""
    text = "".join(page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])
    shell = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    return sorted(set(re.findall(r"^(?:axcheck|\./dev run) +([a-z].*?)(?: +#.*)?$", shell, re.MULTILINE)))


def is_for_pytorch(line):
    return any(word in line for word in ("executorch", "--ir fx", ".pt2"))


def findings_in(folder):
    return sorted(path.parent for path in Path(folder).glob("[!.]*/finding.json"))


def stand_alone_test(finding):
    """Runs a finding's own test, and gives what it printed if it failed."""
    (test,) = Path(finding["path"]).glob("test_*.py")
    finished = subprocess.run([sys.executable, test], capture_output=True, text=True)
    assert not any(
        mistake in finished.stderr for mistake in ("SyntaxError", "NameError", "ImportError", "ModuleNotFoundError")
    )
    return (finished.stderr or "it dies") if finished.returncode else ""


def graph_file(name, text):
    Path(name).write_text("axg 1\n" + text.replace("; ", "\n"))
    return name


def real_models(pattern):
    """Parameters for a test on the real models that may lie beside the checkout."""
    paths = sorted((ROOT.parent / "shared/models").glob(pattern))
    absent = pytest.param(None, marks=pytest.mark.skip(reason="there are no real models beside the checkout"))
    return [pytest.param(path, id=path.stem) for path in paths] or [absent]
