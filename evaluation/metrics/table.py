"""Truth and tracks as tables with one row per object and step. The steps are the truth's times."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count
from operator import attrgetter
from typing import Any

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
    def edges(self) -> Ints:
        """The first row of each step, and the end of the last."""
        return np.searchsorted(self.rows["step"], np.arange(len(self.times) + 1))

    @cached_property
    def spans(self) -> list[slice]:
        """The rows of each step."""
        edges = self.edges.tolist()
        return list(map(slice, edges, edges[1:]))

    @cached_property
    def xy(self) -> Floats:
        return np.ascontiguousarray(self.rows["position"][:, :2])

    @cached_property
    def by_identity(self) -> Ints:
        """Row numbers, one identity after another, each in order of time."""
        return np.argsort(self.rows["id"], kind="stable")

    def periods(self, fps: float) -> tuple[Floats, Floats]:
        """When each step begins, and when it ends."""
        return self.times, self.times + period(self.times, fps)

    def spells(self, chosen: Bools) -> list[Ints]:
        """The chosen rows, split into runs of one identity in successive steps."""
        rows = self.by_identity[chosen[self.by_identity]]
        breaks = (np.diff(self.rows["id"][rows]) != 0) | (np.diff(self.rows["step"][rows]) > 1)
        return np.split(rows, 1 + np.flatnonzero(breaks)) if len(rows) else []

    def where(self, keep: Bools) -> "Table":
        return self if keep.all() else replace(self, rows=self.rows.compress(keep))

    def of_category(self, name: str) -> "Table":
        codes = [code for code, label in enumerate(self.categories) if label.casefold() == name]
        return self.where(np.isin(self.rows["category"], codes))

    def category_names(self) -> set[str]:
        """Those that occur. Letter case does not tell categories apart."""
        counts = np.bincount(self.rows["category"])
        return {self.categories[code].casefold() for code in np.flatnonzero(counts)}


# A snapshot whose IDs and categories are numbers, the step that it stands for, and the one
# category that is taken from it, or ALL.
_Pick = tuple[Snapshot, int, int]
ALL = EMPTY = -1


class _Builder:
    """Numbers IDs and categories as they appear, so that no text is held twice."""

    def __init__(self) -> None:
        self.ids: dict[int | str, int] = defaultdict(count().__next__)
        self.categories: dict[str, int] = defaultdict(count().__next__)

    def numbered(self, one: Snapshot) -> Snapshot:
        ids = list(map(self.ids.__getitem__, one.ids))
        codes: Any = list(map(self.categories.__getitem__, one.categories))
        columns = one.positions, one.sizes, one.headings, one.covariances
        return Snapshot(one.time, ids, codes, *columns)

    def table(self, times: Floats, picks: list[_Pick]) -> Table:
        """Where a step holds an ID more than once, the first stands."""
        parts = [snapshot for snapshot, _, _ in picks]
        lengths = np.array([len(part.ids) for part in parts], int)
        rows = np.empty(lengths.sum(), ROW)
        rows["step"], taken = np.array([p[1:] for p in picks]).reshape(-1, 2).T.repeat(lengths, 1)
        rows["id"] = np.fromiter(chain.from_iterable(part.ids for part in parts), int)
        rows["category"] = np.fromiter(chain.from_iterable(p.categories for p in parts), int)
        for name in ("position", "size", "heading", "covariance"):
            columns = list(map(attrgetter(f"{name}s"), parts))
            known = np.array([column is not None for column in columns], bool).repeat(lengths)
            rows[name] = np.nan
            if known.any():
                given = [column for column in columns if column is not None and len(column)]
                rows[name][... if known.all() else known] = np.concatenate(given)
        wanted = np.flatnonzero((taken == ALL) | (taken == rows["category"]))
        keys, keep = rows["step"] * len(self.ids) + rows["id"], np.zeros(len(rows), bool)
        keep[wanted[np.unique(keys[wanted], return_index=True)[1]]] = True
        return Table(times, rows, list(self.ids), list(self.categories)).where(keep)


def tabulate_truth(truth: Iterable[Snapshot]) -> Table:
    builder = _Builder()
    by_time = defaultdict(list)
    for snapshot in truth:
        by_time[snapshot.time].append(builder.numbered(snapshot))
    if not builder.ids:
        raise InputError("the truth holds no object, so there is nothing to score against")
    times = sorted(by_time)
    picks = [(part, step, ALL) for step, time in enumerate(times) for part in by_time[time]]
    return builder.table(np.array(times), picks)


def period(times: Floats, fps: float) -> float:
    """The usual seconds from one truth time to the next."""
    return float(np.median(np.diff(times))) if len(times) > 1 else 1 / fps


def half_step(times: Floats, fps: float) -> float:
    """How far from a truth time something may be stamped and still belong to it, in seconds."""
    return period(times, fps) / 2 + STAMP_RESOLUTION_S


def align(outputs: Iterable[Snapshot], times: Floats, fps: float) -> Table:
    """At each truth time, each category's nearest output within half a step.

    Trackers publish one message per category, so a message says nothing of the categories that it
    lacks, unless it is empty: that one cannot be told apart, and stands for all of them.
    """
    builder, reach, stamps = _Builder(), half_step(times, fps), times.tolist()
    nearest: list[_Nearest] = [{} for _ in times]
    first, last = np.inf, -np.inf
    for output in map(builder.numbered, outputs):
        time = output.time
        first, last = min(first, time), max(last, time)
        start = bisect_left(stamps, time - 2 * reach)
        for step in range(start, bisect_left(stamps, time + 2 * reach, start)):
            if (gap := abs(time - stamps[step])) <= reach:
                _offer(nearest[step], (gap, time), output)
    if first > last:
        raise InputError("there are no tracks to score: the output holds no message")
    if not any(nearest):
        raise InputError(
            f"the tracks share no time with the truth: they run from {_span(first, last)}, the "
            f"truth from {_span(times[0], times[-1])}, and no two stamps are within {reach:.3f} s. "
            "Stamp tracks with the capture time of this dataset's detections"
        )
    # The categories' order is that of their names, so that it does not depend on the messages'.
    names = list(builder.categories)
    picks = [
        (output, step, category)
        for step, best in enumerate(nearest)
        for category in sorted(_standing(best), key=names.__getitem__, reverse=True)
        for output in best[category][1]
    ]
    return builder.table(times, picks)


# By category (EMPTY for empty messages): how near the best outputs so far are, and those outputs.
_Nearest = dict[Any, tuple[tuple[float, float], list[Snapshot]]]


def _offer(best: _Nearest, rank: tuple[float, float], output: Snapshot) -> None:
    for category in set(output.categories) or [EMPTY]:
        if category not in best or rank < best[category][0]:
            best[category] = rank, [output]
        elif rank == best[category][0]:
            best[category][1].append(output)


def _standing(best: _Nearest) -> list[int]:
    """The categories that no nearer empty message withdrew."""
    limit = best[EMPTY][0] if EMPTY in best else (np.inf, np.inf)
    return [code for code, (rank, _) in best.items() if code != EMPTY and rank <= limit]


def _span(first: float, last: float) -> str:
    return f"{format_time(first)} to {format_time(last)}"
