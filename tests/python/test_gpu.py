"""The same with CuPy and PyTorch themselves, where they and a GPU are there."""

from typing import Any

import heddle
import numpy as np
import pytest
from heddle import In, InOut, task


@pytest.mark.parametrize("name", ["cupy", "torch"])
def test_bodies_and_device_arrays(name: str) -> None:
    library = pytest.importorskip(name)
    if not library.cuda.is_available():
        pytest.skip(f"{name} sees no GPU")

    def gemm(a: In, b: In, c: InOut) -> Any:
        c += a @ b.T
        return c

    both = task(gemm).cuda(gemm, arrays=name)
    a = np.random.default_rng(1).random((512, 512))
    expected, last = a.copy(), np.ones((256, 256))
    held = library.ones((256, 256), dtype=library.float64, **({"device": "cuda"} if name == "torch" else {}))
    with heddle.runtime(cuda=1):
        for on in "cuda", "cpu", "cuda":
            both.options(on=on)(a[:256, :256], a[:256, 256:], a[256:, 256:])
            returned = both.options(on=on)(a[256:, 256:], a[256:, :256], held)
            gemm(expected[:256, :256], expected[:256, 256:], expected[256:, 256:])
            gemm(expected[256:, 256:], expected[256:, :256], last)
    np.testing.assert_allclose(a, expected)
    np.testing.assert_allclose(held.tolist(), last)
    np.testing.assert_allclose(returned.result().tolist(), last)
