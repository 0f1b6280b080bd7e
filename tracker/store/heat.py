"""Seconds spent in each cell of each level. Only cells that were visited are kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec import Struct

from floortrack.calibration.levels import FLAT, Levels
from floortrack.common.arrays import Floats, Ints
from floortrack.tracker.packing import pack, unpack

FINEST_M = 0.25
MAX_CELLS = 8192  # with more, cells are doubled in size: so any site costs about the same
_HALF = 2**30  # added to columns and rows, so that a key of both is positive


class _Packed(Struct):
    doublings: int
    steps: bytes  # from each key to the next, as little-endian int64
    seconds: bytes  # little-endian float32


@dataclass(frozen=True, eq=False)
class Layer:
    """One level's cells."""

    doublings: int
    keys: Ints  # ascending; the column in the upper half and the row in the lower
    seconds: Floats

    @classmethod
    def of(cls, xy: Floats, seconds: Floats) -> Self:
        """From (n, 2) places in the world, and the time spent at each."""
        cells = np.clip(np.floor(xy / FINEST_M), -_HALF, _HALF - 1).astype(np.int64)
        return cls._gathered(0, _keys(cells), seconds)

    @classmethod
    def sum(cls, layers: Sequence[Self]) -> Self:
        doublings = max((layer.doublings for layer in layers), default=0)
        keys = [np.empty(0, np.int64), *(layer._keys_at(doublings) for layer in layers)]
        seconds = [np.empty(0), *(layer.seconds for layer in layers)]
        return cls._gathered(doublings, np.concatenate(keys), np.concatenate(seconds))

    @classmethod
    def unpack(cls, layer: _Packed) -> Self:
        keys = np.frombuffer(layer.steps, "<i8").cumsum()
        return cls(layer.doublings, keys, np.frombuffer(layer.seconds, "<f4").astype(float))

    def pack(self) -> _Packed:
        steps = np.diff(self.keys, prepend=0).astype("<i8").tobytes()
        return _Packed(self.doublings, steps, self.seconds.astype("<f4").tobytes())

    @property
    def cell_m(self) -> float:
        return FINEST_M * 2**self.doublings

    def centres(self) -> Floats:
        """(n, 2) world x, y."""
        return (self._cells() + 0.5) * self.cell_m

    def _cells(self) -> Ints:
        return np.column_stack([self.keys >> 32, self.keys & 0xFFFFFFFF]) - _HALF

    def _keys_at(self, doublings: int) -> Ints:
        more = doublings - self.doublings
        return _keys(self._cells() >> more) if more else self.keys

    @classmethod
    def _gathered(cls, doublings: int, keys: Ints, seconds: Floats) -> Self:
        if not len(keys):
            return cls(doublings, keys, seconds)
        order = np.argsort(keys, kind="stable")  # which is quick on sorted runs
        keys = keys[order]
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        layer = cls(doublings, keys[firsts], np.add.reduceat(seconds[order], firsts))
        if len(firsts) > MAX_CELLS:
            return cls._gathered(doublings + 1, layer._keys_at(doublings + 1), layer.seconds)
        return layer


@dataclass(frozen=True, eq=False)
class Grid:
    layers: dict[str, Layer]  # by the level's uid

    @classmethod
    def of(cls, points: Floats, seconds: Floats, levels: Levels = FLAT) -> Self:
        """From (n, 3) places in the world, and the time spent at each. One level needs no z."""
        if len(levels.all) == 1:
            return cls({"": Layer.of(points[:, :2], seconds)})
        own = np.array(levels.of(points), object)
        return cls({uid: Layer.of(points[own == uid, :2], seconds[own == uid]) for uid in {*own}})

    @classmethod
    def sum(cls, grids: Sequence[Self]) -> Self:
        uids = sorted({uid for grid in grids for uid in grid.layers})
        return cls({u: Layer.sum([g.layers[u] for g in grids if u in g.layers]) for u in uids})

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return cls(
            {uid: Layer.unpack(it) for uid, it in unpack(packed, dict[str, _Packed]).items()}
        )

    def pack(self) -> bytes:
        return pack({uid: layer.pack() for uid, layer in self.layers.items()})

    @property
    def cells(self) -> int:
        return sum(len(layer.keys) for layer in self.layers.values())


def _keys(cells: Ints) -> Ints:
    return (cells[:, 0] + _HALF) << 32 | (cells[:, 1] + _HALF)
