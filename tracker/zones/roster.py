"""One step's tracks, looked up by ID and encoded for messages."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Raw
from msgspec.json import encode

from floortrack.common.timestamps import format_time
from floortrack.tracker.io.wire.scene_messages import TrackObject, track_objects
from floortrack.tracker.tracks import Tracks
from floortrack.tracker.zones.rules import Key, Visit


class Roster:
    """Each track is encoded when first needed, and once for all messages."""

    def __init__(
        self,
        tracks: Tracks,
        visits: Mapping[Key, Visit],
        objects: Sequence[TrackObject] | None = None,
    ) -> None:
        self.tracks, self._visits, self._given = tracks, visits, objects
        self._encoded: dict[str, Raw] = {}

    @cached_property
    def rows(self) -> dict[str, int]:
        return {track: row for row, track in enumerate(self.tracks.ids)}

    @cached_property
    def occupants(self) -> dict[str, list[str]]:
        """Region to the tracks in it."""
        occupants = defaultdict(list)
        for region, track in self._visits:
            occupants[region].append(track)
        return occupants

    @cached_property
    def _objects(self) -> Sequence[TrackObject]:
        return track_objects(self.tracks) if self._given is None else self._given

    @cached_property
    def _regions(self) -> dict[str, dict[str, Any]]:
        regions: dict[str, dict[str, Any]] = defaultdict(dict)
        for (region, track), (entered, _, _) in self._visits.items():
            dwell = round(1000 * (self.tracks.time - entered)) / 1000
            regions[track][region] = {"entered": format_time(entered), "dwell": dwell}
        return regions

    def category(self, track: str) -> str:
        return self.tracks.categories[self.rows[track]]

    def object(self, track: str) -> TrackObject:
        return self._objects[self.rows[track]]

    def plain(self, track: str, **fields: Any) -> Raw:
        """The track's object in a scene message, with more fields spliced in."""
        whole = encode(self.object(track))
        return Raw(b"%b,%b" % (whole[:-1], encode(fields)[1:]) if fields else whole)

    def objects(self, tracks: Iterable[str]) -> list[Raw]:
        """These tracks' objects, each with the regions that it is in."""
        encoded, regions = self._encoded, self._regions
        return [
            encoded.get(t) or encoded.setdefault(t, self.plain(t, regions=regions.get(t, {})))
            for t in tracks
        ]


def nobody_at(time: float) -> Roster:
    numbers, vectors = np.empty(0), np.empty((0, 3))
    tracks = Tracks(
        time=time,
        ids=[],
        categories=[],
        positions=vectors,
        velocities=vectors,
        sizes=vectors,
        headings=numbers,
        confidences=numbers,
        covariances=np.empty((0, 2, 2)),
        cameras=[],
        first_seen=numbers,
        unseen_for=numbers,
        metadata=[],
        matches=np.empty(0, np.int64),
    )
    return Roster(tracks, {})


def remembered(time: float, objects: list[TrackObject]) -> Roster:
    """Tracks of which only the message objects are left."""
    ids, categories = [track.id for track in objects], [track.category for track in objects]
    return Roster(replace(nobody_at(time).tracks, ids=ids, categories=categories), {}, objects)
