"""Sources that report only motion, or send nothing while they see nothing."""

import math
from dataclasses import replace as changed
from itertools import pairwise

import numpy as np
import pytest
from msgspec.structs import replace

from floortrack.calibration.scene.model import Feed
from floortrack.tracker.pipeline import Pipeline
from tests.stream import room
from tests.stream.hall import CAMERAS, HALL, START, view

STOPS, GOES = 4, 24


def walker(t):
    return np.array([[min(t, STOPS) + max(t - GOES, 0) - 4, 0.5]])


def film(heartbeat, seconds=28, cameras=CAMERAS, **flags):
    """Someone stands for 20 s, unreported. Empty frames come every so many tenths of a second."""
    frames = []
    for k in range(10 * seconds):
        for n, camera in enumerate(cameras):
            frame = replace(view(camera, k / 10, walker), **flags)
            if (still := k - 10 * STOPS - 5) < 0 or k >= 10 * GOES + n:
                frames.append(frame)
            elif heartbeat and (still == 0 or (still + 3 * n) % heartbeat == 0):
                frames.append(replace(frame, boxes=np.zeros((0, 4)), scores=None))
    return frames


def assert_stays(steps):
    times = [step.tracks.time - START for step in steps]
    assert max(b - a for a, b in pairwise(times)) < 0.16
    assert len({tuple(step.tracks.ids) for step in steps[5:]}) == 1
    for time, step in zip(times[5:], steps[5:], strict=True):
        assert math.dist(step.tracks.positions[0, :2], walker(time)[0]) < 0.5


@pytest.mark.parametrize("cameras", [1, 4])
@pytest.mark.parametrize("heartbeat", [1, 20, 9999, None])
def test_someone_who_stands_stays_whatever_is_sent_meanwhile(heartbeat, cameras):
    pipeline = Pipeline(changed(HALL, cameras=CAMERAS[:cameras]))
    assert_stays(list(pipeline.run(film(heartbeat, cameras=CAMERAS[:cameras], moving_only=True))))
    assert set(pipeline.faults.counts) <= {"late"}
    timing = pipeline.cameras()["a"]
    assert timing.period == pytest.approx(0.1, abs=0.01)
    assert timing.longest_lull == pytest.approx({1: 0.3, 20: 6}.get(heartbeat, math.inf), abs=0.01)


@pytest.mark.parametrize("stated", [True, False])
def test_the_scene_outranks_the_format(stated):
    scene = changed(HALL, feeds={camera.uid: Feed(moving_only=stated) for camera in CAMERAS})
    steps = list(Pipeline(scene).run(film(20, moving_only=not stated)))
    assert any(len(s.tracks) for s in steps if 10 < s.tracks.time - START < 20) == stated


def test_whoever_is_first_to_see_something_again_is_not_kept_waiting():
    pipeline = Pipeline(HALL)
    for frame in film(20, moving_only=True):
        steps = pipeline.push(frame)
        if frame.time >= START + GOES and len(frame.boxes):
            break
    assert (steps + pipeline.close_step())[-1].frames[-1].time == frame.time


def test_a_camera_that_misses_its_heartbeat_is_not_spoken_for():
    pipeline = Pipeline(HALL)
    list(pipeline.run(film(20, seconds=15, moving_only=True)))
    assert (pipeline.may_rest(5), pipeline.may_rest(7)) == (True, False)
    assert 50 < len(pipeline.rest(60)) <= 60


def test_a_source_that_sends_every_frame_has_no_lulls():
    pipeline = Pipeline(HALL)
    list(pipeline.run(film(1, seconds=3)))
    assert (pipeline.may_rest(1), pipeline.rest(60)) == (False, [])


def test_an_empty_night_takes_no_steps():
    frames = film(None, seconds=3, skips_empty=True)
    morning = [replace(frame, time=frame.time + 8 * 3600) for frame in frames]
    steps = list(Pipeline(HALL).run(frames + morning))
    assert 60 < len(steps) < 80
    assert [len(step.tracks) for step in steps if step.tracks.time < START + 3600][-1] == 0


@pytest.mark.parametrize("paused", [False, True], ids=["a lull", "a paused replay"])
def test_a_live_caller_takes_the_steps_of_a_lull_as_it_goes(paused):
    frames, pipeline = film(None, moving_only=True), Pipeline(HALL)
    early = [frame for frame in frames if frame.time < START + GOES]
    steps = [step for frame in early for step in pipeline.push(frame)]
    for seconds in range(60 if paused else 19):
        steps += pipeline.rest(seconds)
    steps += pipeline.run(frames[len(early) :])
    assert steps[-1].tracks.time == pytest.approx(frames[-1].time, abs=1e-3)
    assert steps[-1].tracks.ids == steps[10].tracks.ids
    assert sum(step.tracks.clock_step < 0 for step in steps) == paused
    if not paused:
        assert_stays(steps)


@pytest.mark.parametrize("heartbeat", [20, 9999])
def test_cameras_that_wake_while_a_slow_one_sets_the_pace_keep_their_clocks(heartbeat):
    frames, quiet_for = [], dict.fromkeys("0123", -1)
    for frame in room.film([10] * 4, seconds=30, arrival=lambda n, t: t + (n == 3)):
        quiet = (frame.time - START + 3 * int(frame.camera)) % 17 > 9
        count = quiet_for[frame.camera] = quiet_for[frame.camera] + 1 if quiet else -1
        if not quiet:
            frames.append(replace(frame, skips_empty=True))
        elif count % heartbeat == 0:
            frames.append(replace(frame, skips_empty=True, boxes=np.zeros((0, 4)), scores=None))
    pipeline, steps = room.follow([10] * 4, frames)
    assert (set(pipeline.faults.counts), len(room.identities(steps))) == ({"late"}, room.PEOPLE)
