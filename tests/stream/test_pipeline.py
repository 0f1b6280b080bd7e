"""The time stage and the engine together: one camera's trouble changes nobody's ID."""

import numpy as np
import pytest
from msgspec.structs import replace

from floortrack.evaluation.simulator.simulation import simulate
from floortrack.tracker.pipeline import Pipeline
from tests.stream.hall import CAMERAS, HALL, START, people, view, walk


def shifted(frames, seconds, since=0, until=np.inf):
    """Camera c's stamps are wrong for a while."""
    return [
        replace(f, time=f.time + seconds)
        if f.camera == "c" and since <= f.time - START < until
        else f
        for f in frames
    ]


TROUBLES = {
    "none": lambda frames: frames,
    "duplicates": lambda frames: [f for f in frames for _ in range(1 + (f.camera == "c"))],
    "a lone jump": lambda frames: shifted(frames, 3600, 2.95, 3.05),
    "a wrong clock": lambda frames: shifted(frames, -77.7),
    "a clock that jumps": lambda frames: shifted(frames, 31.4, 2.95),
    "lateness": lambda frames: sorted(frames, key=lambda f: f.time + 0.8 * (f.camera == "c")),
    "an outage": lambda frames: [
        f for f in frames if f.camera != "c" or not 1 < f.time - START < 5
    ],
    "a slow camera": lambda frames: [
        f for i, f in enumerate(frames) if f.camera != "c" or i // 4 % 5 == 0
    ],
    "staggered shutters": lambda _: [
        view(camera, k / 10 + i / 45) for k in range(60) for i, camera in enumerate(CAMERAS)
    ],
}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_everybody_keeps_their_id(trouble):
    steps = list(Pipeline(HALL).run(TROUBLES[trouble](walk())))
    assert 60 <= len(steps) <= 61
    identities = set()
    for tracks in (step.tracks for step in steps[10:]):
        apart = np.linalg.norm(
            people(tracks.time - START)[:, None] - tracks.positions[:, :2], axis=2
        )
        assert len(tracks) == 3
        assert apart.min(axis=1).max() < 0.3
        identities.add(tuple(tracks.ids[row] for row in apart.argmin(axis=1)))
    assert len(identities) == 1


def test_a_lone_walker_and_a_load_in_the_air_are_no_evidence_against_a_clock():
    recording = simulate("hoist", 203).recording
    pipeline = Pipeline(recording.scene)
    assert list(pipeline.run(recording.frames())) and not pipeline.faults.counts


@pytest.mark.parametrize("since", [0, 3])
@pytest.mark.parametrize("seconds", [1.0, 1.4, -1.0])
def test_a_clock_that_could_pass_for_a_delay_is_found_by_the_boxes(seconds, since):
    pipeline = Pipeline(HALL)
    steps = list(pipeline.run(shifted(walk(10), seconds, since)))
    offsets = [timing.offset for timing in pipeline.cameras().values()]
    assert offsets == pytest.approx([0, 0, seconds, 0], abs=0.1)
    assert pipeline.faults.counts["clock_offset"] == 1
    assert len({uid for step in steps for uid in step.tracks.ids}) == 3


def test_a_small_offset_is_given_up_when_the_clock_is_put_right():
    pipeline = Pipeline(HALL)
    list(pipeline.run(shifted(walk(14), 1.0, until=6)))
    assert pipeline.faults.counts["clock_offset"] == 1
    assert pipeline.cameras()["c"].offset == 0


@pytest.mark.parametrize("late", ["c", "abd"])
def test_slow_links_are_not_taken_for_a_wrong_clock(late):
    pipeline = Pipeline(HALL)
    list(pipeline.run(sorted(walk(10), key=lambda f: f.time + 0.8 * (f.camera in late))))
    assert set(pipeline.faults.counts) <= {"late"}


def test_a_replay_that_starts_again_gives_the_same_paths_under_new_ids():
    steps = list(Pipeline(HALL).run(walk(3) * 2))
    for first, second in zip(steps[:30], steps[30:], strict=True):
        np.testing.assert_allclose(first.tracks.positions, second.tracks.positions)
    assert len({*steps[29].tracks.ids, *steps[59].tracks.ids}) == 6


def test_a_new_scene_keeps_the_tracks():
    pipeline, frames = Pipeline(HALL), walk(4)
    before = [step for frame in frames[:82] for step in pipeline.push(frame)]
    pipeline.set_scene(type(HALL)("hall", "Hall", CAMERAS[1:]))
    after = list(pipeline.run(frames[82:]))
    assert len(before[-1].tracks) == 3
    assert set(after[-1].tracks.ids) == set(before[-1].tracks.ids)
