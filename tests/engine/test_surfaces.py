"""Ramps, stairs and levels."""

from dataclasses import replace

import numpy as np
import pytest

from floortrack import Frame, Tracker
from floortrack.calibration.ground import Ground
from floortrack.calibration.scene.motion import Motion
from tests.calibration.test_ground import slab
from tests.engine.stage import (
    START,
    between,
    camera,
    errors,
    film,
    identities,
    person,
    ring,
    scene,
    shoot,
    solid,
    track,
)

RAMP = (slab("ramp", (0, 12), (-2, 2), (0, 1)),)
STAIRS = slab("stairs", (0, 6), (-1.25, 1.25), (0, 3))
MEZZANINE = slab("mezzanine", (6, 14), (-4, 4), (3, 3))
HALL = STAIRS, MEZZANINE
ABOVE = (camera("above", (-7, 0, 9), (5, 0, 1.5)),)


def climbing(t):
    x = -3 + t
    return x, 0.2, np.clip(x / 2, 0, 3)


def filmed(cast, seconds, cameras, surfaces, fps=10):
    """Each camera sees those whose waists no surface hides."""
    ground, rng = Ground(surfaces, min(c.position[2] for c in cameras)), np.random.default_rng(0)

    def frame(eye, t):
        seen = [b for b in cast(t) if not ground.hides(eye.position, b.points.mean(axis=0))]
        return shoot(eye, seen, t, rng, 0.01)

    return [[frame(eye, t) for eye in cameras] for t in np.arange(seconds * fps) / fps]


def test_one_camera_places_someone_on_a_ramp():
    eye = (camera("c", (-6, 0, 4), (5, 0, 0)),)

    def path(t):
        return -2 + t, 0.5, max(t - 2, 0) / 12

    steps = film(lambda t: [person(*path(t))], 13, cameras=eye)
    assert np.percentile(errors(track(steps, eye, surfaces=RAMP), path), 90) < 0.3
    assert np.linalg.norm(track(steps, eye)[-1].positions[0] - path(13)) > 1.5


@pytest.mark.parametrize("fps", [2, 10])
@pytest.mark.parametrize("way", [1, -1], ids=["up", "down"])
def test_someone_keeps_their_id_from_the_floor_to_a_mezzanine(way, fps):
    def path(t):
        return climbing(t if way > 0 else 14 - t)

    steps = filmed(lambda t: [person(*path(t))], 14, ABOVE, HALL, fps)
    output = track(steps, ABOVE, surfaces=HALL)
    assert errors(output, path).max() < 0.7
    assert between(output, 7)[0].velocities[0, 2] == pytest.approx(way / 2, abs=0.2)


def test_two_people_above_one_another_stay_two():
    cameras = (*ABOVE, camera("under", (13.5, -3.5, 2.7), (8, 0, 0.5)))
    steps = filmed(lambda t: [person(8 + t / 3, 2.5, z) for z in (0, 3)], 8, cameras, HALL)
    output = track(steps, cameras, surfaces=HALL)
    assert len(identities(output)) == 2
    assert all(sorted(tracks.positions[:, 2].round(3)) == [0, 3] for tracks in between(output, 1))
    assert next(t for t in output[-1] if t.position[2] > 1).cameras == ("above",)


def test_cameras_that_a_level_blinds_do_not_deny_who_is_under_it():
    deck = (slab("deck", (-6, 6), (-6, 6), (3, 3)),)
    cameras = (*ring(4, radius=5, height=9), camera("under", (-5, 0, 2.7)))
    steps = filmed(lambda t: [person(0, 0)], 3, cameras, deck)
    assert errors(track(steps, cameras, surfaces=deck), lambda t: (0, 0, 0)).max() < 0.3


def test_a_basement_is_tracked_by_a_camera_in_it():
    basement, eye = (
        (slab("low", (-9, 9), (-9, 9), (-4, -4)),),
        (camera("c", (-7, 0, -1), (0, 0, -4)),),
    )
    steps = film(lambda t: [person(0, t / 2, -4)], 4, cameras=eye)
    assert errors(track(steps, eye, surfaces=basement), lambda t: (0, t / 2, -4)).max() < 0.3


def test_someone_who_climbs_on_from_the_side_is_soon_on_the_platform():
    platform, cameras = (slab("stage", (0, 5), (-3, 3), (0.6, 0.6)),), ring(4, height=5)

    def path(t):
        return -2 + t / 2, 0, 0.6 * (t >= 4)

    output = track(
        film(lambda t: [person(*path(t))], 9, cameras=cameras), cameras, surfaces=platform
    )
    assert errors(output, path, after=5.5).max() < 0.2


def test_a_thing_of_unknown_size_stands_on_the_first_surface_in_its_line_of_sight():
    crate = solid(9, 1, 3, size=(0.6, 0.6, 0.9), label="crate")
    output = track(filmed(lambda t: [crate], 3, ABOVE, HALL), ABOVE, surfaces=HALL)
    assert errors(output, lambda t: (9, 1, 3)).max() < 0.5


def test_a_cuboid_is_put_on_the_level_of_its_base():
    tracker, eye = Tracker(scene(ABOVE, surfaces=HALL)), ABOVE[0]
    centres = (np.array([[9, 2, 0.9], [9, 2, 3.9]]) - eye.position) @ eye.rotation
    cuboids = np.c_[centres, np.tile([0.5, 0.5, 1.8], (2, 1)), np.full((2, 4), np.nan)]
    for t in np.arange(20) / 10:
        tracks = tracker.update(
            [Frame(eye.uid, START + t, np.full((2, 4), np.nan), cuboids=cuboids)]
        )
    assert sorted(tracks.positions[:, 2].round(3)) == [0, 3]


@pytest.mark.parametrize("change", ["reordered", "moved", "restored"])
def test_tracks_stay_on_their_level_when_the_scene_changes(change):
    before, steps = scene(ABOVE, surfaces=HALL), filmed(lambda t: [person(9, 1, 3)], 4, ABOVE, HALL)
    tracker, motion = Tracker(before), Motion(1j, 20) if change == "moved" else Motion()
    first = [tracker.update(frames) for frames in steps[:20]][-1]
    after = motion.scene(replace(before, surfaces=HALL[::-1]))
    if change == "restored":
        saved, tracker = tracker.save(), Tracker(after)
        tracker.restore(saved)
    else:
        tracker.set_scene(after)
    for frames in steps[20:]:
        tracks = tracker.update(frames)
        assert tracks.ids == first.ids
        assert tracks.positions[0] == pytest.approx([*motion.places([9, 1]), 3], abs=0.3)


def test_surfaces_where_nobody_goes_change_nothing():
    steps, far = film(lambda t: [person(-3 + t, 0.5)], 5), (slab("far", (80, 90), (0, 9), (3, 3)),)
    for flat, other in zip(track(steps), track(steps, surfaces=far), strict=True):
        np.testing.assert_allclose(other.positions, flat.positions, atol=1e-9)
