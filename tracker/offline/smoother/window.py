"""Smooth a stream in overlapping windows, so that memory does not grow with its length."""

import uuid
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from floortrack.calibration.scene.model import Point
from floortrack.common.arrays import Table
from floortrack.tracker.offline.smoother import paths
from floortrack.tracker.offline.smoother.joins import join
from floortrack.tracker.pipeline import on_clock
from floortrack.tracker.tracks import Tracks

STRETCH_S = 30.0  # given out at a time
CONTEXT_S = 15.0  # looked at on either side of it: the longest gap, and time to settle beyond that
FLICKER_S = 0.4
SETTLING = 60  # samples from which the motion at either end of a track is judged


def smooth(steps: Iterable[Tracks], area: Sequence[Point] = ()) -> Iterator[Tracks]:
    """The same steps with swaps undone, gaps filled, fragments joined and flickers removed.

    `steps` come from one tracker with `smoothing_s=0`, and `area` is its scene's.
    """
    clocks: deque[tuple[float, float]] = deque()  # of the steps on their way through

    def steady() -> Iterator[Tracks]:
        ahead = 0.0
        for tracks in steps:
            ahead += tracks.clock_step
            clocks.append((ahead, tracks.clock_step))
            yield on_clock(tracks, -ahead, 0.0)

    return (on_clock(tracks, *clocks.popleft()) for tracks in _smooth(steady(), area))


def _smooth(steps: Iterable[Tracks], area: Sequence[Point]) -> Iterator[Tracks]:
    held: list[Tracks] = []
    names = _Names()
    done = 0  # of the held steps
    for tracks in steps:
        held.append(replace(tracks, ids=[names.get(uid, uid) for uid in tracks.ids]))
        for first, second, since in tracks.swaps:
            _take_back(held, done, names.get(first, first), names.get(second, second), since)
        if tracks.time - held[done].time >= STRETCH_S + CONTEXT_S:
            window = _Window(held, names, done)
            stop = bisect_left(window.times, tracks.time - CONTEXT_S)
            yield from window.refined(stop, area)
            kept = bisect_left(window.times, held[stop].time - CONTEXT_S)
            held, done = held[kept:], stop - kept
    if held:
        yield from _Window(held, names, done).refined(len(held), area)


def _take_back(held: list[Tracks], done: int, first: str, second: str, since: float) -> None:
    """Undo a swap over the whole encounter, where the engine could only from the newest step on."""
    others = {first: second, second: first}
    start = bisect_left(held, since, lo=done, key=lambda tracks: tracks.time)
    rows = [(k, uid) for k in range(start, len(held)) for uid in others if uid in held[k].ids]
    rows_of = [(k, held[k].ids.index(uid), uid) for k, uid in rows]
    first_seen = {uid: held[k].first_seen[row] for k, row, uid in rows_of}
    for k, row, uid in rows_of:
        if k < len(held) - 1:
            held[k].ids[row] = others[uid]
            held[k].first_seen[row] = first_seen.get(others[uid], held[k].first_seen[row])


class _Names(dict[str, str]):
    """The IDs that joining has changed, by the engine's."""

    def __init__(self) -> None:
        self.first_seen: dict[str, float] = {}  # of the joined paths
        self._holders: dict[str, str] = {}  # the other way round

    def hand_over(self, name: str, successor: str) -> None:
        """The engine may yet bring the former holder back, which then needs a name of its own."""
        former, heir = self._holders.get(name, name), self._holders.pop(successor, successor)
        self[heir], self[former] = name, str(uuid.uuid5(uuid.NAMESPACE_OID, former + successor))
        self._holders |= {name: heir, self[former]: former}


class _Window:
    """Steps of which the first `done` have been given out, and serve as context."""

    def __init__(self, steps: list[Tracks], names: _Names, done: int) -> None:
        self.times = np.array([tracks.time for tracks in steps])
        self._steps, self._names, self._done = steps, names, done
        self._ids, self._categories, self._cameras, self._metadata = (
            np.fromiter(chain.from_iterable(getattr(tracks, column) for tracks in steps), object)
            for column in ("ids", "categories", "cameras", "metadata")
        )
        numbers: dict[str, int] = {}
        owners = np.array([numbers.setdefault(uid, len(numbers)) for uid in self._ids], int)
        samples, order = paths.tabulate(steps), np.argsort(owners, kind="stable")
        rows = np.split(order, np.cumsum(np.bincount(owners)))
        self._tracks = {uid: paths.detected(samples[rows[k]]) for uid, k in numbers.items()}

    def refined(self, stop: int, area: Sequence[Point]) -> Iterator[Tracks]:
        """The steps from `done` to `stop`."""
        self._join_fragments(stop)
        pieces = [np.empty(0, paths.SAMPLE)]
        for uid, samples in self._tracks.items():
            samples["first_seen"] = self._names.first_seen.get(uid, samples["first_seen"])
            runs = [run for run in paths.runs(samples, self.times) if not self._flickers(run)]
            for run in runs:
                path = paths.refine(run, self.times)
                if run["step"][0] == samples["step"][0]:
                    path = paths.lead_in(path, self.times)
                pieces.append(path[(path["step"] >= self._done) & (path["step"] < stop)])
        samples = np.concatenate(pieces)
        if area:
            import shapely

            samples = samples[
                shapely.contains_xy(shapely.Polygon(area), samples["position"][:, :2])
            ]
        order = np.argsort(samples["step"], kind="stable")
        bounds = np.searchsorted(samples["step"][order], np.arange(stop + 1))
        for k in range(self._done, stop):
            yield self._as_tracks(self._steps[k], samples[order[bounds[k] : bounds[k + 1]]])

    def _join_fragments(self, stop: int) -> None:
        """Give each track that continues an ended one that one's ID, here and in later steps."""
        times, tracks = self.times, self._tracks
        latest = times[stop - 1] + paths.MAX_GAP_S + paths.MAX_LEAD_IN_S
        ended = [uid for uid, own in tracks.items() if times[own["step"][-1]] < latest]
        new = [uid for uid, own in tracks.items() if self._is_new(uid, own[0])]
        if not ended or not new:
            return
        ends = np.concatenate([paths.refine(tracks[u][-SETTLING:], times)[-1:] for u in ended])
        starts = np.concatenate([paths.refine(tracks[u][:SETTLING], times)[:1] for u in new])
        labels = self._categories[ends["source"]], self._categories[starts["source"]]
        heirs: dict[str, str] = {}
        for end, start in join(ends, starts, labels, times):
            name = heirs[new[start]] = heirs.get(ended[end], ended[end])
            self._names.hand_over(name, new[start])
            self._names.first_seen.setdefault(name, tracks[name]["first_seen"][0])
            tracks[name] = np.concatenate([tracks[name], tracks.pop(new[start])])
        self._ids[:] = [heirs.get(uid, uid) for uid in self._ids]
        for step in self._steps:
            step.ids[:] = [heirs.get(uid, uid) for uid in step.ids]

    def _is_new(self, uid: str, first: Table) -> bool:
        """Neither given out already, nor an identity that the engine has brought back."""
        first_seen = self._names.first_seen.get(uid, first["first_seen"])
        return self._done == 0 or first_seen > self.times[self._done - 1]

    def _flickers(self, run: Table) -> bool:
        """Brief, though there were steps on both sides in which it could have been seen."""
        times, first, last = self.times, run["step"][0], run["step"][-1]
        if first == 0 or last == len(times) - 1 or times[last + 1] - times[last] > paths.MAX_GAP_S:
            return False
        return times[last] - times[first] < FLICKER_S

    def _as_tracks(self, before: Tracks, samples: Table) -> Tracks:
        source = samples["source"]
        ids = self._ids[source].tolist()
        rows = {uid: row for row, uid in enumerate(ids)}
        moved = np.array([*(rows.get(uid, -1) for uid in before.ids), -1])
        return Tracks(
            time=before.time,
            ids=ids,
            categories=self._categories[source].tolist(),
            positions=samples["position"],
            velocities=samples["velocity"],
            sizes=samples["size"],
            headings=samples["heading"],
            confidences=samples["confidence"],
            covariances=samples["covariance"],
            cameras=self._cameras[source].tolist(),
            first_seen=samples["first_seen"],
            unseen_for=before.time - samples["last_seen"],
            metadata=self._metadata[source].tolist(),
            matches=moved[before.matches],
        )
