"""When the site has a step: at the rate of its quickest scene, once the others have caught up."""

import math
from collections import deque
from collections.abc import Iterable

from floortrack.tracker.site.board import MOST_DIGESTS, next_period
from floortrack.tracker.site.digest import Digest
from floortrack.tracker.site.merging import Merger
from floortrack.tracker.site.parameters import PARAMETERS
from floortrack.tracker.tracks import Tracks

ASTRAY_S = 5.0  # a scene that is farther from the site's time is on another clock


class _Queue:
    """One scene's digests."""

    def __init__(self) -> None:
        self.pending: deque[Digest] = deque(maxlen=MOST_DIGESTS)
        self.last: Digest | None = None  # the newest that is no longer pending
        self.time, self.period = -math.inf, 0.0  # of the newest of all
        self.run = 0.0  # seconds by which it has gone on since the site's last step

    def add(self, digest: Digest) -> None:
        if digest.time <= self.time:
            self.pending.clear()
        elif self.time > -math.inf:
            self.period = next_period(self.period, digest.time - self.time)
        self.time, self.run = digest.time, self.run + self.period
        self.pending.append(digest)

    def take_until(self, time: float) -> None:
        while self.pending and self.pending[0].time <= time:
            self.last = self.pending.popleft()

    def counts_at(self, time: float) -> bool:
        return bool(self.last and abs(time - self.last.time) <= PARAMETERS.late_s + self.period)


class View:
    """Takes digests as they come, and gives the site's tracks.

    Args:
        scenes: Those for which the first step waits.
        patience: Seconds by which a scene may be behind another, and still be waited for. The
            tracks of one that is later are predicted for a moment, and then left out.
    """

    def __init__(self, scenes: Iterable[str], patience: float) -> None:
        self._queues = {uid: _Queue() for uid in sorted(scenes)}
        self._patience, self._now = patience, -math.inf
        self._merger = Merger()

    def add(self, digest: Digest) -> list[Tracks]:
        """The steps that this completes: most often none or one."""
        if digest.scene not in self._queues:
            self._queues = dict(sorted({**self._queues, digest.scene: _Queue()}.items()))
        queue = self._queues[digest.scene]
        queue.add(digest)
        if abs(digest.time - self._now) > ASTRAY_S + queue.period:
            if not self._sets_clock(queue):
                return self._steps(-math.inf)
            if digest.time < self._now:
                self._now = -math.inf
        return self._steps(digest.time - max(self._patience, 1.5 * queue.period))

    def hurry(self) -> list[Tracks]:
        """Stop waiting, but take no notice of a scene that is on another clock."""
        return self._steps(self._now + ASTRAY_S) if self._now > -math.inf else self.flush()

    def flush(self) -> list[Tracks]:
        """The last steps, at the end of the input."""
        return self._steps(math.inf)

    def remove(self, scene: str) -> None:
        self._queues.pop(scene, None)

    def _sets_clock(self, queue: _Queue) -> bool:
        """Whether more scenes keep this one's time than the site's, or those have stopped."""
        theirs, ours = (
            sum(abs(one.time - time) <= ASTRAY_S for one in self._queues.values())
            for time in (queue.time, self._now)
        )
        return theirs > ours or queue.run > max(self._patience, 1.5 * queue.period)

    def _steps(self, overdue: float) -> list[Tracks]:
        """Those that wait for nobody, or are no later than `overdue`."""
        queues = self._queues.values()
        steps: list[Tracks] = []
        period = min([queue.period for queue in queues if queue.period], default=0.0)
        while True:
            for queue in queues:
                queue.take_until(self._now + 0.75 * period)
            time = min([queue.pending[0].time for queue in queues if queue.pending], default=None)
            if time is None or (time > overdue and self._awaits(time + period / 2)):
                return steps
            for queue in queues:
                queue.take_until(time + period / 2)
                queue.run = 0.0
            digests = [queue.last for queue in queues if queue.last and queue.counts_at(time)]
            newest = max(digest.time for digest in digests if digest.time <= time + period / 2)
            steps.append(self._merger.merge(digests, newest, period))
            self._now = time

    def _awaits(self, time: float) -> bool:
        """Whether some scene has yet to tell of a step that it will have had by then."""
        return any(
            queue.counts_at(self._now) if queue.last else self._now == -math.inf
            for queue in self._queues.values()
            if not queue.pending and queue.time + queue.period <= time
        )
