"""Pictures to a video file, through PyAV: OpenCV's builds cannot encode H.264."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, cast

import av
import cv2
import numpy as np
from av.container import OutputContainer

from floortrack.common.drafts import drafted
from floortrack.common.errors import InputError
from floortrack.tracker.video.sources import Picture


class Format(NamedTuple):
    codec: str
    pixels: str
    codec_options: dict[str, str]
    container_options: dict[str, str]


# How FFmpeg converts colours. Unless all of it is stated, a browser guesses otherwise for HD.
COLOURS = {
    "colorspace": "smpte170m",
    "color_primaries": "bt709",
    "color_trc": "iec61966-2-1",
    "color_range": "tv",
}
FORMATS = {
    # Browsers need 4:2:0, and can start before the download ends if the index comes first.
    ".mp4": Format(
        "libx264", "yuv420p", {"preset": "veryfast", **COLOURS}, {"movflags": "faststart"}
    ),
    ".avi": Format("mjpeg", "yuvj420p", {"qmin": "3", "qmax": "3"}, {}),
}


@contextmanager
def video_writer(path: Path, fps: float) -> Iterator[Callable[[Picture], None]]:
    """A function that adds a picture. The file is written whole, or not at all."""
    if not (form := FORMATS.get(path.suffix.lower())):
        raise InputError(f"{path}: the name must end in {' or '.join(FORMATS)}")
    try:
        with drafted(path) as draft, av.open(draft, "w", options=form.container_options) as file:
            encoder = _Encoder(file, form, fps)
            yield encoder.add
            encoder.flush()
    except av.FFmpegError as error:
        raise InputError(f"cannot write {path} as a video: {error.strerror}") from None


class _Encoder:
    """The first picture sets the video's size and its start."""

    def __init__(self, file: OutputContainer, form: Format, fps: float) -> None:
        self._file, self._rate = file, Fraction(fps).limit_denominator(1001)
        self._stream = cast(
            av.VideoStream, file.add_stream(form.codec, self._rate, form.codec_options)
        )
        self._stream.codec_context.pix_fmt = form.pixels
        self._start, self._size, self._slot = 0.0, (0, 0), -1

    def add(self, picture: Picture) -> None:
        if self._slot < 0:
            self._start, self._size = picture.time, picture.image.shape[1::-1]
            codec = self._stream.codec_context
            codec.width, codec.height = (side + side % 2 for side in self._size)
        # 4:2:0 needs even sides.
        right, below = (side % 2 for side in self._size)
        image = cv2.resize(picture.image, self._size)
        image = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE)
        frame = av.VideoFrame.from_ndarray(np.asarray(image, np.uint8), "bgr24")
        # A gap in the footage stays a gap. Containers round their times to milliseconds.
        due = math.floor((picture.time - self._start + 0.001) * self._rate)
        frame.pts = self._slot = max(self._slot + 1, due)
        self._file.mux(self._stream.encode(frame))

    def flush(self) -> None:
        self._file.mux(self._stream.encode(None))
