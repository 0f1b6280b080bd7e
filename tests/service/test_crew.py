"""The thread that scenes share, and those that work beside it."""

import sys
import time
from collections import Counter
from math import inf
from threading import Event, get_ident
from types import SimpleNamespace

import pytest
from numba import njit
from numba.core.event import install_listener

from floortrack.common.compile_progress import CompileProgress
from floortrack.tracker.pipeline import Pipeline
from floortrack.tracker.service import watcher
from floortrack.tracker.service.courtesy import giving_way
from floortrack.tracker.service.crew import Crew, Task
from floortrack.tracker.service.mqtt.wire import Bell
from tests.calibration.rigs import knocked, room, walk
from tests.service.rig import until


@pytest.fixture
def crew():
    bell = Bell()

    def exchange(patience):
        bell.arm()
        bell.wait(None, patience())

    crew = Crew(exchange, bell.ring)
    crew.start()
    yield crew
    crew.stop()


@pytest.mark.parametrize("computing", [False, True])
def test_a_turn_that_does_not_end_holds_up_no_other_and_is_not_doubled(crew, computing):
    release, turns = Event(), Counter()

    def stuck():
        turns["stuck"] += 1
        while not (release.is_set() if computing else release.wait()):
            pass
        return inf

    def ticking():
        turns["ticking"] += 1
        return time.monotonic() + 0.01

    crew.call(slow := Task(stuck))
    until(lambda: turns["stuck"])
    crew.call(slow)
    crew.call(Task(ticking))
    try:
        until(lambda: turns["ticking"] > 5)
        assert turns["stuck"] == 1 and crew.alive
    finally:
        release.set()
    until(lambda: turns["stuck"] == 2)


def test_tasks_that_always_have_work_take_turns_on_few_threads(crew):
    turns, threads = Counter(), set()

    def busy(name):
        turns[name] += 1
        threads.add(get_ident())
        return 0.0 if turns[name] < 200 else inf

    for name in range(50):
        crew.call(Task(lambda name=name: busy(name)))
    until(lambda: turns.total() == 50 * 200)
    assert len(threads) < 25


def test_a_thread_that_gives_way_takes_no_more_than_its_share():
    began, used = time.monotonic(), time.thread_time()
    with giving_way(0.2):
        while time.thread_time() < used + 0.05:
            (lambda: None)()
    assert time.monotonic() - began > 3 * 0.05


def test_among_many_scenes_a_calm_one_waits_its_turn_and_a_knock_does_not(monkeypatch):
    monkeypatch.setattr(watcher, "_rota", SimpleNamespace(watchers=[None] * 100, add=id))
    monkeypatch.setattr(watcher, "SHARE", 1)
    pipeline, watch = Pipeline(room()), watcher.Watcher(room())

    def statuses(frames):
        for step in (step for frame in frames for step in pipeline.push(frame)):
            watch.turns = pipeline.tracker.camera_turns()
            watch.submit(step)
            watch.catch_up()
        return [verdict.status for verdict in watch.health.values()]

    assert statuses(walk(room(), 0, 20)) == ["unknown"] * 4
    rolled = knocked(room(), 3, degrees=(0, 0, 2))
    assert statuses(walk(rolled, 20, 50)) == ["ok", "ok", "ok", "moved"]


def test_compiling_tells_its_progress_and_only_of_its_package(monkeypatch):
    module = type(sys)("made.up")
    vars(module)["njit"] = njit
    exec("inner = njit(lambda: 1)\nouter = njit(lambda: inner() + 1)", vars(module))
    monkeypatch.setitem(sys.modules, "made.up", module)
    told = []
    with install_listener("numba:compile", CompileProgress("made", told.append)):
        assert njit(lambda: 0)() == 0 and not told
        assert module.outer() == 2
    assert told == [0, 50, 100]
