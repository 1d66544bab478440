"""Shows how far a run has come."""

import sys
import threading
import time
from collections.abc import Callable

_INTERVAL = 0.25


class Line:
    """One line on standard error, which a terminal or a notebook overwrites. A log gets few of them."""

    def __init__(self) -> None:
        self._start = self._shown = time.monotonic()
        self._overwrites = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._text = ""

    def __call__(self, ended: int, submitted: int) -> None:
        now = time.monotonic()
        bar = "#" * (20 * ended // max(submitted, 1))
        self._text = f"[{bar:20}] {ended:,} of {submitted:,} tasks in {now - self._start:.1f} s"
        if self._overwrites or now - self._shown >= 10:
            self._shown = now
            print(self._text, end="\r" if self._overwrites else "\n", file=sys.stderr, flush=True)

    def finish(self) -> None:
        print(self._text, file=sys.stderr, flush=True)


class Progress:
    """Reports from a thread of its own, so that it goes on whatever the program does."""

    def __init__(self, counts: Callable[[], tuple[int, int]], report: Callable[[int, int], object] | None) -> None:
        self._counts, self._report = counts, report or Line()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="heddle progress", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while not self._stopping.wait(_INTERVAL):
            self._report(*self._counts())

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        self._report(*self._counts())
        if isinstance(self._report, Line):
            self._report.finish()
