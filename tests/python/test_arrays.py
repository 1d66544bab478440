"""Arrays as arguments: views, other objects, and when they are let go."""

import array
import gc
import mmap
import threading
import weakref
from pathlib import Path
from typing import Any

import heddle
import numpy as np
import programs
import pytest
from heddle import Commute, In, InOut, Out, task
from support import CORES, PATIENCE, Gate, add


@pytest.mark.parametrize("options", [CORES, {"simulate": "cpu=3", "bodies": True}], ids=["live", "shuffled"])
def test_random_programs_agree_with_numpy(options: dict[str, Any]) -> None:
    if "simulate" in options:
        options = {**options, "policy": "shuffle"}
    functions: list[Any] = [programs.mix, programs.fill, programs.digest]
    assert sum(programs.check({function: [task(function)] for function in functions}, **options))


@pytest.mark.parametrize("shaped", [lambda: np.zeros((4, 4)), lambda: np.zeros(16).reshape(4, 4)])
def test_disjoint_tiles_run_together(rt: heddle.Runtime, shaped: Any) -> None:
    a, both = shaped(), threading.Barrier(2)

    @task
    def meet(tile: Out) -> None:
        both.wait(PATIENCE)
        tile[...] = 1

    meet(a[:2, :2])
    meet(a[:2, 2:])
    heddle.wait()
    assert a.sum() == 8


def test_a_body_gets_the_very_object(rt: heddle.Runtime) -> None:
    masked = np.ma.array([1.0, 2.0], mask=[True, False])
    assert task(lambda x: id(x))(masked).result() == id(masked)


def test_fields_and_parts_of_complex_numbers_keep_order(rt: heddle.Runtime) -> None:
    z, records = np.zeros(4, complex), np.zeros(3, [("a", "i1"), ("b", "f8")])
    with Gate(z, records):
        add(1, z.real)
        add(z.real, z.imag)
        add(z[::-1], z)
        add(2, records["b"])
        seen = task(lambda record: float(record["b"]))(records[1])
    heddle.wait()
    assert (z == 2 + 2j).all()
    assert seen.result() == 2


def test_an_unmarked_array_counts_as_written(rt: heddle.Runtime) -> None:
    x, y = np.zeros(1), np.zeros(1)
    with Gate(x):
        task(lambda target: target.fill(5))(x)
        add(x, y)
    heddle.wait()
    assert y[0] == 5


def test_containers_and_objects_keep_order(rt: heddle.Runtime) -> None:
    class Counter:
        count = 0

        @task
        def note(self: InOut[Any], parts: In[Any], log: list[float]) -> None:
            self.count += 1
            log.append(self.count + sum(part.sum() for part in parts["tiles"]))

    x, counter, raw = np.zeros(4), Counter(), array.array("d", [0])
    log: list[float] = []
    with Gate(x, raw):
        for _ in range(3):
            add(1, x)
            counter.note({"tiles": (x[:1], x[3:])}, log)
        task(lambda numbers: numbers.append(1))(raw)
    heddle.wait(log, raw)
    assert log == [3, 6, 9]
    assert len(raw) == 2


def test_an_unmarked_object_counts_as_written(rt: heddle.Runtime) -> None:
    draw = task(lambda source, after=None: np.ravel(source)[0].random())
    rng = np.random.default_rng(1)
    with Gate() as gate:
        drawn = [draw(rng, gate.future), draw((rng,)), draw(rng)]
        draw(np.random.default_rng()).result()
        assert not any(each.done() for each in drawn)
    assert heddle.result(drawn) == np.random.default_rng(1).random(3).tolist()


def test_tasks_share_what_is_immutable_or_marked_in(rt: heddle.Runtime) -> None:
    @task
    def meet(both: In[threading.Barrier], *shared: Any) -> None:
        both.wait(PATIENCE)

    shared = threading.Barrier(2), len, add, np.sum, np.add, np, np.dtype(int), Path(), (slice(2), ...), range(2), float
    assert heddle.result([meet(*shared), meet(*shared)]) == [None, None]


def test_an_array_of_another_library_is_ordered_by_its_memory(rt: heddle.Runtime) -> None:
    class Foreign:
        def __init__(self, values: Any) -> None:
            self.values = values

        def __dlpack_device__(self) -> Any:
            return self.values.__dlpack_device__()

        def __dlpack__(self, stream: None = None) -> Any:  # from before version 1
            return self.values.__dlpack__()

    x, y = np.zeros(4), np.zeros(4)
    with Gate() as gate:
        add(1, x)
        task(lambda foreign, _: foreign.values.fill(2))(Foreign(x[1::2]), gate.future)
        add(x, y)
        add(1, np.zeros(1)).result()
    heddle.wait()
    assert y.tolist() == [1, 2, 1, 2]


def test_commuting_tasks_may_overtake(rt: heddle.Runtime) -> None:
    @task
    def accumulate(x: In, total: Commute) -> None:
        total += x

    late, total = np.ones(1), np.zeros(1)
    with Gate(late):
        accumulate(late, total)
        accumulate(np.ones(1), total).result(PATIENCE)
    heddle.wait()
    assert total[0] == 2


def test_a_mapped_file_and_a_read_only_array(rt: heddle.Runtime, tmp_path: Path) -> None:
    add(3, np.memmap(tmp_path / "x", float, "w+", shape=(4,)))
    heddle.wait()
    stored, y = np.memmap(tmp_path / "x", float, "r"), np.zeros(4)
    add(stored, y)
    with pytest.raises(ValueError, match="argument 2 of task 'add' is read-only"):
        add(y, stored)
    heddle.wait(y)
    assert (y == 3).all()


def test_an_array_is_released_after_its_last_task(rt: heddle.Runtime) -> None:
    x = np.zeros((4, 4))
    alive = weakref.ref(x)
    with Gate(x):
        last = add(1, x[1:])
        del x
        gc.collect()
        assert alive() is not None
    last.result()
    assert alive() is None


def test_a_closure_is_released_after_its_last_task(rt: heddle.Runtime) -> None:
    def sum_up(x: Any) -> Any:
        return task(lambda order: x.sum(), name="".join(["su", "m"]))(order)

    order, x = np.zeros(1), np.ones(4)
    alive = weakref.ref(x)
    with Gate(order):
        total = sum_up(x)
        del x
        gc.collect()
        assert alive() is not None
    assert total.result() == 4 and alive() is None
    assert sum_up(np.ones(2)).result() == 2


def test_a_loop_of_large_temporaries_is_held_back(rt: heddle.Runtime) -> None:
    order, most = np.zeros(1), 0
    alive: list[weakref.ref[Any]] = []
    for _ in range(100):
        untouched = np.frombuffer(mmap.mmap(-1, 1 << 28), np.uint8)
        alive.append(weakref.ref(untouched))
        task(lambda *arrays: None)(untouched, order)
        most = max(most, sum(each() is not None for each in alive))
    assert most <= 12


def test_new_arrays_may_take_the_place_of_old_ones(rt: heddle.Runtime) -> None:
    total = np.zeros(1)
    for i in range(300):
        future = add(np.full(1 + i % 3, i)[:1], total)
        if i % 7 == 0:
            future.result()
    heddle.wait()
    assert total[0] == sum(range(300))
