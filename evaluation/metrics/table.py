"""Truth and tracks as tables with one row per object and step. The steps are the truth's times."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from floortrack.common.arrays import Bools, Floats, Ints
from floortrack.common.errors import InputError
from floortrack.common.timestamps import format_time
from floortrack.evaluation.snapshots import Snapshot

ROW = np.dtype(
    [
        ("step", np.int64),
        ("id", np.int64),  # index into Table.ids
        ("category", np.int64),  # index into Table.categories
        ("position", float, 3),
        ("size", float, 3),  # this and the rest are NaN where not given
        ("heading", float),
        ("covariance", float, (2, 2)),
    ]
)
STAMP_RESOLUTION_S = 1e-3


@dataclass(frozen=True, eq=False)
class Table:
    times: Floats  # of the steps
    rows: np.ndarray  # of ROW, in order of step
    ids: list[int | str]
    categories: list[str]

    @cached_property
    def spans(self) -> list[slice]:
        """The rows of each step."""
        edges = np.searchsorted(self.rows["step"], np.arange(len(self.times) + 1)).tolist()
        return list(map(slice, edges, edges[1:]))

    @cached_property
    def xy(self) -> Floats:
        return np.ascontiguousarray(self.rows["position"][:, :2])

    @cached_property
    def by_identity(self) -> Ints:
        """Row numbers, one identity after another, each in order of time."""
        return np.argsort(self.rows["id"], kind="stable")

    def where(self, keep: Bools) -> "Table":
        return self if keep.all() else replace(self, rows=self.rows[keep])

    def of_category(self, name: str) -> "Table":
        codes = [code for code, label in enumerate(self.categories) if label.casefold() == name]
        return self.where(np.isin(self.rows["category"], codes))

    def category_names(self) -> set[str]:
        """Those that occur. Letter case does not tell categories apart."""
        return {self.categories[code].casefold() for code in np.unique(self.rows["category"])}


class _Builder:
    """Numbers IDs and categories as they appear, so that rows hold no Python objects."""

    def __init__(self) -> None:
        self.ids: dict[int | str, int] = {}
        self.categories: dict[str, int] = {}

    def rows(self, snapshot: Snapshot) -> np.ndarray:
        ids, categories = self.ids, self.categories
        rows = np.empty(len(snapshot.ids), ROW)
        rows["id"] = [ids.setdefault(key, len(ids)) for key in snapshot.ids]
        rows["category"] = [categories.setdefault(c, len(categories)) for c in snapshot.categories]
        rows["position"] = snapshot.positions
        rows["size"] = np.nan if snapshot.sizes is None else snapshot.sizes
        rows["heading"] = np.nan if snapshot.headings is None else snapshot.headings
        rows["covariance"] = np.nan if snapshot.covariances is None else snapshot.covariances
        return rows

    def table(self, times: Floats, steps: Iterable[list[np.ndarray]]) -> Table:
        """Where a step holds an ID more than once, the first stands."""
        parts = [(step, part) for step, group in enumerate(steps) for part in group]
        rows = np.concatenate([np.empty(0, ROW), *(part for _, part in parts)], dtype=ROW)
        rows["step"] = np.repeat([step for step, _ in parts], [len(part) for _, part in parts])
        keep = np.zeros(len(rows), bool)
        keep[np.unique(rows["step"] * len(self.ids) + rows["id"], return_index=True)[1]] = True
        return Table(times, rows, list(self.ids), list(self.categories)).where(keep)


def tabulate_truth(truth: Iterable[Snapshot]) -> Table:
    builder = _Builder()
    by_time = defaultdict(list)
    for snapshot in truth:
        by_time[snapshot.time].append(builder.rows(snapshot))
    if not builder.ids:
        raise InputError("the truth holds no object, so there is nothing to score against")
    times = sorted(by_time)
    return builder.table(np.array(times), (by_time[time] for time in times))


def half_step(times: Floats, fps: float) -> float:
    """How far from a truth time something may be stamped and still belong to it, in seconds."""
    period = np.median(np.diff(times)) if len(times) > 1 else 1 / fps
    return float(period) / 2 + STAMP_RESOLUTION_S


def align(outputs: Iterable[Snapshot], times: Floats, fps: float) -> Table:
    """At each truth time, each category's nearest output within half a step.

    Trackers publish one message per category, so a message says nothing of the categories that it
    lacks, unless it is empty: that one cannot be told apart, and stands for all of them.
    """
    builder, reach = _Builder(), half_step(times, fps)
    nearest: list[_Nearest] = [{} for _ in times]
    first, last = np.inf, -np.inf
    for output in outputs:
        first, last = min(first, output.time), max(last, output.time)
        start, stop = np.searchsorted(times, [output.time - 2 * reach, output.time + 2 * reach])
        parts = _by_category(builder.rows(output), output)
        for step in range(start, stop):
            if (gap := abs(output.time - times[step])) <= reach:
                _offer(nearest[step], (gap, output.time), parts)
    if first > last:
        raise InputError("there are no tracks to score: the output holds no message")
    if not any(nearest):
        raise InputError(
            f"the tracks share no time with the truth: they run from {_span(first, last)}, the "
            f"truth from {_span(times[0], times[-1])}, and no two stamps are within {reach:.3f} s. "
            "Stamp tracks with the capture time of this dataset's detections"
        )
    return builder.table(times, map(_standing, nearest))


# By category (None for empty messages): how near the best output so far is, and its rows.
_Nearest = dict[str | None, tuple[tuple[float, float], list[np.ndarray]]]


def _by_category(rows: np.ndarray, output: Snapshot) -> dict[str | None, np.ndarray]:
    labels = list(dict.fromkeys(output.categories))
    if len(labels) <= 1:
        return {labels[0] if labels else None: rows}
    return {label: rows[np.array(output.categories) == label] for label in labels}


def _offer(best: _Nearest, rank: tuple[float, float], parts: dict[str | None, np.ndarray]) -> None:
    for category, rows in parts.items():
        if category not in best or rank < best[category][0]:
            best[category] = rank, [rows]
        elif rank == best[category][0]:
            best[category][1].append(rows)


def _standing(best: _Nearest) -> list[np.ndarray]:
    """The rows of the categories that no nearer empty message withdrew."""
    limit = best[None][0] if None in best else (np.inf, np.inf)
    names = sorted((name for name in best if name is not None), reverse=True)
    return [rows for name in names if best[name][0] <= limit for rows in best[name][1]]


def _span(first: float, last: float) -> str:
    return f"{format_time(first)} to {format_time(last)}"
