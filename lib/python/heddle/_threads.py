"""Keeps BLAS to one thread while any runtime runs, as every core already has a task."""

import sys
import threading
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.RLock()
_runtimes = 0
_limits: list[Any] = []
_libraries: Any = None
_modules_seen = 0


def _loaded() -> Any:
    """Looking takes milliseconds, and it takes an import to load another library."""
    global _libraries, _modules_seen
    with _lock:
        if _modules_seen != len(sys.modules):
            _libraries, _modules_seen = ThreadpoolController(), len(sys.modules)
        return _libraries


def renew() -> None:
    """Covers the libraries that have been loaded since the limit was set."""
    with _lock:
        if _runtimes:
            _limits.append(_loaded().limit(limits=1, user_api="blas"))


def hold() -> None:
    global _runtimes
    with _lock:
        _runtimes += 1
        renew()


def release() -> None:
    global _runtimes
    with _lock:
        _runtimes -= 1
        while _limits and not _runtimes:
            _limits.pop().restore_original_limits()


def limit_this_thread() -> None:
    """OpenMP keeps its count by thread. Heddle raises it for a task of several cores."""
    _libraries.limit(limits=1, user_api="openmp")


def after_fork() -> None:
    global _lock, _runtimes
    _lock, _runtimes = threading.RLock(), 1
    release()
