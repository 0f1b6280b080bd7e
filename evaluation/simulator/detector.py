"""A good modern detector: sure of what it sees whole, and worse as things hide or shrink.

Its errors linger. Half their variance drifts over a second or so, and no averaging of
neighbouring frames removes that half.
"""

from functools import lru_cache

import numpy as np
from scipy.special import expit, ndtr

from floortrack.calibration.camera import Camera
from floortrack.common.arrays import Floats, Ints
from floortrack.evaluation.simulator import poses as at
from floortrack.evaluation.simulator import sight
from floortrack.evaluation.simulator.bodies import BODIES, KINDS
from floortrack.evaluation.simulator.scenario import Scenario
from floortrack.tracker.frame import Frame

GUESSED_WHOLE = 0.25  # the share of half-hidden bodies that are boxed whole all the same
HAUNTS = 4  # spots in each view, such as a coat on a hook, that draw half the false boxes
MISTAKEN_FOR = np.array([KINDS.index({"car": "truck", "truck": "car"}.get(k, k)) for k in KINDS])
LABELS = np.array(KINDS, object)

# The independent errors of one sighting, each of unit variance.
EDGES, LUCK, CUT, SCORE, LABEL = slice(0, 4), 4, 5, 6, 7


def identities(poses: Floats, frame: Ints, slot: Ints) -> Ints:
    """A number for each chosen object that no other ever has."""
    return poses[frame, slot, at.LIFE].astype(int) * poses.shape[1] + slot


class SimulatedDetector:
    """The detector behind one camera."""

    def __init__(
        self,
        scenario: Scenario,
        fixtures: sight.Fixtures,
        camera: Camera,
        slots: int,
        seed: int,
        rng: np.random.Generator,
    ) -> None:
        self._settings, self._camera, self._seed, self._rng = scenario.detector, camera, seed, rng
        self._fixtures = fixtures
        self._drift_rates = rng.uniform(0.7, 4, (3, slots, 8))  # rad/s
        self._drift_phases = rng.uniform(0, 2 * np.pi, (3, slots, 8))
        self._tint = _unit(rng.normal(size=self._settings.embedding))
        kinds = {KINDS.index(kind) for route in scenario.routes for kind in route.kinds}
        kinds |= {KINDS.index("person") for _ in scenario.crowds}
        self._mirages = self._imagine(sorted(kinds))

    def detect(self, times: Floats, poses: Floats) -> list[Frame]:
        """A frame for each time, counted from the start, and its (slots, at.COLUMNS) poses."""
        real, false = self._sightings(times, poses), self._false_boxes(len(times))
        columns = [np.concatenate(pair) for pair in zip(real, false, strict=True)]
        # Surest first, as detectors list them, which also hides who is who.
        order = np.lexsort((-columns[2], columns[0]))
        frame, boxes, scores, kinds, vectors = (column[order] for column in columns)
        boxes, scores, labels = boxes.round(1), scores.round(3), LABELS[kinds].tolist()
        vectors = _unit(vectors).astype(np.float32)
        ends = np.searchsorted(frame, np.arange(len(times) + 1)).tolist()
        stamps = (at.START + times + self._camera.clock_offset).round(3).tolist()
        uid, described = self._camera.uid, self._settings.embedding > 0
        return [
            Frame(
                uid,
                stamp,
                boxes[a:b],
                scores[a:b],
                labels[a:b],
                vectors[a:b] if described else None,
            )
            for stamp, a, b in zip(stamps, ends, ends[1:], strict=False)
        ]

    def _sightings(self, times: Floats, poses: Floats) -> tuple[np.ndarray, ...]:
        """Frame index, box, score, kind and embedding of each true detection."""
        settings = self._settings
        seen = sight.outlines(self._camera, poses, self._fixtures, settings.occlusion)
        frame, slot = np.nonzero(seen[..., sight.UNHIDDEN])
        seen, errors = seen[frame, slot], self._errors(times[frame], slot)
        hidden = 1 - seen[:, sight.UNHIDDEN] / seen[:, sight.IN_FRAME]

        whole = ndtr(errors[:, CUT, None]) < GUESSED_WHOLE
        boxes = np.where(whole, seen[:, sight.WHOLE], seen[:, sight.VISIBLE])
        extent = boxes[:, 2:] - boxes[:, :2]
        spread = settings.noise * (np.sqrt(extent.prod(axis=1)) + 25) * (1 + hidden)
        outlier = np.where(self._rng.random(boxes.shape) < 0.02, 3, 1)
        boxes = self._jittered(boxes, spread[:, None] * errors[:, EDGES] * outlier)

        ease = expit((seen[:, sight.UNHIDDEN] - 0.27) / 0.06)
        ease *= expit(self._height_px(poses[frame, slot]) - (sight.SMALLEST_PX - 1))
        found = ndtr(errors[:, LUCK]) < ease * (1 - settings.misses)
        found &= (boxes[:, 2:] - boxes[:, :2] >= 2).all(axis=1)
        sureness = 3.4 * seen[:, sight.UNHIDDEN] - 1.2 - 25 / (extent.max(axis=1) + 1)
        scores = 0.3 + 0.69 * expit(sureness + 0.5 * errors[:, SCORE])

        kinds = poses[frame, slot, at.KIND].astype(int)
        kinds = np.where(ndtr(errors[:, LABEL]) < settings.confusion, MISTAKEN_FOR[kinds], kinds)
        vectors = self._embeddings(poses, frame, slot, hidden)
        return tuple(column[found] for column in (frame, boxes, scores, kinds, vectors))

    def _height_px(self, poses: Floats) -> Floats:
        """Apparent height, which limits the detector's range just as it does the truth's."""
        depth = (poses[:, :3] - self._camera.position) @ self._camera.rotation[:, 2]
        return poses[:, at.HEIGHT] * self._camera.matrix[1, 1] / np.maximum(depth, 0.1)

    def _errors(self, times: Floats, slot: Ints) -> Floats:
        angles = self._drift_rates[:, slot] * times[:, None] + self._drift_phases[:, slot]
        drift = np.sin((angles % (2 * np.pi)).astype(np.float32)).sum(axis=0) / np.sqrt(1.5)
        return (drift + self._rng.normal(size=drift.shape)) / np.sqrt(2)

    def _jittered(self, boxes: Floats, shifts: Floats) -> Floats:
        """An edge that the image border cuts stays within a pixel or two of it."""
        limits = np.tile(self._camera.resolution, 2)
        cut = (boxes < 1e-6) | (boxes > limits - 1e-6)
        return np.clip(boxes + np.where(cut, np.clip(shifts, -1.5, 1.5), shifts), 0, limits)

    def _embeddings(self, poses: Floats, frame: Ints, slot: Ints, hidden: Floats) -> Floats:
        """Who it is, the side it shows, this camera's tint, and noise that grows as it hides."""
        size = self._settings.embedding
        if not size or not len(frame):
            return np.zeros((len(frame), size))
        everyone, which = np.unique(identities(poses, frame, slot), return_inverse=True)
        looks = np.array([_looks(self._seed, one, size) for one in everyone.tolist()])[which]
        pose, (x, y, _) = poses[frame, slot], self._camera.position
        side = np.arctan2(y - pose[:, at.Y], x - pose[:, at.X]) - np.arctan2(
            pose[:, at.SIN], pose[:, at.COS]
        )
        turned = looks[:, 1] * np.cos(side)[:, None] + looks[:, 2] * np.sin(side)[:, None]
        noise = _unit(self._rng.normal(size=turned.shape)) * (0.35 + hidden[:, None])
        return looks[:, 0] + 0.35 * turned + 0.25 * self._tint + noise

    def _imagine(self, kinds: list[int]) -> tuple[Floats, Ints]:
        """Boxes and kinds of things that might stand in this view, for false boxes to pick from."""
        pixels = self._rng.random((400, 2)) * self._camera.resolution
        kind = self._rng.choice(kinds, len(pixels))
        poses = np.zeros((1, len(pixels), at.COLUMNS))
        rays = self._camera.rays(pixels)
        poses[0, :, :3] = self._fixtures.ground.cast(self._camera.position, rays)[0]
        sizes = np.array([body.size for body in BODIES.values()])[kind]
        poses[0, :, at.LENGTH : at.HEIGHT + 1] = sizes * self._rng.uniform(0.5, 1.2, (len(kind), 1))
        poses[0, :, at.COS], poses[0, :, at.KIND] = 1, kind
        boxes = sight.outlines(self._camera, poses, self._fixtures, False)[0, :, sight.WHOLE]
        usable = (boxes[:, 2:] - boxes[:, :2] > sight.SMALLEST_PX / 2).all(axis=1)
        return boxes[usable], kind[usable]

    def _false_boxes(self, frames: int) -> tuple[np.ndarray, ...]:
        rng, (boxes, kinds) = self._rng, self._mirages
        count = rng.poisson(self._settings.false_boxes * frames) if len(boxes) else 0
        choices = np.where(rng.random(count) < 0.5, min(HAUNTS, len(boxes)), len(boxes))
        chosen = (rng.random(count) * choices).astype(int)
        return (
            (rng.random(count) * frames).astype(int),
            self._jittered(boxes[chosen], rng.uniform(-4, 4, (count, 4))),
            0.3 + 0.6 * rng.beta(1, 4, count),
            kinds[chosen],
            rng.normal(size=(count, self._settings.embedding)),
        )


@lru_cache(maxsize=4096)
def _looks(seed: int, identity: int, size: int) -> Floats:
    """(3, size): the constant part of an appearance, and two parts that turn with the body."""
    own = np.random.default_rng([seed, 1, identity])
    looks = _unit(own.normal(size=(3, size)))
    # Everybody is somewhat alike, and those in the same one of eight outfits more so.
    common = _unit(np.random.default_rng([seed, 2]).normal(size=(9, size)))
    looks[0] = 0.7 * looks[0] + 0.55 * common[0] + 0.45 * common[own.integers(1, 9)]
    return looks


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
