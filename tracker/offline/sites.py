"""The sites of a run over recorded frames."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats
from floortrack.tracker.engine.output.looks import Looks
from floortrack.tracker.engine.settings import Settings
from floortrack.tracker.engine.tracker import Tracker
from floortrack.tracker.pipeline import Pipeline
from floortrack.tracker.site.site import Site, as_one, sites_of
from floortrack.tracker.tracks import Tracks


class Glance:
    """A tracker's looks at one step. Hindsight lets the tracker run on before they are used."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._looks = tracker, tracker.looks()

    def looks(self) -> Looks:
        return self._looks

    def resemblances(self, first: np.ndarray, second: np.ndarray) -> Floats:
        return self._tracker.resemblances(first, second)


class Sites:
    """Scenes that have no site pass through unchanged.

    Args:
        merge: Whether each site's own tracks take the place of its scenes' in the output.
    """

    def __init__(
        self,
        scenes: Sequence[Scene],
        settings: Settings,
        merge: bool = False,
        share_embeddings: bool = False,
    ) -> None:
        self._merge, self._share_embeddings = merge, share_embeddings
        self._sites = {
            uid: (as_one(members), Site(members, settings, merge))
            for uid, members in sites_of(scenes).items()
        }
        self._steps: deque[tuple[Scene, Tracks]] = deque()  # of the sites, yet to be written

    def glance(self, pipeline: Pipeline) -> Glance | None:
        return Glance(pipeline.tracker) if self._share_embeddings and pipeline.scene.site else None

    def name(self, scene: Scene, tracks: Tracks, glance: Glance | None) -> Tracks:
        if not scene.site:
            return tracks
        whole, site = self._sites[scene.site]
        named, steps = site.update(scene.uid, tracks, glance)
        self._steps += [(whole, step) for step in steps]
        return named

    def outputs(self, scenes: Sequence[Scene]) -> Sequence[Scene]:
        """The scenes that `merged` gives."""
        if not self._merge:
            return scenes
        return [*(whole for whole, _ in self._sites.values()), *(s for s in scenes if not s.site)]

    def merged(self, run: Iterable[tuple[Scene, Tracks]]) -> Iterator[tuple[Scene, Tracks]]:
        """Of a run whose tracks have come from `name`."""
        for scene, tracks in run:
            if not (scene.site and self._merge):
                yield scene, tracks
            while self._steps:
                yield self._steps.popleft()
        for whole, site in self._sites.values():
            yield from ((whole, step) for step in site.flush())
