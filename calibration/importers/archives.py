"""Zip files of calibrations, such as SceneScape exports."""

import filecmp
import shutil
import zipfile
import zlib
from dataclasses import replace
from itertools import count
from pathlib import Path

from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError

MOST_FILES, MOST_BYTES = 10_000, 500_000_000
_STEADY = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # zipfile inflates others in unbounded gulps


def unzip(source: Path, folder: Path) -> None:
    """No member leaves the folder, or grows past the size that it declares."""
    try:
        with zipfile.ZipFile(source) as archive:
            members = archive.infolist()
            if len(members) > MOST_FILES or sum(m.file_size for m in members) > MOST_BYTES:
                raise InputError(
                    f"it is over the limit of {MOST_FILES} files or {MOST_BYTES // 10**6} MB"
                )
            if any(member.compress_type not in _STEADY for member in members):
                raise InputError("it is not compressed with deflate")
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, OSError, RuntimeError) as error:
        raise InputError(f"{source}: {error}: unpack it, and give the folder") from None


def with_map_beside(scene: Scene, output: Path) -> Scene:
    """Copy its map out of a temporary folder, never over another picture."""
    if (image := scene.map_image) is None:
        return scene
    names = (f"{output.stem}-map{f'-{n}' * (n > 1)}{image.suffix}" for n in count(1))
    copies = map(output.with_name, names)
    copy = next(c for c in copies if not c.exists() or filecmp.cmp(c, image, shallow=False))
    shutil.copyfile(image, copy)
    return replace(scene, map_image=copy.resolve())
