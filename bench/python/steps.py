#!/usr/bin/env python3
"""Steps a second of the Gymnasium environment with random actions, resets included, as the median of five runs."""

import statistics
import time

import numpy as np
from heddle.gym import SchedulingEnv

STEPS = 30_000


def steps_a_second(environment: SchedulingEnv, workers: int) -> float:
    actions = np.random.default_rng(1).integers(workers, size=STEPS).tolist()
    start = time.perf_counter()
    environment.reset(seed=1)
    for action in actions:
        if environment.step(action)[2]:
            environment.reset()
    return STEPS / (time.perf_counter() - start)


for graph, machine in ("cholesky:tiles=20", "cpu=4"), ("cholesky:tiles=20", "cpu=8,gpu=2"), ("layered:tasks=100", None):
    environment = SchedulingEnv(graph, machine)
    workers = len(environment.reset()[0])
    rate = statistics.median(steps_a_second(environment, workers) for _ in range(5))
    print(f"{graph:20} {machine or 'classic=4':12} {rate:9,.0f} steps a second", flush=True)
