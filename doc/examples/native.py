"""Bodies that need no GIL: C, a portable kernel and BLAS."""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import heddle
import numpy as np
from heddle import InOut, blas

with tempfile.TemporaryDirectory() as folder:
    source, built = Path(__file__).with_name("scale.c"), f"{folder}/scale.so"
    flags = ["-shared", "-fPIC", "-I", heddle.get_include()]
    subprocess.run(["cc", *flags, source, heddle.get_library(), "-o", built], check=True)
    library = ctypes.CDLL(built)


@heddle.native(library.scale_cpu)
def scale(x: InOut, factor: float) -> None: ...


axpy = heddle.kernel("""
__kernel void axpy(__global const double *x, __global double *y, double a)
{
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}""")

a, c = np.ones((4, 4)), np.zeros((4, 4))
with heddle.runtime():
    scale(a[:, 0], 2)
    axpy(a[0], a[1], 0.5)
    blas.gemm(a, a.T, c, alpha=-1)
assert a[1, 0] == 3 and np.allclose(c, -a @ a.T)
