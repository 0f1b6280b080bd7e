"""Calibration on ramps and levels, and finding those that a scene does not state."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import shapely
from PIL import Image

from floortrack.calibration.coverage import floor_coverage, person_boxes
from floortrack.calibration.ground import Surface
from floortrack.calibration.scene.files import load_scene, save_scenes
from floortrack.calibration.solvers.people.sightings import inverted
from floortrack.calibration.solvers.pose import angle_between
from floortrack.calibration.solvers.relief.faults import find_faults
from floortrack.common.errors import InputError
from floortrack.evaluation.recording import read_recording
from floortrack.evaluation.simulator.simulation import simulate
from floortrack.tracker.frame import Frame
from floortrack.tracker.health.auto import Newcomer, calibrate_site
from floortrack.tracker.health.check import check
from floortrack.tracker.health.footage import Collector
from floortrack.tracker.health.refine import refine
from floortrack.tracker.health.watch import CameraWatch
from floortrack.tracker.io.wire.camera_messages import encode_frame
from floortrack.tracker.pipeline import Pipeline
from tests.calibration.rigs import FLOOR, aimed, calibrate, knocked, room


def level(uid, x, y, z):
    return {"uid": uid, "points": [[x[i], y[j], z] for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))]}


GALLERY = {
    "floor": [14, 16],
    "surfaces": [
        level("gallery", (0, 14), (10, 16), 3),
        {"uid": "stairs", "points": [[1, 4.5, 0], [3.5, 4.5, 0], [3.5, 10, 3], [1, 10, 3]]},
    ],
    "cameras": [
        {"uid": "east", "at": [13.7, 0.3, 6.5], "looks_at": [7, 7], "fov": 95},
        {"uid": "west", "at": [0.3, 0.3, 6.5], "looks_at": [6, 7], "fov": 95},
        {"uid": "south", "at": [7, 0.3, 6.5], "looks_at": [7, 8], "fov": 95},
        {"uid": "upper-w", "at": [0.3, 15.7, 6.5], "looks_at": [6, 13, 3]},
        {"uid": "upper-e", "at": [13.7, 15.7, 6.5], "looks_at": [8, 13, 3]},
    ],
    "crowds": [
        {"count": 7, "pause_s": 1, "places": [[5, 3], [12, 4], [6, 9], [12, 9], [8, 13]]},
        {
            "count": 7,
            "pause_s": 1,
            "places": [[3, 12, 3], [12, 11.5, 3], [4, 15, 3], [11, 15, 3], [5, 3]],
        },
    ],
}
STAGE = {
    "floor": [14, 8],
    "surfaces": [level("stage", (8, 14), (0, 8), 0.8)],
    "cameras": [{"uid": "door", "at": [-2, 4, 4], "looks_at": [6, 4]}],
    "crowds": [
        {"count": 4, "pause_s": 1, "places": [[2, 0.6], [2, 7.4], [7, 1], [7, 7]]},
        {"count": 3, "pause_s": 1, "places": [[9, y, 0.8] for y in (1, 7)] + [[13, 4, 0.8]]},
    ],
}


@cache
def site(name):
    """The true scene, and its frames."""
    simulation = simulate(
        {"gallery": GALLERY, "stage": STAGE}.get(name, name), 0, seconds=60, fps=4
    )
    return simulation.true_scene, list(simulation.frames())


def faults_of(scene, frames, *uids):
    collector = Collector(scene)
    for frame in frames:
        collector.add(frame)
    footage = {uid: reel.footage() for uid, reel in collector.reels.items()}
    cameras = [camera for camera in scene.cameras if camera.uid in uids or not uids]
    return find_faults(cameras, footage, scene.ground, scene.area)


def raised(scene, metres):
    first, *rest = scene.surfaces
    points = tuple((x, y, z + metres) for x, y, z in first.points)
    return replace(scene, surfaces=(replace(first, points=points), *rest))


def moved(findings):
    return [verdict.camera for verdict in findings.verdicts if verdict.status != "ok"]


def z_of(fault, x, y):
    assert shapely.Polygon(fault.surface.points).contains(shapely.Point(x, y))
    return fault.surface.plane @ [x, y, 1]


def test_matrices_are_inverted_as_lapack_does():
    roots = np.random.default_rng(0).normal(size=(50, 4, 4))
    matrices = roots @ roots.mT + np.diag([1e-4, 1e-4, 70, 200])
    assert inverted(matrices) == pytest.approx(np.linalg.inv(matrices), rel=1e-6, abs=1e-9)


def test_people_on_stated_surfaces_accuse_nothing():
    scene, frames = site("gallery")
    findings = check(scene, lambda: frames)
    assert moved(findings) == findings.faults == []
    assert all(verdict.residual_m < 0.1 for verdict in findings.verdicts)
    assert refine(findings, everything=True).scene.cameras == scene.cameras


def test_the_watch_stands_on_the_ground_too():
    scene, frames = site("gallery")
    watch = CameraWatch(scene)
    changes = [h for s in Pipeline(scene).run(frames) for h in watch.update(s.frames, s.tracks)]
    assert "moved" not in {health.status for health in changes}
    assert all(health.shared_boxes > health.boxes / 2 for health in watch.health().values())


@pytest.mark.parametrize("degrees", [(3, 0, 0), (10, 100, 0)])
def test_a_knocked_camera_upstairs_is_mended_and_the_ground_is_not_blamed(degrees):
    true, frames = site("gallery")
    findings = check(knocked(true, 3, degrees), lambda: frames)
    assert (moved(findings), findings.faults) == (["upper-w"], [])
    found = refine(findings).scene.cameras[3]
    assert angle_between(found, true.cameras[3]) < 0.7
    assert found.position == pytest.approx(true.cameras[3].position, abs=0.15)


def test_a_new_camera_is_placed_by_people_on_a_slope():
    ramp = Surface("ramp", "", ((-5, -5, 1), (19, -5, 3), (19, 13, 3), (-5, 13, 1)))
    cameras = [replace(c, position=c.position + np.array([0, 0, 2])) for c in room().cameras]
    scene = replace(room(), cameras=tuple(cameras), surfaces=(ramp,))
    frames = walk(scene, lambda xy: scene.ground.heights(1, xy))
    (found,) = calibrate_site(frames, [Newcomer(cameras[3], lens_known=True)], scene).sites
    assert found.cameras[3].position == pytest.approx(cameras[3].position, abs=0.15)


def walk(scene, height, size=lambda xy: np.ones(len(xy)), shown=lambda xy: np.ones(len(xy))):
    """Eight people crossing the room, whose ground, size and share in view go by their places."""
    random, frames = np.random.default_rng(0), []
    phases, rates = random.uniform(0, 6, (8, 2)), random.uniform(0.2, 0.35, (8, 2))
    for time in np.arange(240) / 4:
        xy = np.array([5.5, 4.5]) + np.array([3.5, 3]) * np.sin(rates * time + phases)
        feet = np.column_stack([xy, height(xy)])
        for camera in scene.cameras:
            # A smaller person looks like one of usual size who is farther along the same ray.
            boxes = person_boxes(
                camera, camera.position + (feet - camera.position) / size(xy)[:, None]
            )
            boxes[:, 3] -= (1 - shown(xy)) * (boxes[:, 3] - boxes[:, 1])
            boxes = (boxes + random.normal(0, 2, boxes.shape))[camera.sees(feet)]
            frames.append(Frame(camera.uid, time, np.clip(boxes, 0, np.tile(camera.resolution, 2))))
    return frames


def test_an_unstated_gallery_is_found_and_no_camera_is_moved_for_it():
    true, frames = site("gallery")
    scene = replace(true, surfaces=())
    findings = check(scene, lambda: frames)
    gallery, stairs = sorted(findings.faults, key=lambda fault: fault.surface.sloped)
    assert z_of(gallery, 7, 13) == pytest.approx(3, abs=0.15)
    assert z_of(stairs, 2.3, 7.25) == pytest.approx(1.5, abs=0.4)
    assert {"upper-w", "upper-e"} < set(gallery.cameras) and gallery.proof == "contrast"
    assert "moved" not in {verdict.status for verdict in findings.verdicts}
    assert refine(findings, everything=True).scene.cameras == scene.cameras


def test_an_unstated_ramp_bends_no_camera():
    ends = [{"at": [x, 2.5, 5.5], "looks_at": [10, 2.5], "fov": 70} for x in (-4, 24)]
    side = {"at": [10, -6, 5], "looks_at": [10, 2.5], "fov": 100}
    simulation = simulate("ramp", 0, seconds=60, fps=4, cameras=[*ends, side])
    scene, frames = replace(simulation.true_scene, surfaces=()), list(simulation.frames())
    findings = check(scene, lambda: frames)
    assert z_of(findings.faults[0], 10, 2.5) == pytest.approx(0.5, abs=0.15)
    assert moved(findings) == [] and findings.faults[0].proof != "heights"
    assert refine(findings, everything=True).scene.cameras == scene.cameras


def test_a_knocked_camera_and_an_unstated_gallery_are_both_found():
    true, frames = site("gallery")
    findings = check(knocked(replace(true, surfaces=()), 0, (0, 3, 0)), lambda: frames)
    assert [v.camera for v in findings.verdicts if v.status == "moved"] == ["east"]
    assert z_of(findings.faults[0], 7, 13) == pytest.approx(3, abs=0.15)
    assert shapely.Polygon(findings.faults[0].surface.points).area > 14 * 6 * 2 / 3


@pytest.mark.parametrize(("metres", "uids"), [(0.5, ()), (-0.4, ()), (-0.8, ("upper-e",))])
def test_a_wrong_height_is_corrected(metres, uids):
    true, frames = site("gallery")
    (fault,) = faults_of(raised(true, metres), frames, *uids)
    assert fault.surface.uid == "gallery" and "correct it" in fault.detail
    assert np.array(fault.surface.points) == pytest.approx(
        np.array(true.surfaces[0].points), abs=0.25
    )


def test_one_camera_finds_a_stage_unless_it_is_outside_the_area():
    true, frames = site("stage")
    (fault,) = faults_of(replace(true, surfaces=()), frames)
    assert z_of(fault, 10.5, 4) == pytest.approx(0.8, abs=0.25)
    assert faults_of(true, frames) == []
    assert (
        faults_of(replace(true, surfaces=(), area=((0, 0), (7, 0), (7, 8), (0, 8))), frames) == []
    )


def test_one_camera_finds_a_ramp_but_cannot_tell_it_from_a_tilt():
    true, frames = site("ramp")
    (fault,) = faults_of(replace(true, surfaces=()), frames)
    assert [z_of(fault, x, 2.5) for x in (7, 15)] == pytest.approx([0.25, 0.92], abs=0.3)
    (tilted,) = faults_of(knocked(true, 0, (5, 0, 0)), frames)
    assert fault.proof == tilted.proof == "heights" and "Either its tilt" in tilted.detail
    assert faults_of(true, frames) == []


@pytest.mark.parametrize("cameras", [1, 4])
def test_hidden_legs_and_children_are_not_ground_but_a_pit_is(cameras):
    scene = replace(room(), cameras=room().cameras[:cameras])

    def beyond(value, otherwise=1.0):
        return lambda xy: np.where(xy[:, 0] > 6, value, otherwise)

    for share in (0.6, 0.85):
        assert faults_of(scene, walk(scene, beyond(0, 0), shown=beyond(share))) == []
    children = walk(scene, beyond(0, 0), size=lambda xy: np.where(np.arange(8) < 3, 0.7, 1))
    assert faults_of(scene, children) == []
    sunken = walk(scene, lambda xy: -np.clip(xy[:, 0] - 5, 0, 1.5) * 0.7)
    assert min(min(fault.rise_m) for fault in faults_of(scene, sunken)) == pytest.approx(
        -1, abs=0.4
    )


@pytest.mark.parametrize(
    "name", ["cepdof-lunch1", "cmc2-frcnn", "mot17-04", "pets-1cam", "pets-5cam", "terrace-detr"]
)
def test_flat_real_floors_are_left_in_peace(shared, name):
    recording = read_recording(shared / "recordings" / name)
    assert faults_of(recording.scene, recording.frames()) == []


def test_coverage_has_a_layer_for_each_level():
    scene = replace(site("gallery")[0], area=((0, 0), (14, 0), (14, 16), (0, 16)))
    coverage = floor_coverage(replace(scene, cameras=scene.cameras[3:]))
    assert coverage.floor[1].sum() * coverage.cell_area == pytest.approx(84 + 2.5 * 1.8, rel=0.04)
    assert coverage.views[:, 122, 65].tolist() == [0, 2]  # at x = 7, y = 13


def test_the_command_offers_an_entry_that_mends_the_scene(tmp_path):
    true, frames = site("stage")
    scene, boxes, picture = (tmp_path / name for name in ("scene.json", "boxes.jsonl", "door.png"))
    save_scenes([replace(true, surfaces=())], scene)
    boxes.write_bytes(b"\n".join(map(encode_frame, frames)))
    text = calibrate("check", scene, boxes, "-o", tmp_path)
    (entry,) = (json.loads(line) for line in text.splitlines() if line.startswith("  {"))
    (reported,) = json.loads((tmp_path / "report.json").read_text())["ground"]
    assert reported["surface"]["points"] == entry["points"] and reported["cameras"] == ["door"]
    scene.write_text(json.dumps(json.loads(scene.read_text())[0] | {"surfaces": [entry]}))
    assert "Ground:" not in calibrate("check", scene, boxes, "-o", tmp_path)

    save_scenes([true], scene)
    Image.new("RGB", (640, 360)).save(picture)
    calibrate("check", scene, "-o", tmp_path, "--image", picture)
    grid = np.asarray(Image.open(tmp_path / "grid-door.png"))[..., 0]
    (u, v), (_, face) = true.cameras[0].project([[9, 4.5, 0.8], [8, 4.5, 0.4]]).round().astype(int)
    assert grid[v - 1 : v + 2, u].max() > 100 > grid[face, u]


def test_points_lie_on_the_scenes_ground(tmp_path):
    camera, path, table = (
        aimed(at=(-2, -2, 5), target=(5, 4, 2)),
        tmp_path / "scene.json",
        tmp_path / "a.csv",
    )

    def solve(z, points, header="u,v,x,y"):
        deck = Surface("deck", "", tuple(map(tuple, level("", (0, 9), (0, 9), z)["points"])))
        save_scenes([replace(room(), cameras=(camera,), surfaces=(deck,))], path)
        pixels = camera.project(FLOOR + np.array([0, 0, z]))
        np.savetxt(table, np.hstack([pixels, points]), "%.3f", ",", header=header, comments="")
        calibrate("points", table, "--into", path, "-o", path, "--overwrite")
        return load_scene(path).cameras[0].position

    assert solve(1, FLOOR[:, :2]) == pytest.approx([-2, -2, 5], abs=0.01)
    with pytest.raises(InputError, match=r"line 2: .* z = 0.00 or 3.00 m"):
        solve(3, FLOOR[:, :2])
    with pytest.raises(InputError, match="mirrored"):  # which would put it 1 m above the floor
        solve(3, np.column_stack([FLOOR[:, [1, 0]], [3] * len(FLOOR)]), "u,v,x,y,z")
