"""Where everything is at one instant: the engine's output."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from floortrack.common.arrays import Bools, Floats, Ints
from floortrack.common.polygons import enclosed


@dataclass(frozen=True, slots=True, eq=False)
class Track:
    """One row of `Tracks`."""

    id: str
    category: str
    position: Floats
    velocity: Floats
    size: Floats
    heading: float
    confidence: float
    covariance: Floats
    cameras: tuple[str, ...]
    first_seen: float
    unseen_for: float
    metadata: dict[str, Any] | None


class Swap(NamedTuple):
    """Two IDs were each other's from `since` until now."""

    first: str
    second: str
    since: float


@dataclass(slots=True, eq=False)  # a frozen one takes four times as long to make
class Tracks:
    """n tracks as parallel columns, in the world frame, in metres, seconds and radians."""

    time: float  # capture time of the newest frame so far
    ids: list[str]  # UUIDs, constant for a track's life
    categories: list[str]
    positions: Floats  # (n, 3) centre of the base
    velocities: Floats  # (n, 3)
    sizes: Floats  # (n, 3) length, width, height
    headings: Floats  # (n,) anticlockwise from the x axis
    confidences: Floats  # (n,) probability that the object is there
    covariances: Floats  # (n, 2, 2) of x and y
    cameras: list[tuple[str, ...]]  # those with the object in view
    first_seen: Floats  # (n,) capture times
    unseen_for: Floats  # (n,) seconds since the last detection
    metadata: list[dict[str, Any] | None]
    matches: Ints  # for each detection of the step, frame after frame: its row here, or -1
    clock_step: float = 0.0  # by which the scene's clock was set forward since the step before
    swaps: tuple[Swap, ...] = ()  # earlier decisions that this step has taken back
    set_aside: tuple[str, ...] = ()  # the cameras that, as stated, disagree with the others
    frozen: tuple[str, ...] = ()  # those of them whose pictures have stopped
    renamed: tuple[tuple[str, str], ...] = ()  # ID before and now, of those whom a site has renamed
    # For hand-over, in a scene of a site: the same step, with the tracks beyond its area too.
    unbounded: "Tracks | None" = None

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Track]:
        return map(
            Track,
            self.ids,
            self.categories,
            self.positions,
            self.velocities,
            self.sizes,
            self.headings.tolist(),
            self.confidences.tolist(),
            self.covariances,
            self.cameras,
            self.first_seen.tolist(),
            self.unseen_for.tolist(),
            self.metadata,
        )

    def only(self, kept: Bools) -> "Tracks":
        """The same step with fewer tracks."""
        rows = np.flatnonzero(kept).tolist()
        columns = {name: getattr(self, name) for name in _COLUMNS}
        for name, column in columns.items():
            columns[name] = column[kept] if hasattr(column, "shape") else [column[r] for r in rows]
        new_rows = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        return replace(self, **columns, matches=new_rows[self.matches])

    def are_within(self, edges: Floats) -> Bools:
        """`edges` are a `union` of polygons."""
        return enclosed(edges, self.positions[:, :2].copy())

    def bounded(self, edges: Floats) -> "Tracks":
        """Those within the edges, with this whole step as their `unbounded`."""
        return replace(self.only(self.are_within(edges)), unbounded=self)

    def to_table(self) -> dict[str, Any]:
        """Flat columns by name, as `pandas.DataFrame` and `pyarrow.table` take them."""
        return table_of([self])


_COLUMNS = [field.name for field in fields(Tracks)][1 : 1 + len(fields(Track))]


def table_of(steps: Sequence[Tracks]) -> dict[str, Any]:
    """A row for each track and step. Numbers are float arrays, and text is in lists."""

    def numbers(name: str, *shape: int) -> Floats:
        return np.concatenate([np.empty((0, *shape)), *(getattr(step, name) for step in steps)])

    def text(name: str) -> Iterator[Any]:
        return chain.from_iterable(getattr(step, name) for step in steps)

    vectors = {"positions": "x y z", "velocities": "vx vy vz", "sizes": "length width height"}
    covariances = numbers("covariances", 2, 2)
    return {
        "time": np.array([step.time for step in steps], float).repeat(list(map(len, steps))),
        "id": list(text("ids")),
        "category": list(text("categories")),
        **{
            name: column
            for field, names in vectors.items()
            for name, column in zip(names.split(), numbers(field, 3).T, strict=True)
        },
        "heading": numbers("headings"),
        "confidence": numbers("confidences"),
        "var_x": covariances[:, 0, 0],
        "cov_xy": covariances[:, 0, 1],
        "var_y": covariances[:, 1, 1],
        "unseen_for": numbers("unseen_for"),
        "first_seen": numbers("first_seen"),
        "cameras": list(map("/".join, text("cameras"))),  # a uid has no slash
    }
