"""The size of the stream that a camera's boxes come from, which they do not state.

Three things can give another size away. In order of strength: the boxes agree with the other
cameras' only at that size; they lie beyond the calibrated image, or are cut off short of it; and
they keep to the image's top left, where they fill that size or need it for people to have a human
height. The last two need no other camera.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from floortrack.calibration.camera import PADDING, Camera, Size, start_outside
from floortrack.calibration.ground import Ground
from floortrack.calibration.solvers.people.footing import FLAT, in_sight
from floortrack.common.arrays import Floats
from floortrack.tracker.health.placing import Boxes, Placed, agreement, place

USUAL = (
    *((640, 360), (1280, 720), (1920, 1080), (2560, 1440), (3840, 2160)),
    *((320, 240), (640, 480), (1280, 960), (2048, 1536)),
)
RARER = (
    *((854, 480), (960, 540), (1024, 576), (1600, 900), (2304, 1296), (2688, 1520), (3072, 1728)),
    *((800, 600), (1024, 768), (1600, 1200), (2592, 1944), (352, 288), (704, 480), (704, 576)),
    (640, 640),  # as many detectors take their pictures
)
FACTORS = (1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 3 / 2, 2, 3)  # of its own size

LEAST_REACH = 0.35  # of a size's width or height, that the boxes must come to
STRAY, FEWEST_STRAYS = 0.01, 3  # a share and a count of boxes that may lie outside their image
AGREES = 0.15  # the share of its boxes that other cameras must see too
BETTER = 1.5  # times by which a size must beat its rivals
OTHER_SHAPE, AT_BORDER = 0.8, 1.5  # weights of a size: stretched; for each border where boxes stop
CUT_PX, FEWEST_CUT = 1.5, 6  # boxes that end on one line, with none beyond, mark a border
SMALLER = 0.75  # of the width; the boxes of many a sound camera keep within more than this
EDGE = 0.04  # of the width, within which a box has reached a side
LINGERING, FEWEST_INSTANTS = 8, 30  # instants: to walk on; to judge by people's heights
INHUMAN, HUMANER = 1.0, 3.0  # a median misfit of people's heights, and times another that it is


@dataclass(frozen=True)
class Guess:
    size: Size
    evidence: str  # completes "its boxes ..."


class StreamSize:
    """Judges one camera by its own and its neighbours' boxes of one stretch of time."""

    def __init__(
        self, camera: Camera, boxes: Mapping[Camera, Boxes], ground: Ground = FLAT
    ) -> None:
        self._camera, self._corners = camera, boxes[camera].corners
        self._others = [
            other for other in boxes if other is not camera and len(boxes[other].corners)
        ]
        self._boxes, self._ground = boxes, ground
        self._furthest = self._corners[:, 2:].max(axis=0, initial=0)
        self._place = cache(lambda camera, size: place(camera.resized(size), boxes[camera], ground))

    @property
    def _stated(self) -> Placed:
        return self._place(self._camera, self._camera.resolution)

    def confirmed(self) -> bool:
        """Whether the other cameras see people where this one does."""
        return bool(self._others) and self._agreement(self._stated) > AGREES

    def by_other_cameras(self) -> Guess | None:
        """They are tried as they are stated, and as having the same size as this one."""
        shares = {}
        for size in self._sizes if self._others else []:
            placed = self._place(self._camera, size)
            shares[size] = max(self._agreement(placed), self._agreement(placed, size))
        merits = {size: share * self._weight(size) for size, share in shares.items()}
        if not merits or merits[best := max(merits, key=merits.__getitem__)] < AGREES:
            return None
        # The rivals: this camera was knocked, or it is right and the others may not be.
        rivals = list(map(self._agreement, [self._stated, *self._turned(best)]))
        rivals += [self._agreement(self._stated, size) for size in _sizes_for(self._camera)]
        if shares[best] < BETTER * max(rivals):
            return None
        return Guess(best, "agree with the other cameras' only at that size")

    def by_itself(self) -> Guess | None:
        if cut := [size for size in self._sizes if self._cut_at(size)]:
            size = min(cut, key=lambda size: (-self._borders(size), self._oddness(size)))
            return Guess(size, "are cut off at that size's border")
        if self._sizes and not _holds(self._camera.resolution, self._corners):
            return Guess(min(self._sizes, key=self._oddness), "lie outside the calibrated image")
        smaller = [
            size
            for size in self._sizes
            if size[0] <= SMALLER * self._camera.resolution[0]
            and self._same_shape(size)
            and not self._in_other_views(size)  # which would have agreed, had this been the size
        ]
        if filled := [size for size in smaller if self._fills(size)]:
            size = min(filled, key=self._oddness)
            return Guess(size, "fill that much of the image and never the rest")
        if human := [size for size in smaller if self._makes_human(size)]:
            size = min(human, key=lambda s: self._misfit(s) + self._rarity(s) + self._overhang(s))
            doubt = "(or else the camera has been tilted)"
            return Guess(size, f"stay inside that, and need it for a human height {doubt}")
        return None

    def _weight(self, size: Size) -> float:
        return (1 if self._same_shape(size) else OTHER_SHAPE) * AT_BORDER ** self._borders(size)

    def _borders(self, size: Size) -> int:
        """At how many of the far two the boxes stop, but for any that the stated size has too."""
        reach = self._furthest / size
        stops = (reach > 1 - EDGE) & (reach < PADDING)
        return int(np.count_nonzero(stops & np.not_equal(size, self._camera.resolution)))

    def _cut_at(self, size: Size) -> bool:
        """Someone who stands still repeats one box, so those on the border must differ."""
        if np.max(self._furthest - size) > CUT_PX:
            return False
        beyond = self._corners[:, 2:] - size
        on_border = (np.abs(beyond) <= CUT_PX) & np.not_equal(size, self._camera.resolution)
        if np.count_nonzero(on_border) < FEWEST_CUT:
            return False
        places = np.unique(self._corners[on_border.any(axis=1), :2] // (size[0] / 20), axis=0)
        return len(places) >= FEWEST_CUT

    def _fills(self, size: Size) -> bool:
        """From side to side, and long enough ago for whoever got there to have gone further."""
        instants = self._boxes[self._camera].instant
        earlier = self._corners[instants < instants[-1] - LINGERING]
        return bool(
            self._corners[:, 0].min() < EDGE * size[0]
            and self._overhang(size) < EDGE
            and earlier[:, 2].max(initial=0) > (1 - EDGE) * size[0]
            and self._misfit(size) < self._stated.misfit + INHUMAN / 2
        )

    def _makes_human(self, size: Size) -> bool:
        return bool(
            len(np.unique(self._stated.instant)) >= FEWEST_INSTANTS
            and np.ptp(self._corners[:, ::2]) > LEAST_REACH * size[0]
            and self._stated.misfit > INHUMAN
            and self._misfit(size) < min(2 * INHUMAN, self._stated.misfit / HUMANER)
        )

    def _misfit(self, size: Size) -> float:
        return self._place(self._camera, size).misfit

    @cached_property
    def _sizes(self) -> list[Size]:
        """The other sizes that the boxes could come from."""
        return [
            size
            for size in _sizes_for(self._camera)
            if self._reach(size) > LEAST_REACH and _holds(size, self._corners)
        ]

    def _reach(self, size: Size) -> float:
        return min(1.0, max(self._furthest[0] / size[0], self._furthest[1] / size[1]))

    def _overhang(self, size: Size) -> float:
        return max(0.0, *(self._furthest / size - 1))

    def _same_shape(self, size: Size) -> bool:
        return self._camera.scale_from(size) is not None

    def _oddness(self, size: Size) -> float:
        """Roughly twice the negative log likelihood, for one camera alone."""
        return self._misfit(size) + self._rarity(size) - 2 * np.log(self._reach(size))

    def _rarity(self, size: Size) -> float:
        return 0.5 * (size not in USUAL) + 2 * (not self._same_shape(size))

    def _turned(self, size: Size) -> Iterator[Placed]:
        """Under the knocks that look most like this size, since either shifts the boxes."""
        camera, pixels = self._camera, self._corners.reshape(-1, 2)
        resized, stated = (np.nan_to_num(c.rays(pixels)) for c in (camera.resized(size), camera))
        turn = Rotation.align_vectors(resized, stated)[0].as_rotvec()
        for share in (0.6, 0.8, 1, 1.2, 1.4):
            rotation = Rotation.from_rotvec(share * turn).as_matrix() @ camera.rotation
            yield place(replace(camera, rotation=rotation), self._boxes[camera], self._ground)

    def _agreement(self, placed: Placed, size: Size | None = None) -> float:
        """With the other cameras as they are stated, or with those that could have this size."""
        if size is None:
            return agreement(placed, self._as_stated(self._others))
        others = [other for other in self._doubtful if _holds(size, self._boxes[other].corners)]
        return agreement(placed, [self._place(other, size) for other in others])

    def _as_stated(self, cameras: list[Camera]) -> list[Placed]:
        return [self._place(camera, camera.resolution) for camera in cameras]

    @cached_property
    def _doubtful(self) -> list[Camera]:
        """The other cameras that do not confirm each other."""
        placed = self._as_stated(self._others)
        return [
            other
            for index, other in enumerate(self._others)
            if agreement(placed[index], placed[:index] + placed[index + 1 :]) <= AGREES
        ]

    def _in_other_views(self, size: Size) -> bool:
        if not self._others:
            return False
        feet = self._place(self._camera, size).places
        seen = (in_sight(other, self._ground, feet) for other in self._others)
        return any(each.sum() > len(feet) / 3 for each in seen)


def _sizes_for(camera: Camera) -> list[Size]:
    """Those that its stream might have instead, no two of them nearly the same."""
    width, height = camera.resolution
    scaled = [(round(width * factor), round(height * factor)) for factor in FACTORS]
    sizes = [camera.resolution, *USUAL, *scaled, *RARER]
    apart = np.abs(np.log(sizes)[:, None] - np.log(sizes)).max(axis=2) > np.log(PADDING)
    return [size for index, size in enumerate(sizes) if index and apart[index, :index].all()]


def _holds(size: Size, boxes: Floats) -> bool:
    outside = start_outside(boxes, size)
    return bool(np.count_nonzero(outside) < max(FEWEST_STRAYS, STRAY * len(boxes)))
