"""Which cameras a recording has, when there is no scene yet to say so."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np

from floortrack.calibration.camera import Camera, Size
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.pose import refocused
from floortrack.common.errors import InputError
from floortrack.common.inputs import plain_name
from floortrack.common.names import is_uid
from floortrack.tracker.faults import Refused
from floortrack.tracker.io.files.boxes import read_boxes
from floortrack.tracker.io.files.messages import ordered_lines
from floortrack.tracker.io.files.sources import Source, TableOptions
from floortrack.tracker.io.files.stamps import read_stamp
from floortrack.tracker.io.wire.decoder import Decoder
from floortrack.tracker.io.wire.images import Described, Stream

MOST_CAMERAS = 500
FOLDER_WORDS = ("det", "gt", "labels")  # what the files of every camera are called alike


def cameras_in(sources: Sequence[Source], options: TableOptions) -> Mapping[str, bytes]:
    """Each camera, with the longest of its messages, or b"" for a table."""
    samples: dict[str, bytes] = {}
    for source in sources:
        if not source.is_table:
            _sample_messages(source, samples)
        elif source.camera:
            samples.setdefault(source.camera, b"")
        else:
            samples |= dict.fromkeys(_named_in_table(source.path, options), b"")
    return samples


def stated_size(sample: bytes) -> Size | None:
    described = _described(sample)
    with suppress(msgspec.ValidationError):
        size = msgspec.convert(described.resolution or (described.width, described.height), Size)
        return size if min(size) > 2 else None
    return None


def stated_lens(sample: bytes, guess: Camera) -> Camera | None:
    """The lens that a message describes, at the size of `guess`.

    Boxes that are normalised by some other lens say nothing of pixels, and are refused.
    """
    if (described := _described(sample)).intrinsics:
        try:
            return Stream(guess).stated_camera(described).resized(guess.resolution)
        except Refused as refused:
            raise InputError(f"camera {guess.uid!r}: {refused.detail}") from None
    decoders = (Decoder(Scene("", "", (lens,))) for lens in (guess, refocused(guess, 0.1)))
    for first, second in zip(*(each.frames(sample, guess.uid) for each in decoders), strict=False):
        if not np.array_equal(first.boxes, second.boxes, equal_nan=True):
            raise InputError(
                f"the boxes of {guess.uid!r} are normalised by its lens, and not in pixels: give "
                f"that lens, with --lens {guess.uid}=FILE"
            )
    return None


def _described(sample: bytes) -> Described:
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(sample, type=Described)
    return Described()


def _sample_messages(source: Source, samples: dict[str, bytes]) -> None:
    unnamed = _named_by(source.path)

    def note(message: bytes) -> None:
        if not (stamp := read_stamp(message)):
            return
        uid = source.camera or stamp.camera or unnamed
        if is_uid(uid) and len(message) > len(samples.get(uid, b"")):
            samples[uid] = message
        if len(samples) > MOST_CAMERAS:
            raise InputError(f"{source.path} names more cameras than the limit of {MOST_CAMERAS}")

    next(ordered_lines(source.path, note), None)  # which looks at every message before the first


def _named_in_table(path: Path, options: TableOptions) -> list[str]:
    with suppress(InputError):  # as for want of an image's size; it is told when the file is read
        frames = read_boxes(path, _named_by(path), **vars(options))
        return list(dict.fromkeys(frame.camera for frame in frames if is_uid(frame.camera)))
    return [_named_by(path)]


def _named_by(path: Path) -> str:
    """See `camera_named_by`, which must find this name."""
    names = [plain_name(path).stem, *(folder.name for folder in path.absolute().parents[:2])]
    return next((name for name in names if name.lower() not in FOLDER_WORDS), names[0])
