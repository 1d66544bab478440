"""How the other arguments of a call lie against a view that must be copied."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import is_on_device, memory_of
from ._core import Future

_MOST_WORK = 10_000  # NumPy's exact test can take exponential time


def _overlaps(one: NDArray[Any], other: NDArray[Any]) -> bool:
    try:
        return np.shares_memory(one, other, max_work=_MOST_WORK)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


def overlapping(args: Sequence[Any], view: NDArray[Any]) -> dict[int, NDArray[Any]]:
    """The host arrays among the arguments that share a byte with the view, by position."""
    values = (arg.result() if isinstance(arg, Future) else arg for arg in args)
    arrays = (None if is_on_device(value) else memory_of(value) for value in values)
    return {i: array for i, array in enumerate(arrays) if isinstance(array, np.ndarray) and _overlaps(array, view)}


def is_same_view(one: NDArray[Any], other: NDArray[Any]) -> bool:
    steps = zip(one.shape, one.strides, other.strides, strict=True)
    alike = (one.ctypes.data, one.shape, one.dtype) == (other.ctypes.data, other.shape, other.dtype)
    return alike and all(extent == 1 or own == its for extent, own, its in steps)
