"""The tracker: one step of frames in, the current tracks out."""

import math
import warnings
from collections.abc import Sequence

import numpy as np

from calibration.camera import Camera
from calibration.errors import InputError
from calibration.scene import Scene
from tracker.engine.association import associate
from tracker.engine.batch import Batch, gather
from tracker.engine.cameras import Rig, time_frames
from tracker.engine.classes import Kinds
from tracker.engine.detections import describe
from tracker.engine.existence import weigh_existence
from tracker.engine.heading import orient
from tracker.engine.identity import identify
from tracker.engine.learning import learn
from tracker.engine.looks import Looks
from tracker.engine.memory import Memory
from tracker.engine.merging import merge_duplicates
from tracker.engine.model import Model, as_record
from tracker.engine.motion import predict
from tracker.engine.output import publish
from tracker.engine.records import FREE, SIDE
from tracker.engine.report import CameraSets, Reporter
from tracker.engine.settings import Settings
from tracker.engine.step import FREE_FROM, SLOTS_USED, VIEWS_USED, Step
from tracker.frame import Frame
from tracker.tracks import Tracks

DEFAULT_SETTINGS, DEFAULT_MODEL = Settings(), Model()
STARTING_S = 1.5


class Tracker:
    """Fuses the detections of a scene's cameras into one track per object.

    It is online and deterministic, and keeps time by the frames alone. Use it from one thread.
    """

    def __init__(
        self, scene: Scene, settings: Settings = DEFAULT_SETTINGS, *, model: Model = DEFAULT_MODEL
    ) -> None:
        self._model = as_record(model, settings)
        self._memory = Memory()
        self._looks = Looks()
        self._kinds = Kinds(scene.classes)
        self._rig = Rig(scene.cameras)
        self._area = np.array(scene.area, float).reshape(-1, 2)
        self._reporter = Reporter(scene.uid, list(self._rig.numbers))
        self._started, self._now = math.inf, -math.inf

    def update(self, frames: Sequence[Frame]) -> Tracks:
        """Take the frames of one instant, at most one a camera, and return the tracks.

        Frames may differ a little in time, and may be older than the last step: each measures
        where things were when it was taken. Time itself never goes back. A box that is empty or
        not finite is left out, with a warning.
        """
        if not frames:
            raise InputError("no frames given: a camera that saw nothing sends one without boxes")
        batch = gather(frames, self._rig, self._kinds)
        now = float(max(self._now, *(frame.time for frame in frames)))
        self._started = min(self._started, now)
        dt, self._now = now - max(self._now, self._started), now
        step = self._prepare(batch, now)

        predict(step.tracks[: step.counts[SLOTS_USED]], step.kinds, step.models, dt)
        associate(step, dt)
        step = step._replace(tracks=step.tracks[: step.counts[SLOTS_USED]])
        learn(step, now, dt)
        weigh_existence(step, now)
        orient(step, now, dt)
        if batch.embeddings:
            self._looks.learn(step)
        merge_duplicates(step)
        identify(step, now, now - self._started < STARTING_S)

        matches = np.full(len(batch.boxes), -1)
        published = publish(step, self._area, now, dt, matches)
        return self._reporter.report(now, published, self._kinds.labels, frames, matches)

    def set_scene(self, scene: Scene) -> None:
        """Go on with changed cameras, area or classes, keeping the tracks."""
        earlier, self._rig = self._rig, Rig(scene.cameras)
        self._rig.keep_learning(earlier)
        self._reporter.cameras = CameraSets(list(self._rig.numbers))
        self._area = np.array(scene.area, float).reshape(-1, 2)
        before = self._kinds.table["family"]
        self._kinds.define(scene.classes)
        tracks = self._memory.tracks
        tracks["look_cameras"] = -1
        # A class that changes its shape or family gives its states another meaning.
        changed = np.flatnonzero(before != self._kinds.table["family"])
        tracks["status"][np.isin(tracks["kind"], changed)] = FREE

    def camera_noise(self) -> dict[str, float]:
        """How far each camera's box sides stray on an adult, as learned so far, in metres."""
        noise = self._model["side_noise"] * np.sqrt(self._rig.table["learned"]["noise"][:, SIDE])
        return dict(zip(self._rig.numbers, noise.tolist(), strict=True))

    def _prepare(self, batch: Batch, now: float) -> Step:
        step = self._memory.lay_out(
            batch.frames,
            len(batch.boxes),
            bool(batch.embeddings),
            self._rig,
            self._kinds.table,
            self._model,
        )
        step.counts[VIEWS_USED] = step.counts[FREE_FROM] = 0
        time_frames(step.frames, step.cameras, now)
        unusable = describe(
            step.frames, batch.boxes, batch.cuboids, batch.scores, batch.kinds, step.cameras,
            step.lenses, step.kinds, step.models, step.detections, step.rects,
        )  # fmt: skip
        if unusable:
            warnings.warn(
                "left out boxes that are empty, not finite or far outside the image: "
                "each must be left, top, right, bottom in pixels",
                stacklevel=3,
            )
            step = step._replace(detections=step.detections[:-unusable])
        for number, source, embeddings in batch.embeddings:
            self._looks.take(step, number, source, embeddings)
        return step


def warm_up() -> None:
    """Load every kernel, compiling those not yet cached, so that no real step has to wait."""
    matrix, down = np.array([[500.0, 0, 320], [0, 500, 240], [0, 0, 1]]), np.diag([1.0, -1, -1])
    camera = Camera("camera", (640, 480), matrix, down, np.array([0, 0, 5.0]), (0.01,))
    frame = Frame("camera", 0.0, np.array([[300.0, 200, 360, 260]]), embeddings=np.ones((1, 32)))
    camera.project(np.zeros(3))
    Tracker(Scene("warm-up", "warm-up", (camera,))).update([frame])
