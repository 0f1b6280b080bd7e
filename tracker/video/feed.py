"""All the cameras of one run, recorded or live, as batches of pictures."""

import math
import time
from collections.abc import Generator, Mapping
from pathlib import Path

from calibration.errors import InputError
from calibration.scene import Scene
from tracker.video.detection import batched
from tracker.video.footage import Footage, recorded_pictures
from tracker.video.progress import progress
from tracker.video.sources import Picture, Source, calibrated_scale, camera_of
from tracker.video.streams import Streams


class Feed:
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
            with Streams(self.streams) as streams, progress("Live", None) as advance_to:
                for batch in streams.batches(fps, seconds):
                    yield batch
                    advance_to(0, f"{len(batch)} cameras, {time.time() - batch[0].time:.2f} s late")
            return
        longest = max(footage.seconds for footage in self.footage.values())
        with progress("Video", min(seconds, longest) or None) as advance_to:
            for batch in batched(recorded_pictures(self.footage, start, fps, seconds), size):
                yield batch
                advance_to(batch[-1].time - start, f"{batch[-1].time - start:.1f} s")
