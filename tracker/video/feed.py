"""All the cameras of one run, recorded or live, as batches of pictures."""

import math
import time
from collections.abc import Generator, Mapping
from pathlib import Path

from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.common.progress import progress
from floortrack.tracker.video.detection import batched
from floortrack.tracker.video.footage import Footage, recorded_pictures
from floortrack.tracker.video.sources import Picture, Source, calibrated_scale, camera_of
from floortrack.tracker.video.streams import Streams


class PictureFeed:
    """Making one checks whatever can be checked before a model is loaded."""

    def __init__(
        self, sources: Mapping[str, Source], scene: Scene | None, source_fps: float | None
    ) -> None:
        self.streams = {uid: s for uid, s in sources.items() if not isinstance(s, Path)}
        self.footage = {
            uid: Footage(s, source_fps) for uid, s in sources.items() if isinstance(s, Path)
        }
        self.files = [file for footage in self.footage.values() for file in footage.files]
        if self.streams and self.footage:
            raise InputError("files and live streams keep different time: run them separately")
        for camera in [camera_of(scene, uid) for uid in sources] if scene else []:
            if camera.uid in self.footage:
                calibrated_scale(camera, self.footage[camera.uid].size)

    def batches(
        self, start: float, fps: float | None, seconds: float | None, size: int
    ) -> Generator[list[Picture], None, None]:
        """`start` and `size` are for files. A live batch has a picture from each camera."""
        seconds = seconds or math.inf
        if self.streams:
            with Streams(self.streams) as streams, progress("Live", None) as show:
                for batch in streams.batches(fps, seconds):
                    yield batch
                    show(f": {len(batch)} cameras, {time.time() - batch[0].time:.2f} s late")
            return
        longest = max(footage.seconds for footage in self.footage.values())
        with progress("Video", min(seconds, longest) or None) as show:
            for batch in batched(recorded_pictures(self.footage, start, fps, seconds), size):
                yield batch
                show(f": {batch[-1].time - start:.1f} s", completed=batch[-1].time - start)
