"""Objects that hold arrays, beside tasks on those arrays."""

import collections
import dataclasses
import functools
import threading
import types
from typing import Any

import heddle
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from heddle import In, InOut, Out, task
from support import PATIENCE, Gate, add


@dataclasses.dataclass(slots=True)
class Field:
    u: Any


class Solver:
    u: Any
    rate: Any
    other: Any

    def __init__(self, **attributes: Any) -> None:
        vars(self).update(attributes)

    def first(self) -> Any:
        return self.u


def boxed(x: Any) -> Any:
    tiles = np.empty(2, object)
    tiles[0] = x
    return tiles


def diagonal(x: Any) -> Any:
    return scipy.sparse.csr_array((x, [0, 1], [0, 1, 2]))


# Each makes a holder of an array, and gets the array from it again.
HOLDERS: dict[str, Any] = {
    "attribute": (lambda x: Solver(u=x), Solver.first),
    "attribute's containers": (lambda x: Solver(u={"a": [x]}), lambda h: h.u["a"][0]),
    "many tiles": (lambda x: Solver(u=[None, *np.zeros((200, 2)), x]), lambda h: h.u[-1]),
    "nested records": (lambda x: Solver(u=Field(types.SimpleNamespace(v=x))), lambda h: h.u.u.v),
    "slot": (Field, lambda h: h.u),
    "list of objects": (lambda x: [Solver(u=x)], lambda h: h[0].u),
    "deque": (lambda x: collections.deque([x]), lambda h: h[0]),
    "values": (lambda x: {"a": x}.values(), lambda h: next(iter(h))),
    "array of objects": (boxed, lambda h: h[0]),
    "sparse matrix": (diagonal, lambda h: h.data),
    "sparse attribute": (lambda x: Solver(u=diagonal(x)), lambda h: h.u.data),
    "series": (lambda x: pd.Series(x, copy=False), lambda h: h.array._ndarray),
    "method": (lambda x: Solver(u=x).first, lambda h: h()),
    "array's method": (lambda x: x.view, lambda h: h()),
    "partial": (lambda x: functools.partial(np.asarray, x), lambda h: h()),
    "flat": (lambda x: x.flat, lambda h: h.base),
    "record": (lambda x: x.view([("a", float, 2)])[0], lambda h: h["a"]),
    "record of dates": (lambda x: x.view([("a", "M8[s]", 2)])[0], lambda h: h["a"].view(float)),
}


@pytest.mark.parametrize(("make", "get"), HOLDERS.values(), ids=HOLDERS)
def test_a_holder_is_ordered_with_its_arrays(rt: heddle.Runtime, make: Any, get: Any) -> None:
    @task
    def read(holder: In[Any]) -> float:
        return float(get(holder).sum())

    @task
    def triple(holder: Any, after: Any) -> None:
        get(holder)[...] *= 3

    x, y = np.ones(2), np.zeros(2)
    holder = make(x)
    with Gate(x):
        add(1, x[1:])
        total = read(holder)
        add(1, np.zeros(1)).result()
    assert total.result() == 3
    with Gate() as gate:
        triple(holder, gate.future)
        add(x, y)
        add(1, np.zeros(1)).result()
    heddle.wait(y)
    assert y.tolist() == [3, 6]


def test_a_bound_method_stands_for_its_object(rt: heddle.Runtime) -> None:
    call = task(lambda function, value, after=None: function(value))
    log: list[int] = []
    with Gate() as gate:
        call(log.append, 1, gate.future)
        call(log.append, 2)
        length = call(len, log)
        assert call(len, [0]).result() == 1
    assert length.result() == 2
    assert log == [1, 2]


def test_waiting_for_a_holder_waits_for_its_arrays(rt: heddle.Runtime) -> None:
    field = Field(np.zeros(2))
    for _ in range(1000):
        add(1, field.u)
    heddle.wait(field)
    assert field.u[0] == 1000


def test_a_holder_that_is_written_may_have_read_only_arrays(rt: heddle.Runtime) -> None:
    @task
    def step(solver: Out[Any]) -> None:
        solver.u += solver.rate

    solver = Solver(u=np.ones(2), rate=np.broadcast_to(2.0, 2))
    step(solver).result()
    assert solver.u.tolist() == [3, 3]


@pytest.mark.parametrize("make", [lambda: np.zeros((2, 2)), lambda: [np.zeros(2), np.zeros(2)]], ids=["rows", "tiles"])
def test_methods_on_separate_parts_run_together(rt: heddle.Runtime, make: Any) -> None:
    @task
    def relax(solver: In[Any], part: InOut) -> None:
        solver.both.wait(PATIENCE)
        part += solver.rate

    solver = Solver(u=make(), rate=np.zeros(2), both=threading.Barrier(2))
    with Gate(solver.rate):
        add(5, solver.rate)
        for part in solver.u:
            relax(solver, part)
    heddle.wait()
    assert np.sum(solver.u) == 20


def test_neighbours_run_together(rt: heddle.Runtime) -> None:
    both = threading.Barrier(2)
    left, right = Solver(u=np.zeros(2)), Solver(u=np.zeros(2))
    left.other, right.other = right, left
    meet = task(lambda _: both.wait(PATIENCE))
    assert sorted(heddle.result([meet(left), meet(right)])) == [0, 1]


def test_a_returned_attribute_is_a_copy(rt: heddle.Runtime) -> None:
    solver = Solver(u=np.zeros(2))
    before = task(Solver.first)(solver)
    add(1, solver.first())
    heddle.wait()
    assert before.result()[0] == 0
