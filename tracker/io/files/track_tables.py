"""Tracks as the rows of a CSV or Parquet file."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.json import encode

from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.common.timestamps import format_time
from floortrack.tracker.io.wire.scene_messages import on_earth
from floortrack.tracker.tracks import Tracks, table_of

Steps = Sequence[tuple[Scene, Tracks]]
Columns = dict[str, Any]  # a float array, or a list of text

_TIMES = ("timestamp", "first_seen")
_PLACE = ("latitude", "longitude", "altitude")
_DECIMALS = {"x": 6, "y": 6, "z": 6, "heading": 5, "var_x": 8, "cov_xy": 8, "var_y": 8}  # or 3


def file_columns(steps: Steps, placed: bool) -> Columns:
    """Rounded as in messages. `placed` adds where each is on the Earth, or NaN if unknown."""
    table = table_of([tracks for _, tracks in steps])
    for name, column in table.items():
        if isinstance(column, np.ndarray):
            table[name] = column.round(_DECIMALS.get(name, 3)) + 0.0  # which leaves no -0.0
    scenes = list(chain.from_iterable(repeat(scene.uid, len(tracks)) for scene, tracks in steps))
    columns = {"timestamp": table["time"], "scene": scenes, **table}
    if placed:
        places, uids = np.full((len(scenes), 3), np.nan), np.array(scenes)
        points = np.column_stack([table[axis] for axis in "xyz"])
        for scene in {scene for scene, _ in steps}:
            if scene.georeference:
                places[uids == scene.uid] = on_earth(scene.georeference, points[uids == scene.uid])
        columns |= dict(zip(_PLACE, places.T, strict=True))
    given = chain.from_iterable(tracks.metadata for _, tracks in steps)
    return columns | {"metadata": [encode(one).decode() if one else "" for one in given]}


def csv_rows(columns: Columns) -> bytes:
    """With no final newline. A JSON encoder writes numbers ten times as fast as `csv` does."""
    parts: list[Any] = []
    numbers: list[np.ndarray] = []
    for name, column in columns.items():
        if isinstance(column, np.ndarray) and name not in _TIMES:
            numbers.append(column)
            continue
        if numbers:
            text = encode(np.column_stack(numbers).tolist()).decode()
            parts.append(text[2:-2].replace("null", "").split("],["))
            numbers = []
        parts.append(map(format_time, column.tolist()) if name in _TIMES else map(_cell, column))
    return "\n".join(map(",".join, zip(*parts, strict=True))).encode()


@lru_cache(maxsize=2**14)
def _cell(text: str) -> str:
    """An apostrophe keeps a spreadsheet from taking a name for a formula."""
    text = "'" + text if text.startswith(("=", "+", "-", "@")) else text
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text


class ParquetFile:
    def __init__(self, path: Path, columns: Columns) -> None:
        """`columns` give the names and types, and are not written."""
        try:
            import pyarrow
            import pyarrow.parquet
        except ImportError:
            raise InputError(
                "Parquet needs pyarrow: pip install pyarrow, or write a .csv"
            ) from None

        def kind(name: str, column: Any) -> Any:
            if name in _TIMES:
                return pyarrow.timestamp("ms", "UTC")
            return pyarrow.float64() if isinstance(column, np.ndarray) else pyarrow.string()

        fields = [(name, kind(name, column)) for name, column in columns.items()]
        self._schema = pyarrow.schema(fields, {"floortrack": "tracks"})
        self._table = pyarrow.table
        self._writer = pyarrow.parquet.ParquetWriter(path, self._schema)

    def write(self, columns: Columns) -> None:
        times = {name: np.rint(1000 * columns[name]).astype(np.int64) for name in _TIMES}
        self._writer.write_table(self._table(columns | times, self._schema))

    def close(self) -> None:
        self._writer.close()
