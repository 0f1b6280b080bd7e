"""A chart is SVG paths in a frame, with its text in HTML, which keeps its size on any screen."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from floortrack.common.arrays import Floats

WIDTH = 1000  # of every frame, in the units of its paths
MOST_TICKS = 5  # whose labels fit side by side on a phone


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    most_ticks: int = MOST_TICKS
    least_step: float = 0.0

    def percent(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Round values, each as a percentage of the axis and as text."""
        least = max((self.high - self.low) / self.most_ticks, self.least_step)
        power = math.floor(math.log10(least))
        step = next(s for s in np.multiply([1, 2, 5, 10], 10.0**power) if s >= least)
        values = step * np.arange(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(self.percent(value), f"{round(value, -power):z.10g}") for value in values.tolist()]


class Mark(NamedTuple):
    style: str  # CSS classes
    path: str
    label: str = ""  # for the key


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    height: float = 400  # in the paths' units
    marks: list[Mark] = field(default_factory=list)
    names: list[tuple[float, float, str]] = field(default_factory=list)  # at percentages of x and y

    def units(self, points: Floats) -> Floats:
        """(n, 2) right and down from the frame's corner. What is far outside is drawn nearer."""
        corner = self.x.low, self.y.high
        scale = WIDTH / (self.x.high - self.x.low), self.height / (self.y.low - self.y.high)
        return np.clip((points - corner) * scale, -100 * WIDTH, 100 * WIDTH)

    def add_lines(self, style: str, lines: Iterable[Floats], label: str = "") -> None:
        self.marks.append(Mark(style, "".join(path(self.units(line)) for line in lines), label))

    def add_dots(self, style: str, points: Floats, label: str = "", grid: int = 6) -> None:
        """Points that would cover one another are drawn once."""
        places = np.unique(np.rint(self.units(points) / grid).astype(int) @ [1, 1j]) * grid
        inside = places[(abs(places.real) <= WIDTH) & (abs(places.imag) <= self.height)]
        text = "".join(f"M{z.real:.0f} {z.imag:.0f}h0" for z in inside.tolist())
        self.marks.append(Mark(f"dots {style}", text, label))


def path(points: Floats) -> str:
    """An open line through (n, 2) points. One point alone is a dot."""
    whole = np.rint(points).astype(int)
    (x, y), moves = whole[0], np.diff(whole, axis=0).ravel().tolist()
    return f"M{x} {y}l{' '.join(map(str, moves or (0, 0)))}".replace(" -", "-")
