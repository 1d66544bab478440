"""The manual's examples run, and check their own results."""

import re
from pathlib import Path

import pytest
from support import ROOT, run_python

EXAMPLES = sorted((ROOT / "doc" / "examples").glob("*.py"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example(example: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    run = run_python(example)
    assert run.returncode == 0, run.stderr


def test_the_readmes_example() -> None:
    (example,) = re.findall(r"^```python\n(.*?)^```", (ROOT / "README.md").read_text(encoding="utf-8"), re.M | re.S)
    run = run_python("-c", example)
    assert (run.returncode, run.stdout) == (0, "True\n"), run.stderr


def test_the_command_is_in_the_package() -> None:
    assert "makespan" in run_python("-m", "heddle", "simulate", "cholesky:tiles=3", "--json").stdout
