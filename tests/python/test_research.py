"""Policies, graphs, comparisons, figures and the Gymnasium environment."""

import heapq
import io
import math
import operator
import sys
from pathlib import Path
from typing import Any

import heddle
import networkx
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from heddle import Job, Plan, lab, plot
from heddle.gym import Agent, Feature, SchedulingEnv
from support import CORES, add

LAYERED = "layered:tasks=30"


class Heft(heddle.Policy):
    def plan(self, plan: Plan) -> None:
        for task in plan.order(plan.upward):
            plan.begin_trial()
            plan.book(task)
            plan.undo()
            plan.book(task, plan.slots(task)[:, 3].argmin())


class Pulling(heddle.Policy):
    """Holds jobs until a worker asks, and notes every call."""

    def start(self) -> None:
        self.held: list[tuple[float, int, Job]] = []
        self.calls: list[tuple[str, Job]] = []

    def submitted(self, job: Job) -> None:
        self.calls.append(("submitted", job))

    def ready(self, job: Job) -> None:
        assert not job.predecessors() and all(job in each.predecessors() for each in job.successors())
        heapq.heappush(self.held, (-job.critical_path, job.serial, job))

    def idle(self, worker: int) -> None:
        if self.held:
            heapq.heappop(self.held)[2].place(worker)

    def started(self, job: Job, worker: int) -> None:
        assert job.runs_on(worker) and self.workers[worker].kind == "cpu" and self.now >= 0
        self.calls.append(("started", job))

    def ended(self, job: Job, worker: int) -> None:
        self.calls.append(("ended", job))


def soonest(observation: Any) -> int:
    return int(np.where(observation[:, Feature.RUNS_THERE], observation[:, Feature.END], np.inf).argmin())


def diamond() -> Any:
    graph: Any = networkx.DiGraph(name="diamond")
    graph.add_nodes_from((name, {"costs": costs}) for name, costs in {"a": [1, 9], "b": [4, 9], "c": [9, 2]}.items())
    graph.add_node("d", costs=[1, math.inf], kind="join")
    graph.add_edges_from(["ab", "ac", "bd", "cd"], delay=0.5)
    return graph


def test_a_python_planner_matches_the_built_in_one() -> None:
    for seed in range(1, 6):
        ours, theirs = (lab.simulate(LAYERED, policy, seed=seed) for policy in (Heft, "heft"))
        assert ours.schedule.equals(theirs.schedule)


@pytest.mark.parametrize("policy", [Heft(), Pulling(), Agent(soonest)], ids=lambda policy: policy.name)
def test_one_instance_runs_simulated_and_live(policy: heddle.Policy) -> None:
    result = lab.simulate("cholesky:tiles=4", policy, "cpu=3")
    assert result.lower_bound <= result.makespan < result.work
    x = np.zeros((4, 1))
    with heddle.runtime(policy, window=32, **CORES):
        for i in range(200):
            add(1, x[i % 4])
        with pytest.raises(heddle.Error, match="one run at a time"):
            lab.simulate(LAYERED, policy)
    assert (x == 50).all()


def test_a_body_that_overtakes_its_submission_keeps_its_value() -> None:
    """With a policy in Python, a submission lets go of the GIL."""
    eager = type("Eager", (heddle.Policy,), {"ready": lambda self, job: job.place()})
    boxed = heddle.task(lambda number: [number])
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with heddle.runtime(eager, **CORES):
            futures = [boxed(number) for number in range(2000)]
    finally:
        sys.setswitchinterval(interval)
    assert heddle.result(futures) == [[number] for number in range(2000)]


def test_a_job_is_one_object_until_it_ends() -> None:
    policy = Pulling()
    lab.simulate(diamond().subgraph("abc"), policy)
    first = policy.calls[0][1]
    assert [name for name, job in policy.calls if job is first] == ["submitted", "started", "ended"]
    for misuse in first.place, policy.random:
        with pytest.raises(heddle.Error, match="only"):
            misuse()


@pytest.mark.parametrize("method", ["start", "ready", "ended", "stop", "plan"])
def test_a_policys_exception_reaches_the_program(method: str) -> None:
    methods: dict[str, Any] = {} if method == "plan" else {"ready": lambda self, job: job.place()}
    wrong = type("Wrong", (heddle.Policy,), {**methods, method: lambda *args: 1 / 0})
    with pytest.raises(ZeroDivisionError):
        lab.simulate(LAYERED, wrong)
    with pytest.raises(ZeroDivisionError), heddle.runtime(wrong, **CORES):
        add(1, np.zeros(1))


def test_a_wrong_decision_names_the_policy() -> None:
    astray = type("Astray", (heddle.Policy,), {"ready": lambda self, job: job.place(99)})
    with pytest.raises(heddle.Error, match="'Astray' chose queue 99"):
        lab.simulate(LAYERED, astray)
    with pytest.raises(heddle.Error, match="'Astray' chose queue 99"), heddle.runtime(astray, **CORES):
        add(1, np.zeros(1))
    with pytest.raises(TypeError, match="one of ready"):
        lab.simulate(LAYERED, heddle.Policy)


def test_numbers_that_a_networkx_graph_has_in_vain_are_named(recwarn: pytest.WarningsRecorder) -> None:
    graph = lab.Graph("cholesky:tiles=3").to_networkx()
    lab.Graph.from_networkx(graph)
    assert not recwarn
    graph.add_node("x", seconds=1, weight=2, colour="red")
    graph.add_edge(next(iter(graph)), "x", size=np.int64(7), comm=0.5)
    lab.Graph.from_networkx(graph)
    assert [str(each.message) for each in recwarn] == [
        "these numbers on the graph's nodes are ignored: 'weight'",
        "these numbers on the graph's edges are ignored: 'comm', 'size'",
    ]


def test_graphs_from_networkx_and_files(tmp_path: Path) -> None:
    graph = lab.Graph.from_networkx(diamond())
    assert (len(graph), graph.edge_count) == (4, 4)
    graph.write(tmp_path / "diamond.dot")
    for source in graph, graph.to_networkx(), tmp_path / "diamond.dot":
        result = lab.simulate(source, "heft")
        assert result.makespan == pytest.approx(6)
        assert dict(zip(result.schedule["task"], result.schedule["worker"], strict=True)) == {
            "a": 0,
            "b": 0,
            "c": 1,
            "d": 0,
        }
    cyclic = diamond()
    cyclic.add_edge("d", "a")
    with pytest.raises(ValueError, match="cycle"):
        lab.simulate(cyclic)
    with pytest.raises(ValueError, match="task 0 has no seconds"):
        lab.simulate(networkx.path_graph(2, networkx.DiGraph))
    with pytest.raises(OSError, match="nonesuch"):
        lab.Graph(tmp_path / "nonesuch.dot")


def test_the_optimum() -> None:
    try:
        assert lab.simulate(diamond(), "optimal", seconds=300).optimum == pytest.approx(6)
    except heddle.Error as error:
        assert "Z3" in str(error)
        pytest.skip(str(error))
    runs = lab.compare({0.5: diamond()}, [Heft, "optimal"], seconds=300)
    assert list(runs[["graph", "policy", "optimum", "ratio"]].iloc[1]) == [0.5, "optimal", pytest.approx(6), 1]


def test_a_comparison_and_its_figures() -> None:
    runs = lab.compare([LAYERED, "cholesky:tiles=4"], ["heft", "random", Heft], "classic=4", seeds=3)
    assert len(runs) == 18 and (runs.groupby(["graph", "seed"])["ratio"].min() == 1).all()
    row = runs[(runs["policy"] == "random") & (runs["seed"] == 2)].iloc[0]
    assert row["makespan"] == lab.simulate(LAYERED, "random", "classic=4", seed=2).makespan
    assert lab.compare(LAYERED, ["heft", "random"], "classic=4", seeds=[2])["makespan"][1] == row["makespan"]
    assert lab.summarise(runs).index[-1] == "random"

    runs["policy"] = runs["policy"].replace("Heft", r"_$\wrong$")
    result = lab.simulate("cholesky:tiles=4", "heft")
    gantt, profile, ratios = plot.gantt(result), plot.profile(runs), plot.ratios(runs)
    assert sum(len(tasks.get_paths()) for tasks in gantt.collections) == len(result.schedule)
    assert len(profile.legend_.get_texts()) == len(ratios.get_yticklabels()) == 3  # type: ignore[union-attr]
    sweep = plot.sweep(runs, "seed")
    means = runs[runs["policy"] == "heft"].groupby("seed")["ratio"].prod() ** 0.5
    assert sweep.lines[0].get_xydata() == pytest.approx(np.column_stack([[1, 2, 3], means]))
    for axes in gantt, profile, ratios, sweep, plot.sweep(runs):
        axes.figure.savefig(io.BytesIO(), format="pdf")  # type: ignore[union-attr]


def test_a_sweep_has_a_column_for_each_list() -> None:
    runs = lab.compare("layered:tasks=5,10,degree=2:ccr=0.5,2", ["heft"], noise=[0, 0.3], estimates=0)
    assert len(runs.groupby(["tasks", "ccr", "noise"])) == len(runs) == 8 and not {"degree", "estimates"} & set(runs)
    (makespan,) = runs.query("tasks == 10 and ccr == 0.5 and noise == 0.3")["makespan"]
    assert makespan == lab.simulate("layered:tasks=10:degree=2:ccr=0.5", "heft", noise=0.3).makespan


def test_the_environment_follows_gymnasiums_rules() -> None:
    check_env(SchedulingEnv(LAYERED), skip_render_check=True)


def test_episodes_interleave_and_their_rewards_add_up() -> None:
    environments = [SchedulingEnv(LAYERED), SchedulingEnv(lambda seed: lab.Graph(LAYERED, seed))]
    for environment in environments:
        environment.reset(seed=1)
        environment.step(0)  # and abandon it
    observations = [environment.reset(seed=7)[0] for environment in environments]
    totals = [0.0, 0.0]
    for step in range(30):
        for i, environment in enumerate(environments):
            observations[i], reward, terminated, _, info = environment.step(soonest(observations[i]))
            totals[i] += reward
            assert terminated == (step == 29)
    assert totals[0] == totals[1] == pytest.approx(-info["makespan"])
    with pytest.raises(heddle.Error, match="over"):
        environments[0].step(0)


@pytest.mark.parametrize("graph, machine", [(LAYERED, None), ("cholesky:tiles=5", "cpu=2,gpu=2")])
def test_an_episode_may_be_cut_short_at_any_step(graph: str, machine: Any, capfd: pytest.CaptureFixture[str]) -> None:
    environment, first = SchedulingEnv(graph, machine), None
    for steps in range(30):
        observation = environment.reset(seed=3)[0]
        first = observation if first is None else first
        assert (observation == first).all()
        for _ in range(steps):
            observation = environment.step(soonest(observation))[0]
    environment.close()
    assert capfd.readouterr().err == ""


def test_any_thread_may_step_an_episode_and_a_body_may_abandon_it() -> None:
    def makespan(call: Any) -> Any:
        environment = SchedulingEnv(LAYERED)
        observation, ended = environment.reset(seed=1)[0], False
        while not ended:
            observation, _, ended, _, info = call(environment.step, soonest(observation))
        environment.reset()
        call(environment.close)
        return info["makespan"]

    with heddle.runtime(**CORES):
        in_a_body = heddle.task(lambda method, *args: method(*args))
        assert makespan(lambda *args: in_a_body(*args).result()) == makespan(operator.call)


def test_an_action_must_be_allowed() -> None:
    environment = SchedulingEnv(diamond().subgraph("d"))
    environment.reset()
    assert environment.action_masks().tolist() == [True, False]
    for action in 1, 2, -1:
        with pytest.raises(ValueError, match="no worker"):
            environment.step(action)
    assert environment.step(0)[1:3] == (-1, True)
