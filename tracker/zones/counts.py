"""Running totals for each zone and category."""

from collections import defaultdict
from operator import add
from typing import Any

from floortrack.calibration.scene.model import Scene

ZoneCounts = dict[str, list[dict[str, Any]]]
RegionTotal = tuple[int, int, int, float]  # entries, occupancy, exits, dwell

MAX_CATEGORIES = 64  # for one zone; any more are pooled, so that metric labels stay bounded


class Totals:
    """Written by the thread that tracks. Any thread may take a `report`."""

    def __init__(self) -> None:
        self.paused = False  # nobody is shown, so every open visit is hidden
        # uid -> category -> totals. The tuples are replaced whole, so readers see them consistent.
        self._regions: dict[str, dict[str, RegionTotal]] = defaultdict(dict)
        self._wires: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)

    def keep_only(self, scene: Scene) -> None:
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
        return {
            "regions": [
                {"id": r.uid, "name": r.name}
                | _region(self._regions.get(r.uid, {}).copy(), self.paused)
                for r in scene.regions
            ],
            "tripwires": [
                {"id": w.uid, "name": w.name} | _wire(self._wires.get(w.uid, {}).copy())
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
