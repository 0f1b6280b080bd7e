"""One site in this process: digests to and from other processes, and the site's own topic.

Nobody is elected. Every process merges what it hears, and the one that has the first of the
scenes that are being heard, by uid, publishes the result.
"""

import logging
from collections.abc import Sequence
from math import inf
from threading import Lock
from time import monotonic
from typing import NamedTuple

from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.common.names import is_uid
from floortrack.common.polygons import union
from floortrack.tracker.faults import Fault
from floortrack.tracker.io.wire.scene_messages import Messages, SceneEncoder
from floortrack.tracker.service.backlog import Backlog
from floortrack.tracker.service.cameras import silence_s
from floortrack.tracker.service.crew import Crew, Task
from floortrack.tracker.service.mqtt.connection import Connection
from floortrack.tracker.service.settings import ServiceSettings
from floortrack.tracker.service.tally import Tally
from floortrack.tracker.site.board import LONGEST_PERIOD_S, Board
from floortrack.tracker.site.digest import Digest
from floortrack.tracker.site.site import as_one
from floortrack.tracker.site.view import View
from floortrack.tracker.site.wire import decode_digest, encode_digest
from floortrack.tracker.tracks import Tracks

log = logging.getLogger(__name__)

INBOX_DIGESTS, INBOX_BYTES = 2_000, 32 << 20
MAX_STRANGERS = 200  # scenes that our own scene file does not have
PATIENCE_S = 0.5  # for a scene that is behind the others, by its clock or by ours
HEARD_S, HEARD_PERIODS = 1.0, 2.5  # without a digest, after which a scene is taken to be down
FORGOTTEN_S = 300.0
BEACON_S = 1.0  # between a scene's digests, while no other process seems to want them
WANTED_S = 10.0  # after the last digest from one
CHORES_S = 0.2


class _Heard(NamedTuple):
    at: float  # monotonic
    period: float  # the longer of the recent times between its digests
    ours: bool

    def lately(self, now: float) -> bool:
        return now - self.at < max(HEARD_S, HEARD_PERIODS * self.period)


class SiteDesk:
    """Any thread may read `scenes` and `tracks`. Whoever uses the `board` holds the `lock`."""

    def __init__(
        self,
        scenes: Sequence[Scene],
        settings: ServiceSettings,
        connection: Connection,
        crew: Crew,
        tally: Tally,
    ) -> None:
        self.board, self.lock = Board(settings.memory_s), Lock()
        self.tracks: Tracks | None = None  # None while all scenes are silent
        self.publishes = self._closed = False
        self.set_scenes(scenes)
        self._view, self._encoder = View(self._known, PATIENCE_S), SceneEncoder(self._whole)
        self._settings, self._connection, self._crew = settings, connection, crew
        self._tally = tally
        self._inbox: Backlog[Digest | tuple[str, bytes]] = Backlog(INBOX_DIGESTS, INBOX_BYTES)
        self._heard: dict[str, _Heard] = {}  # only ever replaced whole
        self._sent: dict[str, float] = {}
        self._wanted_until = inf if settings.share[1] > 1 else -inf  # our digests, by others
        self._last_step = self._last_chores = monotonic()
        self._waiting_since = inf  # for a step, with digests at hand
        self._task = Task(self._turn)

    @property
    def uid(self) -> str:
        return self._whole.uid

    def set_scenes(self, scenes: Sequence[Scene]) -> None:
        """All that the scene file has of this site, whoever serves them."""
        self.scenes, self._whole = scenes, as_one(scenes)
        self.board.areas = union(scene.area for scene in scenes)
        self._known = {scene.uid for scene in scenes}

    def heard(self) -> list[str]:
        """The scenes that are telling of their tracks."""
        now = monotonic()
        return sorted(uid for uid, heard in self._heard.items() if heard.lately(now))

    def tell(self, digest: Digest) -> None:
        """Of one of our scenes, whose hand-over has put it on the board."""
        now, scene = monotonic(), digest.scene
        if now < self._wanted_until or now > self._sent.get(scene, -inf) + BEACON_S:
            self._sent[scene] = now
            self._publish(f"handover/{self.uid}/{scene}", encode_digest(digest))
        self._queue(digest, digest.table.nbytes)

    def hear(self, scene: str, payload: bytes) -> None:
        """Of a scene that another process tracks."""
        self._queue((scene, payload), len(payload))

    def close(self) -> None:
        """Leave nobody standing on the site's topic, unless another process will carry on."""
        self._closed, now = True, monotonic()
        if all(heard.ours or not heard.lately(now) for heard in self._heard.values()):
            self.publishes = True
            self._clear()

    def _queue(self, item: Digest | tuple[str, bytes], size: int) -> None:
        for _ in self._inbox.put(item, size):
            self._tally(Fault.OVERLOAD, "", f"site {self.uid} has too many digests queued")
        self._crew.call(self._task)

    def _turn(self) -> float:
        if self._closed:
            return inf
        now = monotonic()
        try:
            for _ in range(len(self._inbox)):  # all: the scenes, together, have many more turns
                if item := self._inbox.get():
                    self._take(item)
            if now >= self._last_chores + CHORES_S:
                self._do_chores(now)
        except Exception:
            log.exception("site %s: a step failed", self.uid)
        return 0.0 if self._inbox else self._last_chores + CHORES_S

    def _take(self, item: Digest | tuple[str, bytes]) -> None:
        if not (digest := item if isinstance(item, Digest) else self._post(*item)):
            return
        now, last = monotonic(), self._heard.get(digest.scene)
        period = min(max(now - last.at, 0.8 * last.period), LONGEST_PERIOD_S) if last else 0.0
        self._heard = self._heard | {digest.scene: _Heard(now, period, digest is item)}
        self._waiting_since = min(self._waiting_since, now)
        self._show(self._view.add(digest))

    def _post(self, scene: str, payload: bytes) -> Digest | None:
        try:
            if scene not in self._heard and scene not in self._known:
                self._admit(scene)
            digest = decode_digest(scene, payload)
        except InputError as error:
            self._tally(Fault.BAD_DIGEST, "", f"scene {scene!r:.100} of site {self.uid}: {error}")
            return None
        with self.lock:
            self.board.post(digest)
        self._wanted_until = max(self._wanted_until, monotonic() + WANTED_S)
        return digest

    def _admit(self, stranger: str) -> None:
        if not is_uid(stranger):
            raise InputError("that is no scene's uid")
        if len(self._heard.keys() - self._known) >= MAX_STRANGERS:
            raise InputError(f"{MAX_STRANGERS} scenes that are not in our file have been heard")

    def _do_chores(self, now: float) -> None:
        self._last_chores = now
        if now > self._waiting_since + PATIENCE_S:
            self._waiting_since = inf
            self._show(self._view.hurry())
        periods = [heard.period for heard in self._heard.values()]
        if now > self._last_step + silence_s(min(periods, default=0.0)):
            self._clear()
        for uid in [uid for uid, heard in self._heard.items() if now > heard.at + FORGOTTEN_S]:
            self._heard = {other: heard for other, heard in self._heard.items() if other != uid}
            self._view.remove(uid)
            with self.lock:
                self.board.remove(uid)

    def _show(self, steps: list[Tracks]) -> None:
        for tracks in steps:
            self.tracks, self._last_step, self._waiting_since = tracks, monotonic(), inf
            if heard := self.heard():
                self.publishes = self._heard[heard[0]].ours
            if self.publishes:
                self._encoder.scene = self._whole
                self._send(self._encoder.encode(tracks))

    def _clear(self) -> None:
        last, self.tracks = self.tracks, None
        if last is not None and self.publishes:
            self._send(self._encoder.clear(last.time + 0.001))

    def _send(self, messages: Messages) -> None:
        for category, payload in messages:
            self._publish(f"data/site/{self.uid}/{category}", payload)

    def _publish(self, topic: str, payload: bytes) -> None:
        self._connection.publish(f"{self._settings.prefix}/{topic}", payload)
