"""The block in which calls of tasks are submitted."""

import atexit
import os
from collections.abc import Callable, Mapping
from contextvars import Token
from typing import Any, NamedTuple, Self, TypeVar, overload

from . import _core, _threads
from ._arguments import Error, Mode, expand, resolve
from ._policy import Policy, Worker, described, split_policy
from ._progress import Progress
from ._trace import Trace

R = TypeVar("R")
_SUBMITTED, _ENDED, _RUN = range(3)  # of enum heddle_counter
_open: dict["Runtime", None] = {}  # in the order of their starts


def option_string(options: Mapping[str, object]) -> str:
    """Quotes each value, so that a path stays whole."""

    def text(value: object) -> str:
        plain = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
        return '"' + plain.replace('"', '"\'"\'"') + '"'

    return " ".join(f"{name}={text(value)}" for name, value in options.items() if value is not None)


class _Figures(NamedTuple):
    """What a runtime still tells once its block is left."""

    workers: list[Worker]
    tasks_run: list[int]
    now: float


class Runtime(_core.Leaver):
    """A context manager, in whose block calls of tasks run in parallel. Leaving the block waits.

    It takes any of Heddle's options, with _ for -. `trace=True` records in a temporary file. `progress` shows a line,
    or is called with the counts of ended and submitted tasks. A nested block with no options shares the outer runtime.
    """

    trace: Trace | None = None
    """What the `trace` option recorded. It is complete once the block is left."""

    def __init__(
        self,
        policy: str | Policy | type[Policy] | None = None,
        progress: bool | Callable[[int, int], object] = False,
        **options: object,
    ) -> None:
        name, self._own_policy = split_policy(policy)
        self._options = {"policy": name, **options}
        self._wants_progress = progress
        self._progress: Progress | None = None
        self._started: _core.Runtime | None = None
        self._final: _Figures | None = None
        self._token: Token[_core.Runtime | None] | None = None

    @property
    def _engine(self) -> _core.Runtime:
        if self._started is None:
            raise Error("the runtime runs only inside its `with` block")
        return self._started

    def _start(self) -> None:
        options = dict(self._options)
        if isinstance(options.get("trace"), bool):
            self.trace = options["trace"] = Trace._temporary() if options["trace"] else None
        _threads.hold()
        try:
            self._started = _core.Runtime(option_string(options), _threads.limit_this_thread, *self._own_policy)
        except BaseException:
            _threads.release()
            raise
        _open[self] = None
        if (path := self._started.option("trace")) and not (self.trace and str(self.trace.path) == path):
            self.trace = Trace(path)

    def __enter__(self) -> Self:
        if self._token is not None:
            raise Error("the runtime's block has already been entered")
        self._final = None
        outer = _core.body_runtime() or _core.current.get()
        is_nested = outer is not None and not outer.is_closed()
        has_options = bool(self._own_policy) or any(value is not None for value in self._options.values())
        if is_nested and (not has_options or _core.in_body()):
            self._started = outer
        else:
            wait()  # the new runtime knows nothing of the outer one's tasks
            self._start()
        self._token = _core.current.set(None if _core.in_body() else self._started)
        if self._wants_progress:
            self._progress = Progress(self._counts, self._wants_progress if callable(self._wants_progress) else None)
        return self

    def _stop(self) -> None:
        if progress := self._progress:
            self._progress = None
            progress.stop()
        try:
            if not self._engine.is_closed():
                self._final = self._figures()
            while self in _open and not self._engine.try_close():
                self._engine.wait()  # for another thread's tasks
        finally:
            if self in _open and self._engine.is_closed():
                del _open[self]
                _threads.release()

    def _leave(self, interrupted: int) -> None:
        """__exit__() calls this, and again if Ctrl-C cuts it short."""
        if self._token is not None:
            outer = self._token.old_value
            _core.current.set(None if outer is Token.MISSING else outer)
            self._token = None
        if interrupted and not _core.in_body():
            self._engine.cancel(True)
        try:
            self.wait()
        except KeyboardInterrupt:
            raise
        except BaseException:
            self._stop()
            raise
        self._stop()

    def wait(self) -> None:
        """Waits for all tasks, hands the arrays back, and raises the first exception that the program has not seen."""
        if not _core.in_body():
            self._engine.wait()

    def cancel_all(self) -> None:
        """Cancels the tasks that have not started. Their futures raise CancelledError."""
        self._engine.cancel(False)

    def _counts(self) -> tuple[int, int]:
        return self._engine.count(_ENDED, 0), self._engine.count(_SUBMITTED, 0)

    def _figures(self) -> _Figures:
        if self._final is not None:
            return self._final
        workers = described(self._engine.workers())
        return _Figures(workers, [self._engine.count(_RUN, i) for i in range(len(workers))], self._engine.now())

    @property
    def workers(self) -> list[Worker]:
        return self._figures().workers

    @property
    def tasks_run(self) -> list[int]:
        """How many tasks each worker has run."""
        return self._figures().tasks_run

    @property
    def now(self) -> float:
        """Seconds since the start, on the virtual clock in a simulation."""
        return self._engine.now() if self._final is None else self._final.now


runtime = Runtime


def wait(*arrays: Any) -> None:
    """Waits until the program may read and write these arrays or views; with none, for all tasks and arrays."""
    current = _core.current.get()
    if current is None or _core.in_body():
        return
    if not arrays:
        current.wait()
    for array in arrays:
        for part, _ in expand(array, Mode.INOUT, False)[1]:
            part.result() if isinstance(part, _core.Future) else current.wait_for(part)


@overload
def result(value: _core.Future[R]) -> R: ...
@overload
def result(value: Any) -> Any: ...
def result(value: Any) -> Any:
    """The value of a future, or a container with values for its futures. So code works in and out of a block."""
    return resolve(value)


@atexit.register
def _stop_all() -> None:
    if _open:
        try:
            next(reversed(_open)).__exit__(None, None, None)
        finally:
            _stop_all()


def _abandon_all() -> None:
    for each in _open:
        each._engine.abandon()
        each._progress = None
    _open.clear()
    _threads.after_fork()


os.register_at_fork(after_in_child=_abandon_all)
