"""What a message says of its own image, and its boxes in the pixels of the scene's camera."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.lens import to_pixels, to_rays
from floortrack.calibration.scene.camera_entry import lens_document, named_intrinsics, parse_lens
from floortrack.calibration.scene.entries import Entry, Resolution
from floortrack.common.arrays import Floats
from floortrack.common.documents import about
from floortrack.common.errors import InputError
from floortrack.tracker.faults import Fault, Refused, printable

_OFF_CENTRE = 0.05  # of the image, beyond which a stated size and lens are not of one picture


class Described(msgspec.Struct, gc=False, kw_only=True):
    """The keys with which a message may describe its image, in the forms of a scene file."""

    resolution: Any = None
    width: Any = None
    height: Any = None
    intrinsics: Any = None
    distortion: Any = None

    def image(self) -> tuple:
        return self.resolution, self.width, self.height, self.intrinsics, self.distortion


class _Sized(Entry):
    resolution: Resolution


class Stream:
    """One camera's messages. They seldom change what they say, so the last answer is kept."""

    def __init__(self, camera: Camera) -> None:
        self.camera = self._stated = camera
        self._image = Described().image()

    def stated_camera(self, message: Described) -> Camera:
        """The camera in whose pixels the message's boxes are: `self.camera` itself, if the same."""
        if (image := message.image()) != self._image:
            try:
                with about("the message's own image"):
                    stated = _stated_camera(self.camera, message)
            except InputError as error:
                raise Refused(Fault.BAD_IMAGE, printable(str(error))) from None
            same = stated.lens.tobytes() == self.camera.lens.tobytes()
            self._image, self._stated = image, self.camera if same else stated
        return self._stated


def _stated_camera(camera: Camera, message: Described) -> Camera:
    size = message.resolution
    if size is None and (message.width or message.height):
        size = [message.width, message.height]
    if size is not None:
        size = _Sized(resolution=size).resolution
        if (scale := camera.scale_from(size)) is None:
            raise InputError(
                "it is {}x{}, another shape than the camera's {}x{}. If that is the whole picture, "
                "stretched, state it as the camera's stream_resolution; if it is cropped, "
                "calibrate that stream".format(*size, *camera.resolution)
            )
        camera = replace(camera, resolution=size, matrix=np.diag([*1 / scale, 1]) @ camera.matrix)
    stated = _with_lens(camera, message)
    apart = (stated.matrix - camera.matrix)[:2, 2] / camera.resolution
    if size is not None and np.abs(apart).max() > _OFF_CENTRE:
        raise InputError(
            "it is {}x{}, but its intrinsics, with the principal point at ({:g}, {:g}), are for "
            "another size: send those of the boxes' own image".format(*size, *stated.matrix[:2, 2])
        )
    return stated


def _with_lens(camera: Camera, message: Described) -> Camera:
    """Whatever the message leaves unsaid stays as in the scene."""
    entry = lens_document(camera)
    distortion = entry["intrinsics"].pop("distortion", None)
    entry["distortion"] = message.distortion or distortion
    if lens := message.intrinsics:
        model = {"model": entry["intrinsics"].get("model")}
        entry["intrinsics"] = model | named_intrinsics(lens, camera.resolution)
    return parse_lens(entry | {"uid": camera.uid})


def in_pixels_of(camera: Camera, stated: Camera, boxes: Floats) -> Floats:
    """(n, 4) boxes from the `stated` camera's pixels to the scene's, by their edges' middles."""
    left, top, right, bottom = boxes.T
    u, v = (left + right) / 2, (top + bottom) / 2
    middles = np.column_stack([left, v, u, top, right, v, u, bottom]).reshape(-1, 2)
    exact = to_pixels(camera.lens, to_rays(stated.lens, middles))
    # A box may reach beyond what a lens can image, where only the focal lengths still apply.
    change = camera.matrix @ np.linalg.inv(stated.matrix)
    pixels = np.where(np.isnan(exact), middles @ change[:2, :2].T + change[:2, 2], exact)
    return pixels.reshape(-1, 8)[:, [0, 3, 4, 7]]
