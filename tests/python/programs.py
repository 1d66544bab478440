"""Seeded programs of tasks on random views, whose results must be those of plain NumPy."""

import os
import random
from collections.abc import Callable
from typing import Any

import heddle
import numpy as np
from heddle import In, InOut, Out, Task
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[Any]
SEEDS = range(int(os.environ.get("TEST_PROGRAMS", 100_000 if os.environ.get("TEST_FULL") == "1" else 400)))


def digest(x: In) -> int:
    """It depends on each element and on its place."""
    return int((x.astype(np.int64).ravel() * np.arange(1, x.size + 1)).sum()) % 65521


def _pattern(like: Array, start: int) -> Array:
    return np.arange(start, start + like.size).reshape(like.shape).astype(like.dtype)


def mix(to: InOut, salt: int, *sources: In) -> None:
    to *= 3
    to += _pattern(to, salt + sum(map(digest, sources)))


def fill(to: Out, salt: int, *sources: In) -> None:
    to[...] = _pattern(to, salt + sum(map(digest, sources)))


def _arrays(rng: random.Random) -> list[Array]:
    shape = [rng.randint(1, 7) for _ in range(rng.randint(1, 4))]
    flat = np.arange(np.prod(shape), dtype=np.int64)
    memory = bytearray(range(192))
    overlapping: list[Array] = [np.frombuffer(memory, np.int64, 16), np.frombuffer(memory, np.int32, 24, 96)]
    return [
        rng.choice([flat.reshape(shape), flat.reshape(shape).copy(), np.asfortranarray(flat.reshape(shape))]),
        np.arange(48, dtype=np.int64).reshape(6, 8).copy(),
        *(overlapping if rng.random() < 0.5 else []),
    ]


def _cut(rng: random.Random, length: int) -> slice | int:
    if not length or rng.random() < 0.25:
        return slice(None)
    first, last = sorted([rng.randrange(length), rng.randrange(length)])
    if rng.random() < 0.15:
        return first
    step = rng.choice([1, 1, 1, 1, 2, 3, -1, -2])
    return (
        slice(first, last + (rng.random() < 0.98), step)
        if step > 0
        else slice(last, first - 1 if first else None, step)
    )


def _view(rng: random.Random, x: Array, writable: bool) -> Array:
    for _ in range(rng.randint(0, 3)):
        how = rng.random()
        if how < 0.6:
            x = x[(*[_cut(rng, length) for length in x.shape], ...)]
        elif how < 0.72:
            x = x.transpose(rng.sample(range(x.ndim), x.ndim))
        elif how < 0.8 and x.flags.c_contiguous and x.size:
            x = x.reshape(rng.choice([n for n in range(1, x.size + 1) if x.size % n == 0]), -1)
        elif how < 0.85 and x.ndim >= 2:
            side = min(x.shape[:2])
            x = np.einsum("ii...->i...", x[:side, :side])
        elif how < 0.9 and x.ndim and x.size and x.strides[-1] == x.itemsize == 8:
            x = x.view(rng.choice([np.int32, np.uint8]))
        elif how < 0.94 and not writable:
            x = np.broadcast_to(x, (2, *x.shape))
        elif how < 0.97 and not writable and x.ndim and x.shape[0] > 1:
            x = sliding_window_view(x, 2, axis=0)
        elif x.ndim < 9:
            x = x[(None,) * rng.choice([1, 6])]
    return x


def run(seed: int, choose: Callable[[random.Random, Callable[..., Any]], Callable[..., Any]]) -> list[Any]:
    """Runs a program with `choose` giving what to call for each function, and gives all that it computed."""
    rng, placing = random.Random(seed), random.Random(-seed)
    arrays = _arrays(rng)
    values: list[Any] = [0]
    for _ in range(rng.randint(3, 14)):
        what = rng.random()
        target = _view(rng, rng.choice(arrays), what < 0.85)
        if what < 0.8:
            sources = [_view(rng, rng.choice(arrays), False) for _ in range(rng.randint(0, 2))]
            choose(placing, mix if what < 0.55 else fill)(target, rng.choice(values), *sources)
        elif what < 0.85:
            heddle.wait(target)
            mix(target, 1)
        else:
            values.append(choose(placing, digest)(target))
    heddle.wait()
    return [heddle.result(values), *[array.tolist() for array in arrays]]


def check(tasks: dict[Callable[..., Any], list[Task[Any]]], **options: Any) -> list[int]:
    """Gives how many tasks each worker ran."""
    expected = [hash(str(run(seed, lambda _, function: function))) for seed in SEEDS]
    with heddle.runtime(**options) as rt:
        for seed in SEEDS:
            got = run(seed, lambda placing, function: placing.choice(tasks[function]))
            assert hash(str(got)) == expected[seed], f"the program of seed {seed} differs from NumPy"
        return rt.tasks_run
