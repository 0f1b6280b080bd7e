"""Floor plans that have been uploaded. One reaches the disk only with a scene that uses it."""

import hashlib
from io import BytesIO
from pathlib import Path
from threading import Lock

from floortrack.calibration.camera import Size
from floortrack.common.drafts import write_whole
from floortrack.common.errors import InputError

MAX_BYTES, MAX_PIXELS = 20_000_000, 50_000_000
KEPT = 4  # of those that no scene uses yet


class Plans:
    """A plan's name is a scene's `map`. No name leads to any file but a plan."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, Lock()
        self._uploads: dict[str, bytes] = {}
        self._files: dict[str, Path] = {}  # that scenes have had since the start

    def upload(self, content: bytes) -> tuple[str, Size]:
        with self._lock:  # one picture at a time bounds the memory
            picture, suffix, size = _redrawn(content)
            name = f"plan-{hashlib.sha256(picture).hexdigest()[:12]}{suffix}"
            others = [item for item in self._uploads.items() if item[0] != name]
            self._uploads = dict([*others, (name, picture)][-KEPT:])
        return name, size

    def note(self, name: str, path: Path) -> None:
        self._files[name] = path

    def content(self, name: str) -> bytes | None:
        if (path := self._files.get(name)) and path.is_file():
            return path.read_bytes()
        return self._uploads.get(name)

    def keep(self, name: str) -> None:
        """Put it beside the scene file, unless it is there."""
        if picture := self._uploads.get(name):
            write_whole(picture, self._folder / name)
        elif name not in self._files:
            raise InputError(f"the map {name!r:.100} is not an uploaded plan: upload it again")


def _redrawn(content: bytes) -> tuple[bytes, str, Size]:
    """Upright, and with nothing left of the file but its pixels."""
    from PIL import Image, ImageOps

    too_large = f"the plan is over the limit of {MAX_PIXELS // 10**6} megapixels: make it smaller"
    try:
        with Image.open(BytesIO(content), formats=["PNG", "JPEG", "WEBP"]) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise InputError(too_large)
            is_photo, image = opened.format in ("JPEG", "MPO"), ImageOps.exif_transpose(opened)
            if image.mode == "I;16":
                image = image.point(lambda value: value / 256)
            image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except (OSError, SyntaxError):
        raise InputError(
            "the plan is not a whole PNG, JPEG or WebP image: export a PDF or a drawing as PNG"
        ) from None
    image.info = {}
    image.save(picture := BytesIO(), "JPEG" if is_photo else "PNG", quality=92)
    return picture.getvalue(), ".jpg" if is_photo else ".png", image.size
