"""Gathers the boxes by which a camera's clock is tried: its own, and its neighbours'."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats
from floortrack.tracker.classes import class_of
from floortrack.tracker.frame import Frame
from floortrack.tracker.sync.alignment import (
    Sightings,
    Witness,
    in_view,
    usual_level,
    warm_up,
    witness,
)
from floortrack.tracker.sync.clock import MAX_LEAD_S, Clock, Sample
from floortrack.tracker.sync.trial import FLANK_S, Comparison, Trial

_CANDIDATES, _WITNESSES = 8, 4
_SAME_PLACE_M = 0.5
_NONE = np.zeros(0, bool)

IsWitness = Callable[[Clock], bool]


class Suspect(NamedTuple):
    uid: str
    itself: Witness
    level: float  # of the ground under most of its boxes


class Evidence:
    def __init__(self, scene: Scene, clocks: Mapping[str, Clock]) -> None:
        cameras, classes = scene.cameras, scene.classes
        self._classes, self._ground, self._clocks = classes, scene.ground, clocks
        self._all_on_floor = all(known.on_floor is not False for known in classes.values())
        self._cameras, self._by_uid = cameras, {camera.uid: camera for camera in cameras}
        self._positions = np.array([camera.position for camera in cameras]).reshape(-1, 3)
        self._axes = np.array([np.asarray(c.rotation)[:, 2] for c in cameras]).reshape(-1, 3)
        if len(cameras) > 1:
            warm_up()

    def of(self, uid: str, seconds: float) -> Suspect:
        """A camera's boxes of the last so many seconds."""
        since, history = self._clocks[uid].last - seconds, self._clocks[uid].history
        return self._suspect(uid, [sample for sample in history if sample.time >= since])

    def trial(
        self, suspects: list[Suspect], is_witness: IsWitness, offsets: Floats, boxes: int
    ) -> Trial | None:
        """For rising `offsets`, of up to so many boxes in all. None if nobody can testify."""
        found = [
            self._compare(one, is_witness, offsets, boxes // len(suspects)) for one in suspects
        ]
        return Trial([*filter(None, found)]) if any(found) else None

    def contradicts(self, frame: Frame, time: float, is_witness: IsWitness) -> bool:
        """Whether a frame lacks half of what its neighbours see in its view at that time."""
        own = self._suspect(frame.camera, [Sample(time, time, frame.boxes, frame.categories)])
        places, lacks = own.itself.seen.places, []
        for camera in self._neighbours(own, places) if len(places) else ():
            if is_witness(clock := self._clocks[camera.uid]):
                then = min(clock.history, key=lambda sample: abs(sample.time - time))
                seen = witness(camera, self._on_floor([then]), _NONE, own.level).seen.places
                seen = seen[in_view(self._by_uid[own.uid], seen, own.level)]
                elsewhere = np.abs(seen[:, None] - places).min(axis=1) > _SAME_PLACE_M
                lacks += (elsewhere | (abs(then.time - time) > clock.period + MAX_LEAD_S)).tolist()
        return 2 * sum(lacks) >= len(lacks) > 0

    def _compare(
        self, suspect: Suspect, is_witness: IsWitness, offsets: Floats, boxes: int
    ) -> Comparison | None:
        """The witnesses are those that see most of the places."""
        position, *columns = suspect.itself.seen
        if not len(columns[0]):
            return None
        # By the golden ratio, which neither a frame's size nor its order can fall in with.
        chosen = np.argsort(np.arange(len(columns[0])) * 0.618034 % 1)[:boxes]
        own = Sightings(position, *(column[chosen] for column in columns))
        first, last = (
            own.times.min() - offsets[-1] - FLANK_S,
            own.times.max() - offsets[0] + FLANK_S,
        )
        found = []
        for camera in self._neighbours(suspect, own.places):
            if is_witness(clock := self._clocks[camera.uid]):
                margin = max(2 * clock.period, 0.5)
                since, until = float(first - margin), float(last + margin)
                samples = [sample for sample in clock.history if since <= sample.time <= until]
                sees = in_view(camera, own.places, suspect.level)
                if len(samples) > 2 and np.count_nonzero(sees):
                    found.append((camera, self._on_floor(samples), sees))
        found.sort(key=lambda entry: -np.count_nonzero(entry[2]))
        witnesses = [witness(*entry, suspect.level) for entry in found[:_WITNESSES]]
        itself = suspect.itself._replace(in_view=np.ones(len(chosen), bool))
        return Comparison(own, itself, witnesses) if witnesses else None

    def _suspect(self, uid: str, samples: list[Sample]) -> Suspect:
        camera, samples = self._by_uid[uid], self._on_floor(samples)
        level = usual_level(camera, samples, self._ground)
        return Suspect(uid, witness(camera, samples, _NONE, level), level)

    def _on_floor(self, samples: list[Sample]) -> list[Sample]:
        """Boxes are compared where they meet the floor, so those of what can leave it mislead."""
        if self._all_on_floor:
            return samples
        kept, on_floor = [], cache(lambda label: class_of(label, self._classes).on_floor)
        for sample in samples:
            labels = np.broadcast_to(np.array(sample.categories, object), len(sample.boxes))
            rows = [k for k, label in enumerate(labels) if on_floor(label)]
            kept.append(replace(sample, boxes=np.asarray(sample.boxes).reshape(-1, 4)[rows]))
        return kept

    def _neighbours(self, suspect: Suspect, places: np.ndarray) -> list[Camera]:
        """The nearest cameras that face the places that this one sees."""
        middle = places[np.abs(places - places.mean()).argmin()]
        towards = np.array([middle.real, middle.imag, suspect.level]) - self._positions
        distances = np.linalg.norm(towards, axis=1) + 1e-9
        facing = ((towards * self._axes).sum(axis=1) / distances).clip(0.01)
        nearest = (self._cameras[n] for n in np.argsort(distances / facing**2)[:_CANDIDATES])
        return [camera for camera in nearest if camera.uid != suspect.uid]
