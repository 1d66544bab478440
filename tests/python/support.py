"""What the tests share."""

import os
import subprocess
import sys
import textwrap
import threading
from pathlib import Path
from typing import Any

import heddle
import pytest
from heddle import In, InOut, task

ROOT = Path(__file__).resolve().parents[2]
CORES: dict[str, Any] = {"cpus": 2, "cuda": 0, "opencl": 0}
PATIENCE = 300  # seconds after which a test gives up on what must happen


@task
def add(x: In, y: InOut) -> None:
    y += x


@task
def _held(opened: threading.Event, *data: InOut) -> None:
    assert opened.wait(PATIENCE)


class Gate:
    """Inside its block, a task holds the data, so that later tasks on them stay pending."""

    def __init__(self, *data: Any) -> None:
        self._opened = threading.Event()
        self.future = _held(self._opened, *data)

    def __enter__(self) -> "Gate":
        return self

    def __exit__(self, *error: object) -> None:
        self._opened.set()


def with_opencl() -> heddle.Runtime:
    options: dict[str, Any] = {"cpus": 1, "cuda": 0, "opencl": 1}
    try:
        with heddle.runtime(**options):
            return heddle.runtime(**options)
    except heddle.Error as absent:
        if "opencl" in os.environ.get("TEST_NEEDS", "").split():
            raise
        pytest.skip(str(absent))


def run_python(*arguments: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "HEDDLE_CUDA": "0", "HEDDLE_OPENCL": "0", **variables}
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=PATIENCE)


def run_script(text: str) -> subprocess.CompletedProcess[str]:
    return run_python("-c", textwrap.dedent(text))
