#!/usr/bin/env python3
"""Microseconds for an empty Python task, beside Dask's threaded scheduler on a raw graph, if that is installed.

Slices and Dask's graph are made beforehand. Each figure is the median of five runs, from first call to last end.
"""

import argparse
import importlib.util
import os
import statistics
import time
from collections.abc import Callable
from typing import Any

import heddle
import numpy as np
from heddle import In, InOut, task

Graph = list[tuple[int, ...]]  # for each task, the tile that it updates and then those that it reads


@task
def one(a: InOut) -> None: ...
@task
def two(a: InOut, b: In) -> None: ...
@task
def three(a: InOut, b: In, c: In) -> None: ...


def cholesky(side: int) -> Graph:
    graph: Graph = []
    for k in range(side):
        graph += [(k * side + k,), *[(i * side + k, k * side + k) for i in range(k + 1, side)]]
        for i in range(k + 1, side):
            graph += [(i * side + i, i * side + k)]
            graph += [(i * side + j, i * side + k, j * side + k) for j in range(k + 1, i)]
    return graph


def median_of_five(run: Callable[[], object], tasks: int) -> float:
    def timed() -> float:
        start = time.perf_counter()
        run()
        return (time.perf_counter() - start) / tasks * 1e6

    return statistics.median(timed() for _ in range(5))


def with_heddle(graph: Graph, side: int, cores: int) -> float:
    a = np.zeros((4 * side, 4 * side))
    tiles = [a[i : i + 4, j : j + 4] for i in range(0, len(a), 4) for j in range(0, len(a), 4)]
    calls = [((one, two, three)[len(uses) - 1], tuple(tiles[tile] for tile in uses)) for uses in graph]

    def run() -> None:
        with heddle.runtime(cpus=cores, cuda=0, opencl=0):
            for function, args in calls:
                function(*args)

    return median_of_five(run, len(graph))


def with_dask(graph: Graph, cores: int) -> float:
    import dask.threaded

    raw: dict[Any, Any] = {}
    latest: dict[int, str] = {}
    for number, uses in enumerate(graph):
        raw[f"t{number}"] = (lambda *args: None, *[latest[tile] for tile in uses if tile in latest])
        latest[uses[0]] = f"t{number}"
    return median_of_five(lambda: dask.threaded.get(raw, list(latest.values()), num_workers=cores), len(graph))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=2)
    cores = parser.parse_args().cores
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    cases: list[tuple[str, Graph, Graph]] = [
        ("chain", [(0,)] * 200_000, [(0,)] * 5000),
        ("Cholesky graph", cholesky(100), cholesky(30)),
    ]
    for name, graph, smaller in cases:
        ours = with_heddle(graph, 100, cores)
        theirs = with_dask(smaller, cores) if importlib.util.find_spec("dask") else float("nan")
        print(f"{name:16} Heddle {ours:6.2f} us   Dask {theirs:6.1f} us   ratio 1/{theirs / ours:.0f}")


if __name__ == "__main__":
    main()
