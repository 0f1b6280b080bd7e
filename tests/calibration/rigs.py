"""Cameras, walkers and a command runner that the calibration tests share."""

from dataclasses import replace

import cv2
import numpy as np
from typer.testing import CliRunner

from floortrack.calibration.camera import Camera
from floortrack.calibration.coverage import person_boxes
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.pose import moved
from floortrack.cli.main import app
from floortrack.tracker.frame import Frame

MATRIX = np.array([[900.0, 0, 640], [0, 900, 360], [0, 0, 1]])
FLOOR = np.array([[x, y, 0.0] for x in (3, 4.5, 6, 7) for y in (2.5, 4, 5.5)])


def aimed(uid="a", at=(0, 0, 4), target=(5, 4, 0), **lens):
    forward = np.subtract(target, at) / np.linalg.norm(np.subtract(target, at))
    right = np.cross(forward, (0, 0, 1)) if abs(forward[2]) < 0.999 else np.array([1.0, 0, 0])
    right /= np.linalg.norm(right)
    rotation = np.column_stack([right, np.cross(forward, right), forward])
    return replace(Camera(uid, (1280, 720), MATRIX, rotation, np.array(at, float)), **lens)


WIDE = np.array([[330.0, 0, 540], [0, 330, 540], [0, 0, 1]])
FISHEYE = aimed("dome", (5, 4, 4), (5, 4, 0), fisheye=True, matrix=WIDE, resolution=(1080, 1080))


def misplacement(cameras, true):
    """The scale that best lays cameras on the true ones, by uid, and the metres that are left."""
    ours, theirs = (
        np.array([complex(*camera.position[:2]) for camera in each])
        for each in (cameras, [true[camera.uid] for camera in cameras])
    )
    similarity = np.polyfit(ours, theirs, 1)
    return abs(similarity[0]), np.abs(np.polyval(similarity, ours) - theirs)


def opencv_pose(camera):
    return cv2.Rodrigues(camera.rotation.T)[0].ravel(), -camera.rotation.T @ camera.position


def opencv_project(camera, points):
    terms = np.zeros(4 if camera.fisheye else 14)
    terms[: len(camera.distortion)] = camera.distortion
    project = cv2.fisheye.projectPoints if camera.fisheye else cv2.projectPoints
    return project(points[None], *opencv_pose(camera), camera.matrix, terms)[0].reshape(-1, 2)


def room():
    corners = [(0, 0, 4), (10, 0, 3.5), (10, 8, 4), (0, 8, 3)]
    return Scene("room", "Room", tuple(aimed(f"cam{i}", at) for i, at in enumerate(corners)))


def with_camera(scene, index, camera):
    return replace(scene, cameras=(*scene.cameras[:index], camera, *scene.cameras[index + 1 :]))


def knocked(scene, index, degrees=(0, 0, 0), metres=(0, 0, 0)):
    """Turn one camera about its own axes, and shift it along the world's."""
    camera = scene.cameras[index]
    turn = camera.rotation @ np.radians(degrees)
    return with_camera(scene, index, moved(camera, turn, np.array(metres, float)))


def places(time):
    """Where six people are, each on a looping path of their own."""
    phase = np.arange(6)[:, None] * [1.1, 2.3]
    rates = np.array([0.25, 0.37]) + np.arange(6)[:, None] * [0.03, -0.025]
    return np.array([5, 4]) + np.array([3.2, 2.6]) * np.sin(rates * time + phase)


def walk(scene, start, end, fps=5):
    """Noisy frames of those people as they arrive, stamped ahead by each clock's offset."""
    random, frames = np.random.default_rng(0), []
    for time in np.arange(start * fps, end * fps) / fps:
        for camera in scene.cameras:
            seen = places(time)[camera.sees(np.pad(places(time), ((0, 0), (0, 1))))]
            boxes = person_boxes(camera, seen) + random.normal(0, 2, (len(seen), 4))
            boxes = np.clip(boxes, 0, np.tile(camera.resolution, 2))
            frames.append(Frame(camera.uid, 1e9 + time + camera.clock_offset, boxes))
    return frames


def streamed(frames, size, uids):
    """With these cameras' boxes as they would be in a stream of another size."""
    scale = np.tile(np.divide(size, aimed().resolution), 2)
    return [Frame(f.camera, f.time, f.boxes * scale) if f.camera in uids else f for f in frames]


def calibrate(*arguments, status=0):
    """The command's output. An input error is raised, as it is before the CLI prints it."""
    result = CliRunner().invoke(app, ["calibrate", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output
