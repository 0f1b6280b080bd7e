"""Which files a command may replace."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from floortrack.common.documents import refuse_overwrite
from floortrack.common.drafts import STDOUT, is_stream
from floortrack.common.errors import InputError


class Kind(NamedTuple):
    """What a command writes, and how to know its earlier output."""

    name: str
    recognises: Callable[[Path], bool]  # may raise InputError instead of saying no


def check_output(
    path: Path, kind: Kind | None, inputs: Iterable[Path] = (), overwrite: bool = False
) -> None:
    """Refuse to replace an input, and unless told to `overwrite`, a file that is not of `kind`."""
    if path == STDOUT:
        return
    if path.is_dir():
        raise InputError(f"{path} is a folder: give the name of a file")
    if not path.is_file():
        return
    refuse_overwrite(path, inputs)
    if overwrite or is_stream(path) or not path.stat().st_size or (kind and _holds(path, kind)):
        return
    problem = f"exists and does not hold {kind.name}" if kind else "exists"
    raise InputError(f"{path} {problem}: choose another name, or pass --overwrite")


def begins(pattern: bytes) -> Callable[[Path], bool]:
    """Recognises a file of any size by a regular expression for its start."""

    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(pattern, file.read(2**16)))

    return recognises


def _holds(path: Path, kind: Kind) -> bool:
    try:
        return kind.recognises(path)
    except InputError:
        return False
