"""Files of floor homographies: CityFlow's, EPFL's, and bare ones."""

import logging
import re
from dataclasses import replace
from typing import Any

import numpy as np

from floortrack.calibration.camera import Camera, Size
from floortrack.calibration.importers.documents import Document, flat_numbers, numbers
from floortrack.calibration.importers.homography import (
    camera_from_homography,
    inverted,
    least_stretch,
    near_floor,
)
from floortrack.calibration.importers.opencv import lens_from
from floortrack.calibration.importers.records import Record
from floortrack.calibration.importers.refitting import image_grid, with_fitted_distortion
from floortrack.calibration.importers.rig import Options, Rig
from floortrack.common.arrays import Floats
from floortrack.common.documents import about
from floortrack.common.errors import InputError

log = logging.getLogger(__name__)

CITYFLOW_KEY, EPFL_KEY = "Homography matrix", "Ground plane homography"
_BARE_KEYS = "homography homographymatrix h"
_EPFL_RESOLUTION = (360, 288)
_EQUATOR_M, _ECCENTRICITY_2 = 6378137.0, 6.69437999014e-3  # WGS 84


def read_cityflow(documents: list[Document], options: Options) -> Rig:
    """Latitude and longitude to pixels: those of the undistorted image, where a lens is given."""
    if options.units not in (None, "m"):
        raise InputError("CityFlow's floor is in degrees of latitude: leave out --units")
    cameras, to_degrees = [], None
    for document in documents:
        uid = document.camera_name
        document.data = entry = dict(re.findall(r"(?m)^([A-Z][\w ]+):([^:]*)$", document.text))
        with about(f"camera {uid!r}"):
            homography = numbers(entry, CITYFLOW_KEY, 9).reshape(3, 3)
            if stated := entry.pop("Intrinsic parameter matrix", None):
                terms = entry.pop("Distortion coefficients", None)
                record = Record({"K": stated, "D": terms, "model": "pinhole"})
                lens = lens_from(uid, record, options)
            else:
                lens = _centred(uid, options.resolution)
            if to_degrees is None:
                to_degrees = _local_metres(near_floor(homography, lens))
            camera = camera_from_homography(homography @ to_degrees, lens, options.focal)
            cameras.append(_distorted_like(camera, lens) if any(lens.distortion) else camera)
    return Rig(cameras, "m", z_vertical=True)


def _local_metres(origin: Floats) -> Floats:
    """(3, 3) from metres east and north of a homogeneous place to latitude and longitude."""
    if not np.all(np.abs(origin[:2]) < np.multiply((89, 180), abs(origin[2]))):
        raise InputError("the homography is not from latitude and longitude to pixels")
    latitude, longitude = (origin[:2] / origin[2]).round(5)
    log.warning("x is east and y is north of latitude %.5f, longitude %.5f.", latitude, longitude)
    squeeze = 1 - _ECCENTRICITY_2 * np.sin(np.radians(latitude)) ** 2
    north = np.degrees(squeeze**1.5 / (_EQUATOR_M * (1 - _ECCENTRICITY_2)))
    east = np.degrees(squeeze**0.5 / (_EQUATOR_M * np.cos(np.radians(latitude))))
    return np.array([[0, north, latitude], [east, 0, longitude], [0, 0, 1]])


def _distorted_like(camera: Camera, lens: Camera) -> Camera:
    """The stated lens is a rough guess that served to straighten the picture, not the camera's."""
    pixels = image_grid(lens.resolution)
    ideal = replace(lens, distortion=()).project(lens.rays(pixels))
    within = np.isfinite(ideal).all(axis=1)
    return with_fitted_distortion(camera, ideal[within], pixels[within])


def read_epfl(documents: list[Document], options: Options) -> Rig:
    """Pixels to those of a top view, whose scale is not stated. Camera 0 films `...-c0.avi`."""
    cameras = []
    for document in documents:
        document.data = {}
        _, *parts = re.split(r"(?m)^# *Camera +(\d+)", document.text)
        for number, block in zip(parts[::2], parts[1::2], strict=True):
            entry = dict(re.findall(r"(?m)^# *(\w[\w ]*\w)\s*$([^#]*)", block))
            document.data[uid := f"c{number}"] = entry
            with about(f"camera {uid!r}"):
                homography = inverted(numbers(entry, EPFL_KEY, 9).reshape(3, 3))
                lens = _centred(uid, options.resolution or _EPFL_RESOLUTION)
                cameras.append(camera_from_homography(homography, lens, options.focal))
    return Rig(cameras, z_vertical=True)


def is_bare(data: Any) -> bool:
    if not isinstance(data, dict):
        return len(flat_numbers(data)) == 9
    name = (record := Record(data)).find(_BARE_KEYS)
    return name is not None and len(flat_numbers(record.peek(name))) == 9


def read_bare(documents: list[Document], options: Options) -> Rig:
    """Nine numbers, which may map either way. Seldom could a camera have made both."""
    cameras = []
    for document in documents:
        uid, data = document.camera_name, document.data
        if not isinstance(data, dict):
            data, document.data = {"homography": document.text or data}, None
        with about(f"camera {uid!r}"):
            homography = Record(data).numbers(_BARE_KEYS, 9).reshape(3, 3)
            lens = _centred(uid, options.resolution)
            ways = {"world-to-camera": homography, "camera-to-world": inverted(homography)}
            stretch = {way: least_stretch(matrix, lens)[1] for way, matrix in ways.items()}
            likely, other = sorted(stretch, key=stretch.__getitem__)
            if not options.pose and stretch[other] < 3 * stretch[likely] + 0.1:
                raise InputError(
                    "its homography could map either way: give --pose world-to-camera if it takes "
                    "the floor to pixels, or else --pose camera-to-world"
                )
            cameras.append(
                camera_from_homography(ways[options.pose or likely], lens, options.focal)
            )
    return Rig(cameras, z_vertical=True)


def _centred(uid: str, size: Size | None) -> Camera:
    if size is None:
        raise InputError("a homography does not state the image's size: give --resolution")
    matrix = np.array([[1, 0, size[0] / 2], [0, 1, size[1] / 2], [0, 0, 1]])
    return Camera(uid, size, matrix, np.eye(3), np.zeros(3))
