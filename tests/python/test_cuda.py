"""CUDA bodies and device arrays, on the stand-in libcuda, with a DLPack library of our own in CuPy's place."""

import contextlib
import ctypes
import os
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import heddle
import numpy as np
import programs
import pytest
from heddle import In, InOut, task
from support import add

if not os.environ.get("TEST_STAND_IN"):
    pytest.skip("the test python-stand-in runs these", allow_module_level=True)

GPU: dict[str, Any] = {"cpus": 1, "cuda": 1, "opencl": 0}
DEVICE_BIT = 1 << 55  # without it, one of the stand-in's addresses is the host's
DL_CPU, DL_CUDA = 1, 2
cuda = ctypes.CDLL("libcuda.so.1")
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Head(ctypes.Structure):
    _fields_ = [("data", ctypes.c_uint64), ("device_type", ctypes.c_int32), ("device", ctypes.c_int32)]


def move(capsule: Any, device_type: int) -> Any:
    """Changes a capsule between the device and the host, so that NumPy can make it or take it."""
    is_versioned = "versioned" in repr(capsule)
    head = Head.from_address(capsule_pointer(capsule, b"dltensor" + b"_versioned" * is_versioned) + 32 * is_versioned)
    assert head.device_type != device_type
    head.data, head.device_type, head.device = head.data ^ DEVICE_BIT * (head.data != 0), device_type, 0
    return capsule


class OnHost:
    def __init__(self, array: Any, stream: int, versioned: bool = True) -> None:
        self.array, self.stream, self.version = array, stream, (1, 0) if versioned else None

    def __dlpack__(self, **how: Any) -> Any:
        assert self.array.__dlpack_device__()[0] == DL_CUDA
        return move(self.array.__dlpack__(stream=self.stream, max_version=self.version), DL_CPU)


@contextlib.contextmanager
def as_numpy(stream: int, device: int) -> Iterator[Callable[[Any], Any]]:
    """The stand-in runs work only when it is waited for, so a copy that is not ordered before the body shows."""
    assert cuda.cuStreamSynchronize(ctypes.c_void_p(stream)) == 0

    def from_dlpack(array: Any) -> Any:
        view = np.from_dlpack(OnHost(array, stream))
        assert view.flags.aligned  # or a real device would fault
        return view

    yield from_dlpack


class OnDevice:
    """An array that the program holds on device 0."""

    def __init__(self, host: Any, base: "OnDevice | None" = None) -> None:
        self.host, self.base = host, base

    @classmethod
    def zeros(cls, *shape: int) -> "OnDevice":
        context, address, count = ctypes.c_void_p(), ctypes.c_uint64(), int(np.prod(shape))
        assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
        assert (
            cuda.cuCtxPushCurrent_v2(context)
            == cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(8 * count))
            == 0
        )
        assert cuda.cuCtxPopCurrent_v2(ctypes.byref(context)) == 0
        host = np.ctypeslib.as_array((ctypes.c_double * count).from_address(address.value ^ DEVICE_BIT)).reshape(shape)
        host[...] = 0
        return cls(host)

    def __getitem__(self, index: Any) -> "OnDevice":
        return OnDevice(self.host[index], self.base or self)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DL_CUDA, 0

    def __dlpack__(self, stream: int) -> Any:
        return move(self.host.__dlpack__(), DL_CUDA)


def on_both(function: Callable[..., Any]) -> list[heddle.Task[Any]]:
    both = task(function).cuda(function, arrays=as_numpy)
    return [both.options(on="cpu"), both.options(on="cuda"), both]


@pytest.mark.parametrize("options", [GPU, {**GPU, "cuda": 2, "device_memory": "64KiB"}], ids=["one", "two, small"])
def test_random_programs_agree_with_numpy(options: dict[str, Any]) -> None:
    functions: list[Any] = [programs.mix, programs.fill, programs.digest]
    on_cores, *on_devices = programs.check({function: on_both(function) for function in functions}, **options)
    assert on_cores and sum(on_devices)


def test_device_arrays_are_arguments() -> None:
    on_core, on_gpu, _ = on_both(add.__wrapped__)  # type: ignore[attr-defined]
    held, x = OnDevice.zeros(4, 4), np.ones((2, 4))
    with heddle.runtime(**GPU):
        on_gpu(x, held[:2])
        on_core(x, held[1:3])
        on_gpu(held[::-2], x)
        heddle.wait(held[1])
        assert (held.host[1] == 2).all()
        with pytest.raises(TypeError, match="device array inside it"):
            on_core([held], x)
    assert held.host[:, 0].tolist() == [1, 2, 1, 0]
    assert x[:, 0].tolist() == [1, 3]
    with heddle.runtime(**{**GPU, "cuda": 0}), pytest.raises(ValueError, match="CUDA device 0"):
        on_core(held, x)


def test_an_array_is_lent_in_place_and_only_for_its_stream() -> None:
    @contextlib.contextmanager
    def raw(stream: int, device: int) -> Iterator[Callable[[Any], Any]]:
        with as_numpy(stream, device):
            yield lambda array: (array, stream)

    @task(on="cuda")
    def probe(x: In) -> Any: ...

    @probe.cuda(arrays=raw)
    def _(lent: Any) -> Any:
        array, stream = lent
        for how in {}, {"stream": stream + 8}, {"stream": stream, "copy": True}, {"stream": -1, "dl_device": (1, 0)}:
            with pytest.raises(BufferError):
                array.__dlpack__(**how)
        array.__dlpack__(stream=-1)  # and nobody takes it
        return np.from_dlpack(OnHost(array, stream, versioned=False)).tolist()

    with heddle.runtime(**GPU):
        for dtype in np.bool_, np.int8, np.uint16, np.float16, np.float32, np.complex128:
            x = np.arange(6).reshape(2, 3).astype(dtype).T[::-1]
            assert probe(x).result() == x.tolist()
        with pytest.raises(ValueError, match="DLPack"):
            probe(np.array(["text"]))


def test_what_a_device_cannot_take_stays_on_cores() -> None:
    where = task(lambda x: "core").cuda(lambda x: "cuda", arrays=as_numpy)
    with heddle.runtime("random", **GPU):
        for x in np.array([None]), np.zeros(2, ">f8"), [np.zeros(2)]:
            assert {where(x).result() for _ in range(20)} == {"core"}


def test_an_exception_in_a_cuda_body_loses_no_other_result() -> None:
    def fail(x: InOut) -> None:
        raise ZeroDivisionError

    a = np.zeros((2, 4))
    with pytest.raises(ZeroDivisionError), heddle.runtime(**GPU):
        on_both(add.__wrapped__)[1](1, a[0])  # type: ignore[attr-defined]
        on_both(fail)[1](a[1])
    assert (a[0] == 1).all()


def test_the_librarys_device_and_stream_are_current(monkeypatch: pytest.MonkeyPatch) -> None:
    current: dict[str, int] = {}

    @contextlib.contextmanager
    def making_current(**what: int) -> Iterator[None]:
        current.update(what)
        yield
        for key in what:
            del current[key]

    def from_dlpack(array: Any) -> Any:
        assert array.__dlpack_device__() == (DL_CUDA, current["device"])
        with as_numpy(current["stream"], current["device"]) as convert:
            return convert(array)

    calls = types.SimpleNamespace(
        ExternalStream=lambda stream, device: making_current(stream=stream),
        stream=lambda stream: stream,
        device=lambda device: making_current(device=device),
    )
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(cuda=calls, from_dlpack=from_dlpack))
    on_second = add.options(on=2).cuda(lambda a, b: np.add(a, b, out=b), arrays="torch")
    x = np.ones(3)
    with heddle.runtime(**{**GPU, "cuda": 2}):
        on_second(x, x)
        with pytest.raises(ValueError, match="cannot take"):  # PyTorch has no negative strides
            on_second.options(on="cuda")(x[::-1], x)
    assert (x == 2).all() and not current


def test_arguments_that_overlap_do_so_on_the_device() -> None:
    @task(on="cuda")
    def distance(x: InOut, y: In) -> Any: ...

    distance.cuda(lambda x, y: y.ctypes.data - x.ctypes.data, arrays=as_numpy)
    a = np.zeros(100)
    with heddle.runtime(**GPU):
        assert distance(a[:50], a[3:53]).result() == 3 * a.itemsize


def test_a_kernel_can_have_a_python_body_for_cuda() -> None:
    double = heddle.kernel("__kernel void twice(__global double *x) { x[get_global_id(0)] *= 2; }")
    double.cuda(lambda x: np.multiply(x, 3, out=x), arrays=as_numpy)
    x = np.ones(3)
    with heddle.runtime(**GPU):
        double.options(on="cpu")(x)
        double.options(on="cuda")(x)
    assert (x == 6).all()
