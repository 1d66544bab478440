"""Heddle runs calls on NumPy arrays in parallel, on cores and GPUs, with the result of running them in order.

heddle.blas has tile tasks, and heddle.lab and heddle.gym are for research on scheduling.
"""

# A process loads one library of each name. Conda's Python and NumPy have a newer Expat, zlib and libstdc++ than the
# system, and would fail with the ones that the extension finds, so theirs come first.
import pyexpat as _expat  # noqa: F401
import zlib as _zlib  # noqa: F401

import numpy as _numpy  # noqa: F401

from . import _core
from ._arguments import CancelledError, Commute, Error, In, InOut, Out
from ._core import Future, Job, Plan
from ._paths import get_include, get_library
from ._policy import Policy, Worker, policies
from ._runtime import Runtime, result, runtime, wait
from ._task import Task, kernel, native, task
from ._trace import Trace

__version__ = _core.version
__all__ = [
    "CancelledError",
    "Commute",
    "Error",
    "Future",
    "In",
    "InOut",
    "Job",
    "Out",
    "Plan",
    "Policy",
    "Runtime",
    "Task",
    "Trace",
    "Worker",
    "get_include",
    "get_library",
    "kernel",
    "native",
    "policies",
    "result",
    "runtime",
    "task",
    "wait",
]
