"""The options of `calibrate auto` that say what is known of its cameras."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from floortrack.calibration.camera import Camera, Size
from floortrack.calibration.importers.lenses import read_lens
from floortrack.calibration.scene.files import load_scenes
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.site.frame import Length
from floortrack.calibration.solvers.site.subject import guessed_camera
from floortrack.cli.calibrate import image_size
from floortrack.common.errors import InputError
from floortrack.tracker.faults import quote
from floortrack.tracker.health.auto import Newcomer
from floortrack.tracker.health.newcomers import stated_lens, stated_size

ALL = ""  # in place of a camera


@dataclass(frozen=True)
class Given:
    """By camera."""

    sizes: dict[str, Size | None]
    lens_files: dict[str, Path]
    fisheyes: set[str]
    replaced: set[str]
    in_file: dict[str, Camera]  # of any scene of --into

    @staticmethod
    def parse(
        resolutions: list[str],
        lenses: list[str],
        fisheyes: list[str],
        replaced: list[str],
        into: Path | None,
    ) -> "Given":
        if replaced and not into:
            raise InputError("--replace goes with --into, the scene that has the camera")
        return Given(
            {
                uid: image_size(size)
                for uid, size in _by_camera(resolutions, "--resolution").items()
            },
            {uid: Path(file).expanduser() for uid, file in _by_camera(lenses, "--lens").items()},
            set(fisheyes),
            set(replaced),
            {c.uid: c for scene in (load_scenes(into) if into else ()) for c in scene.cameras},
        )

    def bystanders(self, scene: Scene | None) -> list[Newcomer]:
        """The cameras of the file's other scenes, whose boxes are no fault."""
        own = {camera.uid for camera in (scene.cameras if scene else ())}
        return [Newcomer(camera) for uid, camera in self.in_file.items() if uid not in own]

    def newcomer(self, uid: str, sample: bytes) -> Newcomer:
        """One that is replaced keeps its lens, unless an option names it."""
        old, fisheye = self.in_file.get(uid), bool({uid, "all"} & self.fisheyes)
        if old and uid not in {*self.sizes, *self.lens_files, *self.fisheyes}:
            return Newcomer(old, lens_known=True)
        size = self.sizes.get(uid) or (old and old.resolution) or self.sizes.get(ALL)
        if path := self.lens_files.get(uid, self.lens_files.get(ALL)):
            return Newcomer(replace(_lens(path, size), uid=uid, name=uid), lens_known=True)
        if not (size := size or stated_size(sample)):
            raise InputError(
                f"the image size of {uid!r} is unknown: give --resolution WxH for all cameras, or "
                f"--resolution {uid}=WxH"
            )
        guess = guessed_camera(uid, size, fisheye)
        stated = stated_lens(sample, guess) if sample else None
        return Newcomer(stated or guess, lens_known=bool(stated))


def choose_newcomers(
    samples: Mapping[str, bytes], given: Given, into: Scene | None, lengths: Sequence[Length]
) -> list[Newcomer]:
    """Of the cameras that the detections have, each with a sample of its messages."""
    if not samples:
        raise InputError("the detections hold no camera's messages or boxes")
    kept = given.in_file.keys() - given.replaced
    _refuse_strangers("--replace", given.replaced, [c.uid for c in (into.cameras if into else ())])
    named = {
        "--replace": given.replaced,
        "--resolution": given.sizes.keys() - {ALL} - kept,
        "--lens": given.lens_files.keys() - {ALL} - kept,
        "--fisheye": given.fisheyes - {"all"} - kept,
        "--height or --distance": {uid for length in lengths for uid in length.cameras},
    }
    for option, uids in named.items():
        _refuse_strangers(option, uids, samples)
    if not (new := [uid for uid in samples if uid not in kept]):
        raise InputError(
            "every camera of the detections is in the scene already: name any that is to be placed "
            "anew with --replace CAMERA"
        )
    return [given.newcomer(uid, samples[uid]) for uid in sorted(new)]


def parse_lengths(heights: list[str], distances: list[str], into: Path | None) -> list[Length]:
    if into and (heights or distances):
        raise InputError("the cameras of --into give the scale: leave out --height and --distance")
    lengths = []
    for option, arguments, count in (("--height", heights, 1), ("--distance", distances, 2)):
        for argument in arguments:
            names, _, text = argument.rpartition("=")
            cameras = tuple(map(str.strip, names.split(",", count - 1)))
            try:
                metres = float(text.strip().removesuffix("m").replace(",", "."))
            except ValueError:
                metres = math.nan
            if len(set(cameras) - {""}) != count or not 0 < metres < math.inf:
                example = "door=3.2" if count == 1 else "door,till=12.5"
                raise InputError(f"{option} is {argument!r}: give it in metres, as {example}")
            lengths.append(Length(cameras, metres))
    return lengths


def _by_camera(arguments: list[str], option: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for argument in arguments:
        uid, value = argument.split("=", 1) if "=" in argument else (ALL, argument)
        if values.setdefault(uid, value) != value:
            raise InputError(f"{option} is given twice for {uid or 'all cameras'}: give it once")
    return values


def _lens(path: Path, size: Size | None) -> Camera:
    """At the size of the stream, which may be a resized picture."""
    try:
        lens = read_lens(path)
    except InputError:
        lens = read_lens(path, size)  # some formats leave the size out
    if size and size != lens.resolution and lens.scale_from(size) is None:
        raise InputError(f"{path} is a lens for {lens.resolution}, another shape than {size}")
    return lens.resized(size or lens.resolution)


def _refuse_strangers(option: str, uids: Collection[str], known: Collection[str]) -> None:
    if strangers := set(uids) - set(known):
        raise InputError(
            f"{option} names {min(strangers)!r}, which is not among {quote(list(known))}"
        )
