"""Finds the NumPy arrays that an object holds, since other tasks may take those as arguments of their own."""

import collections
import contextlib
import dataclasses
import enum
import functools
import gc
import itertools
import types
from collections.abc import Iterable, MappingView, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core

CONSTANTS = {int, float, str, bool, bytes, complex, type(None)}
_SAMPLE = 64  # a container that begins with so many items and no array is a table, too dear to search at each call
_CONTAINERS = (list, tuple, dict, collections.deque, collections.UserDict, collections.UserList, MappingView)
_CODE = (type, types.ModuleType, types.FunctionType, types.FrameType, _core.Task, _core.Future)


class _Sort(enum.Enum):
    ARRAY = enum.auto()
    RECORD = enum.auto()  # or a container
    WRAPPER = enum.auto()  # a sparse matrix, a data frame or the like: all that is in it is followed
    OTHER = enum.auto()  # followed only there: a link to a parent or a neighbour would order a task against all
    CODE = enum.auto()  # never followed


@functools.lru_cache(256)
def _sort_of(kind: type) -> _Sort:
    if issubclass(kind, np.ndarray):
        return _Sort.ARRAY
    if issubclass(kind, _CODE):
        return _Sort.CODE
    if issubclass(kind, (*_CONTAINERS, types.SimpleNamespace)) or dataclasses.is_dataclass(kind):
        return _Sort.RECORD
    return _Sort.WRAPPER if hasattr(kind, "shape") else _Sort.OTHER


def _members(value: Any, most: int | None = None) -> list[Any]:
    """A copy, as a task may be changing them. The collector knows slots and the fields of C types too."""
    if isinstance(value, list | tuple):
        return list(itertools.islice(value, most))
    if isinstance(value, np.ndarray):
        return list(np.asarray(value).flat[:most]) if value.dtype.kind == "O" else []
    while isinstance(value, dict | collections.deque):
        items = dict.values(value) if isinstance(value, dict) else collections.deque.__iter__(value)
        with contextlib.suppress(RuntimeError):  # without the GIL, its size can change even during this one call
            return list(itertools.islice(items, most))
    attributes = vars(value) if type(value).__dictoffset__ else {}
    return [*attributes.values(), *(each for each in gc.get_referents(value) if each is not attributes)]


def _arrays_in(items: Iterable[Any], is_wrapped: bool, seen: set[int]) -> list[NDArray[Any]]:
    found, pending = [], [(items, is_wrapped)]
    while pending:
        items, is_wrapped = pending.pop()
        for item in items:
            if type(item) in CONSTANTS or id(item) in seen:
                continue
            seen.add(id(item))
            sort = _sort_of(type(item))  # type: ignore[arg-type]
            if sort is _Sort.ARRAY:
                found.append(item)
                if item.dtype.kind != "O":
                    continue
            elif sort is _Sort.CODE or (sort is _Sort.OTHER and not is_wrapped):
                continue
            wraps = sort is _Sort.WRAPPER or (is_wrapped and sort is not _Sort.ARRAY)
            members = _members(item, _SAMPLE)
            if len(members) != _SAMPLE:
                pending.append((members, wraps))
            elif first := _arrays_in(members, wraps, seen):
                found += first
                pending.append((_members(item), wraps))
    return found


def owner_of(value: Any) -> Any:
    """A bound method stands for its object, and anything else for itself."""
    return value.__self__ if isinstance(value, types.MethodType | types.BuiltinMethodType) else value


def held_by(holder: Any, named: Sequence[NDArray[Any]] = ()) -> list[NDArray[Any]]:
    """Leaves out each attribute with an array that overlaps one of `named`. An array holds itself too."""
    holder = owner_of(holder)
    sort = _sort_of(type(holder))  # type: ignore[arg-type]
    if sort is _Sort.CODE:
        return []
    is_whole = sort is _Sort.ARRAY or isinstance(holder, _CONTAINERS)
    held, seen = [], set() if is_whole else {id(holder)}
    for member in [holder] if is_whole else _members(holder):
        arrays = _arrays_in([member], sort is _Sort.WRAPPER, seen)
        if not any(np.may_share_memory(array, part) for array in arrays for part in named):
            held += arrays
    return held
