"""A tiled matrix product, as in the README."""

import heddle
import numpy as np
from heddle import In, InOut, task


@task
def gemm(a: In, b: In, c: InOut) -> None:
    c += a @ b


A, B = np.random.default_rng().random((2, 1024, 1024))
C = np.zeros_like(A)
cuts = [slice(first, first + 256) for first in range(0, 1024, 256)]
with heddle.runtime():  # calls run in parallel, and leaving the block waits
    for i in cuts:
        for j in cuts:
            gemm(A[i, :], B[:, j], C[i, j])
print(np.allclose(C, A @ B))
