#!/usr/bin/env python3
"""Steps a second of the Gymnasium environment with random actions, resets included, as the median of five runs.

If ESTEE can be imported, it simulates graphs of the same shapes with its random scheduler and its simpler network.
"""

import importlib.util
import statistics
import time
from importlib import import_module

import numpy as np
from heddle import lab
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


def estees_tasks_a_second(source: str, workers: int) -> float:
    """Without the time to make the graph."""
    common, schedulers, simulator = map(import_module, ["estee.common", "estee.schedulers", "estee.simulator"])
    ours, graph = lab.Graph(source).to_networkx(), common.TaskGraph()
    tasks = {node: graph.new_task(duration=1, cpus=1, output_size=1) for node in ours}
    for first, then in ours.edges:
        tasks[then].add_input(tasks[first])
    machine = [simulator.Worker(cpus=1) for _ in range(workers)]
    network = simulator.SimpleNetModel(bandwidth=10)
    start = time.perf_counter()
    simulator.Simulator(graph, machine, schedulers.RandomAssignScheduler(), network).run()
    return len(tasks) / (time.perf_counter() - start)


for graph, machine in ("cholesky:tiles=20", "cpu=4"), ("cholesky:tiles=20", "cpu=8,gpu=2"), ("layered:tasks=100", None):
    environment = SchedulingEnv(graph, machine)
    workers = len(environment.reset()[0])
    rate = statistics.median(steps_a_second(environment, workers) for _ in range(5))
    line = f"{graph:20} {machine or 'classic=4':12} {rate:9,.0f} steps a second"
    if importlib.util.find_spec("estee"):
        theirs = statistics.median(estees_tasks_a_second(graph, workers) for _ in range(3))
        line += f"   ESTEE {theirs:6,.0f} tasks a second   ratio {rate / theirs:.0f}"
    print(line, flush=True)
