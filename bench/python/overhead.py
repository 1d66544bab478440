#!/usr/bin/env python3
"""Microseconds for an empty Python task, beside Dask's threaded scheduler on a raw graph, if that is installed.

Both get the same graph. Slices and Dask's graph are made beforehand, and the threads of both are started. Each figure
is the median of five runs, from the first call to the last end.
"""

import argparse
import functools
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


def timed(run: Callable[[], object], graph: Graph) -> float:
    start = time.perf_counter()
    run()
    return (time.perf_counter() - start) / len(graph) * 1e6


def with_heddle(graph: Graph, side: int, cores: int) -> float:
    a = np.zeros((4 * side, 4 * side))
    tiles = [a[i : i + 4, j : j + 4] for i in range(0, len(a), 4) for j in range(0, len(a), 4)]
    calls = [((one, two, three)[len(uses) - 1], tuple(tiles[tile] for tile in uses)) for uses in graph]

    def run() -> None:
        for function, args in calls:
            function(*args)
        heddle.wait()

    def in_a_new_runtime() -> float:
        with heddle.runtime(cpus=cores, cuda=0, opencl=0):
            return timed(run, graph)

    return statistics.median(in_a_new_runtime() for _ in range(5))


def with_dask(graph: Graph, cores: int) -> float:
    import dask.threaded

    raw: dict[Any, Any] = {}
    latest: dict[int, str] = {}
    for number, uses in enumerate(graph):
        raw[f"t{number}"] = (lambda *args: None, *[latest[tile] for tile in uses if tile in latest])
        latest[uses[0]] = f"t{number}"
    run = functools.partial(dask.threaded.get, raw, list(latest.values()), num_workers=cores)
    return statistics.median(timed(run, graph) for _ in range(5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--tiles", type=int, default=50, help="along a side; the chain has as many tasks")
    given = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: given.cores])
    tiled = cholesky(given.tiles)
    graphs: dict[str, Graph] = {"chain": [(0,)] * len(tiled), "Cholesky graph": tiled}
    for name, graph in graphs.items():
        ours = with_heddle(graph, given.tiles, given.cores)
        theirs = with_dask(graph, given.cores) if importlib.util.find_spec("dask") else float("nan")
        print(f"{name:16} Heddle {ours:6.2f} us   Dask {theirs:6.1f} us   ratio 1/{theirs / ours:.0f}")


if __name__ == "__main__":
    main()
