"""A camera as scene files write it, in each of SceneScape's forms."""

import math
import re
import warnings
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, field_validator
from scipy.spatial.transform import Rotation

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene import entries
from floortrack.calibration.scene.lens_keys import borrowed_lens_keys, unread_keys
from floortrack.calibration.scene.outlines import Masks, outline_document, parse_masks
from floortrack.common.errors import InputError
from floortrack.common.units import HIGHEST_CAMERA, metres_per

Modest = Annotated[float, Field(ge=-1e6, le=1e6)]
WORST_LEGACY_FIT = 0.05  # SceneScape takes any fit, so only a plain blunder is refused
COEFFICIENTS = {
    "pinhole": "k1 k2 p1 p2 k3 k4 k5 k6 s1 s2 s3 s4 taux tauy".split(),  # noqa: SIM905
    "fisheye": ["k1", "k2", "k3", "k4"],
}


def _numbered(value: Any) -> Any:
    if not isinstance(value, list):
        return entries.present(value) if isinstance(value, dict) else value
    if len(value) not in (0, 4, 5, 8, 12, 14):
        raise ValueError("give 4, 5, 8, 12 or 14 coefficients in OpenCV's order, or name each")
    return {str(index): coefficient for index, coefficient in enumerate(value)}


class Intrinsics(entries.Entry):
    fx: float
    fy: float
    cx: Modest
    cy: Modest
    skew: Modest = 0.0
    model: Literal["pinhole", "fisheye"] = "pinhole"
    distortion: Annotated[dict[str, Modest], BeforeValidator(_numbered)] = Field(
        default_factory=dict
    )

    @field_validator("fx", "fy")
    @classmethod
    def _in_pixels(cls, focal: float) -> float:
        if not 20 <= focal <= 1e6:
            raise ValueError("give the focal length in pixels (20 to 1000000), not in millimetres")
        return focal

    def coefficients(self) -> tuple[float, ...]:
        """In OpenCV's order, without trailing zeros."""
        names = COEFFICIENTS[self.model]
        values = np.zeros(len(names))
        for key, value in self.distortion.items():
            index = int(key) if key.isdecimal() else [*names, key.lower()].index(key.lower())
            if index < len(names):
                values[index] = value
            elif value:
                raise InputError(
                    f"distortion coefficient {key!r} is {value:g}, but a {self.model} lens has "
                    f"only {', '.join(names)}: correct its name or intrinsics.model"
                )
        return tuple(np.trim_zeros(values, "b").tolist())


class Extrinsics(entries.Entry):
    translation: tuple[entries.Coordinate, entries.Coordinate, entries.Coordinate]
    rotation: list[Modest]
    scale: tuple[float, float, float] = (1, 1, 1)

    @field_validator("rotation")
    @classmethod
    def _euler_or_quaternion(cls, rotation: list[float]) -> list[float]:
        if len(rotation) != 3 and (len(rotation) != 4 or abs(math.hypot(*rotation) - 1) > 0.05):
            raise ValueError("give three XYZ Euler angles in degrees, or a unit quaternion x y z w")
        return rotation

    @field_validator("scale")
    @classmethod
    def _rigid(cls, scale: tuple[float, ...]) -> tuple[float, ...]:
        if not np.allclose(scale, 1, atol=1e-3):
            raise ValueError("a pose cannot stretch, so use [1, 1, 1] and the scene's `units` key")
        return scale

    def turn(self) -> Rotation:
        if len(self.rotation) == 4:
            return Rotation.from_quat(self.rotation)
        return Rotation.from_euler("XYZ", self.rotation, degrees=True)


class CameraEntry(entries.Entry):
    uid: entries.Uid
    name: str = ""
    resolution: entries.Resolution | None = None
    stream_resolution: entries.Resolution | None = None
    intrinsics: Intrinsics
    clock_offset: entries.Coordinate = 0.0  # decades, for a clock that started in 1970
    ignore: Masks = Field(default_factory=list)


class FeedEntry(entries.Entry):
    topic: entries.TopicFilter | None = None
    moving_only: bool | None = None


class Posed(entries.Entry):
    extrinsics: Extrinsics


class FieldOfView(entries.Entry):
    degrees: list[Annotated[float, Field(ge=0.01, lt=180)]] = Field(min_length=1, max_length=2)
    resolution: entries.Resolution

    def intrinsics(self) -> dict[str, float]:
        """One angle is the diagonal's; two are the width's and the height's."""
        cx, cy = self.resolution[0] / 2, self.resolution[1] / 2
        halves = np.array([cx, cy] if len(self.degrees) == 2 else [math.hypot(cx, cy)] * 2)
        fx, fy = (halves / np.tan(np.radians(self.degrees) / 2)).tolist()
        return {"fx": fx, "fy": fy, "cx": cx, "cy": cy}


def _nested(entry: dict[str, Any]) -> dict[str, Any]:
    """Bring the Manager's flat form and the legacy forms to the nested one, which wins."""
    entry = entries.present(entry)
    if entry.get("width") or entry.get("height"):
        entry.setdefault("resolution", [entry.get("width"), entry.get("height")])
    if "extrinsics" not in entry and ("translation" in entry or "rotation" in entry):
        entry["extrinsics"] = entry.copy()
    if "intrinsics" in entry:
        lens = named_intrinsics(entry["intrinsics"], entry.get("resolution"))
        given = entries.present({"distortion": entry.get("distortion")})
        entry["intrinsics"] = borrowed_lens_keys(entry, lens) | given | lens
    return entry


def named_intrinsics(lens: Any, resolution: Any) -> dict[str, Any]:
    if isinstance(lens, list) and len(lens) == 4:
        return dict(zip(("fx", "fy", "cx", "cy"), lens, strict=True))
    others = entries.present(lens) if isinstance(lens, dict) else {}
    if isinstance(lens, dict):
        degrees = [others[key] for key in ("hfov", "vfov") if key in others]
        degrees = degrees if len(degrees) == 2 else [others.get("fov")]
        if "fx" in others or degrees == [None] or others.get("model") == "fisheye":
            return others
    elif isinstance(lens, str):
        degrees = re.split("[:xX]", lens)
    else:
        degrees = lens if isinstance(lens, list) else [lens]
    try:
        view = FieldOfView(degrees=degrees, resolution=resolution)
    except ValueError:
        raise InputError(
            f"intrinsics are {str(degrees)[:80]} and resolution is {str(resolution)[:40]}: give "
            "fx, fy, cx and cy, or a field of view under 180 degrees with [width, height]"
        ) from None
    return others | view.intrinsics()


def parse_lens(entry: dict[str, Any]) -> Camera:
    """The camera of an entry, as calibrated and left at the origin: its pose is not read."""
    parsed = CameraEntry.model_validate(_nested(entry))
    lens = parsed.intrinsics
    if not parsed.resolution and min(lens.cx, lens.cy) < 2:
        raise InputError(
            f"the principal point is ({lens.cx:g}, {lens.cy:g}): give cx and cy in pixels from the "
            "image's top-left corner, or add resolution if they are right"
        )
    return Camera(
        uid=parsed.uid,
        name=parsed.name or parsed.uid,
        resolution=parsed.resolution or (round(2 * lens.cx), round(2 * lens.cy)),
        matrix=np.array([[lens.fx, lens.skew, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]]),
        rotation=np.eye(3),
        position=np.zeros(3),
        distortion=lens.coefficients(),
        fisheye=lens.model == "fisheye",
        clock_offset=parsed.clock_offset,
    )


def parse_camera(entry: dict[str, Any], units: str | None, lowest: float = 0.0) -> Camera:
    """`units` are those that the scene states, if it does. `lowest` is its lowest ground."""
    camera = parse_lens(entry)
    for part, model in ((entry, CameraEntry), (entry["intrinsics"], Intrinsics)):
        if isinstance(part, dict):
            read = ["distortion", *FeedEntry.model_fields]
            entries.warn_of_misspellings(unread_keys(part), model, f"camera {camera.uid!r}", *read)
    entry = _nested(entry)
    metres = metres_per(units or "m")
    if "extrinsics" not in entry and "camera points" in entry:
        camera = _pose_from_points(camera, entry, metres)
    else:
        pose = Posed.model_validate(entry).extrinsics
        position = np.array(pose.translation) * metres
        camera = replace(camera, rotation=pose.turn().as_matrix(), position=position)
    check_height(camera.position[2], units is not None, lowest)
    parsed = CameraEntry.model_validate(entry)
    camera = camera.resized(parsed.stream_resolution or camera.resolution)
    return replace(camera, ignore=parse_masks(parsed.ignore, image=camera.resolution))


class _LegacyPose(entries.Entry):
    pixels: list[tuple[entries.Coordinate, entries.Coordinate]] = Field(
        alias="camera points", max_length=1000
    )
    points: list[Annotated[list[entries.Coordinate], Field(min_length=2, max_length=3)]] = Field(
        alias="map points"
    )


def _pose_from_points(lens: Camera, entry: dict[str, Any], metres: float) -> Camera:
    """The pose of a camera in SceneScape's legacy form, which uses every pair as it does."""
    from floortrack.calibration.solvers import points, pose  # they are slow to import

    given = _LegacyPose.model_validate(entry)
    if len(given.pixels) != len(given.points):
        raise InputError(
            f"it has {len(given.pixels)} camera points and {len(given.points)} map points: "
            "give one of each per pair"
        )
    world = np.reshape([[*point, 0.0][:3] for point in given.points], (-1, 3)) * metres
    fit = pose.solve_pose(lens, np.array(given.pixels), world)
    points.refuse_misfit(fit, len(world), WORST_LEGACY_FIT)
    return fit.camera


def check_height(height: float, units_stated: bool, lowest: float = 0.0) -> None:
    if height <= lowest:
        raise InputError(
            f"its height is {height:g} m, at or under the floor: the translation must be the "
            "camera's position in a world with z up and the floor at z = 0, not OpenCV's tvec"
        )
    if height > HIGHEST_CAMERA and not units_stated:
        raise InputError(
            f"its height is {height:g} m, which looks like centimetres or millimetres: "
            'add "units": "cm" (or "mm", "ft", "in") to the scene, or "units": "m" if it is right'
        )


def lens_document(camera: Camera) -> dict[str, Any]:
    (fx, skew, cx), (_, fy, cy), _ = np.asarray(camera.matrix, float).tolist()
    model = "fisheye" if camera.fisheye else "pinhole"
    intrinsics: dict[str, Any] = {"fx": fx, "fy": fy, "cx": cx, "cy": cy}
    if skew:
        intrinsics["skew"] = skew
    if camera.fisheye:
        intrinsics["model"] = model
    if any(camera.distortion):
        values = map(float, camera.distortion)
        intrinsics["distortion"] = dict(zip(COEFFICIENTS[model], values, strict=False))
    return {"resolution": [int(side) for side in camera.resolution], "intrinsics": intrinsics}


def pose_document(camera: Camera, metres: float = 1.0) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):  # in gimbal lock the angles are still right
        angles = Rotation.from_matrix(camera.rotation).as_euler("XYZ", degrees=True)
    return {
        "translation": (np.asarray(camera.position) / metres).tolist(),
        "rotation": angles.tolist(),
        "scale": [1, 1, 1],
    }


def camera_document(camera: Camera) -> dict[str, Any]:
    calibrated = camera.resized(camera.calibrated_resolution or camera.resolution)
    entry = {"uid": camera.uid, "name": camera.name or camera.uid, **lens_document(calibrated)}
    if camera.calibrated_resolution:
        entry["stream_resolution"] = [int(side) for side in camera.resolution]
    entry["extrinsics"] = pose_document(camera)
    if camera.clock_offset:
        entry["clock_offset"] = float(camera.clock_offset)
    if camera.ignore:
        entry["ignore"] = list(map(outline_document, camera.ignore))
    return entry
