"""Detections kept between runs, picture by picture, so that an interrupted run loses nothing."""

import hashlib
import heapq
import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import cache
from operator import attrgetter
from pathlib import Path

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.common.progress import progress
from floortrack.tracker.frame import Frame
from floortrack.tracker.video import BATCH, MOST_ENLARGEMENT, THRESHOLD
from floortrack.tracker.video.detection import FrameMaker, batched, calibrated, size_of
from floortrack.tracker.video.footage import Footage
from floortrack.tracker.video.sources import Picture, calibrated_scale, camera_of

Times = Mapping[int, float]  # from a picture's number, counted from 0, to its capture time


def cached_detections(
    paths: Mapping[str, Path],
    times: Mapping[str, Times],
    scene: Scene,
    model: str,
    size: int | None = None,
) -> Iterator[Frame]:
    """The chosen pictures of each camera's video or images, as frames in order of time.

    The model is loaded only if some picture is new to it. Footage that ends early just ends.
    """
    footage = {uid: Footage(path, source_fps=1) for uid, path in paths.items()}
    for uid, pictures in footage.items():
        calibrated_scale(camera_of(scene, uid), pictures.size)  # refuse before the long part
    maker = cache(lambda: FrameMaker(model, size=size))
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "floortrack")
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "detections.sqlite"
    try:
        with closing(sqlite3.connect(file, timeout=60)) as database:
            shelves = {uid: _Shelf(database, footage[uid], model, size) for uid in footage}
            for uid, shelf in shelves.items():
                shelf.fill(uid, times[uid], maker)
            streams = (shelf.frames(uid, times[uid], scene) for uid, shelf in shelves.items())
            yield from heapq.merge(*streams, key=attrgetter("time"))
    except sqlite3.Error as error:
        raise InputError(f"the cache {file} cannot be used ({error}): delete it") from None


class _Shelf:
    """What one model found, at one size, in one camera's footage."""

    def __init__(
        self, database: sqlite3.Connection, footage: Footage, model: str, size: int | None
    ) -> None:
        self._database, self._footage = database, footage
        weights = sorted(Path(model).iterdir()) if Path(model).is_dir() else []
        files = [
            (file.resolve(), file.stat().st_size, file.stat().st_mtime_ns)
            for file in (*footage.files, *weights)
        ]
        settings = model, THRESHOLD, size, MOST_ENLARGEMENT
        self._key = hashlib.sha256(repr((settings, files)).encode()).hexdigest()
        database.execute(
            "CREATE TABLE IF NOT EXISTS found (key, picture, json, PRIMARY KEY (key, picture))"
        )

    def fill(self, uid: str, times: Times, maker: Callable[[], FrameMaker]) -> None:
        stored = self._database.execute("SELECT picture FROM found WHERE key = ?", [self._key])
        missing = times.keys() - {number for (number,) in stored}
        with progress(uid, len(missing)) as show:
            for batch in batched(self._pictures(uid, missing), BATCH):
                frames = maker()([picture for _, picture in batch])
                with self._database:
                    for (number, picture), frame in zip(batch, frames, strict=True):
                        found = size_of(picture), frame.boxes, frame.scores, frame.categories
                        self._database.execute(
                            "INSERT OR REPLACE INTO found VALUES (?, ?, ?)",
                            (self._key, number, json.dumps(found, default=np.ndarray.tolist)),
                        )
                show(f": picture {number}", advance=len(batch))

    def frames(self, uid: str, times: Times, scene: Scene) -> Iterator[Frame]:
        query = "SELECT json FROM found WHERE key = ? AND picture = ?"
        for number, time in sorted(times.items()):
            for (text,) in self._database.execute(query, (self._key, number)).fetchall():
                size, boxes, scores, labels = json.loads(text)
                frame = Frame(uid, time, np.reshape(boxes, (-1, 4)), np.array(scores), labels)
                yield calibrated(frame, size, scene)

    def _pictures(self, uid: str, numbers: set[int]) -> Iterator[tuple[int, Picture]]:
        last = max(numbers, default=-1)
        for shot in self._footage:
            if shot.number > last:
                return
            if shot.number in numbers and (image := shot.load()) is not None:
                yield shot.number, Picture(uid, shot.seconds, image)
