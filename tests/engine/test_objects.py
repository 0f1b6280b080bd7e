"""Vehicles, unknown things, things off the floor, and 3D detections."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from floortrack import Frame
from floortrack.calibration.scene.model import ObjectClass
from tests.engine.stage import (
    ROOM,
    START,
    between,
    camera,
    car,
    edited,
    errors,
    film,
    identities,
    nearest,
    person,
    ring,
    solid,
    stroll,
    stroller,
    track,
)

YARD = ring(3, radius=22, height=8)


def turned(output, heading, period=360):
    """Degrees from a heading, in each step."""
    degrees = np.degrees([tracks.headings[0] - heading for tracks in output])
    return (degrees + period / 2) % period - period / 2


def drive(t, heading, speed=4.0):
    return (-10 + speed * t) * np.cos(heading), (-10 + speed * t) * np.sin(heading)


@pytest.mark.parametrize("label", ["Person", "PEDESTRIAN", "people"])
def test_labels_in_any_case(label):
    steps = film(stroller, 3, cameras=ROOM[:1])
    output = track(edited(steps, categories=lambda frame: label))
    np.testing.assert_array_equal(output[-1].positions, track(steps)[-1].positions)
    assert output[-1].categories == [label]


def test_cameras_that_spell_a_label_differently_see_one_object():
    steps = edited(
        film(stroller, 3), categories=lambda f: "Person" if f.camera < "c2" else "person"
    )
    assert errors(track(steps), stroll).max() < 0.15


def test_different_things_on_one_spot_stay_apart():
    def cast(t):
        return [person(0, 0), solid(0.1, 0, size=(0.6, 0.6, 1.6), label="plant")]

    assert sorted(track(film(cast, 3))[-1].categories) == ["person", "plant"]


@pytest.mark.parametrize(("width", "height"), [(0.25, 0.3), (0.6, 1.0), (2.0, 3.0)])
@pytest.mark.parametrize("count", [2, 4])
def test_an_unknown_category_learns_its_size(width, height, count):
    steps = film(lambda t: [solid(*stroll(t), size=(width, width, height), label="yak")], 6)
    output = track([frames[:count] for frames in steps])
    assert errors(output, stroll, after=2).max() < 0.1 + 0.15 * width
    assert output[-1].sizes[0, 2] == pytest.approx(height, rel=0.2)
    assert 0.8 * width < output[-1].sizes[0, 1] < 1.6 * width  # a cylinder round a square


def test_an_unknown_category_in_one_camera():
    steps = film(lambda t: [solid(*stroll(t), size=(0.5, 0.5, 0.8), label="yak")], 6, 10, ROOM[:1])
    assert errors(track(steps), stroll, after=2).max() < 0.4


@pytest.mark.parametrize("heading", [0.0, 0.8, 2.0, -2.6])
@pytest.mark.parametrize("count", [1, 3])
def test_a_moving_car(heading, count):
    steps = film(lambda t: [car(*drive(t, heading), heading)], 5, 15, YARD[:count])
    settled = between(output := track(steps, YARD), 3)
    assert errors(output, lambda t: drive(t, heading), after=3).max() < (0.3 if count > 1 else 0.7)
    assert abs(turned(settled, heading)).mean() < 3
    assert settled[-1].sizes[0] == pytest.approx((4.6, 1.8, 1.5), rel=0.1 if count > 1 else 0.15)


def test_a_lorry_is_one_track_of_its_own_length():
    def cast(t):
        return [solid(-15 + 6 * t, 0, size=(18, 2.5, 3.9), label="Truck")]

    eyes = ring(3, radius=40, height=12)
    output = track(film(cast, 5, 15, eyes), eyes)
    assert errors(output, lambda t: (-15 + 6 * t, 0), after=2).max() < 0.8
    assert output[-1].sizes[0, 0] == pytest.approx(18, rel=0.1)


@pytest.mark.parametrize("heading", [0.0, 0.5, 1.2, 2.4])
def test_a_parked_car_gets_a_steady_heading_from_its_outline(heading):
    output = track(film(lambda t: [car(2, 1, heading)], 15, 10, YARD), YARD)
    assert errors(output, lambda t: (2, 1), after=3).max() < 0.3
    assert abs(turned(between(output, 5), heading, period=180)).mean() < 8
    assert turned(between(output, 5), output[-1].headings[0]).std() < 1.5


@pytest.mark.parametrize("back", [4, 14], ids=["a little", "further than it came"])
def test_heading_does_not_flip_on_reversing(back):
    times = np.arange(0, 20, 0.01)
    speeds = np.interp(times, (3, 5, 7, 9, 7 + back / 2, 9 + back / 2), (2.5, 0, 0, -2, -2, 0))
    xs = -4 + np.cumsum(speeds) * 0.01
    output = track(film(lambda t: [car(np.interp(t, times, xs), 1)], 18, 10, YARD), YARD)
    assert errors(output, lambda t: (np.interp(t, times, xs), 1), after=2).max() < 0.5
    assert abs(turned(between(output, 2.5), 0)).max() < 12


def test_a_forklift_first_seen_reversing_ends_up_facing_the_right_way():
    """It shuttles to and fro, as far backwards as forwards but more slowly."""

    def x(t):
        return np.interp(t % 14, (0, 8, 9, 13, 14), (4, -4, -4, 4, 4))

    def cast(t):
        return [solid(x(t), 1, size=(2.8, 1.2, 2.2), label="forklift")]

    output = track(film(cast, 56, 10, YARD), YARD)
    assert abs(turned(between(output, 4, 7), np.pi)).max() < 15
    assert abs(turned(between(output, 42), 0)).max() < 15


def test_a_turning_car():
    def pose(t):
        return 8 * np.sin(t / 2), -8 * np.cos(t / 2), t / 2

    output = track(film(lambda t: [car(*pose(t))], 12, 15, YARD), YARD)
    assert errors(output, lambda t: pose(t)[:2], after=2).max() < 0.5
    assert max(abs(turned([s], (s.time - START) / 2)[0]) for s in between(output, 3)) < 15


def test_car_in_one_camera_and_truck_in_another_is_one_track():
    steps = film(lambda t: [car(*drive(t, 0))], 5, 15, YARD)
    output = track(edited(steps, categories=lambda f: "truck" if f.camera == "c0" else "car"), YARD)
    assert errors(output, lambda t: drive(t, 0), after=2).max() < 0.4
    assert {tracks.categories[0] for tracks in between(output, 2)} == {"car"}


@pytest.mark.parametrize("count", [2, 3])
def test_a_drone_gets_height_and_climb_by_triangulation(count):
    def path(t):
        return -2 + 0.5 * t, 1, 2 + 0.4 * t

    eyes = ring(count, looks_at=(0, 0, 3))
    steps = film(lambda t: [solid(*path(t), size=(0.5, 0.5, 0.3), label="Drone")], 8, 15, eyes)
    output = track(steps, eyes, classes={"drone": ObjectClass(on_floor=False)})
    assert errors(output, path, after=2).max() < 0.15
    assert output[-1].velocities[0] == pytest.approx((0.5, 0, 0.4), abs=0.12)


def test_people_on_stairs():
    def path(t):
        return -3 + 0.6 * t, 0, np.interp(t, (2, 8), (0, 2))

    steps = film(lambda t: [person(*path(t))], 10)
    output = track(steps, classes={"person": ObjectClass(on_floor=False)})
    assert errors(output, path).max() < 0.15


def lidar(eye, t, x, y, size, heading, label, rng):
    """One 3D detection, in the sensor's frame."""
    centre = (np.array([x, y, size[2] / 2]) + rng.normal(0, 0.03, 3) - eye.position) @ eye.rotation
    turn = Rotation.from_matrix(eye.rotation).inv() * Rotation.from_euler("z", heading)
    cuboid = np.array([[*centre, *size, *turn.as_quat()]])
    return Frame(eye.uid, START + t, np.full((1, 4), np.nan), None, label, cuboids=cuboid)


@pytest.mark.parametrize("cameras", [0, 2], ids=["alone", "with boxes"])
def test_3d_detections_of_a_car(cameras):
    rng = np.random.default_rng(0)
    steps = film(lambda t: [car(*drive(t, 0.7), 0.7)], 5, 10, YARD[:cameras])
    for k, frames in enumerate(steps):
        heading = 0.7 + np.pi * (k % 7 == 3)  # detectors confuse front and back
        frames.append(
            lidar(YARD[2], k / 10, *drive(k / 10, 0.7), (4.6, 1.8, 1.5), heading, "car", rng)
        )
    output = track(steps, YARD)
    assert errors(output, lambda t: drive(t, 0.7)).max() < 0.2
    assert abs(turned(between(output, 2), 0.7)).max() < 3
    assert output[-1].sizes[0] == pytest.approx((4.6, 1.8, 1.5), rel=0.06)
    assert output[-1].matches.tolist() == [0] * (cameras + 1)


def test_a_person_passes_from_boxes_to_3d_detections():
    rng, eyes = np.random.default_rng(0), [ROOM[0], camera("lidar", (0, -6, 1))]
    boxes = film(lambda t: [*stroller(t), person(0, 3)], 6, 10, eyes[:1])
    cuboids = [
        [lidar(eyes[1], t, *stroll(t), (0.5, 0.5, 1.75), 0, "person", rng)]
        for t in np.arange(60) / 10
    ]
    steps = [boxes[k] * (k < 40) + cuboids[k] * (k >= 20) for k in range(60)]
    output = track(steps, eyes)
    assert nearest(output[15], *stroll(1.5)).id == nearest(output[59], *stroll(5.9)).id
    assert len(identities(output)) == 2


def test_labels_from_a_numpy_array_come_back_as_plain_text():
    steps = edited(film(stroller, 1), categories=lambda frame: np.array(frame.categories))
    assert [type(name) for name in track(steps)[-1].categories] == [str]
