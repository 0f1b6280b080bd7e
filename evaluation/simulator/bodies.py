"""What things look like: wire figures with limbs, cabs and masts, not the tracker's solids.

A point is x, y, z as shares of the length, width and height, from the centre of the base and
with x forward, then how much it swings forward with the stride.
"""

from dataclasses import dataclass

import numpy as np

from floortrack.common.arrays import Floats

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Body:
    size: Triple  # typical length, width and height in metres
    spread: Triple  # their standard deviations
    solid: Triple  # the share of each that hides what is behind it
    strokes: list[Floats]  # each (n, 4)

    def draw_size(self, rng: np.random.Generator) -> Floats:
        return self.size + np.clip(rng.normal(size=3), -2.5, 2.5) * self.spread


def _pair(start: tuple[float, ...], end: tuple[float, ...], count: int) -> list[Floats]:
    """A line of points on the left side, and its mirror image, which swings the other way."""
    line = np.linspace(start, end, count)
    return [line, line[::-1] * [1, -1, 1, -1]]


def _block(back: float, front: float, side: float, low: float, high: float) -> list[Floats]:
    count = 3 + round(12 * (front - back))
    return [
        stroke
        for z in (low, (low + high) / 2, high)
        for stroke in _pair((back, side, z, 0), (front, side, z, 0), count)
    ]


def _wheels(*axles: float) -> list[Floats]:
    return [stroke for x in axles for stroke in _pair((x, 0.48, 0, 0), (x, 0.48, 0.1, 0), 2)]


_PERSON = [
    *_pair((-0.2, 0.25, 0, 1), (0.3, 0.28, 0, 1), 2),  # feet
    *_pair((0, 0.3, 0.07, 0.86), (0, 0.33, 0.48, 0), 7),  # legs
    *_pair((0, 0.5, 0.46, -0.6), (0, 0.43, 0.82, 0), 5),  # arms
    np.linspace((0.3, 0, 0.52, 0), (0.28, 0, 0.79, 0), 5),  # chest
    np.linspace((-0.3, 0, 0.79, 0), (-0.3, 0, 0.52, 0), 5),  # back
    *_pair((-0.14, 0.12, 0.95, 0), (0.16, 0.12, 0.9, 0), 2),  # head
    np.array([(0, 0, 1.0, 0)]),
]
_CAR = [
    *_wheels(-0.3, 0.31),
    *_block(-0.46, 0.45, 0.5, 0.14, 0.6),
    *_block(-0.5, 0.5, 0.36, 0.2, 0.5),  # bumpers, on rounded corners
    *_block(-0.33, 0.12, 0.36, 0.8, 1),
]
_TRUCK = [
    *_wheels(-0.4, -0.25, 0.22, 0.42),
    *_block(-0.5, 0.33, 0.5, 0.15, 1),
    *_block(0.36, 0.5, 0.49, 0.08, 0.92),
]
_FORKLIFT = [
    *_wheels(-0.38, 0.05),
    *_block(-0.5, 0.12, 0.5, 0.06, 0.55),
    *_block(-0.33, 0.16, 0.43, 0.7, 1),  # guard and mast
    *_block(0.18, 0.5, 0.45, 0.05, 0.45),  # a pallet on the forks
]

BODIES = {
    "person": Body((0.5, 0.55, 1.71), (0.03, 0.04, 0.09), (0.5, 0.72, 0.9), _PERSON),
    "car": Body((4.5, 1.82, 1.52), (0.3, 0.06, 0.1), (0.9, 0.95, 0.8), _CAR),
    "truck": Body((18.0, 2.55, 3.9), (0.3, 0.02, 0.08), (1, 1, 0.98), _TRUCK),
    "forklift": Body((3.0, 1.2, 2.2), (0.15, 0.05, 0.08), (0.95, 0.95, 0.6), _FORKLIFT),
    "load": Body((1.2, 1.0, 1.0), (0.1, 0.08, 0.08), (1, 1, 1), _block(-0.5, 0.5, 0.5, 0, 1)),
}
KINDS = list(BODIES)

# The same as flat arrays, for compiled code. The points of kind k start at FIRST_POINT[k].
POINTS = np.vstack([stroke for body in BODIES.values() for stroke in body.strokes])
FIRST_POINT = np.cumsum([0, *(sum(map(len, body.strokes)) for body in BODIES.values())])
SOLIDS = np.array([body.solid for body in BODIES.values()], float)
