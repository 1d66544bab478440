"""Jacobi's iteration on tiles with halos. A second body lets devices take part."""

import heddle
import numpy as np
from heddle import In, Out, task
from numpy.typing import NDArray


@task
def relax(old: In, new: Out) -> None:
    new[...] = (old[:-2, 1:-1] + old[2:, 1:-1] + old[1:-1, :-2] + old[1:-1, 2:]) / 4


relax.kernel("""
__kernel void relax(__global const double *old, long old_ld, __global double *out, long out_ld)
{
    size_t x = get_global_id(0), y = get_global_id(1);
    __global const double *at = old + (x + 1) + (y + 1) * old_ld;
    out[x + y * out_ld] = (at[-old_ld] + at[old_ld] + at[-1] + at[1]) / 4;
}""")


def iterate(u: NDArray[np.float64], tile: int = 128, steps: int = 10) -> NDArray[np.float64]:
    u, v = u.copy(), u.copy()
    for _ in range(steps):
        for i in range(1, len(u) - 1, tile):
            for j in range(1, len(u) - 1, tile):
                relax(u[i - 1 : i + tile + 1, j - 1 : j + tile + 1], v[i : i + tile, j : j + tile])
        u, v = v, u
    return u


start = np.random.default_rng(1).random((514, 514))
with heddle.runtime():
    end = iterate(start)
assert np.allclose(end, iterate(start))
