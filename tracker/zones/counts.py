"""Running totals for each zone and category."""

from collections import defaultdict
from operator import add
from typing import Any

from msgspec import Struct

from floortrack.calibration.scene.model import Region, Scene, Tripwire
from floortrack.common.timestamps import format_time

ZoneCounts = dict[str, list[dict[str, Any]]]
RegionTotal = tuple[int, int, int, float]  # entries, occupancy, exits, dwell

MAX_CATEGORIES = 64  # for one zone; any more are pooled, so that metric labels stay bounded


class SavedTotals(Struct):
    """By uid, and then by category."""

    regions: dict[str, dict[str, tuple[int, int, float]]]  # entries, exits, dwell
    wires: dict[str, dict[str, tuple[int, int]]]  # forward, backward
    since: dict[str, dict[str, float]]  # by kind of zone, and then by uid


class Totals:
    """Written by the thread that tracks. Any thread may take a `report`."""

    def __init__(self) -> None:
        self.paused = False  # nobody is shown, so every open visit is hidden
        # uid -> category -> totals. The tuples are replaced whole, so readers see them consistent.
        self._regions: dict[str, dict[str, RegionTotal]] = defaultdict(dict)
        self._wires: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
        self._since: dict[str, dict[str, float]] = {"regions": {}, "tripwires": {}}

    def begin(self, scene: Scene, time: float) -> None:
        """Zones that have not counted before do so from this time."""
        self._since = {
            kind: {zone.uid: known.get(zone.uid, time) for zone in getattr(scene, kind)}
            for kind, known in self._since.items()
        }

    def save(self) -> SavedTotals:
        regions = {
            uid: {name: (entries, exits, dwell) for name, (entries, _, exits, dwell) in it.items()}
            for uid, it in self._regions.items()
        }
        return SavedTotals(regions, dict(self._wires), self._since)

    def restore(self, saved: SavedTotals) -> None:
        """Add earlier totals to these."""
        for uid, regions in saved.regions.items():
            for category, (entries, exits, dwell) in regions.items():
                _add(self._regions[uid], category, (entries, 0, exits, dwell))
        for uid, wires in saved.wires.items():
            for category, crossings in wires.items():
                _add(self._wires[uid], category, crossings)
        self._since = {kind: it | saved.since.get(kind, {}) for kind, it in self._since.items()}

    def occupancy(self) -> dict[tuple[str, str], int]:
        """By region and category, where it is not zero."""
        return {
            (uid, category): total[1]
            for uid, totals in self._regions.items()
            for category, total in totals.items()
            if total[1]
        }

    def keep_only(self, scene: Scene) -> None:
        self._since = {
            kind: {zone.uid: known[zone.uid] for zone in getattr(scene, kind) if zone.uid in known}
            for kind, known in self._since.items()
        }
        for uid in self._regions.keys() - {region.uid for region in scene.regions}:
            del self._regions[uid]
        for uid in self._wires.keys() - {wire.uid for wire in scene.tripwires}:
            del self._wires[uid]

    def enter(self, region: str, category: str) -> None:
        _add(self._regions[region], category, (1, 0, 0, 0.0))

    def occupy(self, region: str, category: str, change: int) -> None:
        _add(self._regions[region], category, (0, change, 0, 0.0))

    def leave(self, region: str, category: str, dwell: float) -> None:
        _add(self._regions[region], category, (0, 0, 1, dwell))

    def categories(self, region: str) -> set[str]:
        return set(self._regions.get(region, ()))

    def cross(self, wire: str, category: str, direction: int) -> None:
        _add(self._wires[wire], category, (1, 0) if direction > 0 else (0, 1))

    def turn_round(self, wire: str) -> None:
        """Past crossings keep their way over the floor, which now has the other name."""
        self._wires[wire] = {name: (b, f) for name, (f, b) in self._wires[wire].items()}

    def report(self, scene: Scene) -> ZoneCounts:
        def head(kind: str, zone: Region | Tripwire) -> dict[str, Any]:
            since = self._since[kind].get(zone.uid)
            stamp = None if since is None else format_time(since)
            return {"id": zone.uid, "name": zone.name, "since": stamp}

        return {
            "regions": [
                head("regions", r) | _region(self._regions.get(r.uid, {}).copy(), self.paused)
                for r in scene.regions
            ],
            "tripwires": [
                head("tripwires", w) | _wire(self._wires.get(w.uid, {}).copy())
                for w in scene.tripwires
            ],
        }


def _add(totals: dict[str, Any], category: str, amounts: tuple[float, ...]) -> None:
    if category not in totals and len(totals) >= MAX_CATEGORIES:
        category = "other"
    old = totals.get(category, (0,) * len(amounts))
    totals[category] = tuple(map(add, old, amounts))


def _region(totals: dict[str, RegionTotal], paused: bool) -> dict[str, Any]:
    def describe(entries: int, shown: int, exits: int, dwell: float) -> dict[str, Any]:
        occupancy = 0 if paused else shown
        return {
            "occupancy": occupancy,
            "hidden": entries - exits - occupancy,
            "entries": entries,
            "exits": exits,
            "dwell_s": round(dwell, 3),
        }

    whole = describe(*map(sum, zip((0, 0, 0, 0.0), *totals.values(), strict=True)))
    return whole | {
        "mean_dwell_s": round(whole["dwell_s"] / whole["exits"], 3) if whole["exits"] else None,
        "categories": {category: describe(*total) for category, total in totals.items()},
    }


def _wire(totals: dict[str, tuple[int, int]]) -> dict[str, Any]:
    return {
        "forward": sum(forward for forward, _ in totals.values()),
        "backward": sum(backward for _, backward in totals.values()),
        "categories": {name: {"forward": f, "backward": b} for name, (f, b) in totals.items()},
    }
