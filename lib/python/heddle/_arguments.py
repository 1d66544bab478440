"""Access modes, and the arguments that the extension leaves to Python: containers and other libraries' arrays."""

import array
import concurrent.futures
import copy
import datetime
import enum
import functools
import inspect
import numbers
import operator
import os
import types
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import DeviceArray, Future
from ._holders import CONSTANTS, held_by, owner_of

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    T = TypeVar("T", default=NDArray[Any])
else:
    from typing import TypeVar

    T = TypeVar("T")


class Error(RuntimeError):
    """Heddle refused a task, or one failed outside Python."""

    __module__ = "heddle"


class CancelledError(Error, concurrent.futures.CancelledError):
    """The task was cancelled."""

    __module__ = "heddle"


class Mode(enum.IntEnum):
    UNMARKED = 0
    IN = 1
    OUT = 2
    INOUT = 3
    COMMUTE = 4


In: TypeAlias = Annotated[T, Mode.IN]
Out: TypeAlias = Annotated[T, Mode.OUT]
InOut: TypeAlias = Annotated[T, Mode.INOUT]
Commute: TypeAlias = Annotated[T, Mode.COMMUTE]

Access: TypeAlias = tuple[Any, int]  # an array, a future or an object, and a mode
Copies: TypeAlias = list[tuple[Any, Any, dict[Any, Any]]]  # a list or dictionary, its copy, and what that held at first

_DL_HOST = {1, 3}  # DLPack's device types for ordinary and pinned memory
_LEGACY_STREAM = 1
_VALUES = (tuple, frozenset, str, bytes, range, slice, numbers.Number, enum.Enum, os.PathLike, np.generic, np.dtype)
_TIMES = (datetime.date, datetime.time, datetime.timedelta)
_CODE = (type, types.ModuleType, functools.partial, np.ufunc, _core.Task)
_BUFFERS = (bytearray, memoryview, array.array)


def _walk(value: Any, seen: set[int]) -> Iterator[Any]:
    """The value and all that its containers hold. It iterates over copies, as a task may be changing them."""
    if id(value) in seen:
        return
    seen.add(id(value))
    yield value
    if isinstance(value, list | tuple | dict):
        for item in tuple(value.values() if isinstance(value, dict) else value):
            if type(item) not in CONSTANTS:
                yield from _walk(item, seen)


def _items(container: Any) -> dict[Any, Any]:
    return dict(container) if isinstance(container, dict) else dict(enumerate(container))


def _fill(container: Any, items: dict[Any, Any]) -> Any:
    if isinstance(container, list):
        container[:] = items.values()
        return container
    if list(container) != list(items)[: len(container)]:
        container.clear()
    for key, item in items.items():
        container[key] = item
    return container


def _are_same(one: dict[Any, Any], other: dict[Any, Any]) -> bool:
    return list(one) == list(other) and all(map(operator.is_, one.values(), other.values()))


def _map(value: Any, change: Callable[[Any], Any], copies: Copies | None = None, outer: tuple[int, ...] = ()) -> Any:
    """Applies `change` inside containers. One in which something changes is copied, and noted in `copies`."""
    if not isinstance(value, list | tuple | dict) or id(value) in outer:
        return change(value)
    old, outer = _items(value), (*outer, id(value))
    new = {key: item if type(item) in CONSTANTS else _map(item, change, copies, outer) for key, item in old.items()}
    if _are_same(old, new):
        return value
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(new.values())
    made = _fill(copy.copy(value), new)
    if copies is not None:
        copies.append((value, made, new))
    return made


def _base_of(foreign: Any) -> Any:
    """The array that one of CuPy or PyTorch is a view of, or None."""
    base = getattr(foreign, "base", None)
    base = getattr(foreign, "_base", None) if base is None else base
    return base if hasattr(base, "__dlpack__") else None


def on_device(foreign: Any, stream: int = _LEGACY_STREAM) -> DeviceArray:
    """Has the producer order its pending work before `stream`. Heddle's own work follows the legacy stream."""
    base = _base_of(foreign)
    root = () if base is None else (on_device(base, stream),)
    return DeviceArray(foreign, foreign.__dlpack__(stream=stream), *root)


def is_on_device(value: Any) -> bool:
    return hasattr(type(value), "__dlpack_device__") and value.__dlpack_device__()[0] not in _DL_HOST


def _on_host(foreign: Any) -> Any:
    """NumPy takes any array of DLPack before version 1 for read-only, and its writers would then not be ordered."""
    view = np.from_dlpack(foreign)
    if view.flags.writeable:
        return view
    interface = {**view.__array_interface__, "data": (view.ctypes.data, False)}
    return np.asarray(types.SimpleNamespace(__array_interface__=interface, owner=view))


def memory_of(value: Any) -> Any:
    """An ndarray, a device array or a future for what the value has, or None if it is none of those."""
    if isinstance(value, np.ndarray | Future):
        return value
    if isinstance(value, _BUFFERS):
        return np.asarray(memoryview(value))
    if isinstance(value, np.void) and isinstance(value.base, np.ndarray):  # a record, which is a view
        return np.asarray(value)
    if isinstance(value, np.flatiter):
        return value.base
    if hasattr(type(value), "__dlpack_device__"):
        return on_device(value) if is_on_device(value) else _on_host(value)
    return None


def _is_immutable(value: Any) -> bool:
    """Whether tasks may share it in any order. Only Numba's functions have a `targetdescr`."""
    is_known = isinstance(value, (*_VALUES, *_TIMES, *_CODE, types.EllipsisType, types.NoneType))
    return is_known or inspect.isroutine(value) or hasattr(type(value), "targetdescr")


def _held(holder: Any, mode: int, call: tuple[Any, ...]) -> list[Access]:
    """A task that only reads an object, and takes parts of its arrays beside it, has said which parts it uses."""
    named = [each for each in call if isinstance(each, np.ndarray) and each is not holder] if mode == Mode.IN else []
    mode = mode if mode in (Mode.IN, Mode.COMMUTE) else Mode.INOUT
    return [(each, mode if each.flags.writeable else Mode.IN) for each in held_by(holder, named) if each is not holder]


def expand(value: Any, mode: int, native: int, call: tuple[Any, ...] = ()) -> tuple[Any, list[Access]]:
    """Gives what the task gets in place of an argument of `call`, and what it accesses through that."""
    if native:
        memory = memory_of(value)
        return (value, []) if memory is None else (memory, [(memory, mode)])
    accesses: list[Access] = []
    for item in _walk(value, set()):
        if isinstance(item, list | dict | bytearray | array.array):  # the last two can be resized, unless we view them
            accesses.append((item, mode))
        elif (memory := memory_of(item)) is not None:
            if item is value and isinstance(memory, DeviceArray):
                return memory, [(memory, mode)]
            accesses.append((memory, mode))
            if isinstance(memory, np.ndarray) and memory.dtype == object:
                accesses += _held(memory, mode, call)
        elif not isinstance(item, tuple):
            owner = owner_of(item)
            is_marked = owner is value and mode != Mode.UNMARKED
            if is_marked or not (_is_immutable(owner) or isinstance(owner, np.ndarray)):
                accesses.append((owner, mode))
            accesses += _held(item, mode, call)
    return value, accesses


def _read_only(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value


def resolve(value: Any, mode: int | None = None, copies: Copies | None = None) -> Any:
    """Puts their values in place of futures: in a body with a parameter's mode, or else by waiting for them."""

    def value_of(item: Any) -> Any:
        if not isinstance(item, Future):
            return item
        if mode is None:
            return item.result()
        return _map(item._peek(), _read_only) if mode == Mode.UNMARKED else item._peek()

    return _map(value, value_of, None if mode == Mode.IN else copies)


def write_back(copies: Copies) -> None:
    """Gives the program's containers the changes that a body made to their copies."""
    originals = {id(made): original for original, made, _ in copies}
    for original, made, before in copies:
        if not _are_same(before, after := _items(made)):
            _fill(original, {key: originals.get(id(item), item) for key, item in after.items()})


def separate(value: Any, call: tuple[Any, ...], given: tuple[Any, ...]) -> Any:
    """Copies the returned arrays that are views of arguments, as the tasks that take them are not ordered against
    those on the arguments. Writing to a copy of the program's array would miss it, so such a one is read-only."""
    arguments = list(zip(call[len(call) - len(given) :], given, strict=True))

    def own(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            for argument, source in arguments:
                leaves = (each for each in _walk(argument, set()) if not isinstance(each, list | tuple | dict))
                if any(np.may_share_memory(held, item) for leaf in leaves for held in held_by(leaf)):
                    return item.copy(order="K") if isinstance(source, Future) else _read_only(item.copy(order="K"))
        return item

    return _map(value, own)


_core.set_helpers(Error, CancelledError, expand, resolve, write_back, separate)
