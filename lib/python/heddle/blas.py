"""BLAS and LAPACK as tasks, for tiles of float32 or float64. In a block they call SciPy's libraries without the GIL.

They take any views, so a transpose is `a.T`. One whose elements are adjacent along neither axis is copied for the call.
"""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg
from numpy.linalg import LinAlgError
from numpy.typing import NDArray
from scipy.linalg import cython_blas, cython_lapack

from . import _core, _threads
from ._arguments import In, InOut, Out
from ._task import Task

__all__ = ["cholesky", "gemm", "getrf", "potrf", "syrk", "trsm"]

_BODIES = _core.link_blas(cython_blas.__pyx_capi__ | cython_lapack.__pyx_capi__)
_threads.renew()


def _tile_task(kinds: bytes) -> Callable[[Callable[..., None]], Task[None]]:
    """The Python function serves plain calls. `kinds` has that of each parameter's dtype."""

    def decorate(function: Callable[..., None]) -> Task[None]:
        made = Task(function)
        body, flops = _BODIES[function.__name__]
        made._change(native=body, native_flops=flops, kinds=kinds, error=LinAlgError)
        return made

    return decorate


def _set_triangle(a: NDArray[Any], value: NDArray[Any], lower: bool) -> None:
    below = np.tri(len(a), dtype=bool)
    np.copyto(a, value, where=below if lower else below.T)


@_tile_task(b"fffff")
def gemm(a: In, b: In, c: InOut, alpha: float = 1.0, beta: float = 1.0) -> None:
    """c = alpha * a @ b + beta * c"""
    c[...] = alpha * (a @ b) + (beta * c if beta else 0)


@_tile_task(b"ffffi")
def syrk(a: In, c: InOut, alpha: float = 1.0, beta: float = 1.0, lower: bool = True) -> None:
    """c = alpha * a @ a.T + beta * c, in one triangle of c."""
    _set_triangle(c, alpha * (a @ a.T) + (beta * c if beta else 0), lower)


@_tile_task(b"fffii")
def trsm(a: In, b: InOut, alpha: float = 1.0, lower: bool = True, unit: bool = False) -> None:
    """b = alpha * inv(a) @ b, for one triangle of a. To solve from the right, transpose both."""
    b[...] = scipy.linalg.get_blas_funcs("trsm", (a, b))(alpha, a, b, lower=lower, diag=unit)


@_tile_task(b"fi")
def potrf(a: InOut, lower: bool = True) -> None:
    """Puts Cholesky's factor in one triangle of a, and leaves the other alone. Raises LinAlgError."""
    _set_triangle(a, scipy.linalg.cholesky(a, lower=lower, check_finite=False), lower)


@_tile_task(b"fi")
def getrf(a: InOut, pivots: Out) -> None:
    """LU with partial pivoting, in the form of scipy.linalg.lu_factor. Raises LinAlgError if a pivot is zero."""
    a[...], pivots[...], zero = scipy.linalg.get_lapack_funcs("getrf", (a,))(a)
    if zero:
        raise LinAlgError(f"pivot {zero - 1} is zero")


def _factorise_panel(a: NDArray[Any], tile: int, width: int) -> None:
    """Factorises the first `width` columns, `tile` at a time."""
    for first in range(0, min(width, len(a)), tile):
        own, end = slice(first, first + tile), first + tile
        done, diagonal = a[own, :first], a[own, own]
        if first:
            syrk(done, diagonal, -1.0, 1.0, True)
        potrf(diagonal, True)
        cuts = sorted({min(end, len(a)), *range(width, len(a), width), len(a)})
        for rows in itertools.starmap(slice, itertools.pairwise(cuts)):
            if first:
                gemm(a[rows, :first], done.T, a[rows, own], -1.0, 1.0)
            trsm(diagonal, a[rows, own].T, 1.0, True, False)


def cholesky(a: NDArray[Any], tile: int = 256) -> None:
    """Calls the tasks that put Cholesky's factor in the lower triangle of a. The upper is left alone."""
    if a.ndim != 2 or a.shape[0] != a.shape[1] or tile < 1:
        raise ValueError(f"cholesky needs a square matrix and a positive tile, not {a.shape} and {tile}")
    while len(a):
        # BLAS is faster on larger products, so tiles go in twos while that leaves dozens of tasks.
        width = 2 * tile if len(a) >= 16 * tile else tile
        _factorise_panel(a, tile, width)
        cuts = [slice(first, first + width) for first in range(width, len(a), width)]
        panel = [a[rows, :width] for rows in cuts]
        for j, columns in enumerate(cuts):
            syrk(panel[j], a[columns, columns], -1.0, 1.0, True)
            transposed = panel[j].T
            for i in range(j + 1, len(cuts)):
                gemm(panel[i], transposed, a[cuts[i], columns], -1.0, 1.0)
        a = a[width:, width:]
