"""The block: threads, signals, exits, and what it shows."""

import concurrent.futures
import contextvars
import html
import os
import signal
import threading
from pathlib import Path
from typing import Any

import heddle
import numpy as np
import pytest
import threadpoolctl
from heddle import InOut, task
from support import CORES, PATIENCE, Gate, add, run_script


def test_options(tmp_path: Path) -> None:
    path = tmp_path / 'it\'s a "trace", too'
    with heddle.runtime("lws", trace=path, device_memory="1GiB", **CORES) as rt:
        assert [worker.kind for worker in rt.workers] == ["cpu", "cpu"]
    assert rt.trace and rt.trace.path == path and path.exists()
    with pytest.raises(ValueError, match="cpus"), heddle.runtime(cpu=1):
        pass
    assert "lws" in heddle.policies()


def test_nested_blocks_keep_order(rt: heddle.Runtime) -> None:
    x = np.ones(1)
    for options in {}, {**CORES, "cpus": 1}:
        add(x, x)
        with heddle.runtime(**options) as inner:
            assert len(inner.workers) == (1 if options else 2)
            add(1, x)
        assert x[0] == (7 if options else 3)
    assert isinstance(add(1, x), heddle.Future)


def test_context_variables_reach_the_body(rt: heddle.Runtime) -> None:
    divide = task(lambda x: 1 / x)
    with Gate() as gate:
        with np.errstate(divide="raise"):
            strict = task(lambda x, _: 1 / x)(np.zeros(1), gate.future)
        with np.errstate(divide="ignore"):
            assert np.isinf(divide(np.zeros(1)).result()).all()
    with pytest.raises(FloatingPointError):
        strict.result()


def test_a_body_has_a_context_of_its_own(rt: heddle.Runtime) -> None:
    variable: contextvars.ContextVar[Any] = contextvars.ContextVar("variable")
    swap = task(lambda: variable.set(None).old_value)
    seen = []
    for value in 1, True, 1.0:
        variable.set(value)
        seen += [swap(), swap()]
    assert repr(heddle.result(seen)) == "[1, 1, True, True, 1.0, 1.0]"


def test_a_bodys_context_is_outside_the_block(rt: heddle.Runtime) -> None:
    @task
    def use_a_thread(x: InOut) -> Any:
        with heddle.runtime(cpus=1) as inner, concurrent.futures.ThreadPoolExecutor(1) as pool:
            return len(inner.workers), pool.submit(contextvars.copy_context().run, add, 1, x).result()

    x = np.zeros(1)
    assert use_a_thread(x).result() == (2, None) and x[0] == 1


def test_a_worker_keeps_its_thread_state(rt: heddle.Runtime) -> None:
    local = threading.local()
    task(lambda: setattr(local, "mark", 1), on=0)().result()
    assert task(lambda: local.mark, on=0)().result() == 1


def test_blas_has_one_thread_in_a_block() -> None:
    def threads() -> set[int]:
        return {each["num_threads"] for each in threadpoolctl.threadpool_info() if each["user_api"] == "blas"}

    with threadpoolctl.threadpool_limits(2):
        before = threads()
        with heddle.runtime(**CORES):
            assert task(threads)().result() == {1}
        assert threads() == before


def test_threads_share_a_runtime_past_a_small_window() -> None:
    shared, own = np.zeros(1), np.zeros((4, 1))

    def submit(row: int) -> None:
        for i in range(500):
            add(1, shared)
            future = add(np.ones(1), own[row])
            if i % 50 == 0:
                future.result()

    with heddle.runtime(window=16, **CORES), concurrent.futures.ThreadPoolExecutor(4) as pool:
        for done in [pool.submit(contextvars.copy_context().run, submit, row) for row in range(4)]:
            done.result()
    assert shared[0] == 2000 and (own == 500).all()


def test_cancelling(rt: heddle.Runtime) -> None:
    x = np.zeros(1)
    with Gate(x):
        future = add(1, x)
        rt.cancel_all()
    rt.wait()
    with pytest.raises(concurrent.futures.CancelledError):
        future.result()
    add(2, x)
    rt.wait()
    assert x[0] == 2


@pytest.mark.parametrize("blocked_in", ["exit", "result", "window", "the program"])
def test_ctrl_c_cancels_even_a_running_body(blocked_in: str) -> None:
    x, inside = np.zeros(1), threading.Event()

    @task
    def endless(x: InOut) -> None:
        assert inside.wait(PATIENCE)
        os.kill(os.getpid(), signal.SIGINT)
        while True:
            pass

    # CPython 3.13 lets an interrupt in a block's final loop pass the block's handlers, so this is a function.
    def go_on_for_ever() -> None:
        while True:
            add(1, x) if blocked_in == "window" else None

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may have us ignore it
    with pytest.raises(KeyboardInterrupt), heddle.runtime(window=8, **CORES):
        endless(x)
        pending = add(1, x)
        inside.set()
        if blocked_in == "result":
            pending.result()
        if blocked_in != "exit":
            go_on_for_ever()
    signal.signal(signal.SIGINT, previous)
    assert x[0] == 0
    assert add(1, x) is None


def test_exit_drops_no_task_and_a_forked_child_calls_plainly() -> None:
    run = run_script("""
        import os, sys, heddle, numpy
        say = heddle.task(lambda x, text: print(text, flush=True))
        x = numpy.zeros(1)
        heddle.runtime().__enter__()
        if os.fork() == 0:
            sys.exit(say(x, "child"))
        assert os.wait()[1] == 0
        for i in range(200):
            say(x, i)
    """)
    assert (run.returncode, run.stdout.split()) == (0, ["child", *map(str, range(200))]), run.stderr


def test_progress(capsys: pytest.CaptureFixture[str]) -> None:
    counts: list[Any] = []
    reported = threading.Event()

    def report(ended: int, submitted: int) -> None:
        counts.append((ended, submitted))
        if submitted:
            reported.set()

    with heddle.runtime(progress=report, **CORES), Gate():
        assert reported.wait(PATIENCE)
    assert (0, 1) in counts and counts[-1] == (1, 1)
    with heddle.runtime(progress=True, **CORES):
        add(1, np.zeros(1))
    assert "1 of 1 tasks" in capsys.readouterr().err


def test_a_trace_has_tables_and_a_page() -> None:
    pytest.importorskip("pandas")
    name = '"></iframe><script>'
    with heddle.runtime(trace=True, **CORES) as rt:
        task(lambda: None, name=name)()
    assert rt.trace
    assert name in set(rt.trace.table()["codelet"])
    assert rt.trace.summary()["makespan"] > 0
    page = rt.trace._repr_html_()
    assert page.count("<") == 2 and "<canvas" in html.unescape(page)
    path = rt.trace.path
    del rt
    assert not path.exists()


def test_thousands_of_brief_tasks_go_on_past_one_that_is_held(rt: heddle.Runtime) -> None:
    """The program and the workers take turns with the GIL for these."""
    note = task(lambda log, number: log.append(number))
    logs: list[list[int]] = [[] for _ in range(8)]
    for number in range(8):
        note(logs[number], number).result()
    with Gate(logs[0]):
        for number in range(8, 10_000):
            note(logs[number % 8], number)
        heddle.wait(logs[1])
        assert (len(logs[0]), len(logs[1])) == (1, 1250)
    heddle.wait()
    assert logs == [list(range(first, 10_000, 8)) for first in range(8)]
