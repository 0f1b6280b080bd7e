"""The sites that this process has scenes of, and each such scene's part in its site."""

from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from dataclasses import replace

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.engine.tracker import Tracker
from floortrack.tracker.pipeline import Step
from floortrack.tracker.service.crew import Crew
from floortrack.tracker.service.mqtt.connection import Connection
from floortrack.tracker.service.settings import ServiceSettings
from floortrack.tracker.service.site_desk import SiteDesk
from floortrack.tracker.service.tally import Tally
from floortrack.tracker.site.board import Board
from floortrack.tracker.site.handover import Handover
from floortrack.tracker.site.site import sites_of, warm_up
from floortrack.tracker.tracks import Tracks


class Sites:
    """`tracks_here` says whether this process is tracking the scene with a uid."""

    def __init__(
        self,
        settings: ServiceSettings,
        connection: Connection,
        crew: Crew,
        tally: Tally,
        tracks_here: Callable[[str], bool],
    ) -> None:
        self.desks: dict[str, SiteDesk] = {}  # replaced whole, so any thread may read it
        self.settings, self.topic = settings, f"{settings.prefix}/handover/"
        self._means, self._tracks_here = (settings, connection, crew, tally), tracks_here

    def set_scenes(self, served: Collection[Scene], every: Sequence[Scene]) -> None:
        """`every` also has those of other shards."""
        members, desks = sites_of(every), {}
        for uid in sites_of(served):
            if desk := self.desks.get(uid):
                desk.set_scenes(members[uid])
            else:
                warm_up()
            desks[uid] = desk or SiteDesk(members[uid], *self._means)
        gone, self.desks = [desk for uid, desk in self.desks.items() if uid not in desks], desks
        for desk in gone:
            desk.close()

    def topics(self) -> list[str]:
        return [f"{self.topic}{uid}/+" for uid in self.desks]

    def hear(self, topic: str, payload: bytes) -> None:
        """Our own digests come back too."""
        site, _, scene = topic.removeprefix(self.topic).partition("/")
        if (desk := self.desks.get(site)) and not self._tracks_here(scene):
            desk.hear(scene, payload)

    def close(self) -> None:
        self.set_scenes((), ())


class Member:
    """A scene that has no site passes its steps through. One that leaves its site keeps its IDs."""

    def __init__(self, sites: Sites | None, scene: Scene) -> None:
        self._sites = sites
        self._handover: Handover | None = None
        self._desk: SiteDesk | None = None
        self.set_scene(scene, None)

    def set_scene(self, scene: Scene, last: Tracks | None) -> None:
        """`last` is what the scene is showing."""
        if not self._sites:
            return
        settings, self._desk = self._sites.settings, self._sites.desks.get(scene.site or "")
        self._shares_embeddings = settings.share_embeddings
        board = self._desk.board if self._desk else Board(settings.memory_s)
        if self._handover:
            self._handover.set_scene(scene, board)
        elif self._desk:
            self._handover = Handover(scene, board)
            if last is not None:
                self._handover.carry_on_from(last)

    def name(self, step: Step, tracker: Tracker) -> Step:
        if not self._handover:
            return step
        if not self._desk:
            return replace(step, tracks=self._handover.name(step.tracks)[0])
        with self._desk.lock:
            observer = tracker if self._shares_embeddings else None
            tracks, digest = self._handover.name(step.tracks, observer)
        self._desk.tell(digest)
        return replace(step, tracks=tracks)

    def save(self) -> bytes | None:
        """None if the IDs are the engine's own."""
        with self._desk.lock if self._desk else nullcontext():
            return self._handover.save() if self._handover else None

    def restore(self, saved: bytes) -> None:
        if self._handover:
            self._handover.restore(saved)
