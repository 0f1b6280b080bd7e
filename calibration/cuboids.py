"""Upright cuboids, and the boxes that they make in an image."""

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.common.arrays import Floats

# (8, 3) anticlockwise around the base, which is centred on the origin, and then around the top.
UNIT_CUBOID = np.array(
    [(x / 2, y / 2, z) for z in (0, 1) for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1))]
)


def corners(positions: Floats, sizes: Floats, headings: Floats) -> Floats:
    """(n, 8, 3) from (n, 3) base centres, (n, 3) length, width, height and (n,) headings."""
    x, y, z = np.moveaxis(UNIT_CUBOID * sizes[:, None], 2, 0)
    cos, sin = np.cos(headings)[:, None], np.sin(headings)[:, None]
    return positions[:, None] + np.dstack([x * cos - y * sin, x * sin + y * cos, z])


def footprints(positions: Floats, sizes: Floats, headings: Floats) -> Floats:
    """(n, 4, 2) corners of the rectangles that the cuboids cover on the floor."""
    return corners(positions, sizes, headings)[:, :4, :2]


def outlines(pixels: Floats) -> Floats:
    """(n, 4) left, top, right, bottom around (n, k, 2) points."""
    return np.hstack([pixels.min(axis=1), pixels.max(axis=1)])


def image_boxes(camera: Camera, positions: Floats, sizes: Floats, headings: Floats) -> Floats:
    """(n, 4) in pixels, not cut to the image; NaN for cuboids that reach behind the camera."""
    return outlines(camera.project(corners(positions, sizes, headings)))


def bottom_centres(boxes: Floats) -> Floats:
    """(n, 2) pixels from (n, 4) left, top, right, bottom."""
    return np.column_stack([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]])
