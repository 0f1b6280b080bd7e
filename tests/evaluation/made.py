"""Small recordings with known answers, and datasets written to their published descriptions."""

import json
from itertools import product

import numpy as np

from floortrack.calibration.importers.projection import camera_from_projection
from floortrack.calibration.scene.model import Scene
from floortrack.evaluation.recording import Recording
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.frame import Frame

START = 1_767_225_600.0
K = np.array([[1200.0, 0, 960], [0, 1200, 540], [0, 0, 1]])
MOUNTS = [(-4, -4, 5), (10, -5, 4)]
PERSON = (0.4, 0.5, 1.7)


def pose(position, target=(3, 2, 0)):
    """[R|t], world to camera."""
    forward = np.subtract(target, position) / np.linalg.norm(np.subtract(target, position))
    right = np.cross(forward, [0, 0, 1]) / np.linalg.norm(forward[:2])
    rotation = np.array([right, np.cross(forward, right), forward])
    return np.column_stack([rotation, -rotation @ position])


def outline(projection, centre, extents, yaw=0.0):
    turn = np.array([[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])
    points = centre + (np.array(list(product((-0.5, 0.5), repeat=3))) * extents) @ turn.T
    image = np.column_stack([points, np.ones(8)]) @ projection.T
    pixels = image[:, :2] / image[:, 2:]
    return np.concatenate([pixels.min(axis=0), pixels.max(axis=0)])


def walkers(t):
    """Two people, 4 m apart."""
    return np.array([[0.5 * t, 0, 0], [0.5 * t, 4, 0]])


def snapshots(place=walkers, ids=lambda k: (1, 2), count=100, fps=10, **columns):
    result = []
    for k in range(count):
        labels = columns.get("categories", ["person"] * len(ids(k)))
        others = {name: np.array(v, float) for name, v in columns.items() if name != "categories"}
        time = round(START + k / fps, 3)
        result.append(Snapshot(time, ids(k), labels, np.array(place(k / fps), float), **others))
    return result


def recording(truth=None, fps=10, **fields):
    truth = truth or snapshots(fps=fps)
    views = {f"cam{n}": K @ pose(mount) for n, mount in enumerate(MOUNTS, 1)}
    scene = Scene(
        "s", "s", tuple(camera_from_projection(uid, p, (1920, 1080)) for uid, p in views.items())
    )

    def frames():
        for snapshot, (uid, view) in product(truth, views.items()):
            centres = snapshot.positions + np.array([0, 0, PERSON[2] / 2])
            boxes = np.array([outline(view, centre, PERSON) for centre in centres])
            yield Frame(uid, snapshot.time, boxes.reshape(-1, 4))

    return Recording("made", scene, fps, frames, lambda: iter(truth), **fields)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def write_aicity(folder, count=30):
    rows = []
    for number, mount, sign in zip((7, 12), MOUNTS, (1, -1), strict=True):
        view = K @ pose(mount)
        calibration = {"camera projection matrix": (sign * view / view[2, 3]).tolist()}
        write(folder / f"camera_{number:04}" / "calibration.json", calibration)
        for frame, (person, key) in product(range(count), enumerate((3, 8))):
            x, y, _ = walkers(frame / 30)[person]
            left, top, right, bottom = outline(view, (x, y, 0.85), PERSON).round().astype(int)
            box = f"{left} {top} {right - left} {bottom - top}"
            rows.append(f"{number} {key} {frame} {box} {x:.5f} {y:.5f}\n")
    write(folder / "ground_truth.txt", "".join(rows))
    return folder


def write_smartspaces(folder, count=30):
    views = {"Camera": K @ pose(MOUNTS[0]), "Camera_01": K @ pose(MOUNTS[1])}
    sensors = [
        {"type": "camera", "id": uid, "cameraMatrix": (view / view[2, 3]).tolist()}
        for uid, view in views.items()
    ]
    truth = {str(frame): [] for frame in range(count)}
    kinds = [("Person", (0.6, 0.4, 1.8), 0.2), ("Forklift", (1.2, 2.4, 2.2), 2.0)]
    for frame, (key, (label, scale, yaw)) in product(range(count), enumerate(kinds)):
        centre = walkers(frame / 30)[key] + [0, 0, scale[2] / 2]
        boxes = {uid: outline(view, centre, scale, yaw).tolist() for uid, view in views.items()}
        truth[str(frame)].append(
            {
                "object type": label,
                "object id": key,
                "3d location": centre.tolist(),
                "3d bounding box scale": scale,
                "3d bounding box rotation": [0, 0, yaw],
                "2d bounding box visible": boxes,
            }
        )
    write(folder / "calibration.json", {"calibrationType": "cartesian", "sensors": sensors})
    write(folder / "ground_truth.json", truth)
    return folder


def write_i24(folder, count=30):
    """A car eastbound at 90 ft/s and a lorry westbound; the second camera runs 0.21 s late."""
    delays = {"p1c1": 0.0, "p1c2": 0.21}
    sides = {"EB": {}, "WB": {}}
    for side, (camera, x) in product(sides, zip(delays, (-40, 260), strict=True)):
        view = K @ pose((x, -90, 110), (110, 60, 0)) * [1, 1, -1, 1]
        marks = [[0, 2], [220, 2], [220, 120], [0, 120]]
        sides[side][camera] = {"P": view.tolist(), "space_pts": marks, "curve": [1e-6, 0.01, 1]}
    stamps = [f"{k},{1.6e9 + k / 30:.3f},{1.6e9 + k / 30 + 0.21:.3f}\n" for k in range(count)]
    rows = ["frame,camera,id,x,y,l,w,h,direction,class,gen\n"]
    for k, (camera, delay) in product(range(count), delays.items()):
        travelled = 90 * (k / 30 + delay)
        rows.append(f"{k},{camera},4,{40 + travelled:.3f},30,15,6,5,1,sedan,manual\n")
        rows.append(f"{k},{camera},9,{220 - travelled:.3f},90,70,8.5,13,-1,semi,spline\n")
    write(folder / "hg" / "scene1_hg.json", sides)
    write(folder / "ts" / "scene1_ts.csv", "frame,p1c1,p1c2\n" + "".join(stamps))
    write(folder / "obj" / "scene1_annotations.csv", "".join(rows))
    return folder
