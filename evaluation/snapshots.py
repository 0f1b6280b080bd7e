"""Where objects are at one instant, according to the truth or to any tracker."""

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from math import atan2, nan
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError
from floortrack.common.timestamps import format_time, parse_time

MAX_LINE_BYTES = 2**26
MAX_METRES = 1e9


@dataclass(slots=True, eq=False)
class Snapshot:
    """n objects as parallel columns, in the world frame, in metres, seconds and radians."""

    time: float  # Unix seconds
    ids: Sequence[int | str]
    categories: Sequence[str]
    positions: Floats  # (n, 3) centre of the base
    sizes: Floats | None = None  # (n, 3) length, width, height
    headings: Floats | None = None  # (n,) anticlockwise from the x axis
    covariances: Floats | None = None  # (n, 2, 2) of x and y


Metres = Annotated[float, msgspec.Meta(ge=-MAX_METRES, le=MAX_METRES)]
Length = Annotated[float, msgspec.Meta(ge=0, le=MAX_METRES)]


class _Object(msgspec.Struct, gc=False):
    id: int | str
    translation: tuple[Metres, Metres, Metres]
    category: str = "object"
    size: tuple[Length, Length, Length] | None = None
    rotation: tuple[float, float, float, float] | None = None
    position_covariance: tuple[tuple[float, float], tuple[float, float]] | None = None


class _Message(msgspec.Struct):
    timestamp: str
    objects: list[_Object] | dict[str, list[_Object]]  # SceneScape's truth groups by category


class _Sender(msgspec.Struct):
    id: str


_DECODER = msgspec.json.Decoder(_Message)


def read_snapshots(path: Path) -> Iterator[Snapshot]:
    """JSON Lines of truth or of scene messages. A bad line stops it: skipping changes scores."""
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
            try:
                if line := line.removeprefix(BOM_UTF8).strip():
                    yield parse_snapshot(line)
            except (ValueError, RecursionError, msgspec.DecodeError) as error:
                raise InputError(
                    f"{path}, line {number}: {error}. Each line must be a JSON message with a "
                    "timestamp, and objects that have an id and a translation"
                ) from None


def scenes_named(path: Path) -> set[str]:
    """The `id` of a file's first messages. `read_snapshots` tells of any that cannot be read."""
    with path.open("rb") as file, suppress(ValueError, RecursionError, msgspec.DecodeError):
        lines = islice(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 100)
        return {msgspec.json.decode(line, type=_Sender).id for line in lines if line.strip()}
    return set()


def parse_snapshot(payload: bytes) -> Snapshot:
    message = _DECODER.decode(payload)
    objects = message.objects
    if isinstance(objects, dict):
        objects = [item for group in objects.values() for item in group]
    ids = [item.id for item in objects]
    if len(set(ids)) < len(ids):
        raise InputError(f"the ID {Counter(ids).most_common(1)[0][0]!r} is given more than once")
    return Snapshot(
        parse_time(message.timestamp),
        ids,
        [item.category for item in objects],
        np.fromiter(chain.from_iterable([o.translation for o in objects]), float).reshape(-1, 3),
        _sizes([item.size for item in objects]),
        _yaws([item.rotation for item in objects]),
        _covariances([item.position_covariance for item in objects]),
    )


def encode_snapshot(snapshot: Snapshot) -> bytes:
    columns: dict[str, Any] = {
        "id": np.asarray(snapshot.ids, object).tolist(),
        "category": list(map(str, snapshot.categories)),
        "translation": snapshot.positions.tolist(),
    }
    if snapshot.sizes is not None:
        columns["size"] = snapshot.sizes.tolist()
    if snapshot.headings is not None:
        half = snapshot.headings / 2
        columns["rotation"] = [[0, 0, *zw] for zw in np.c_[np.sin(half), np.cos(half)].tolist()]
    objects = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return msgspec.json.encode({"timestamp": format_time(snapshot.time), "objects": objects})


# Each of these columns has NaN for objects that lack the value, and is None if all do.


def _sizes(sizes: list[Any]) -> Floats | None:
    if not any(sizes):
        return None
    values = chain.from_iterable([size or (nan, nan, nan) for size in sizes])
    return np.fromiter(values, float).reshape(-1, 3)


def _yaws(quaternions: list[Any]) -> Floats | None:
    if not any(quaternions):
        return None
    known = (quaternion or (nan, nan, nan, nan) for quaternion in quaternions)
    return np.array(
        [atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z) for x, y, z, w in known]
    )


def _covariances(matrices: list[Any]) -> Floats | None:
    if not any(matrices):
        return None
    rows = chain.from_iterable([matrix or ((nan, nan), (nan, nan)) for matrix in matrices])
    return np.fromiter(chain.from_iterable(rows), float).reshape(-1, 2, 2)
