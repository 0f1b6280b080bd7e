"""Several streams of frames as one, by capture time."""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import Generic, TypeVar

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.frame import Frame

Item = TypeVar("Item")

_LOOKAHEAD = 8  # frames
_ALIKE_S = 1.5  # by which the same step back can differ from stream to stream
_MOST_HELD = 10_000  # frames, while undoing clock offsets


def merge_frames(streams: Sequence[Iterable[Frame]], scene: Scene | None = None) -> Iterator[Frame]:
    """Each camera's frames keep their order. `scene` supplies the cameras' clock offsets."""
    offsets = {camera.uid: camera.clock_offset for camera in scene.cameras} if scene else {}
    if len(set(offsets.values())) > 1:
        streams = [_in_scene_time(stream, offsets) for stream in streams]
    if len(streams) == 1:
        return iter(streams[0])
    return merge_streams(
        [((f.time - offsets.get(f.camera, 0.0), f) for f in stream) for stream in streams]
    )


def merge_streams(streams: Sequence[Iterator[tuple[float, Item]]]) -> Iterator[Item]:
    """Each stream gives its items with their times, and keeps its order.

    One that goes back in time carries on from its place, since its clock was set or a replay starts
    again. Those that go back by about as much share a shift, and so stay in step with each other.
    """
    sources, shifts = [_Source(stream) for stream in streams], [0.0] * len(streams)
    heap = [(source.place, n) for n, source in enumerate(sources) if source.window]
    heapq.heapify(heap)
    while heap:
        number = heapq.heappop(heap)[1]
        source, shift = sources[number], shifts[number]
        before = source.place
        yield source.take()
        if (back := before - source.place) > 0:
            alike = (one for one in shifts if one > shift and abs(one - shift - back) <= _ALIKE_S)
            shift = shifts[number] = next(alike, shift + back)
        if source.window:
            heapq.heappush(heap, (source.place + shift, number))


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


class _Source(Generic[Item]):
    """A stream, whose `place` is the earliest time that it is about to reach.

    By its own time, one frame stamped an hour ahead would stall its stream for an hour. This way
    it keeps its place, and the pipeline drops it. Nor does one old frame take the stream back.
    """

    def __init__(self, stream: Iterator[tuple[float, Item]]) -> None:
        self._stream = stream
        self.window = deque(islice(stream, _LOOKAHEAD))
        self.place = min((time for time, _ in self.window), default=math.inf)

    def take(self) -> Item:
        item = self.window.popleft()[1]
        self.window.extend(islice(self._stream, 1))
        if self.window:
            onward = [time for time, _ in self.window if time >= self.place]
            if not onward:
                self.place = self.window[0][0]
            elif self.window[0][0] > self.place:
                self.place = min(onward)
        return item
