"""Fills the page's template."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader
from matplotlib.ticker import MaxNLocator

from floortrack.evaluation import scores
from floortrack.evaluation.metrics.matching import Pairing
from floortrack.evaluation.report.charts import PALETTE, draw_charts
from floortrack.evaluation.run import Evaluation
from floortrack.tracker.faults import printable

HEADLINES = ("HOTA", "IDF1", "MOTA", "switches", "error_m", "rms_jerk")
POWERS = str.maketrans("234", "²³⁴", "^")
MOST_FLAWLESS_LANES = 300
MOST_STRETCHES = 50_000  # a browser draws this many in a second or two
MOST_LISTED_SWITCHES = 500


@dataclass(frozen=True)
class Stretch:
    """A time during which a true object has one track, or none."""

    start: float  # seconds
    end: float
    track: str | None
    colour: str
    is_switch: bool


@dataclass(frozen=True)
class Lane:
    id: int | str
    category: str
    stretches: list[Stretch]
    switches: int
    missed: int


def render(evaluation: Evaluation) -> str:
    pairing, results = evaluation.pairing, evaluation.scores
    times = pairing.truth.times
    edges = np.append(times - times[0], times[-1] - times[0] + 1 / evaluation.recording.fps)
    lanes = _lanes(pairing, edges.tolist())
    ticks = MaxNLocator(12, steps=[1, 2, 5, 10]).tick_values(0, edges[-1])
    environment = Environment(
        loader=PackageLoader("floortrack.evaluation.report", ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters["typeset"] = lambda unit: unit.translate(POWERS)
    return environment.get_template("page.html").render(
        results=results,
        run=results["run"],
        parts=[("All", results), *scores.distinct_categories(results).items()],
        scores=scores,
        headlines=HEADLINES,
        measured=[t for t, keys in scores.GROUPS.items() if {*map(results.get, keys)} != {None}],
        charts=draw_charts(evaluation.recording, pairing),
        duration=edges[-1],
        ticks=[tick for tick in ticks if tick < 0.96 * edges[-1]],
        lanes=_shown(lanes),
        lane_count=len(lanes),
        switches=_switches(pairing)[:MOST_LISTED_SWITCHES],
    )


def _lanes(pairing: Pairing, edges: list[float]) -> list[Lane]:
    """One for each true object, the worst first."""
    truth, order = pairing.truth, pairing.truth.by_identity
    rows = truth.rows[order]
    tracks = np.append(pairing.tracks.rows["id"], -1)[pairing.partners[order]]
    is_switch = np.zeros(len(rows), bool)
    is_switch[np.flatnonzero(tracks >= 0)[pairing.switches]] = True
    new_object = np.diff(rows["id"], prepend=-1, append=-1) != 0
    new_stretch = new_object.copy()
    new_stretch[1:-1] |= (np.diff(tracks) != 0) | (np.diff(rows["step"]) > 1)

    def stretch(first: int, stop: int) -> Stretch:
        track, span = tracks[first], (edges[rows["step"][first]], edges[rows["step"][stop - 1] + 1])
        name = None if track < 0 else _short(pairing.tracks.ids[track])
        return Stretch(*span, name, PALETTE[track % len(PALETTE)], is_switch[first])

    lanes = [
        Lane(
            truth.ids[rows["id"][a]],
            truth.categories[rows["category"][a]],
            [stretch(*ends) for ends in pairwise(a + np.flatnonzero(new_stretch[a : b + 1]))],
            int(is_switch[a:b].sum()),
            int((tracks[a:b] < 0).sum()),
        )
        for a, b in pairwise(np.flatnonzero(new_object))
    ]
    return sorted(lanes, key=lambda lane: (-lane.switches, -lane.missed))


def _shown(lanes: list[Lane]) -> list[Lane]:
    fitting = np.searchsorted(np.cumsum([len(lane.stretches) for lane in lanes]), MOST_STRETCHES)
    flawed = sum(bool(lane.switches or lane.missed) for lane in lanes)
    return lanes[: min(max(1, int(fitting)), flawed + MOST_FLAWLESS_LANES)]


def _switches(pairing: Pairing) -> list[dict[str, Any]]:
    (true, tracked), times = pairing.matches, pairing.truth.times
    return [
        {
            "time": times[true["step"][i]] - times[0],
            "frame": true["step"][i],
            "object": pairing.truth.ids[true["id"][i]],
            "before": _short(pairing.tracks.ids[tracked["id"][i - 1]]),
            "after": _short(pairing.tracks.ids[tracked["id"][i]]),
            "gap": times[true["step"][i]] - times[true["step"][i - 1]],
            "position": true["position"][i],
        }
        for i in sorted(pairing.switches, key=true["step"].__getitem__)
    ]


def _short(key: int | str) -> str:
    """A UUID's first group is enough to find it."""
    return str(key)[:8] if len(str(key)) == 36 else str(key)
