"""Several streams of frames as one, by capture time."""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import itemgetter

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.frame import Frame

_LOOKAHEAD = 8  # frames
_MOST_HELD = 10_000  # frames, while undoing clock offsets


def merge_frames(streams: Sequence[Iterable[Frame]], scene: Scene | None = None) -> Iterator[Frame]:
    """Each camera's frames keep their order. `scene` supplies the cameras' clock offsets."""
    offsets = {camera.uid: camera.clock_offset for camera in scene.cameras} if scene else {}
    if len(set(offsets.values())) > 1:
        streams = [_in_scene_time(stream, offsets) for stream in streams]
    if len(streams) == 1:
        return iter(streams[0])
    placed = (_placed(iter(stream), offsets) for stream in streams)
    return map(itemgetter(1), heapq.merge(*placed, key=itemgetter(0)))


def _in_scene_time(frames: Iterable[Frame], offsets: dict[str, float]) -> Iterator[Frame]:
    """Re-sorts each stretch that is sorted by the cameras' own stamps.

    Otherwise a camera whose clock is behind would come first, and all the others count as late.
    """
    held: list[tuple[float, int, Frame]] = []
    lead, last = max(offsets.values()), -math.inf
    for number, frame in enumerate(frames):
        while held and (frame.time < last or held[0][0] <= last - lead or len(held) > _MOST_HELD):
            yield heapq.heappop(held)[2]
        heapq.heappush(held, (frame.time - offsets.get(frame.camera, 0.0), number, frame))
        last = frame.time
    yield from map(itemgetter(2), sorted(held))


def _placed(frames: Iterator[Frame], offsets: dict[str, float]) -> Iterator[tuple[float, Frame]]:
    """Each frame with the earliest time that its stream is about to reach.

    By its own time, one frame stamped an hour ahead would stall its stream for an hour. This way
    it keeps its place, and the pipeline drops it.
    """
    timed = ((frame.time - offsets.get(frame.camera, 0.0), frame) for frame in frames)
    window = deque(islice(timed, _LOOKAHEAD))
    place = -math.inf
    while window:
        if window[0][0] > place:
            place = min([time for time, _ in window if time >= place])
        yield place, window.popleft()[1]
        window.extend(islice(timed, 1))
