#!/usr/bin/env python3
"""GFLOP/s of a Cholesky factorisation from a NumPy array and back, as the best of several runs.

On cores: heddle.blas and NumPy bodies, beside SciPy and Dask. `heddle run cholesky` with the same size and tile is the
C application. With --cuda: CuPy bodies, beside cupy.linalg.cholesky with its copies.
"""

import argparse
import concurrent.futures
import functools
import importlib
import importlib.util
import time
from collections.abc import Callable
from typing import Any

import heddle
import numpy as np
import scipy.linalg
import threadpoolctl
from heddle import In, InOut, blas, task
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.linalg.blas import dtrmv

Array = NDArray[np.float64]


@task(flops=lambda a: len(a) ** 3 / 3)
def potrf(a: InOut) -> None:
    a[...] = np.linalg.cholesky(a)


@task(flops=lambda a, b: len(a) * b.size)
def trsm(a: In, b: InOut) -> None:
    b[...] = scipy.linalg.solve_triangular(a, b.T, lower=True, check_finite=False).T


@task(flops=lambda a, b, c: 2 * len(a) * b.size)
def gemm(a: In, b: In, c: InOut) -> None:
    c -= a @ b.T


def add_cupy_bodies() -> None:
    cupy, linalg = importlib.import_module("cupy"), importlib.import_module("cupyx.scipy.linalg")
    cublas = importlib.import_module("cupy.cublas")

    def subtract_product(a: Any, b: Any, c: Any) -> None:
        if c.flags.c_contiguous:
            cublas.gemm("T", "N", b.T, a.T, out=c.T, alpha=-1.0, beta=1.0)
        else:
            c -= a @ b.T

    potrf.cuda(lambda a: cupy.copyto(a, cupy.linalg.cholesky(a)))
    trsm.cuda(lambda a, b: cupy.copyto(b, linalg.solve_triangular(a, b.T, lower=True).T))
    gemm.cuda(subtract_product)


def with_python_bodies(a: Array, tile: int, **options: Any) -> Array:
    cuts = [slice(first, first + tile) for first in range(0, len(a), tile)]
    with heddle.runtime(**options):
        for step, k in enumerate(cuts, 1):
            potrf(a[k, k])
            for i in cuts[step:]:
                trsm(a[k, k], a[i, k])
            for end, i in enumerate(cuts[step:], step + 1):
                for j in cuts[step:end]:
                    gemm(a[i, k], a[j, k], a[i, j])
    return a


def with_tile_tasks(a: Array, tile: int) -> Array:
    with heddle.runtime(cuda=0, opencl=0):
        blas.cholesky(a, tile)
    return a


def with_dask(a: Array, tile: int) -> Any:
    array = importlib.import_module("dask.array")
    with threadpoolctl.threadpool_limits(1):
        return array.linalg.cholesky(array.from_array(a, tile, name=False), lower=True).compute()


def with_cupy(a: Array) -> Any:
    cupy = importlib.import_module("cupy")
    factor = cupy.linalg.cholesky(cupy.asarray(a)).get()
    cupy.get_default_memory_pool().free_all_blocks()
    return factor


def measure(factorise: Callable[[Array], Any], a: Array, runs: int) -> float:
    """Fills `a` with a symmetric matrix before each run. Threads do that, since it may have many GiB."""
    size, rng = len(a), np.random.default_rng(1)
    hankel, x = sliding_window_view(rng.random(2 * size - 1), size), rng.random(size)
    best = float("inf")
    for _ in range(runs):
        with concurrent.futures.ThreadPoolExecutor() as pool:
            list(pool.map(np.copyto, np.array_split(a, 64), np.array_split(hankel, 64)))
        a[np.diag_indices(size)] += size
        expected = a @ x
        time.sleep(0.2)  # for BLAS's threads to stop spinning
        start = time.perf_counter()
        factor = factorise(a)
        best = min(best, time.perf_counter() - start)
        upper = np.asfortranarray(factor.T)
        np.testing.assert_allclose(dtrmv(upper, dtrmv(upper, x), trans=1), expected)
    return size**3 / 3e9 / best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, help="by default 8192, or 32768 with --cuda")
    parser.add_argument("--tile", type=int, help="by default 256, or 2048 with --cuda")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--cuda", action="store_true")
    given = parser.parse_args()
    given.size = given.size or (32768 if given.cuda else 8192)
    given.tile = given.tile or (2048 if given.cuda else 256)
    ways: dict[str, Callable[[Array], Any]]
    if given.cuda:
        add_cupy_bodies()
        ways = {"CuPy bodies": functools.partial(with_python_bodies, tile=given.tile, cuda=1), "CuPy": with_cupy}
    else:
        ways = {
            "heddle.blas": functools.partial(with_tile_tasks, tile=given.tile),
            "NumPy bodies": functools.partial(with_python_bodies, tile=given.tile, cuda=0, opencl=0),
            "SciPy": lambda a: scipy.linalg.cholesky(a.T, overwrite_a=True, check_finite=False).T,
        }
        if importlib.util.find_spec("dask"):
            ways["Dask"] = functools.partial(with_dask, tile=given.tile)
    a = np.empty((given.size, given.size))
    for name, factorise in ways.items():
        print(f"{name:14} {measure(factorise, a, given.runs):9.1f} GFLOP/s", flush=True)


if __name__ == "__main__":
    main()
