"""One step's tracks, looked up by ID and encoded for messages."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Raw, Struct
from msgspec.json import Decoder, encode

from floortrack.common.timestamps import format_time
from floortrack.tracker.io.wire.scene_messages import TrackObject, track_objects
from floortrack.tracker.tracks import Tracks
from floortrack.tracker.zones.rules import Key, Visit


class _Objects(Struct):
    objects: list[Raw]


_split, _parse = Decoder(_Objects).decode, Decoder(TrackObject).decode


class Roster:
    """Each track is encoded when first needed, and once for all messages.

    Args:
        told: The tracks' scene messages by category, whose text is then used again.
    """

    def __init__(
        self,
        tracks: Tracks,
        visits: Mapping[Key, Visit],
        objects: Sequence[TrackObject] | None = None,
        told: Sequence[tuple[str, bytes]] = (),
    ) -> None:
        self.tracks, self._visits, self._given = tracks, visits, objects
        self._told = told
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
    def _texts(self) -> list[Raw]:
        groups = {category: iter(_split(payload).objects) for category, payload in self._told}
        return [next(groups[category]) for category in self.tracks.categories]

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
        row = self.rows[track]
        return _parse(self._texts[row]) if self._told else self._objects[row]

    def plain(self, track: str, **fields: Any) -> Raw:
        """The track's object in a scene message, with more fields spliced in."""
        whole = self._text(self.rows[track])
        return Raw(b"%b,%b" % (whole[:-1], encode(fields)[1:]) if fields else whole)

    def objects(self, tracks: Iterable[str]) -> list[Raw]:
        """These tracks' objects, each with the regions that it is in."""
        encoded, regions, rows = self._encoded, self._regions, self.rows
        for track in (tracks := list(tracks)):
            if track not in encoded:
                inside = encode(regions[track]) if track in regions else b"{}"
                encoded[track] = Raw(b'%b,"regions":%b}' % (self._text(rows[track])[:-1], inside))
        return [encoded[track] for track in tracks]

    def _text(self, row: int) -> bytes:
        return bytes(self._texts[row]) if self._told else encode(self._objects[row])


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
