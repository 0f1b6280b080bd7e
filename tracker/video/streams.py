"""Live pictures. Each stream is drained by its own thread, so a slow model never falls behind."""

import logging
import math
import threading
import time
from collections.abc import Iterator, Mapping
from operator import attrgetter

import cv2

from floortrack.tracker.video.sources import Picture

TIMEOUT_MS = 10_000  # for a stream to answer, or to send its next picture
FIRST_RETRY_S, LONGEST_RETRY_S = 0.25, 5.0

log = logging.getLogger(__name__)


class Streams:
    """Within `with`, keeps the newest picture of each address or device, and reconnects.

    Messages name the camera, never the address: cameras take passwords in any part of it.
    """

    def __init__(self, sources: Mapping[str, str | int]) -> None:
        self._newest: dict[str, Picture] = {}
        self._arrived, self._stop = threading.Condition(), threading.Event()
        self._threads = [
            threading.Thread(target=self._follow, args=source, daemon=True)
            for source in sources.items()
        ]

    def __enter__(self) -> "Streams":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        for thread in self._threads:  # one still inside OpenCV would abort the process at exit
            thread.join()

    def batches(self, fps: float | None, seconds: float = math.inf) -> Iterator[list[Picture]]:
        """The newest picture of each camera that has a new one, at most `fps` times a second."""
        due = time.monotonic()
        end = due + seconds
        while max(due, time.monotonic()) < end:
            time.sleep(max(0, due - time.monotonic()))
            with self._arrived:
                self._arrived.wait_for(lambda: self._newest, timeout=0.2)
                pictures, self._newest = list(self._newest.values()), {}
            if pictures:
                due = max(due + 1 / fps, time.monotonic() + 0.5 / fps) if fps else due
                yield sorted(pictures, key=attrgetter("time"))

    def _follow(self, camera: str, source: str | int) -> None:
        pause, down = FIRST_RETRY_S, False
        while not self._stop.is_set():
            capture, delivered = _connect(source), False
            while not self._stop.is_set() and capture.grab():
                now, (decoded, image) = time.time(), capture.retrieve()
                if not decoded:
                    break
                if down:
                    log.warning("camera %r: the stream is back", camera)
                pause, down, delivered = FIRST_RETRY_S, False, True
                with self._arrived:
                    self._newest[camera] = Picture(camera, now, image)
                    self._arrived.notify()
            capture.release()
            if not down and not self._stop.is_set():
                unopened = "cannot open the stream; check its address and password"
                log.warning(
                    "camera %r: %s. Trying again",
                    camera,
                    "the stream dropped" if delivered else unopened,
                )
            self._stop.wait(pause)
            pause, down = min(2 * pause, LONGEST_RETRY_S), True


def _connect(source: str | int) -> cv2.VideoCapture:
    if isinstance(source, int):
        return cv2.VideoCapture(source)
    timeouts = [
        cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
        TIMEOUT_MS,
        cv2.CAP_PROP_READ_TIMEOUT_MSEC,
        TIMEOUT_MS,
    ]
    began = time.monotonic()
    # Few decoding threads, since each holds back one picture.
    capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, [*timeouts, cv2.CAP_PROP_N_THREADS, 2])
    # Pictures pile up for seconds while FFmpeg studies the stream, and would be stamped as new.
    drained = time.monotonic() + (time.monotonic() - began) / 2
    while time.monotonic() < drained and capture.grab():
        pass
    return capture
