"""CuPy, PyTorch and kernels on a real GPU, where those are there."""

import functools
from typing import Any

import heddle
import numpy as np
import programs
import pytest
from heddle import In, InOut, Out, task

GPU: dict[str, Any] = {"cpus": 2, "cuda": 1, "opencl": 0}
pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning")
with_each_library = pytest.mark.parametrize("name", ["cupy", "torch"])


@pytest.fixture(autouse=True, scope="module")
def _needs_a_gpu() -> None:
    try:
        with heddle.runtime(**GPU):
            pass
    except heddle.Error as absent:
        pytest.skip(str(absent))


def ones(name: str, *shape: int) -> Any:
    library = pytest.importorskip(name)
    return library.ones(shape, dtype=library.float64, **({"device": "cuda"} if name == "torch" else {}))


def add(x: In, y: InOut) -> None:
    y += x


@with_each_library
def test_bodies_and_device_arrays(name: str) -> None:
    def gemm(a: In, b: In, c: InOut) -> Any:
        c += a @ b.T
        return c

    held, both = ones(name, 256, 256), task(gemm).cuda(gemm, arrays=name)
    a = np.random.default_rng(1).random((512, 512))
    expected, last = a.copy(), np.ones((256, 256))
    with heddle.runtime(**GPU):
        for on in "cuda", "cpu", "cuda":
            both.options(on=on)(a[:256, :256], a[:256, 256:], a[256:, 256:])
            returned = both.options(on=on)(a[256:, 256:], a[256:, :256], held)
            gemm(expected[:256, :256], expected[:256, 256:], expected[256:, 256:])
            gemm(expected[256:, 256:], expected[256:, :256], last)
    np.testing.assert_allclose(a, expected)
    np.testing.assert_allclose(held.tolist(), last)
    np.testing.assert_allclose(returned.result().tolist(), last)


@with_each_library
def test_a_device_array_is_not_copied_and_its_views_are_ordered(name: str) -> None:
    def address(x: In[Any]) -> int:
        return int(x.data_ptr() if name == "torch" else x.data.ptr)

    held, both, x = ones(name, 4, 4), task(add).cuda(add, arrays=name), np.ones((2, 4))
    with heddle.runtime(**GPU):
        assert task(address, on="cuda").cuda(address, arrays=name)(held[1:]).result() == address(held[1:])
        both.options(on="cuda")(x, held[:2])
        both.options(on="cpu")(x, held[1:3])
        both.options(on="cuda")(held[1::2], x)
        heddle.wait(held[1])
        assert held[1].tolist() == [3] * 4
    assert [row[0] for row in held.tolist()] == [2, 3, 2, 1] and x[:, 0].tolist() == [4, 2]


@with_each_library
@pytest.mark.parametrize("on", ["cpu", "cuda"])
def test_tasks_follow_what_is_pending_on_the_callers_stream(name: str, on: Any) -> None:
    library = pytest.importorskip(name)
    stream = library.cuda.Stream(**({"non_blocking": True} if name == "cupy" else {}))
    with stream if name == "cupy" else library.cuda.stream(stream):
        large, held, total = ones(name, 4096, 4096), ones(name, 8), np.zeros(8)
        with heddle.runtime(**GPU):
            for _ in range(3):
                for _ in range(10):  # keeps the stream busy
                    product = large @ large
                held += product[0, :8]
                task(add, on=on).cuda(add, arrays=name)(held, total)
                heddle.wait()
    assert (total == 3 + 6 * 4096).all()


@with_each_library
def test_a_later_task_takes_a_returned_device_array(name: str) -> None:
    def twice(x: In) -> Any:
        return x + x

    pytest.importorskip(name)
    x, y = np.arange(1000.0), np.zeros(1000)
    with heddle.runtime(**GPU):
        doubled = task(twice, on="cuda").cuda(twice, arrays=name)(x)
        task(add, on="cuda").cuda(add, arrays=name)(doubled, y)
        task(add, on="cpu").cuda(add, arrays=name)(doubled.result(), y)
    assert (y == 4 * x).all()


@with_each_library
def test_many_independent_bodies(name: str) -> None:
    pytest.importorskip(name)
    both, x, a = task(add, on="cuda").cuda(add, arrays=name), np.ones(4096), np.zeros((64, 4096))
    with heddle.runtime(cuda=1, opencl=0):
        for _ in range(30):
            for row in a:
                both(x, row)
    assert (a == 30).all()


def test_cupy_takes_any_view_and_allows_for_overlaps() -> None:
    pytest.importorskip("cupy")
    both = task(add, on="cuda").cuda(add)
    a = np.random.default_rng(2).random((1500, 1500))
    expected = a.copy()
    with heddle.runtime(**GPU):
        for function, x in (both, a), (add, expected):
            function(x[:-1], x[1:])
            function(x.T, x)
            function(x[::-3, 7], x[5, ::3])
            function(np.broadcast_to(x[0], (9, 1500)), x[10:19, ::-1])
            function(x[:0], x[5:5])
    assert (a == expected).all()


def test_random_programs_with_pytorch_agree_with_numpy() -> None:
    torch = pytest.importorskip("torch")

    def digest(x: In[Any]) -> int:
        return int((x.long().ravel() * torch.arange(1, x.numel() + 1, device="cuda")).sum()) % 65521

    def pattern(like: Any, salt: int, sources: tuple[Any, ...]) -> Any:
        start = salt + sum(map(digest, sources))
        return torch.arange(start, start + like.numel(), device="cuda").reshape(like.shape).to(like.dtype)

    def mix(to: InOut, salt: int, *sources: In) -> None:
        to *= 3
        to += pattern(to, salt, sources)

    def fill(to: Out[Any], salt: int, *sources: In) -> None:
        to.copy_(pattern(to, salt, sources))

    def preferring_the_gpu(both: heddle.Task[Any], *args: Any) -> Any:
        backwards = any(stride < 0 for arg in args for stride in getattr(arg, "strides", ()))
        return both.options(on=None if backwards else "cuda")(*args)

    tasks: dict[Any, Any] = {}
    for ours, theirs in (programs.mix, mix), (programs.fill, fill), (programs.digest, digest):
        both = task(ours).cuda(theirs, arrays="torch", blocking=True)
        tasks[ours] = [both.options(on="cpu"), functools.partial(preferring_the_gpu, both), both]
    assert all(programs.check(tasks, **{**GPU, "cpus": 1}))


@pytest.mark.parametrize("options", [{}, {"policy": "shuffle", "check": True}, {"device_memory": "2MiB"}], ids=str)
def test_a_stencil_with_halos_by_a_kernel(options: dict[str, Any]) -> None:
    @task
    def relax(old: In, new: Out) -> None:
        new[...] = (old[:-2, 1:-1] + old[2:, 1:-1] + old[1:-1, :-2] + old[1:-1, 2:]) / 4

    relax.kernel("""__kernel void relax(__global const double *old, long old_ld, __global double *out, long out_ld)
    {
        size_t x = get_global_id(0), y = get_global_id(1);
        __global const double *at = old + (x + 1) + (y + 1) * old_ld;
        out[x + y * out_ld] = (at[-old_ld] + at[old_ld] + at[-1] + at[1]) / 4;
    }""")

    def run() -> Any:
        u = np.random.default_rng(3).random((642, 642))
        v = u.copy()
        for step in range(8):
            for i in range(1, 641, 128):
                for j in range(1, 641, 128):
                    on: Any = "cuda" if (i + j + step) % 3 else None
                    relax.options(on=on)(u[i - 1 : i + 129, j - 1 : j + 129], v[i : i + 128, j : j + 128])
            u, v = v, u
        return u

    with heddle.runtime(**GPU, **options):
        got = run()
    np.testing.assert_allclose(got, run())
