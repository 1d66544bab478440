"""Bodies that run without the GIL: C, Numba, portable kernels and BLAS."""

import ctypes
import gc
import itertools
import subprocess
import sys
from typing import Any

import heddle
import numpy as np
import pytest
import scipy.linalg
from heddle import In, InOut, blas, task
from numpy.lib.stride_tricks import sliding_window_view
from support import CORES, ROOT, Gate, add, with_opencl

AXPY = """
__kernel void axpy(__global const real *x, long x_ld, /* the result, */ __global real *y, long y_ld, real a)
{
    size_t i = get_global_id(0), j = get_global_id(1);
    y[i + j * y_ld] += a * x[i + j * x_ld];
}
"""
axpy = heddle.kernel(AXPY, defines={"real": "double"})


@pytest.fixture(scope="module")
def library(tmp_path_factory: pytest.TempPathFactory) -> ctypes.CDLL:
    built = tmp_path_factory.mktemp("native") / "scale.so"
    source = ROOT / "doc" / "examples" / "scale.c"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-I", heddle.get_include(), source, heddle.get_library(), "-o", built], check=True
    )
    return ctypes.CDLL(str(built))


def test_a_c_body(library: ctypes.CDLL) -> None:
    @heddle.native(library.scale_cpu)
    def scale(x: InOut, factor: float = 2) -> None: ...

    x, z = np.ones(6), np.full(2, 1 + 1j)
    with heddle.runtime(**CORES):
        scale(x[::-2], task(lambda: np.float32(3))())
        scale(x[:0])
        task(lambda x: scale(x))(x)
        with pytest.raises(ValueError, match=r"scale.*a vector of doubles"):
            scale(np.ones((2, 2))).result()
        with pytest.raises(TypeError, match="argument 1 of task 'scale' must be an array"):
            scale([1.0])
        scale(z.real)
        with pytest.raises(ValueError, match="dimensions"):
            scale(np.ones((1,) * 12))
    assert x.tolist() == [2, 6] * 3 and z.tolist() == [2 + 1j] * 2


def test_a_c_function_that_only_its_task_knows_lives_on(rt: heddle.Runtime) -> None:
    body, ran = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p), []

    def recording(number: int) -> Any:
        def record(call: int) -> int:
            ran.append(number)
            return 0

        return heddle.native(body(record))(lambda x: None)

    tasks, order = [recording(number) for number in range(3)], np.zeros(1)
    gc.collect()
    for each in tasks:
        each(order)
    rt.wait()
    assert ran == [0, 1, 2]


def test_native_bodies_run_while_the_gil_is_held(rt: heddle.Runtime) -> None:
    a = np.eye(4)
    hold_gil = ctypes.PyDLL(None).usleep
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e4)
    try:
        future = blas.gemm(a, a, np.zeros((4, 4)))
        while not future.done():
            hold_gil(1000)
    finally:
        sys.setswitchinterval(interval)
    assert future.result() is None


def test_a_numba_body_lets_go_of_the_gil(rt: heddle.Runtime) -> None:
    numba = pytest.importorskip("numba")

    def count(x: In, y: InOut) -> int:
        y += x
        return y.size

    compiled = numba.njit(count)
    y = np.zeros(3)
    assert task(compiled)(np.ones(3), y).result() == 3
    assert compiled.targetoptions["nogil"] and (y == 1).all()


def test_a_kernel_on_cores_and_in_a_plain_call(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HEDDLE_CUDA", "0")
    a = np.ones((4, 6))
    axpy(a[:2, :3], a[2:, 3:], a=2)
    with heddle.runtime(**CORES):
        axpy(a[2:], a[:2], 1)
        with pytest.raises(TypeError, match="dtype"):
            axpy(a.view(np.int64), a, 1)
    assert a[0].tolist() == [2, 2, 2, 4, 4, 4]


@pytest.mark.parametrize("on", ["cpu", "opencl"])
def test_a_kernel_takes_any_view(on: Any) -> None:
    matrix = np.arange(20.0).reshape(4, 5)

    def views() -> list[Any]:
        return [*layouts(matrix), matrix.copy()[::-1], (matrix + 1j).real, task(np.asfortranarray)(matrix)]

    with with_opencl() if on == "opencl" else heddle.runtime(**CORES):
        repeating = [np.broadcast_to(matrix[0], (4, 5)), sliding_window_view(np.arange(8.0), 5)]
        for x in views() + repeating:
            for y in views():
                expected = heddle.result(y) + 2 * heddle.result(x)
                axpy.options(on=on)(x, y, 2)
                heddle.wait()
                assert (heddle.result(y) == expected).all()


TWO = """
__kernel void two(__global double *x, __global double *y)
{
    x[get_global_id(0)] += 1;
    y[get_global_id(0)] *= 10;
}
"""
SCAN = """
__kernel void scan(__global const double *x, long x_rows, __global double *y)
{
    for (long i = 0; i < x_rows; i++)
        y[i] += x[i];
}
"""


@pytest.mark.parametrize("on", ["cpu", "opencl"])
def test_arguments_that_are_one_view_share_its_copy(on: Any) -> None:
    two, x, z = heddle.kernel(TWO, on=on), np.zeros(6), np.full(2, 1 + 2j)
    with with_opencl() if on == "opencl" else heddle.runtime(**CORES):
        two(x[::2], x[::2])
        two(x[::2], x[1::2])
        two(z.imag, z.imag)
        made = task(lambda: np.zeros(4)[::-1])()
        two(made, made)
    assert x.tolist() == [11, 0] * 3 and z.tolist() == [1 + 30j] * 2 and made.result().tolist() == [10] * 4


def test_a_kernel_reads_old_values_through_a_copy_that_overlaps(rt: heddle.Runtime) -> None:
    a = np.arange(9.0).reshape(3, 3)
    expected = a + a.T
    expected -= expected[0]
    axpy(a.T, a, 1)
    axpy(np.broadcast_to(a[0], a.shape), a, -1)
    rt.wait()
    assert (a == expected).all()


def test_a_copy_that_would_hide_writes_is_refused(rt: heddle.Runtime) -> None:
    x = np.ones(8)
    with pytest.raises(ValueError, match=r"'two' needs a copy of argument 2.*argument 1"):
        heddle.kernel(TWO)(x[:4], x[::2])
    with pytest.raises(ValueError, match=r"'scan' needs a copy of argument 1.*argument 2"):
        heddle.kernel(SCAN, single=True)(x[:-2:2], x[2::2])
    rt.wait()
    assert (x == 1).all()


def test_the_python_function_takes_views_whose_copies_would_hide_writes() -> None:
    @task
    def scan(x: In, y: InOut) -> None:
        for i in range(len(x)):
            y[i] += x[i]

    scan.kernel(SCAN, single=True)
    x, z = np.ones(8), np.arange(4.0).reshape(2, 2) + 1j
    expected = z.real.T @ z.imag + z.real
    with with_opencl():
        scan.options(on="opencl")(x[:-2:2], x[2::2])
        blas.gemm(z.real.T, z.imag, z.real)
    assert x.tolist() == [1, 1, 2, 1, 3, 1, 4, 1] and (z.real == expected).all()


def test_kernels_on_a_device_and_cores_agree_with_numpy() -> None:
    rng = np.random.default_rng(1)
    a = rng.integers(0, 5, (2, 12, 12)).astype(float)
    expected = a.copy()
    with with_opencl() as rt:
        for _ in range(200):
            rows, cols = rng.integers(1, 8, 2)
            side = rng.integers(2)
            x, y = (
                (s, slice(i, i + rows), slice(j, j + cols))
                for s in (side, 1 - side)
                for i, j in [rng.integers(0, 5, 2)]
            )
            sign = rng.choice([-1, 1])
            axpy.options(on=int(rng.integers(2)))(a[x], a[y], sign)
            expected[y] += sign * expected[x]
        rt.wait()
        assert all(rt.tasks_run)
    assert (a == expected).all()


def test_a_kernels_mistakes_are_named(rt: heddle.Runtime) -> None:
    with pytest.raises(ValueError, match="which are: a, b"):
        heddle.kernel("__kernel void a(int n) {} __kernel void b(int n) {}")
    with pytest.raises(ValueError, match="no pointer named x"):
        heddle.kernel(AXPY, out="x")
    with pytest.raises(heddle.Error, match=r"wrong:2.*nonesuch"):
        heddle.kernel("__kernel void wrong(__global int *x)\n{ *x = nonesuch; }")(np.zeros(1, np.int32))


def layouts(matrix: Any) -> list[Any]:
    """Copies of a matrix: as a tile by rows, by columns, and with steps."""
    rows, cols = matrix.shape
    room = np.zeros((3, 2 * rows + 2, 2 * cols + 2), matrix.dtype)
    views = [room[0, 1 : rows + 1, 1 : cols + 1], np.zeros_like(matrix, order="F"), room[2, 2::2, -3::-2]]
    for view in views:
        view[...] = matrix
    return views


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("m, n, k", [(5, 3, 4), (1, 3, 1), (3, 1, 0)])
def test_tile_tasks_agree_with_their_plain_calls(dtype: Any, m: int, n: int, k: int) -> None:
    rng = np.random.default_rng(2)
    a, b, c, square = (rng.random(shape).astype(dtype) for shape in [(m, k), (k, n), (m, n), (m, m)])
    definite = square @ square.T + m * np.eye(m, dtype=dtype)
    cases: list[Any] = [(blas.gemm, [a, b, c], [-2, 0.5]), (blas.getrf, [c], [np.zeros(min(m, n), np.int32)])]
    for lower in True, False:
        cases += [(blas.syrk, [a, square], [2, -1, lower]), (blas.potrf, [definite], [lower])]
        cases += [(blas.trsm, [definite, c], [3, lower, unit]) for unit in (True, False)]
    for function, matrices, values in cases:
        expected = [np.copy(each) if isinstance(each, np.ndarray) else each for each in matrices + values]
        function(*expected)
        with heddle.runtime(**CORES):
            for choice in itertools.product(range(3), repeat=len(matrices)):
                given = [layouts(matrix)[i] for matrix, i in zip(matrices, choice, strict=True)] + values
                function(*given)
                heddle.wait()
                for got, right in zip(given, expected, strict=True):
                    np.testing.assert_allclose(got, right, rtol=1e-3, atol=1e-4, err_msg=f"{function} {choice}")


def test_an_input_may_overlap_the_output(rt: heddle.Runtime) -> None:
    a = np.random.default_rng(3).random((40, 40))
    expected = a.copy()
    expected[5:, 5:] += a[:35, :35] @ a[5:, 5:].T
    blas.gemm(a[:35, :35], a[5:, 5:].T, a[5:, 5:])
    heddle.wait()
    np.testing.assert_allclose(a, expected)


def test_cholesky_and_its_failures(rt: heddle.Runtime) -> None:
    a = np.random.default_rng(4).random((50, 50))
    a = a @ a.T + np.eye(50)
    factor = a.copy()
    with Gate(factor):
        add(0, factor)
        blas.cholesky(factor, 16)
    heddle.wait()
    np.testing.assert_allclose(np.tril(factor), scipy.linalg.cholesky(a, lower=True), atol=1e-10)
    blas.cholesky(-a, 16)
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        heddle.wait()
    with pytest.raises(ValueError, match=r"shapes do not fit: \(50, 50\) \(3, 50\)"):
        blas.gemm(a, a[:3], factor).result()
    with pytest.raises(TypeError, match="dtype"):
        blas.potrf(np.eye(2, dtype=np.int64))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("size, tile", [(0, 4), (3, 4), (64, 4), (83, 3), (37, 1)])
def test_cholesky_of_any_size(rt: heddle.Runtime, size: int, tile: int, order: Any) -> None:
    a = np.random.default_rng(5).random((size, size))
    a = a @ a.T + np.eye(size)
    factor = a.copy(order)
    blas.cholesky(factor, tile)
    heddle.wait()
    np.testing.assert_allclose(factor, np.linalg.cholesky(a) + np.triu(a, 1), atol=1e-10)


def test_numpys_scalars_serve_as_values_and_hints(rt: heddle.Runtime) -> None:
    a = np.array([[4.0, 2], [7, 5]])
    worker: Any = np.int64(1)
    blas.potrf.options(on=worker)(a, np.False_)
    rt.wait()
    assert a.tolist() == [[2, 1], [7, 2]] and rt.tasks_run == [0, 1]


def test_a_kernel_is_a_python_tasks_body_on_devices() -> None:
    on_cores = []

    @task
    def both(x: In, y: InOut, a: float) -> None:
        on_cores.append(a)
        y += a * x

    both.kernel(AXPY, defines={"real": "double"})
    a = np.ones((6, 6))
    with with_opencl() as rt:
        for step in range(4):
            both.options(on=step % 2)(a[:3, 1:], a[3:, :5], step)
        rt.wait()
        assert rt.tasks_run == [2, 2]
    assert on_cores == [0, 2] and (a[3:, :5] == 7).all() and a.sum() == 36 + 6 * 15
    with pytest.raises(TypeError, match="takes 3 arguments, and task 'add' takes 2"):
        add.options().kernel(AXPY)
