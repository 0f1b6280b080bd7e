"""Little videos of a white square, and a detector that finds it without a model."""

import json
from typing import ClassVar

import cv2
import numpy as np
from typer.testing import CliRunner

from floortrack.calibration.scene.files import save_scenes
from floortrack.calibration.scene.model import Scene
from floortrack.cli.detect import app
from floortrack.evaluation.simulator.rig import aimed_camera
from floortrack.tracker.video.models import Found


def picture(number, size=(320, 240)):
    """The square's left edge is at 4 * number."""
    image = np.zeros((size[1], size[0], 3), np.uint8)
    image[40:120, 4 * number : 4 * number + 32] = 255
    return image


def film(path, count=20, fps=10, size=(320, 240)):
    codec = cv2.VideoWriter.fourcc(*("mp4v" if path.suffix == ".mp4" else "MJPG"))
    writer = cv2.VideoWriter(str(path), codec, fps, size)
    for number in range(count):
        writer.write(picture(number, size))
    writer.release()
    return path


class SquareFinder:
    labels = ("person", "traffic_light")
    batches: ClassVar = []
    settings = None

    def __init__(self, name, threshold, size=None):
        SquareFinder.settings = threshold, size

    def __call__(self, pictures):
        self.batches.append(len(pictures))
        found = []
        for image in pictures:
            x, y, width, height = cv2.boundingRect((image[..., 0] > 128).astype(np.uint8))
            boxes = np.array([[x, y, x + width, y + height], [-5, 200, 20, 300]], float)
            found.append(Found(boxes, np.array([0.9, 0.6]), list(self.labels)))
        return found


def scene(resolution=(320, 240)):
    cameras = tuple(aimed_camera(uid, (0, 0, 3), (8, 0), 70, resolution) for uid in "ab")
    return Scene("site", "Site", cameras)


def scene_file(folder, resolution=(320, 240)):
    save_scenes([scene(resolution)], folder / "scene.json")
    return folder / "scene.json"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def detect(*arguments):
    return list(map(json.loads, run("detect", *arguments, "-o", "-").stdout.splitlines()))


def squares(messages):
    return [list(m["objects"]["person"][0]["bounding_box_px"].values()) for m in messages]
