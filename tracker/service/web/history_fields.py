"""What /docs says of each field of the history's answers, with an example."""

from typing import Any

_START, _END = "2026-04-07T09:00:00+02:00", "2026-04-07T10:00:00+02:00"

_FIELDS: dict[str, tuple[str, Any]] = {
    "scene": ("The scene's uid.", "shop"),
    "time_zone": ("The scene's, in which all times are given.", "Europe/Berlin"),
    "from": ("The start of the range.", _START),
    "to": ("Its end, which is not included.", _END),
    "start": ("When it began.", _START),
    "end": ("When it ended.", _END),
    "zone": ("The zone's uid, or the scene's for the whole floor.", "queue"),
    "name": ("The zone's name.", "Queue"),
    "kind": ("What the zone is.", "region"),
    "Row.category": ("Null for all together.", None),
    "coverage": ("The share of the period for which the zone was watched.", 1),
    "entries": ("Visits that began.", 42),
    "exits": ("Visits that ended.", 40),
    "forward": ("Crossings of a tripwire along its arrowhead.", None),
    "backward": ("Crossings against it.", None),
    "peak_occupancy": ("The most that were inside at once.", 6),
    "mean_occupancy": ("While it was watched.", 0.48),
    "dwell_s": ("The length of the visits that ended, together.", 1720),
    "mean_dwell_s": ("Their mean length.", 43),
    "p50_dwell_s": ("Their median length.", 35),
    "p90_dwell_s": ("Nine in ten were no longer.", 88),
    "p95_dwell_s": ("Nineteen in twenty were no longer.", 110),
    "x": ("Metres, in the world frame. Of a cell, its centre.", 4.25),
    "y": ("Likewise.", 2.75),
    "z": ("Of its base.", 0),
    "level": ("The uid of the level's surface; null for the floor.", None),
    "heading": ("Radians, anticlockwise from x.", -0.33),
    "length": ("Of its footprint, in metres.", 0.45),
    "width": ("Likewise.", 0.45),
    "size": ("The cell's side in metres.", 0.5),
    "seconds": ("Spent in the cell, by everybody together.", 96.4),
    "camera": ("The silent one; null if nothing was tracked at all.", "entrance"),
    "time": ("The capture time.", _START),
    "id": ("The track's ID.", "6f1c0a52-3d4e-5b7a-9c21-8e0f4d6b2a13"),
    "category": ("The detectors' label for it.", "person"),
    "first": ("The earliest time of which there are counts.", _START),
    "last": ("The latest.", _END),
    "first_path": ("The earliest time of which there are paths.", None),
    "last_path": ("The latest.", None),
    "simulated_until": ("Before this, the history is the demo's, and made up.", None),
    "categories": ("All that have been counted.", ["person", "trolley"]),
}


def documented(kind: str, field: str) -> dict[str, Any]:
    description, example = _FIELDS.get(f"{kind}.{field}") or _FIELDS[field]
    return {"description": description, "examples": [example]}
