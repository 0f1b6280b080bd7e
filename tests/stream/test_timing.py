"""The time stage alone, with a stand-in for the engine that remembers what it was given."""

import random
from collections import Counter
from dataclasses import MISSING, fields, replace
from itertools import pairwise, product
from types import SimpleNamespace

import numpy as np
import pytest

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.files.merge import merge_frames
from floortrack.tracker.pipeline import Pipeline
from floortrack.tracker.tracks import Tracks
from tests.stream.hall import START, camera

NOTHING = np.zeros((0, 4))
SOME_CAMERA = camera("a")


class Recorder:
    carried_on = False

    def __init__(self, scene, settings):
        self.frames, self.time = [], -np.inf
        self.set_scene(scene)

    def set_scene(self, scene):
        self.uids = {camera.uid for camera in scene.cameras}

    def update(self, frames):
        assert len({frame.camera for frame in frames} & self.uids) == len(frames) > 0
        self.frames += frames
        self.time = max(self.time, *(frame.time for frame in frames))
        return Tracks(
            self.time, *[NOTHING] * (sum(f.default is MISSING for f in fields(Tracks)) - 1)
        )


@pytest.fixture(autouse=True)
def no_engine(monkeypatch):
    monkeypatch.setattr("floortrack.tracker.pipeline.Tracker", Recorder)


def scene(uids):
    return Scene("s", "s", tuple(replace(SOME_CAMERA, uid=uid) for uid in uids))


def stream(uid, fps=10, since=0.0, until=10.0, clock=0.0, delay=0.0):
    """Pairs of arrival time and frame."""
    times = (round(since + k / fps, 3) for k in range(round((until - since) * fps)))
    return [(round(t + delay, 4), Frame(uid, START + t + clock, NOTHING)) for t in times]


def arrivals(*streams):
    return [frame for _, frame in sorted((p for s in streams for p in s), key=lambda p: p[0])]


def run(frames, uids="abc"):
    pipeline = Pipeline(scene(uids))
    steps, closers = [], []
    for frame in frames:
        steps += (new := pipeline.push(frame))
        closers += [frame] * len(new)
    steps += pipeline.flush()
    return SimpleNamespace(
        steps=steps,
        times=[round(step.tracks.time - START, 3) for step in steps],
        # How much later than a step is the frame that let it out.
        waits=[round(f.time - s.tracks.time, 3) for f, s in zip(closers, steps, strict=False)],
        tracked=Counter(frame.camera for frame in pipeline.tracker.frames),
        faults=dict(pipeline.faults.counts),
        pipeline=pipeline,
    )


def every(fps, since=0, until=10):
    return [round(since + k / fps, 3) for k in range(round((until - since) * fps))]


@pytest.mark.parametrize("fps", [0.2, 1, 2, 15, 30, 60])
def test_synchronous_cameras_close_each_step_with_their_last_frame(fps):
    result = run(arrivals(*(stream(uid, fps, until=50 / fps) for uid in "abc")))
    assert result.times == every(fps, until=50 / fps)
    assert all(len(step.frames) == 3 for step in result.steps)
    assert set(result.waits[3:]) == {0}
    assert result.faults == {}


@pytest.mark.parametrize(("cameras", "fps"), [(2, 1), (4, 15), (4, 30), (100, 15), (1000, 5)])
@pytest.mark.parametrize("seed", range(3))
def test_unsynchronised_shutters_give_one_step_a_period(cameras, fps, seed):
    rng = random.Random(seed)
    phases = {str(i): rng.uniform(0, 1 / fps - 0.002) for i in range(cameras)}
    result = run(arrivals(*(stream(c, fps, p, p + 20 / fps) for c, p in phases.items())), phases)
    assert len(result.steps) in (20, 21)
    assert (result.tracked.total(), result.faults) == (20 * cameras, {})
    assert set(result.waits[3:]) == {0}


def test_steps_line_up_with_nearly_synchronous_shutters_joined_in_mid_cycle():
    frames = arrivals(stream("a"), stream("b", since=0.002), stream("c", since=0.005))[1:]
    assert all(s.tracks.time - s.frames[0].time < 0.01 for s in run(frames).steps[3:])


@pytest.mark.parametrize("phase", [0, 0.001, 0.011, 0.02, 0.03])
def test_a_slow_camera_joins_fast_ones_without_slowing_them(phase):
    slow = stream("c", 5, 3 + phase, 10 + phase)
    result = run(arrivals(stream("a", 30), stream("b", 30), slow))
    assert 300 <= len(result.steps) <= 302
    assert result.tracked == {"a": 300, "b": 300, "c": 35}
    waits = dict(zip(result.times, result.waits, strict=True))
    assert not any(wait for time, wait in waits.items() if time > 3.3)
    assert all(waits[time] == 0 for time in every(30, 3, 3.2))
    assert set(result.faults) <= {"late"}
    assert result.faults.get("late", 0) <= 2


def test_a_camera_that_starts_a_little_later_costs_the_others_no_step():
    result = run(arrivals(stream("a", since=0.6), stream("b"), stream("c")))
    assert (result.times, result.faults) == (every(10), {})


def test_steps_slow_down_when_the_fast_camera_stops():
    result = run(arrivals(stream("a", 30, until=2), stream("b", 5), stream("c", 5, 0.05, 10.05)))
    assert len([time for time in result.times if time > 5]) == 25
    assert result.pipeline.period == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize("fps", [2, 30])
def test_a_steadily_late_camera_is_used_and_not_waited_for(fps):
    result = run(arrivals(stream("a", fps), stream("b", fps, delay=0.8), stream("c", fps)))
    assert result.times == every(fps)
    assert set(result.waits[fps + 3 :]) == {0}
    assert result.tracked["b"] == 10 * fps
    assert set(result.faults) == {"late"}


@pytest.mark.parametrize("fps", [2, 30])
@pytest.mark.parametrize("early", "ac")
def test_one_early_camera_waits_for_the_rest_and_does_not_make_them_late(fps, early):
    result = run(arrivals(*(stream(uid, fps, delay=0 if uid == early else 1) for uid in "abc")))
    assert result.tracked == dict.fromkeys("abc", 10 * fps)
    assert result.times[-6 * fps :] == every(fps, since=4)
    assert all(len({frame.time for frame in s.frames}) == 1 for s in result.steps[-6 * fps :])


def test_a_camera_stops_and_returns():
    result = run(arrivals(stream("a"), stream("b"), stream("c", until=2), stream("c", since=7)))
    assert result.times == every(10)
    assert set(result.waits[25:]) == {0}
    assert all(len(step.frames) == 3 for step in result.steps[72:])
    assert (result.tracked["c"], result.faults["camera_returned"]) == (50, 1)


def test_duplicates_and_stragglers_are_dropped():
    frames = arrivals(*map(stream, "abc"))
    frames[90], frames[93] = frames[93], frames[90]
    frames[200:200] = frames[170:200]  # as a broker may after a reconnection
    frames.insert(1, frames[0])
    result = run(frames)
    assert (result.faults["duplicate"], result.faults["out_of_order"]) == (31, 1)
    assert result.times[40:] == every(10)[-len(result.times[40:]) :]
    assert {step.timeline for step in result.steps} == {0}


@pytest.mark.parametrize(
    ("index", "jump"),
    [*product([0, 1, 150, 152, 299], [3600, 5, -5.05, -3600]), (150, 0.5), (152, 1)],
)
def test_a_lone_jump_costs_one_frame(index, jump):
    frames = arrivals(*map(stream, "abc"))
    frames[index] = Frame(frames[index].camera, frames[index].time + jump, NOTHING)
    result = run(frames)
    assert result.times == every(10)
    result.faults.pop("late", None)
    assert result.faults == {"too_late" if index < 3 and jump < 0 else "time_jump": 1}


@pytest.mark.parametrize("fps", [1, 2, 30])
@pytest.mark.parametrize("wrong", "ac")
@pytest.mark.parametrize(
    ("clock", "since"), [*product([3600, -3600, -86400 * 365], [0, 5]), (17.25, 5), (2.4, 5)]
)
def test_a_steadily_wrong_clock_is_put_right(fps, wrong, clock, since):
    streams = [
        stream(uid, fps, 0, since) + stream(uid, fps, since, 15, clock)
        if uid == wrong
        else stream(uid, fps, until=15)
        for uid in "abc"
    ]
    result = run(arrivals(*streams))
    assert result.times == pytest.approx(every(fps, until=15), abs=0.002)
    assert result.faults["clock_offset"] == 1
    assert result.pipeline.cameras()[wrong].offset == pytest.approx(clock, abs=0.002)
    assert result.tracked[wrong] >= 14 * fps - 3


def test_of_two_cameras_that_disagree_the_first_in_the_scene_is_believed():
    assert run(arrivals(stream("b", clock=3600), stream("a")), "ab").times == every(10)


def test_a_clock_that_is_put_right_is_followed():
    wrong = stream("c", until=5, clock=-3600) + stream("c", since=5)
    result = run(arrivals(stream("a"), stream("b"), wrong))
    assert all(len(step.frames) == 3 for step in result.steps[60:])
    assert result.pipeline.cameras()["c"].offset == 0


def test_a_fast_camera_that_jumps_does_not_take_slow_ones_with_it():
    fast = stream("a", 30, until=5.1) + stream("a", 30, 5.1, clock=3600)
    result = run(arrivals(fast, stream("b", 1), stream("c", 1)))
    assert max(result.times) < 11
    assert result.tracked["b"] == 10


def test_a_stated_clock_offset_is_applied():
    hall = scene("ab")
    hall = replace(hall, cameras=(hall.cameras[0], replace(hall.cameras[1], clock_offset=0.25)))
    steps = list(Pipeline(hall).run(arrivals(stream("a"), stream("b", clock=0.25))))
    assert len(steps) == 100
    assert all(abs(step.frames[0].time - step.frames[1].time) < 1e-6 for step in steps)


def test_a_backlog_is_neither_a_clock_offset_nor_a_new_timeline():
    stalled = [(8.0 if 2 < at < 8 else at, frame) for at, frame in stream("c")]
    result = run(arrivals(stream("a"), stream("b"), stalled))
    assert result.times == every(10)
    assert set(result.faults) <= {"too_late", "late", "camera_returned"}
    assert result.tracked["c"] + result.faults["too_late"] == 100


@pytest.mark.parametrize("delay", [0.5, 3, 60, 1000])
@pytest.mark.parametrize("uids", ["ab", "abc"])
def test_a_camera_that_falls_behind_reads_its_true_lag_and_moves_nobody(delay, uids):
    others = (stream(uid, 2, until=delay + 20) for uid in uids if uid != "b")
    slow = stream("b", 2, until=5) + stream("b", 2, 5, 20, delay=delay)
    result = run(arrivals(slow, *others), uids)
    assert result.times == every(2, until=delay + 20)
    assert result.pipeline.cameras()["b"].lag == pytest.approx(delay, abs=0.51)
    assert not any(timing.offset for timing in result.pipeline.cameras().values())


@pytest.mark.parametrize("uids", ["a", "ab", "abc"])
@pytest.mark.parametrize("step", [-3600.05, -2.05, 1e9])
def test_the_time_of_an_empty_scene_follows_its_clocks(step, uids):
    streams = (stream(uid, until=5) + stream(uid, since=5, clock=step) for uid in uids)
    result = run(arrivals(*streams), uids)
    assert result.times == pytest.approx(every(10, 0, 5) + [t + step for t in every(10, 5)])
    assert [s.tracks.clock_step for s in result.steps] == pytest.approx(
        [0] * 50 + [step] + [0] * 49
    )
    assert result.faults == {"clock_step": 1}


@pytest.mark.parametrize("gap", [0.4, 1.4, 30, 86400])
@pytest.mark.parametrize("returning", ["abc", "b"])
def test_a_gap_in_every_camera_loses_nothing(gap, returning):
    later = (stream(uid, since=5 + gap, until=10 + gap) for uid in returning)
    result = run(arrivals(*(stream(uid, until=5) for uid in "abc"), *later))
    assert result.times == every(10, 0, 5) + every(10, 5 + gap, 10 + gap)
    assert result.tracked.total() == 150 + 50 * len(returning)
    assert {step.timeline for step in result.steps} == {0}


@pytest.mark.parametrize(("fps", "seconds"), [(2, 10), (30, 10), (10, 1), (1, 4)])
@pytest.mark.parametrize("uids", ["a", "abc"])
def test_a_replay_that_starts_again_is_followed_from_its_first_frame(fps, seconds, uids):
    result = run(arrivals(*(stream(uid, fps, until=seconds) for uid in uids)) * 3, uids)
    assert result.times == every(fps, until=seconds) * 3
    assert [step.timeline for step in result.steps[:: fps * seconds]] == [0, 1, 2]
    assert result.faults == {"new_timeline": 2}


def test_the_deadline_closes_a_step_that_a_camera_never_joins():
    pipeline = Pipeline(scene("ab"))
    first, second = arrivals(stream("a", until=0.2))
    assert (pipeline.waiting, pipeline.push(first), pipeline.waiting) == (False, [], True)
    assert [step.frames for step in pipeline.close_step()] == [[first]]
    assert (pipeline.waiting, pipeline.close_step()) == (False, [])
    assert [step.frames for step in pipeline.push(second)] == [[second]]


def test_cameras_can_be_added_and_removed_in_mid_step():
    pipeline = Pipeline(scene("ab"))
    frames = arrivals(*map(stream, "abc"))
    steps = [step for frame in frames[:151] for step in pipeline.push(frame)]
    pipeline.set_scene(scene("bc"))
    steps += pipeline.run(frames[151:])
    assert len(steps) == 100
    assert {frame.camera for frame in steps[-1].frames} == {"b", "c"}


@pytest.mark.parametrize("offset", [-0.8, 0.8, -37, 3600])
@pytest.mark.parametrize("order", ["stamps", "arrival"])
def test_one_file_with_a_stated_clock_offset_has_no_late_camera(offset, order):
    a, b, c = scene("abc").cameras
    site = Scene("s", "s", (a, replace(b, clock_offset=offset), c))
    file = arrivals(stream("a"), stream("b", clock=offset), stream("c"))
    if order == "stamps":
        file.sort(key=lambda frame: frame.time)
    pipeline = Pipeline(site)
    steps = list(pipeline.run(merge_frames([file], site)))
    assert [len(step.frames) for step in steps] == [3] * 100
    assert not pipeline.faults.counts


def test_undoing_clock_offsets_keeps_a_restart_and_holds_few_frames():
    a, b = scene("ab").cameras
    site = Scene("s", "s", (a, replace(b, clock_offset=0.8)))
    file = arrivals(stream("a")) * 2
    assert list(merge_frames([file], site)) == file
    unread = iter(file)
    next(merge_frames([unread], site))
    assert len(list(unread)) > 185


def test_one_wrong_stamp_does_not_stall_a_file_in_a_merge():
    files = [arrivals(stream(uid)) for uid in "abc"]
    files[0][0] = files[1][30] = files[2][70] = None
    for uid, file, jump in zip("abc", files, (3600, 3600, -3600), strict=True):
        file[file.index(None)] = Frame(uid, START + jump, NOTHING)
    result = run(merge_frames(files))
    assert result.times == every(10)
    assert (result.tracked.total(), result.faults["time_jump"]) == (297, 3)


@pytest.mark.parametrize("seed", range(150))
def test_whatever_the_timestamps_each_frame_is_tracked_once_or_counted(seed, monkeypatch):
    rng = random.Random(seed)
    engines = []
    monkeypatch.setattr(
        "floortrack.tracker.pipeline.Tracker",
        lambda *given: engines.append(Recorder(*given)) or engines[-1],
    )
    frames = arrivals(
        *(
            stream(
                rng.choice("abcd"),
                rng.choice([1, 5, 12]),
                since := rng.uniform(0, 10),
                since + rng.uniform(0, 10),
                rng.choice([0, 0, 0, 0.7, -3, 100]),
                rng.choice([0, 0, 0.1, 0.8, 4]),
            )
            for _ in range(rng.randint(1, 6))
        )
    ) * rng.choice([1, 2])
    for _ in range(len(frames) // rng.choice([2, 20, 1000])):
        frames.insert(rng.randrange(len(frames)), rng.choice(frames))
    pipeline, steps = Pipeline(scene("abcd")), []
    for frame in frames:
        steps += pipeline.push(frame) + (pipeline.close_step() if rng.random() < 0.02 else [])
    steps += pipeline.flush()
    dropped = sum(n for fault, n in pipeline.faults.counts.items() if fault.cost)
    assert sum(len(engine.frames) for engine in engines) + dropped == len(frames)
    assert all(
        (a.timeline, a.tracks.time) < (b.timeline, b.tracks.time - b.tracks.clock_step)
        for a, b in pairwise(steps)
    )
    for engine in engines:
        for uid in "abcd":
            assert all(a < b for a, b in pairwise(f.time for f in engine.frames if f.camera == uid))
