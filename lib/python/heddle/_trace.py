"""Traces, as the heddle command reads them."""

import html
import io
import json
import os
import subprocess
import tempfile
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ._arguments import Error
from ._paths import COMMAND

if TYPE_CHECKING:
    import pandas


class Trace:
    """The record of a run. A notebook shows it as a page to explore."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()

    @classmethod
    def _temporary(cls) -> Self:
        handle, path = tempfile.mkstemp(prefix="heddle-", suffix=".trace")
        os.close(handle)
        trace, owner = cls(path), os.getpid()
        weakref.finalize(trace, lambda: Path(path).unlink(missing_ok=True) if os.getpid() == owner else None)
        return trace

    def _convert(self, *flags: str) -> str:
        run = subprocess.run([COMMAND, "trace", self.path, *flags], capture_output=True, encoding="utf-8")
        if run.returncode:
            raise Error(run.stderr.strip())
        return run.stdout

    def summary(self) -> dict[str, Any]:
        """The makespan, the critical path, and where each worker's time went."""
        return dict(json.loads(self._convert("--json")))

    def table(self, name: str = "tasks") -> "pandas.DataFrame":
        """One of tasks, copies, evictions, memory, messages and members."""
        import pandas

        text = io.StringIO(self._convert("--to", "csv", "--table", name))
        return pandas.read_csv(text, keep_default_na=False, na_values=[""])

    def write(self, path: str | os.PathLike[str]) -> None:
        """Converts it as the name's ending says: .html, .json for Perfetto, .paje, .csv or .dot."""
        self._convert("--output", str(Path(path).absolute()))

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return self._convert()

    def __repr__(self) -> str:
        return f"heddle.Trace({str(self.path)!r})"

    def _repr_html_(self) -> str:
        page = html.escape(self._convert("--to", "html"))
        style = "width: 100%; height: 640px; border: 0; resize: vertical"
        return f'<iframe sandbox="allow-scripts allow-downloads" style="{style}" srcdoc="{page}"></iframe>'
