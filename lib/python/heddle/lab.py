"""Task graphs, simulated under Heddle's own engine. Tables need pandas, and heddle.plot draws them."""

import concurrent.futures
import dataclasses
import functools
import itertools
import numbers
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np

from . import _core
from ._policy import Policy, split_policy
from ._runtime import option_string

if TYPE_CHECKING:
    import pandas

__all__ = ["Graph", "Result", "compare", "simulate", "summarise"]

Path: TypeAlias = str | os.PathLike[str]
AnyPolicy: TypeAlias = str | Policy | type[Policy]
Source: TypeAlias = Any  # a Graph, a path, a trace, a generator's name or a NetworkX graph

_OPTIMAL = "optimal"
_MOST_GRAPHS = 1_000_000
_SECONDS, _DELAY = ("seconds", "cost", "weight"), ("delay", "weight")  # the first that is there counts


class _Setup(NamedTuple):
    seed: int = 1
    machine: str | None = None
    policy: str | None = None
    options: str | None = None
    durations: str | None = None
    times_policy: bool = False


def _make_setup(seed: int, machine: Path | None, policy: str | None, options: Mapping[str, Any]) -> _Setup:
    rest = dict(options)
    durations, times_policy = rest.pop("durations", None), bool(rest.pop("time_policy", False))
    if seed < 0:
        raise ValueError(f"a seed cannot be negative, as {seed} is")
    machine, durations = (None if path is None else os.fspath(path) for path in (machine, durations))
    return _Setup(int(seed), machine, policy, option_string(rest), durations, times_policy)


def _first(attributes: Mapping[str, Any], *names: str) -> Any:
    return next((attributes[name] for name in names if name in attributes), None)


def _warn_of_ignored(part: str, each: Iterable[Mapping[Any, Any]], one_of: tuple[str, ...], *known: str) -> None:
    """A number under another name may be a cost."""
    ignored: set[str] = set()
    for has in each:
        used = (next((name for name in one_of if name in has), None), *known)
        ignored.update(repr(name) for name in has if name not in used and isinstance(has[name], numbers.Real))
    if ignored:
        message = f"these numbers on the graph's {part} are ignored: {', '.join(sorted(ignored))}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)


class Graph:
    """Tasks with costs, and the edges between them. It never changes."""

    def __init__(self, source: Path, seed: int = 1) -> None:
        """Reads a file of any format that the heddle command does, or runs a generator such as "cholesky:tiles=8"."""
        self._adopt(_core.Graph.load(os.fsencode(source), _make_setup(seed, None, None, {})))

    def _adopt(self, graph: _core.Graph) -> None:
        self._graph = graph
        self.name, self._tasks, self.edge_count, self._is_seeded = graph.describe()

    @classmethod
    def from_networkx(cls, graph: Any, name: str | None = None) -> Self:
        """Takes a directed graph without cycles.

        A node has `seconds` (or `cost` or `weight`), `flops`, or `costs` with one for each processor; and may have
        `kind`, `cores` and `input_bytes`. An edge may have `bytes`, or `delay` (or `weight`).
        """
        if not graph.is_directed():
            raise ValueError("a task graph must be directed")
        processors, tasks = int(graph.graph.get("processors", 0)), []
        for node, has in graph.nodes(data=True):
            seconds, costs = _first(has, *_SECONDS), has.get("costs")
            if np.ndim(seconds):
                seconds, costs = None, seconds
            if seconds is None and costs is None and "flops" not in has:
                raise ValueError(f"task {node!r} has no seconds, cost, weight, flops or costs")
            if costs is not None:
                costs = np.asarray(costs, float)
                processors = processors or costs.size
                if costs.shape != (processors,) or not processors:
                    raise ValueError(f"task {node!r} needs a cost for each of {processors or 'the'} processors")
                costs = costs.tobytes()
            kind = None if has.get("kind") is None else str(has["kind"])
            counts = int(has.get("input_bytes", 0)), int(has.get("cores", 0)), bool(has.get("hidden"))
            tasks.append((str(node), kind, seconds or 0, has.get("flops", 0), costs, *counts))
        index = {node: number for number, node in enumerate(graph)}
        edges = [
            (index[first], index[then], int(has.get("bytes", 0)), _first(has, *_DELAY) or 0)
            for first, then, has in graph.edges(data=True)
        ]
        _warn_of_ignored("nodes", graph.nodes.values(), _SECONDS, "flops", "kind", "input_bytes", "cores", "hidden")
        _warn_of_ignored("edges", graph.edges.values(), _DELAY, "bytes")
        links = graph.graph.get("links")
        if links is not None and np.shape(links) != (processors, processors):
            raise ValueError(f"links needs a row and a column for each of {processors} processors")
        links = None if links is None else np.asarray(links, float).tobytes()
        made = cls.__new__(cls)
        made._adopt(_core.Graph.build(name or graph.name or "graph", tasks, edges, processors, links))
        return made

    def to_networkx(self) -> Any:
        """A DiGraph with the attributes that from_networkx() takes."""
        import networkx

        tasks, edges, processors, links = self._graph.split()
        graph: Any = networkx.DiGraph(name=self.name, processors=processors)
        if links:
            graph.graph["links"] = np.frombuffer(links).reshape(processors, processors).tolist()
        for name, kind, seconds, flops, costs, input_bytes, cores, hidden in tasks:
            cost = {"costs": np.frombuffer(costs).tolist()} if costs else {"flops": flops} if flops else {}
            others = {"kind": kind, "input_bytes": input_bytes, "cores": cores, "hidden": bool(hidden)}
            graph.add_node(name, **(cost or {"seconds": seconds}), **{k: v for k, v in others.items() if v})
        for first, then, size, delay in edges:
            graph.add_edge(tasks[first][0], tasks[then][0], **({"delay": delay} if delay else {"bytes": size}))
        return graph

    def write(self, path: Path) -> None:
        """Writes SAGA's JSON if the name ends in .json, and otherwise DOT."""
        self._graph.write(os.fsencode(path), os.fspath(path).lower().endswith(".json"))

    def __len__(self) -> int:
        return self._tasks

    def __repr__(self) -> str:
        return f"<heddle.lab.Graph {self.name}: {len(self)} tasks, {self.edge_count} edges>"


def _as_graph(source: Source, seed: int) -> Graph:
    if isinstance(source, Graph):
        return source
    return Graph(source, seed) if isinstance(source, str | os.PathLike) else Graph.from_networkx(source)


def _name_of(policy: AnyPolicy) -> str:
    return policy if isinstance(policy, str) else policy.__name__ if isinstance(policy, type) else policy.name


@dataclasses.dataclass(frozen=True)
class Result:
    """One simulated run. Times are in seconds; the manual's page on experiments defines the figures."""

    graph: str
    machine: str
    policy: str
    seed: int
    makespan: float
    lower_bound: float
    optimum: float
    critical_path: float
    work: float
    slr: float
    speedup: float
    busy: float
    joules: float
    policy_seconds: float
    bytes_moved: int
    peak_bytes: int
    workers: int
    _slots: list[tuple[Any, ...]] = dataclasses.field(repr=False)

    @functools.cached_property
    def schedule(self) -> "pandas.DataFrame":
        """A row for each task, in the order of submission."""
        import pandas

        return pandas.DataFrame(self._slots, columns=["task", "kind", "worker", "cores", "start", "end"])


def _run(
    graph: Graph,
    policy: AnyPolicy,
    machine: Path | None,
    seed: int,
    options: Mapping[str, Any],
    seconds: float,
    with_schedule: bool,
) -> Result:
    if not seconds > 0:
        raise ValueError(f"the search needs some time, not {seconds} seconds")
    search = seconds if policy == _OPTIMAL else 0
    name, own = split_policy("heft" if search else policy)
    setup = _make_setup(seed, machine, name, options)
    figures = graph._graph.simulate(setup, with_schedule, search, *own)
    slots = figures.pop("schedule")
    return Result(graph.name, graph._graph.machine(setup.machine), _name_of(policy), seed, **figures, _slots=slots)


def simulate(
    graph: Source,
    policy: AnyPolicy = "auto",
    machine: Path | None = None,
    *,
    seed: int = 1,
    seconds: float = 10,
    **options: Any,
) -> Result:
    """Runs a graph on a simulated machine: a file, a preset, or counts such as "cpu=8,gpu=2".

    It takes Heddle's options, such as `noise` and `trace`; `durations`, a table by kind; and `time_policy`. The
    policy "optimal" searches for up to `seconds`, in the classic model. Its result's `optimum` is NaN unless proven.
    """
    return _run(_as_graph(graph, seed), policy, machine, seed, options, seconds, True)


def _is_one(values: Any) -> bool:
    return isinstance(values, str) or not isinstance(values, Iterable) or hasattr(values, "is_directed")


def _listed(values: Any) -> list[Any]:
    return [values] if _is_one(values) else list(values)


def _numbered(names: list[str]) -> list[str]:
    return [name if names.count(name) == 1 else f"{name} {names[: i + 1].count(name)}" for i, name in enumerate(names)]


def _combinations(lists: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]


def _sweep(source: Source) -> list[tuple[Source, dict[str, float]]]:
    """Each graph that a generator's lists give, as in "layered:ccr=0.2,5", with its values."""
    if not isinstance(source, str):
        return [(source, {})]
    return [(os.fsdecode(each), dict(values)) for each, values in _core.Graph.sweep(os.fsencode(source), _MOST_GRAPHS)]


def compare(
    graphs: Source | Iterable[Source] | Mapping[Any, Source],
    policies: Iterable[AnyPolicy] | Mapping[str, AnyPolicy],
    machines: Path | None | Iterable[Path | None] = None,
    *,
    seeds: int | Iterable[int] = 1,
    seconds: float = 10,
    **options: Any,
) -> "pandas.DataFrame":
    """Runs graphs x machines x seeds x policies, and gives a row for each run with the figures of a Result.

    A count of seeds means those from 1. A generator makes another graph for each. The column `ratio` is the makespan
    over the best for that graph, machine and seed. The keys of a dictionary name its graphs or policies. A generator's
    parameter with commas, and an option that is a list, are swept, and each gets a column. See also simulate().
    """
    import pandas

    if not isinstance(policies, Mapping):
        given = _listed(policies)
        policies = dict(zip(_numbered(list(map(_name_of, given))), given, strict=True))
    keyed = graphs.items() if isinstance(graphs, Mapping) else [(None, graph) for graph in _listed(graphs)]
    sources = [(key, *each) for key, graph in keyed for each in _sweep(graph)]
    settings = _combinations({name: _listed(value) for name, value in options.items()})
    swept = [name for name, value in options.items() if not _is_one(value)]
    all_seeds = list(seeds if isinstance(seeds, Iterable) else range(1, seeds + 1))
    cases = list(itertools.product(range(len(sources)), _listed(machines), settings, all_seeds))
    if not (cases and policies):
        raise ValueError("a comparison needs a graph, a machine, a policy, a seed and a value for each option")
    firsts = [_as_graph(source, all_seeds[0]) for _, source, _ in sources]
    names = _numbered([graph.name for graph in firsts])

    def run_case(number: int, machine: Path | None, setting: dict[str, Any], seed: int) -> list[dict[str, Any]]:
        key, source, parameters = sources[number]
        graph = _as_graph(source, seed) if firsts[number]._is_seeded else firsts[number]
        runs = {name: _run(graph, policy, machine, seed, setting, seconds, False) for name, policy in policies.items()}
        best = min(run.makespan for run in runs.values())
        case = {"graph": names[number] if key is None else key, **parameters, **{name: setting[name] for name in swept}}
        return [
            {**vars(run), **case, "policy": name, "ratio": run.makespan / best if best else 1.0}
            for name, run in runs.items()
        ]

    # Heddle's own policies run without the GIL, and so side by side.
    in_parallel = all(isinstance(policy, str) for policy in policies.values()) and not options.get("time_policy")
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        done = (pool.map if in_parallel else map)(run_case, *zip(*cases, strict=True))
        rows = [row for case in done for row in case]
    return pandas.DataFrame(rows).drop(columns=["_slots"] if _OPTIMAL in policies.values() else ["_slots", "optimum"])


def summarise(runs: "pandas.DataFrame") -> "pandas.DataFrame":
    """A row for each policy in a table from compare(), the best first: geometric means, and the share of wins."""
    logs = runs[["ratio", "slr", "speedup"]].apply(np.log).groupby(runs["policy"], sort=False).mean()
    wins = (runs["ratio"] <= 1 + 1e-9).groupby(runs["policy"]).mean()
    return logs.apply(np.exp).assign(wins=wins).sort_values("ratio", kind="stable")
