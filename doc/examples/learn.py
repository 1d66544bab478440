"""Trains a linear policy in the simulator by the cross-entropy method, and runs it on this machine."""

import heddle
import numpy as np
from heddle import blas
from heddle.gym import Agent, Feature, Observation, SchedulingEnv
from numpy.typing import NDArray

COSTS = [Feature.SECONDS, Feature.FETCH_SECONDS, Feature.START]
env = SchedulingEnv("layered:tasks=30")


def act(weights: NDArray[np.float64], observation: Observation) -> int:
    scores = observation[:, COSTS] @ weights
    return int(np.where(observation[:, Feature.RUNS_THERE], scores, np.inf).argmin())


def makespan(weights: NDArray[np.float64], seed: int) -> float:
    observation, _ = env.reset(seed=seed)
    done = False
    while not done:
        observation, _, done, _, info = env.step(act(weights, observation))
    return float(info["makespan"] / info["lower_bound"])


rng = np.random.default_rng(1)
mean, spread = np.zeros(len(COSTS)), np.ones(len(COSTS))
untrained = np.mean([makespan(rng.normal(mean, spread), seed) for seed in range(100, 120)])
for generation in range(6):
    candidates = rng.normal(mean, spread, (20, len(COSTS)))
    best = candidates[np.argsort([makespan(weights, generation) for weights in candidates])[:5]]
    mean, spread = best.mean(axis=0), best.std(axis=0) + 0.05
trained = np.mean([makespan(mean, seed) for seed in range(100, 120)])
print(f"makespan over the lower bound, on new graphs: {untrained:.2f} before and {trained:.2f} after")

a = np.eye(1024) * 4
with heddle.runtime(Agent(lambda observation: act(mean, observation))) as rt:
    blas.cholesky(a, 128)
    rt.wait()
    print("tasks on each worker:", rt.tasks_run)
assert trained < untrained and (a == np.eye(1024) * 2).all()
