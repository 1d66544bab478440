"""Runs a Python body on a lane, with its arrays as those of CuPy, PyTorch or any other consumer of DLPack."""

import contextlib
import importlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

from ._arguments import _map, is_on_device, on_device
from ._core import DeviceArray

# Given a stream and a device, it makes them current and gives the library's from_dlpack().
Library: TypeAlias = Callable[[int, int], AbstractContextManager[Callable[[Any], Any]]]


class _Stream(int):
    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, int(self)


@contextlib.contextmanager
def _cupy(stream: int, device: int) -> Iterator[Callable[[Any], Any]]:
    cupy = importlib.import_module("cupy")
    memory = None

    def from_dlpack(array: DeviceArray) -> Any:
        """CuPy allows for operands that overlap only if it takes them for parts of one allocation."""
        nonlocal memory
        made = cupy.from_dlpack(array)
        if not made.size:
            return made
        memory = memory or made.data.mem
        start = cupy.cuda.MemoryPointer(memory, made.data.ptr - memory.ptr)
        return cupy.ndarray(made.shape, made.dtype, start, made.strides)

    with cupy.cuda.Device(device), cupy.cuda.Stream.from_external(_Stream(stream)):
        yield from_dlpack


@contextlib.contextmanager
def _torch(stream: int, device: int) -> Iterator[Callable[[Any], Any]]:
    torch = importlib.import_module("torch")
    with torch.cuda.device(device), torch.cuda.stream(torch.cuda.ExternalStream(stream, device)):
        yield torch.from_dlpack


def on_lane(function: Callable[..., Any], arrays: str | Library) -> Callable[..., Any]:
    library = {"cupy": _cupy, "torch": _torch}.get(arrays) if isinstance(arrays, str) else arrays
    if library is None:
        raise ValueError(f"arrays must be 'cupy', 'torch' or a context manager's factory, not {arrays!r}")

    def body(stream: int, device: int, *args: Any) -> Any:
        def own(item: Any) -> Any:  # a replica's memory is reused once the task has ended
            if is_on_device(item) and any(map(on_device(item, -1).overlaps, args)):
                return item.clone() if hasattr(item, "clone") else item.copy()
            return item

        with library(stream, device) as from_dlpack:
            value = function(*[from_dlpack(arg) if isinstance(arg, DeviceArray) else arg for arg in args])
            return None if value is None else _map(value, own)

    return body
