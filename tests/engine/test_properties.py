"""What holds for any input."""

import copy
from dataclasses import fields, replace
from functools import cache
from itertools import groupby

import msgspec
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from floortrack import Frame, Settings, Tracker
from floortrack.evaluation.simulator.simulation import simulate
from tests.engine.odd import SCENE, assert_valid, odd_steps
from tests.engine.stage import ROOM, START, film, scene, stroller, track

SCENARIOS = ["shop", "corridor", "forklifts", "hoist", "highway"]
EXTREMES = Settings(confirm_s=0, coast_s=600, memory_s=3600, smoothing_s=10)


@cache
def recorded(name):
    simulation = simulate(name, seed=11, seconds=6)
    steps = groupby(simulation.frames(), lambda frame: int(frame.time * simulation.scenario.fps))
    return simulation.scene, [list(frames) for _, frames in steps]


def run(site, steps):
    tracker = Tracker(site)
    output = [tracker.update(frames) for frames in steps]
    assert len(output[-1])
    return output


def assert_identical(ours, theirs, but=()):
    for a, b in zip(ours, theirs, strict=True):
        for field in fields(a):
            if field.name not in but:
                np.testing.assert_equal(getattr(a, field.name), getattr(b, field.name), field.name)


@pytest.mark.filterwarnings("ignore:left out boxes")
@pytest.mark.parametrize("settings", [Settings(), EXTREMES], ids=["default", "extreme"])
@pytest.mark.parametrize("seed", [*range(15), 28, 100, 101, 153, 248, 290, 316, 419])
def test_output_is_valid_for_any_input(seed, settings):
    tracker, latest = Tracker(SCENE, settings), -np.inf
    for frames in odd_steps(seed):
        tracks = tracker.update(frames)
        assert_valid(tracks)
        latest = max(latest, *(frame.time for frame in frames))
        assert tracks.time == latest
        assert len(tracks.matches) == sum(len(frame.boxes) for frame in frames)
    assert np.isfinite(list(tracker.camera_noise().values())).all()


@pytest.mark.filterwarnings("ignore:left out boxes")
@pytest.mark.parametrize("seed", range(12))
def test_tracking_recovers_from_any_boxes(seed):
    tracker = Tracker(SCENE)
    for k, frames in enumerate(odd_steps(seed)):
        tracker.update([msgspec.structs.replace(f, time=START - 100 + k / 10) for f in frames])
    last = [tracker.update(frames) for frames in film(stroller, 3)][-1]
    np.testing.assert_allclose(last.positions, [(-0.1, 0.5, 0)], atol=0.15)


def test_unusable_boxes_are_left_out_with_a_warning():
    steps, tracker = film(stroller, 1), Tracker(scene())
    bad = [[np.nan, 0, 5, 5], [9, 9, 9, 20], [50, 50, 10, 10], [0, 0, np.inf, 5]]
    for frames in steps:
        first = Frame("c0", frames[0].time, np.vstack([bad, frames[0].boxes]), np.full(5, 0.9))
        with pytest.warns(UserWarning, match="left out boxes"):
            last = tracker.update([first, *frames[1:]])
    assert last.matches.tolist() == [-1] * 4 + [0] * 4
    np.testing.assert_array_equal(last.positions, track(steps)[-1].positions)


@pytest.mark.parametrize("count", [1, 4])
def test_a_heap_of_boxes_on_one_spot(count):
    tracker = Tracker(scene())
    for frames in film(stroller, 0.3, cameras=ROOM[:count]):
        heaps = [Frame(f.camera, f.time, np.repeat(f.boxes, 300, axis=0)) for f in frames]
        assert_valid(tracker.update(heaps))


@pytest.mark.parametrize("name", SCENARIOS)
def test_deterministic_causal_and_leaves_its_input_alone(name):
    site, steps = recorded(name)
    before, whole = copy.deepcopy(steps), run(site, steps)
    tracker, half = Tracker(site), len(steps) // 2
    at_the_time = [copy.deepcopy(tracker.update(frames)) for frames in steps[:half]]
    assert_identical(whole[:half], at_the_time)
    for a, b in zip(before, steps, strict=True):
        np.testing.assert_equal(*([msgspec.structs.astuple(f) for f in s] for s in (a, b)))


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_order_of_boxes_and_cameras_does_not_matter(name):
    (site, steps), rng = recorded(name), np.random.default_rng(0)

    def shuffled(frame):
        order, labels = rng.permutation(len(frame.boxes)), frame.categories
        return Frame(
            frame.camera,
            frame.time,
            frame.boxes[order],
            frame.scores[order],
            labels if isinstance(labels, str) else [labels[i] for i in order],
            None if frame.embeddings is None else frame.embeddings[order],
        )

    mixed = [[shuffled(frames[i]) for i in rng.permutation(len(frames))] for frames in steps]
    reversed_site = replace(site, cameras=site.cameras[::-1])
    assert_identical(run(site, steps), run(reversed_site, mixed), but=["matches"])


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.parametrize(
    ("angle", "shift"),
    [(0, (-31.7, 12.3, 0)), (2.1, (0, 0, 0)), (-0.7, (683_412.5, 9_247_881.25, 0))],
    ids=["moved", "turned", "UTM"],
)
def test_the_tracks_move_with_the_world(name, angle, shift):
    (site, steps), turn = recorded(name), Rotation.from_euler("z", angle).as_matrix()
    cameras = tuple(
        replace(eye, position=turn @ eye.position + shift, rotation=turn @ eye.rotation)
        for eye in site.cameras
    )
    for ours, moved in zip(
        run(site, steps), run(replace(site, cameras=cameras), steps), strict=True
    ):
        assert len(ours) == len(moved)
        if len(ours):
            apart = cdist(ours.positions, (moved.positions - shift) @ turn)
            assert apart.min(axis=1).max() < 0.02
            velocities = moved.velocities[apart.argmin(axis=1)] @ turn
            np.testing.assert_allclose(velocities, ours.velocities, atol=0.1)
