"""Calls, futures and failures."""

import collections
import pickle
import threading
import traceback
from typing import Any

import heddle
import numpy as np
import pytest
from heddle import In, InOut, Out, task
from support import CORES, PATIENCE, Gate, add


@task
def total(x: In) -> float:
    return float(x.sum())


@task
def ones(length: int, after: Any = None) -> Any:
    return np.ones(length)


@task
def spoil(x: InOut, reason: str = "spoilt") -> None:
    raise KeyError(reason)


def test_outside_a_block_or_in_a_body_a_call_is_plain() -> None:
    assert total(np.ones(3)) == 3
    with heddle.runtime(**CORES):
        future = task(lambda x: heddle.result(total(x)) + 1)(np.ones(3))
    assert total(x=ones(2)) == 2
    assert task(lambda values: values)([future, 1]) == heddle.result([future, 1]) == [4, 1]
    assert pickle.loads(pickle.dumps(total)) is total


def test_every_sort_of_parameter(rt: heddle.Runtime) -> None:
    @task
    def combine(first: "In", /, scale: float = 2, *rest: In, into: "heddle.Out", shift: float = 0) -> None:
        into[...] = scale * first + sum(rest) + shift

    x, y, z = np.ones(1), np.zeros(1), np.zeros(1)
    with Gate(y):
        add(1, y)
        combine(x, 3, x, y, into=z, shift=0.5)
        first = total(z)
        combine(z, into=x)
        with pytest.raises(TypeError, match=r"combine\(\) missing 1 required keyword-only argument: 'into'"):
            combine(x)
    assert (first.result(), total(x).result()) == (5.5, 11)
    with pytest.raises(TypeError, match=r"\*\* parameter"):
        task(lambda **options: None)


def test_postponed_annotations_give_their_modes(rt: heddle.Runtime) -> None:
    both = threading.Barrier(2)

    def meet(x: Any, y: Any) -> None:
        both.wait(PATIENCE)

    meet.__annotations__ = {"x": "In[OnlyForTypeCheckers]", "y": "In | None"}
    x = np.zeros(1)
    assert heddle.result([task(meet)(x, x), task(meet)(x, x)]) == [None, None]


def test_tasks_take_futures(rt: heddle.Runtime) -> None:
    with Gate() as gate:
        made = ones(3, gate.future)
        before = total(made)
        add(made, made)
        add(before, made)
        both = task(lambda named: named["parts"][0] + named["parts"][1].sum())({"parts": [before, made]})
        assert not made.done()
        with pytest.raises(TimeoutError):
            made.result(0.001)
        misuses: list[Any] = [bool, np.sum, lambda future: future == 3]
        for misuse in misuses:
            with pytest.raises(TypeError, match="result"):
                misuse(before)
        assert {made: 1, before: 2}[before] == [made, None, before].index(before)
    assert (made.result() == 5).all()
    assert both.result() == 18
    with Gate(made.result()):
        add(1, made)
        last = total(made)
    assert last.result() == 18


def test_an_unmarked_future_cannot_be_written(rt: heddle.Runtime) -> None:
    with pytest.raises(ValueError, match="read-only"):
        task(lambda x: x.fill(0))(ones(1)).result()


def test_a_body_may_change_a_container_of_futures(rt: heddle.Runtime) -> None:
    @task
    def note(log: Any) -> None:
        log["sums"].append(sum(log["sums"]))
        log["calls"].append(len(log))

    first = total(np.ones(2))
    sums, untouched = [first, 1], [first]
    log = collections.defaultdict(list, sums=sums, untouched=untouched)
    note(log)
    heddle.wait()
    assert log == {"sums": [2, 1, 3], "untouched": [first], "calls": [3]} and log["sums"] is sums

    plain = {"sums": [first], "calls": []}
    task(lambda: note(plain))().result()
    assert plain == {"sums": [2, 2], "calls": [2]}


def test_a_future_follows_the_tasks_on_the_parts_of_its_value(rt: heddle.Runtime) -> None:
    pair = task(lambda: (np.zeros(1), np.zeros(1)))()
    first, _ = pair.result()
    with Gate(first):
        add(1, first)
        seen = task(lambda both: both[0][0])(pair)
        ones(1).result()
    assert seen.result() == 1


def test_a_runtimes_figures_outlast_its_block() -> None:
    with heddle.runtime(**CORES) as rt:
        ones.options(on=1)(1)
    assert rt.tasks_run == [0, 1] and len(rt.workers) == 2 and rt.now > 0


def test_a_returned_view_of_an_argument_is_a_copy(rt: heddle.Runtime) -> None:
    x = np.zeros(2)
    head = task(lambda whole: whole[:1])(x)
    add(1, x)
    heddle.wait()
    assert head.result()[0] == 0
    with pytest.raises(ValueError, match="read-only"):
        add(1, head)


def test_an_exception_keeps_its_traceback_and_skips_dependants() -> None:
    x, y, z = np.zeros(1), np.zeros(1), np.zeros(1)
    with pytest.raises(KeyError, match="first") as caught, heddle.runtime(**CORES), Gate(x):
        spoil(x, "first")
        add(1, x)
        add(x + 1, z)
        skipped = add(total(x), y)
        spoil(np.zeros(1), "second")
    assert "raise KeyError(reason)" in "".join(traceback.format_exception(caught.value))
    assert (x[0], y[0], z[0]) == (0, 0, 1)
    with pytest.raises(KeyError, match="first"):
        skipped.result()


def test_a_failure_is_raised_once_unless_it_skips_more(rt: heddle.Runtime) -> None:
    x = np.zeros(1)
    for later_tasks in 0, 1:
        spoil(x)
        with pytest.raises(KeyError):
            total(x).result()
        if later_tasks:
            add(1, x)
            with pytest.raises(KeyError):
                heddle.wait()
        heddle.wait()
        add(1, x)
    assert total(x).result() == 2


def test_writing_all_of_an_array_heals_it(rt: heddle.Runtime) -> None:
    @task
    def clear(x: Out) -> None:
        x[...] = 0

    x = np.ones(2)
    spoil(x)
    with pytest.raises(KeyError):
        heddle.wait(x[:1])
    clear(x)
    assert total(x).result() == 0


def test_of_many_failures_the_first_is_raised(rt: heddle.Runtime) -> None:
    for i in range(500):
        spoil(np.zeros(1), f"number {i}.")
    with pytest.raises(KeyError, match=r"number 0\."):
        heddle.wait()


def test_a_refusal_is_raised_by_the_call(rt: heddle.Runtime) -> None:
    x = np.zeros(1)
    with pytest.raises(heddle.Error, match="add"):
        add.options(on="cuda")(1, x)
    heddle.wait()
    add(1, x)
    assert total(x).result() == 1
    with pytest.raises(TypeError, match="'prio' is none of a task's hints"):
        add.options(prio=1)  # type: ignore[call-arg]
    with pytest.raises(ValueError, match="gpu"):
        add.options(on="gpu")  # type: ignore[arg-type]


def test_a_body_cannot_wait_for_a_future(rt: heddle.Runtime) -> None:
    with Gate() as gate, pytest.raises(heddle.Error, match="pass it the future"):
        task(lambda: gate.future.result())().result()


def test_hints() -> None:
    order: list[int] = []
    note = task(lambda number: order.append(number), flops=lambda number: 2e10 * number)
    with heddle.runtime("prio", simulate="cpu=1", bodies=True, noise=1e-6) as rt:
        for number in 1, 3, 2:
            note.options(priority=number)(number)
        rt.wait()
        assert rt.now == pytest.approx(6 * 2e10 / rt.workers[0].flops, rel=0.01)
    assert order == [3, 2, 1]
    with heddle.runtime(**CORES) as rt:
        note.options(on=1)(0)
        rt.wait()
        assert rt.tasks_run == [0, 1]
        with pytest.raises(heddle.Error, match="cores"):
            note.options(cores=3)(0)


def test_a_ufunc_is_a_body(rt: heddle.Runtime) -> None:
    assert task(np.sqrt)(task(np.add)(np.ones(1), 3)).result() == 2
