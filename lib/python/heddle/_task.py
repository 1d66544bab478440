"""Tasks: functions whose calls a runtime takes over."""

import concurrent.futures
import ctypes
import functools
import inspect
import keyword
import types
from collections.abc import Callable, Iterable, Mapping
from inspect import Parameter
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypedDict, TypeVar, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import In, Mode, Out
from ._cuda import Library, on_lane
from ._kernel import Kernel
from ._overlap import is_same_view, overlapping
from ._policy import KINDS
from ._runtime import runtime
from ._signature import Signature

R = TypeVar("R")
_ALL_CORES = 2**31 - 1
_C_FUNCTIONS: dict[int, Any] = {}  # codelets have only their addresses, and are never freed
_NO_OTHER_BODY = {
    "cuda": None,
    "kernel": None,
    "kernel_on_cores": False,
    "forwards_only": False,
    "native": 0,
    "native_cuda": 0,
    "native_flops": 0,
    "blocking": False,
    "error": None,
}


class Hints(TypedDict, total=False):
    priority: int
    flops: float | Callable[..., float] | None
    cores: int | tuple[int, int | None]
    on: Literal["cpu", "cuda", "opencl"] | int | None


def _address_of(function: Any) -> int | None:
    """That of a C function, given as a number, by ctypes or by numba.cfunc; None for anything else."""
    is_ctypes = isinstance(function, ctypes._CFuncPtr)  # type: ignore[attr-defined]
    address = ctypes.cast(function, ctypes.c_void_p).value if is_ctypes else getattr(function, "address", function)
    if not isinstance(address, int):
        return None
    _C_FUNCTIONS.setdefault(address, function)
    return address


def _without_gil(function: Any) -> Any:
    """Has Numba compile a function so that it lets go of the GIL."""
    options = getattr(function, "targetoptions", {})
    if options.get("nopython") and not options.get("nogil"):
        options["nogil"] = True
        function.recompile()
    return function


class Task(_core.Task, Generic[R]):
    """Inside a runtime's block, a call submits the function and returns a future. Elsewhere it is a plain call."""

    __name__: str
    _has_function = True  # and not just a prototype

    def __init__(self, function: Callable[..., R], *, name: str | None = None, **hints: Unpack[Hints]) -> None:
        functools.update_wrapper(self, function, updated=())
        self.__name__ = name or getattr(function, "__name__", type(function).__name__)
        self._signature = signature = Signature(getattr(function, "py_func", function), self.__name__)
        self._bind = signature.binder()
        self._flops, self._kind, self._worker = None, -1, -1
        self._parts: dict[str, Any] = {
            "name": self.__name__,
            "modes": signature.modes,
            "kinds": signature.kinds.encode(),
            "variadic": not signature.is_flat,
            "function": signature.taking_flat(_without_gil(function)),
            **_NO_OTHER_BODY,
        }
        self._change()
        self._hint(hints)

    def _change(self, **parts: Any) -> None:
        if self._signature.has_rest and any(map(parts.get, ("native", "native_cuda", "kernel"))):
            raise TypeError(f"task '{self.__name__}' cannot have both a native body and a * parameter")
        self._parts = {**self._parts, **parts}
        self._body = _core.Body(**self._parts)
        self._function_body = _core.Body(**self._parts | _NO_OTHER_BODY)

    def _hint(self, hints: Hints) -> None:
        if unknown := hints.keys() - Hints.__annotations__.keys():
            raise TypeError(f"{min(unknown)!r} is none of a task's hints: {', '.join(Hints.__annotations__)}")
        self._priority = hints.get("priority", self._priority)
        if "flops" in hints:
            flops = hints["flops"]
            self._flops = self._signature.taking_flat(flops) if callable(flops) else flops
        if "cores" in hints:
            cores = hints["cores"]
            least, most = cores if isinstance(cores, tuple) else (cores, cores)
            if least < 1 or (most is not None and most < least):
                raise ValueError(f"cores must be at least 1, or a range that starts there or above, not {cores}")
            self._least_cores, self._most_cores = least, most or _ALL_CORES
        if "on" in hints:
            on = hints["on"]
            if on not in (*KINDS, None) and not (isinstance(on, int | np.integer) and on >= 0):
                raise ValueError(f"on must be a worker's number or one of {', '.join(KINDS)}, not {on!r}")
            self._kind = KINDS.index(on) if isinstance(on, str) else -1
            self._worker = -1 if on is None or isinstance(on, str) else int(on)

    def options(self, **hints: Unpack[Hints]) -> Self:
        """A copy of the task with other hints, as in `gemm.options(priority=2)(a, b, c)`."""
        copy = _core.Task.__new__(type(self))
        copy.__dict__.update(self.__dict__)
        copy._body, copy._bind, copy._flops = self._body, self._bind, self._flops
        copy._priority, copy._kind, copy._worker = self._priority, self._kind, self._worker
        copy._least_cores, copy._most_cores = self._least_cores, self._most_cores
        copy._hint(hints)
        return copy

    def cpu(self, body: Any) -> Self:
        """Has cores run a C function, a heddle_body. The Python function remains for plain calls."""
        if not (address := _address_of(body)):
            raise TypeError(f"a native body is a C function or its address, not {body!r}")
        self._change(native=address, kernel_on_cores=False)
        return self

    @overload
    def cuda(self, body: Any, /, *, arrays: str | Library = "cupy", blocking: bool = False) -> Self: ...
    @overload
    def cuda(self, /, *, arrays: str | Library = "cupy", blocking: bool = False) -> Callable[[Any], Self]: ...
    def cuda(self, body: Any = None, /, *, arrays: str | Library = "cupy", blocking: bool = False) -> Any:
        """Adds a body for CUDA devices, and returns the task. It is a decorator too.

        The body is a C function, or a Python one with the task's parameters, whose arrays are those of the library
        `arrays`. It only enqueues work, unless it is declared `blocking`.
        """
        if body is None:
            return functools.partial(self.cuda, arrays=arrays, blocking=blocking)
        if address := _address_of(body):
            self._change(cuda=None, native_cuda=address, blocking=blocking)
        else:
            on_gpu = on_lane(self._signature.taking_flat(body), arrays)
            self._change(cuda=on_gpu, native_cuda=0, blocking=blocking, forwards_only=arrays == "torch")
        return self

    def kernel(
        self,
        source: str,
        /,
        *,
        name: str | None = None,
        defines: Mapping[str, object] | None = None,
        group: int | tuple[int, ...] | None = None,
        single: bool = False,
    ) -> Self:
        """Adds a portable kernel with the task's parameters, as its body for CUDA and OpenCL devices. See kernel()."""
        body = Kernel(source, name, defines, group, single)
        if len(body.names) != len(self._signature.kinds):
            counts = f"{len(body.names)} arguments, and task '{self.__name__}' takes {len(self._signature.kinds)}"
            raise TypeError(f"kernel '{body.name}' takes {counts}")
        modes = bytes(own or its for own, its in zip(self._signature.modes, (*body.modes, 0), strict=True))
        self._change(kernel=body, kinds=body.kinds, modes=modes)
        return self

    def _run_alone(self, *args: Any) -> None:
        """The plain call of a task that has no Python function. A body's own thread cannot submit."""

        def run() -> None:
            with runtime():
                self._signature.taking_flat(self)(*args)

        if _core.in_body():
            with concurrent.futures.ThreadPoolExecutor(1) as pool:
                pool.submit(run).result()
        else:
            run()

    def _call_on_copy(self, args: tuple[Any, ...], index: int, view: NDArray[Any]) -> Any:
        """Calls the task with a copy in C's order of an array that its native body cannot take as it is."""
        modes, kernel = self._parts["modes"], self._parts["kernel"]
        arrays = overlapping(args, view) | {index: view}
        same = {i for i, array in arrays.items() if is_same_view(array, view)}
        written = {i for i, array in arrays.items() if modes[i] != Mode.IN and array.flags.writeable}
        if written and (others := arrays.keys() - same):  # those and the copy would miss each other's writes
            if self._has_function:
                return self._call_function(args)
            # Where a kernel's items have no order, none can count on reading what another writes.
            if not kernel or kernel.orders_items or (written & same and written & others):
                raise ValueError(
                    f"task '{self.__name__}' needs a copy of argument {index + 1}, which cannot share writes with "
                    f"argument {min(written & others or others) + 1} where they overlap"
                )
        room = np.empty(view.shape, view.dtype)
        originals = {i: args[i] if isinstance(args[i], _core.Future) else arrays[i] for i in same}  # keeps its order
        for i in same:
            if modes[i] != Mode.OUT:
                _copy(originals[i], room)
        future = self._signature.taking_flat(self)(*(room if i in same else arg for i, arg in enumerate(args)))
        for i in same & written:
            _copy(room, originals[i])
        return future

    def _call_function(self, args: tuple[Any, ...]) -> Any:
        """Calls the task with no body but its Python function, which takes any views."""
        plain = self.options(on=None)
        plain._body = self._function_body
        return self._signature.taking_flat(plain)(*args)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> str:
        return str(getattr(self, "__qualname__", self.__name__))

    def __repr__(self) -> str:
        return f"<heddle.Task {self.__name__}>"

    if TYPE_CHECKING:

        def __call__(self, *args: Any, **kwargs: Any) -> _core.Future[R] | Any: ...


@functools.partial(Task, name="copy")
def _copy(source: In, to: Out) -> None:
    np.copyto(to, source)


@overload
def task(function: Callable[..., R], /, *, name: str | None = None, **hints: Unpack[Hints]) -> Task[R]: ...
@overload
def task(*, name: str | None = None, **hints: Unpack[Hints]) -> Callable[[Callable[..., R]], Task[R]]: ...
def task(function: Any = None, /, *, name: str | None = None, **hints: Unpack[Hints]) -> Any:
    """Makes a task of a Python or Numba function, whose array parameters are annotated In, Out, InOut or Commute."""
    return functools.partial(Task, name=name, **hints) if function is None else Task(function, name=name, **hints)


def native(body: Any, /, *, name: str | None = None, **hints: Unpack[Hints]) -> Callable[[Any], Task[None]]:
    """Makes a task of a C function, a heddle_body. The decorated function only gives the parameters."""

    def decorate(prototype: Callable[..., None]) -> Task[None]:
        made = Task(prototype, name=name, **hints).cpu(body)
        made._has_function = False
        made._change(function=made._run_alone)
        return made

    return decorate


def kernel(
    source: str,
    /,
    *,
    name: str | None = None,
    out: str | Iterable[str] = (),
    defines: Mapping[str, object] | None = None,
    group: int | tuple[int, ...] | None = None,
    single: bool = False,
    **hints: Unpack[Hints],
) -> Task[None]:
    """Makes a task of a kernel, which runs on cores, CUDA and OpenCL.

    Its const pointers are In, those named in `out` are Out, and the rest InOut. get_global_id(0) and x_rows go along
    an array's last axis. `group` gives groups of that shape, and `single` one item in all.
    """
    body = Kernel(source, name, defines, group, single)
    modes = dict(zip(body.names, body.modes, strict=True))
    for output in [out] if isinstance(out, str) else out:
        if modes.get(output) not in (Mode.INOUT, Mode.OUT):
            raise ValueError(f"kernel '{body.name}' has no pointer named {output} that it can write")
        modes[output] = Mode.OUT

    def prototype() -> None: ...

    parameters: Any = [
        Parameter(each + "_" * keyword.iskeyword(each), Parameter.POSITIONAL_OR_KEYWORD, annotation=mode)
        for each, mode in modes.items()
    ]
    prototype.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    made = Task(prototype, name=body.name, **hints)
    made._has_function = False
    made._change(function=made._run_alone, kernel=body, kernel_on_cores=True, kinds=body.kinds)
    return made
