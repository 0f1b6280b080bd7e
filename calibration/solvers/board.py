"""A lens from photographs of a chessboard or a ChArUco board."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.solvers.pose import on_a_line
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError

FEWEST_VIEWS = 4
FEWEST_CORNERS = 8
LEAST_TILT = 15.0  # degrees between the board's most different attitudes
WORST_FIT = 3.0  # RMS pixels
COVERAGE_CELLS = 6  # along each side of the image

# Board points (n, 3) in squares and their pixels (n, 2), from a grey image.
Finder = Callable[[np.ndarray], tuple[Floats, Floats] | None]


@dataclass(frozen=True)
class LensFit:
    lens: Camera
    errors: dict[Path, float]  # RMS pixels of each image that was used
    skipped: dict[Path, str]  # and why
    coverage: float  # share of the image that the board visited


def chessboard(columns: int, rows: int) -> Finder:
    """Counts are of inner corners."""
    points = np.array([[x, y, 0] for y in range(rows) for x in range(columns)], float)

    def find(image: np.ndarray) -> tuple[Floats, Floats] | None:
        flags = cv2.CALIB_CB_EXHAUSTIVE | cv2.CALIB_CB_ACCURACY
        found, corners = cv2.findChessboardCornersSB(image, (columns, rows), flags=flags)
        return (points, corners.reshape(-1, 2).astype(float)) if found else None

    return find


def charuco(columns: int, rows: int, dictionary: str, marker: float) -> Finder:
    """Counts are of squares, and `marker` is a marker's side as a share of a square's."""
    known = {name.upper(): name for name in dir(cv2.aruco) if name.startswith("DICT_")}
    name = known.get("DICT_" + dictionary.upper().removeprefix("DICT_"))
    if name is None:
        raise InputError(f"dictionary {dictionary!r} is unknown: use one of {', '.join(known)}")
    markers = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, name))
    if columns * rows // 2 > len(markers.bytesList):
        raise InputError(f"{name} has too few markers for {columns}x{rows} squares")
    # OpenCV 4.6 changed the pattern of boards with an even number of rows, and both are in use.
    boards = [cv2.aruco.CharucoBoard((columns, rows), 1.0, marker, markers) for _ in range(2)]
    boards[1].setLegacyPattern(True)

    def find(image: np.ndarray) -> tuple[Floats, Floats] | None:
        for board in boards[: 2 - rows % 2]:
            corners, ids, _, _ = cv2.aruco.CharucoDetector(board).detectBoard(image)
            if ids is not None and len(ids) >= FEWEST_CORNERS:
                points = np.array(board.getChessboardCorners(), float)[ids.ravel().astype(int)]
                if not on_a_line(points):
                    return points, corners.reshape(-1, 2).astype(float)
        return None

    return find


def calibrate_lens(images: Sequence[Path], find: Finder, model: str, uid: str) -> LensFit:
    """`model` is pinhole, rational or fisheye."""
    size, views, skipped = _find_boards(images, find)
    lens, errors = _fit(list(views.values()), size, model, uid)
    blurred = errors > max(3 * float(np.median(errors)), 1.0)
    if blurred.any():
        for path, error in zip(list(views), errors, strict=True):
            if error >= errors[blurred].min():
                skipped[path] = f"it fits to {error:.1f} px only, so it may be blurred"
                del views[path]
        lens, errors = _fit(list(views.values()), size, model, uid)
    if (rms := np.sqrt(np.mean(errors**2))) > WORST_FIT:
        raise InputError(
            f"the {model} model misses the corners by {rms:.1f} px: try another --model, and "
            "check that the board is flat and the zoom did not change"
        )
    corners = np.concatenate([pixels for _, pixels in views.values()])
    cells = np.unique((corners / size * COVERAGE_CELLS).astype(int), axis=0)
    by_image = dict(zip(views, errors.tolist(), strict=True))
    return LensFit(lens, by_image, skipped, len(cells) / COVERAGE_CELLS**2)


def _find_boards(
    images: Sequence[Path], find: Finder
) -> tuple[tuple[int, int], dict[Path, tuple[Floats, Floats]], dict[Path, str]]:
    size, skipped = (0, 0), {}
    views: dict[Path, tuple[Floats, Floats]] = {}
    for path in images:
        content = np.fromfile(path, np.uint8)
        flags = cv2.IMREAD_GRAYSCALE | cv2.IMREAD_IGNORE_ORIENTATION  # keep the sensor's own axes
        image = cv2.imdecode(content, flags) if len(content) else None
        if image is None or (view := find(image)) is None:
            skipped[path] = "it is not an image" if image is None else "no board was found"
            continue
        height, width = image.shape
        if views and (width, height) != size:
            raise InputError(
                f"{path} is {width}x{height} and earlier images are {size[0]}x{size[1]}: "
                "use one camera at one resolution"
            )
        size, views[path] = (width, height), view
    return size, views, skipped


def _fit(
    views: list[tuple[Floats, Floats]], size: tuple[int, int], model: str, uid: str
) -> tuple[Camera, Floats]:
    """The lens, and each view's RMS error in pixels."""
    if len(views) < FEWEST_VIEWS:
        raise InputError(
            f"the board is usable in {len(views)} images and {FEWEST_VIEWS} are needed: --board "
            "counts a chessboard's inner corners, but a ChArUco board's squares"
        )
    try:
        _, matrix, terms, turns, shifts = (_fisheye if model == "fisheye" else _pinhole)(
            views, size, model
        )
    except cv2.error as error:
        raise InputError(f"the images do not determine a {model} lens: {error.err}") from None
    distortion = tuple(np.ravel(terms)[:8].tolist())
    lens = Camera(uid, size, matrix, np.eye(3), np.zeros(3), distortion, model == "fisheye")
    rotations = np.array([cv2.Rodrigues(turn)[0] for turn in turns])
    if np.abs(rotations[..., 2] @ rotations[..., 2].T).min() > np.cos(np.radians(LEAST_TILT)):
        raise InputError(
            "the board faces the same way in every image, which leaves the focal length open: "
            "add images with it tilted by 30 degrees or so, in several directions"
        )
    errors = [
        np.nan_to_num(lens.project(points @ rotation.T + np.ravel(shift)) - pixels, nan=100)
        for (points, pixels), rotation, shift in zip(views, rotations, shifts, strict=True)
    ]
    return lens, np.array([np.sqrt(2 * np.mean(error**2)) for error in errors])


def _pinhole(views: list[tuple[Floats, Floats]], size: tuple[int, int], model: str) -> Any:
    """High terms can fold the image's corners over where the board never went, which would lose
    the boxes there. They are left out if that mends it."""
    points, pixels = ([view[side].astype(np.float32) for view in views] for side in (0, 1))
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * size
    flags, fits = cv2.CALIB_RATIONAL_MODEL if model == "rational" else 0, []
    for fixed in (0, cv2.CALIB_FIX_K3 | cv2.CALIB_FIX_K6):
        fit = cv2.calibrateCamera(
            points, pixels, size, np.eye(3), np.zeros(8 if flags else 5), flags=flags | fixed
        )
        lens = Camera(
            "", size, np.asarray(fit[1], float), np.eye(3), np.zeros(3), tuple(np.ravel(fit[2]))
        )
        fits.append(fit)
        if np.isfinite(lens.rays(corners)).all() and fit[0] < 1.5 * fits[0][0]:
            return fit
    return fits[0]


def _fisheye(views: list[tuple[Floats, Floats]], size: tuple[int, int], _: str) -> Any:
    """OpenCV's fisheye solver needs a fair first focal length, so several are tried."""
    names = ("CALIB_USE_INTRINSIC_GUESS", "CALIB_RECOMPUTE_EXTRINSIC", "CALIB_FIX_SKEW")
    # OpenCV 5 moved these flags out of cv2.fisheye.
    flags = sum(getattr(cv2.fisheye if hasattr(cv2.fisheye, n) else cv2, n) for n in names)
    points, pixels = ([view[side][None] for view in views] for side in (0, 1))
    fits, failure = [], None
    for focal in np.array([0.3, 0.45, 0.7]) * max(size):
        guess = np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
        try:
            fits.append(
                cv2.fisheye.calibrate(points, pixels, size, guess, np.zeros(4), flags=flags)
            )
        except cv2.error as error:
            failure = error
    if failure and not fits:
        raise failure
    return min(fits, key=lambda fit: np.nan_to_num(fit[0], nan=np.inf))
