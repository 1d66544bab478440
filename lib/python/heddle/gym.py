"""A Gymnasium environment that steps the simulator, and the policy that runs what was learnt in it."""

import enum
import os
from collections.abc import Callable
from typing import Any, SupportsIndex, TypeAlias

import gymnasium
import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import Error
from ._policy import Policy
from .lab import Path, Source, _as_graph, _make_setup

__all__ = ["Agent", "Feature", "SchedulingEnv"]

Observation: TypeAlias = NDArray[np.float32]


class Feature(enum.IntEnum):
    """The columns of an observation, which has a row for each worker. Times are predicted seconds from now."""

    RUNS_THERE = 0
    SECONDS = 1
    FETCH_SECONDS = 2
    START = 3
    END = 4
    CRITICAL_PATH = 5
    SUCCESSORS = 6


class SchedulingEnv(gymnasium.Env[Observation, SupportsIndex]):
    """Each step places one ready task in a worker's queue. An episode's rewards add up to minus its makespan.

    `graph` is as for heddle.lab.simulate(), or a function from a seed to such a thing. Each reset draws a seed, so a
    generator gives a new graph for each episode. The last step's info has the figures of the run.
    """

    def __init__(self, graph: Source = "layered", machine: Path | None = None, **options: Any) -> None:
        self._source, self._machine, self._options = graph, machine, options
        self._episode: _core.Episode | None = None
        if not callable(graph):
            first = _as_graph(graph, 1)
            self._source = graph if first._is_seeded and isinstance(graph, str | os.PathLike) else first
        workers = len(self._begin(1).observe())
        self.action_space = gymnasium.spaces.Discrete(workers)
        self.observation_space = gymnasium.spaces.Box(0, np.finfo(np.float32).max, (workers, len(Feature)))

    def _begin(self, seed: int) -> _core.Episode:
        graph = _as_graph(self._source(seed) if callable(self._source) else self._source, seed)
        return _core.Episode(graph._graph, _make_setup(seed, self._machine, None, self._options))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._episode = None
        drawn = int(self.np_random.integers(2**31))
        episode = self._begin(drawn)
        observation = episode.observe()
        if observation.shape != self.observation_space.shape:
            raise ValueError(f"the graph of seed {drawn} has {len(observation)} workers, unlike the first")
        self._episode = episode
        return observation, {"seed": drawn}

    def step(self, action: SupportsIndex) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._episode is None:
            raise Error("reset the environment before its first step")
        return self._episode.step(action)

    def action_masks(self) -> NDArray[np.bool_]:
        """Which workers can run the task. Choosing another raises ValueError."""
        if self._episode is None:
            raise Error("reset the environment before asking about its task")
        return self._episode.observe()[:, Feature.RUNS_THERE] > 0

    def close(self) -> None:
        self._episode = None


class Agent(Policy):
    """Places tasks as `act` would in the environment, in a simulation or on hardware."""

    def __init__(self, act: Callable[[Observation], SupportsIndex]) -> None:
        self._act = act

    def ready(self, job: _core.Job) -> None:
        job.place(self._act(job.observe()), -job.critical_path)


gymnasium.register("heddle/Scheduling-v0", entry_point="heddle.gym:SchedulingEnv")
