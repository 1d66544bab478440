"""The base class of policies and planners."""

from typing import Any, ClassVar, Final, NamedTuple

from . import _core

KINDS: Final = ("cpu", "cuda", "opencl")
_METHODS = ("start", "stop", "submitted", "ready", "idle", "started", "ended", "blocked", "plan")  # as in policy.h


class Worker(NamedTuple):
    name: str
    kind: str
    memory: int
    flops: float


def described(workers: list[tuple[str, int, int, float]]) -> list[Worker]:
    return [Worker(name, KINDS[kind], memory, flops) for name, kind, memory, flops in workers]


class Policy(_core.Policy):
    """A policy defines ready(job), or as a planner plan(plan). It runs in a simulation and on hardware alike.

    Either may define start() and stop(). One with ready() may also define submitted(job), idle(worker),
    started(job, worker), ended(job, worker) and blocked(). Heddle calls one method at a time.
    """

    SHARED: Final = -1
    """The queue that every worker serves."""
    LOCAL: Final = -2
    """The calling thread's deque, which idle workers steal from."""
    HERE: Final = -3
    """The calling worker runs the job next."""

    in_order: ClassVar[bool] = False
    """Whether a worker waits for its next job's inputs, and does not let later jobs overtake that."""

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def workers(self) -> list[Worker]:
        return described(self._workers())

    def _describe(self) -> tuple[str, bool, list[Any]]:
        if hasattr(type(self), "ready") == hasattr(type(self), "plan"):
            raise TypeError(f"policy {self.name} must define one of ready() and plan()")
        methods = [getattr(type(self), name, None) for name in _METHODS]
        return self.name, self.in_order, [method and method.__get__(self) for method in methods]


def split_policy(policy: str | Policy | type[Policy] | None) -> tuple[str | None, tuple[Policy, ...]]:
    """Gives the name of one of Heddle's, or an instance of the program's own."""
    if policy is None or isinstance(policy, str):
        return policy, ()
    instance = policy() if isinstance(policy, type) else policy
    if not isinstance(instance, Policy):
        raise TypeError(f"a policy is a name, or a subclass of heddle.Policy or its instance, not {policy!r}")
    return None, (instance,)


def policies() -> dict[str, str]:
    """The built-in policies, each with a summary."""
    return _core.policies()
