"""Futures, waits for one view, and a second body for GPUs."""

import heddle
import numpy as np
from heddle import In, InOut, task


@task
def norm(x: In) -> float:
    return float(np.sqrt((x * x).sum()))


@task
def divide(x: InOut, by: float) -> None:
    x /= by


@divide.cuda
def _(x: InOut, by: float) -> None:  # x is a CuPy array, and Heddle's stream is current
    x /= by


a = np.ones((8, 100))
with heddle.runtime(trace=True, cuda=0) as rt:
    norms = [norm(row) for row in a]
    for row, length in zip(a, norms, strict=True):
        divide(row, length)  # the body gets the value
    print(norms[0].result())
    heddle.wait(a[0])  # the other rows may still be in use
    print(a[0, 0])
print(rt.trace)
assert (a == 0.1).all()
