"""The tracker: one step of frames in, the current tracks out."""

import warnings
from collections.abc import Sequence

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.ground import Surface
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.scene.motion import change_of_frame
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError
from floortrack.common.polygons import enclosed, union
from floortrack.tracker.engine.adaptation.agreement import judge_cameras
from floortrack.tracker.engine.adaptation.cameras import learn_cameras
from floortrack.tracker.engine.adaptation.embeddings import learn_appearance
from floortrack.tracker.engine.adaptation.inquiry import inquire
from floortrack.tracker.engine.adaptation.sightings import note_sightings
from floortrack.tracker.engine.adaptation.sizes import learn_sizes
from floortrack.tracker.engine.adaptation.testimony import boxes_and_bodies
from floortrack.tracker.engine.association.surfaces import follow_ground, review_surfaces
from floortrack.tracker.engine.association.sweeps import associate
from floortrack.tracker.engine.carrying import carry, seat
from floortrack.tracker.engine.input.batch import Batch, gather
from floortrack.tracker.engine.input.cameras import Rig, time_frames
from floortrack.tracker.engine.input.classes import Labels
from floortrack.tracker.engine.input.detections import describe
from floortrack.tracker.engine.input.embeddings import whiten
from floortrack.tracker.engine.lifecycle.encounters import watch_encounters
from floortrack.tracker.engine.lifecycle.existence import weigh_existence
from floortrack.tracker.engine.lifecycle.heading import orient
from floortrack.tracker.engine.lifecycle.labels import vote_on_labels
from floortrack.tracker.engine.lifecycle.merging import merge_duplicates
from floortrack.tracker.engine.lifecycle.outages import is_outage, lose_sight
from floortrack.tracker.engine.lifecycle.reidentification import identify
from floortrack.tracker.engine.models.motion import predict
from floortrack.tracker.engine.output.looks import Looks, latest_looks, resemblances
from floortrack.tracker.engine.output.report import Reporter
from floortrack.tracker.engine.output.smoothing import smooth
from floortrack.tracker.engine.output.table import publish
from floortrack.tracker.engine.parameters import Parameters, as_record
from floortrack.tracker.engine.records import FREE, OBJECT_CLASS, SIDE
from floortrack.tracker.engine.resuming import resume
from floortrack.tracker.engine.saving import SavedTracker, capture, reinstate
from floortrack.tracker.engine.settings import Settings
from floortrack.tracker.engine.state import Learned, State
from floortrack.tracker.engine.workspace import Scratch, Workspace
from floortrack.tracker.frame import Frame
from floortrack.tracker.packing import pack, unpack
from floortrack.tracker.tracks import Tracks

DEFAULT_SETTINGS, DEFAULT_PARAMETERS = Settings(), Parameters()


class Tracker:
    """Fuses the detections of a scene's cameras into one track per object.

    It is online and deterministic, and keeps time by the frames alone. Use it from one thread.
    """

    def __init__(
        self,
        scene: Scene,
        settings: Settings = DEFAULT_SETTINGS,
        *,
        parameters: Parameters = DEFAULT_PARAMETERS,
    ) -> None:
        self._parameters = as_record(parameters, settings)
        self._scene, self._rig = scene, Rig(scene.cameras)
        self._lag_s, self._outage_s = parameters.lag_s, parameters.outage_s
        self._shares = np.r_[1 - sum(parameters.posture_shares), parameters.posture_shares]
        self._restored = False  # and no frames have followed
        self._begin(scene.uid)

    def update(self, frames: Sequence[Frame]) -> Tracks:
        """Take the frames of one instant, at most one a camera, and return the tracks.

        Frames may differ a little in time, and may be older than the last step: each measures
        where things were when it was taken. Time itself never goes back. A box that is empty or
        not finite is left out, with a warning.
        """
        if not frames:
            raise InputError("no frames given: a camera that saw nothing sends one without boxes")
        state, batch = self._state, gather(frames, self._rig, self._labels)
        if self._restored:
            self.carried_on = resume(state, batch.frames, self._parameters[0])
            self._restored = False
        now = max(state.now, batch.newest)
        state.started = min(state.started, now)
        dt, state.now = now - max(state.now, state.started), now
        if dt > self._outage_s and is_outage(state, batch.frames, dt):
            lose_sight(state, dt, self._parameters[0])
        work = self._prepare(batch, now)

        predict(work, dt)
        if self._scene.surfaces:
            follow_ground(work)
        work.limit("tracks", associate(work, dt))
        if self._scene.surfaces:
            review_surfaces(work, now)
        inquiring = judge_cameras(work)
        learn_cameras(work, now)
        learn_sizes(work, dt)
        weigh_existence(work, now)
        vote_on_labels(work)
        orient(work, now, dt)
        if batch.embeddings:
            learn_appearance(work)
        note_sightings(work)
        merge_duplicates(work)
        watch_encounters(work, now)
        identify(work, now, dt, state.started + self._lag_s)
        smooth(work, now, dt)
        if inquiring:
            inquire(work, state.inquiries, self._rig.cameras)

        published = publish(work, *self._floor, now, len(batch.boxes))
        tracks = self._reporter.report(now, published, self._labels.names, frames, work)
        return tracks.bounded(self._area) if self._scene.site and self._scene.area else tracks

    def set_scene(self, scene: Scene) -> None:
        """Go on with changed cameras, area or classes, keeping the tracks."""
        if motion := change_of_frame(self._scene, scene):
            carry(self._state, motion)
        self._scene, self._rig = scene, Rig(scene.cameras)
        self._state.learned.cameras = self._rig.table(self._state.learned.cameras)
        self._reporter.set_cameras(list(self._rig.numbers))
        self._forget_sightings()
        self._take_scene()

    def save(self) -> bytes:
        """The tracks and what has been learned, without anything that is made of embeddings."""
        state = capture(self._state, self._rig, self._labels, self._scene.classes, self._id_seed)
        return pack(state)

    def restore(self, saved: bytes) -> None:
        """Take the place of the tracker that saved this, in this or any earlier release.

        Its tracks are used only if the next frames carry on from them. What it had learned of a
        camera or a class holds unless this scene defines that differently.
        """
        state = unpack(saved, SavedTracker)
        self._begin(state.id_seed)
        reinstate(state, self._state, self._rig, self._labels)
        if state.camera_uids != list(self._rig.numbers):
            self._forget_sightings()
        self._take_scene()
        self._restored = True

    def camera_noise(self) -> dict[str, float]:
        """How far each camera's box sides stray on an adult, as learned so far, in metres."""
        variances = self._state.learned.cameras["noise"][:, SIDE]
        noise = self._parameters["side_noise"] * np.sqrt(variances)
        return dict(zip(self._rig.numbers, noise.tolist(), strict=True))

    def looks(self) -> Looks:
        """An embedding of each track of the last step that has one, for a `Site` to share."""
        return latest_looks(self._state, self._reporter.ids())

    def resemblances(self, first: np.ndarray, second: np.ndarray) -> Floats:
        """Log odds that pairs of looks, from any trackers, are of one object."""
        return resemblances(self._state.learned, first, second)

    def camera_turns(self) -> list[list[float]]:
        """Each camera's rotation vector, in radians, by which its calibration seems to be off."""
        return self._state.learned.cameras["rotation_bias"].tolist()

    def _begin(self, id_seed: str) -> None:
        self._state = State(Learned(self._rig.table(), np.zeros(0, OBJECT_CLASS)))
        self._labels = Labels(self._scene.classes, self._state.learned, self._shares)
        self._reporter = Reporter(id_seed, list(self._rig.numbers))
        self._id_seed = id_seed
        self._take_scene()
        self.carried_on = False  # from what was restored, once frames have come

    def _forget_sightings(self) -> None:
        """They name cameras by number, as inquiries do."""
        self._state.inquiries.clear()
        tracks = self._state.tracks
        tracks["sighting_cameras"] = tracks["anchor"]["camera"] = -1

    def _take_scene(self) -> None:
        """Fit the state to the scene's classes and ground."""
        learned, tracks = self._state.learned, self._state.tracks
        before = learned.classes["family"].copy()
        self._labels.define(self._scene.classes)
        # A class that changes its shape or family gives its states another meaning.
        changed = np.flatnonzero(before != learned.classes["family"])
        tracks["status"][np.isin(tracks["class_id"], changed)] = FREE
        self._area = union([self._scene.area])
        self._floor = union([]) if self._scene.site else self._area, union(self._scene.ignore)
        seat(self._state, ground := self._scene.ground)
        self._scratch = Scratch(self._state, self._parameters, self._rig.lenses, ground.terrain)

    def _prepare(self, batch: Batch, now: float) -> Workspace:
        work = self._scratch.lay_out(len(batch.frames), len(batch.boxes), bool(batch.embeddings))
        time_frames(work, batch.frames, now)
        count, unusable = describe(
            work, batch.boxes, batch.cuboids, batch.scores, batch.classes, batch.ids
        )
        if unusable:
            warnings.warn(
                "left out boxes that are empty, not finite or far outside the image: "
                "each must be left, top, right, bottom in pixels",
                stacklevel=3,
            )
        work.limit("detections", count)
        for number, source, embeddings in batch.embeddings:
            whiten(work, number, source, embeddings)
        return work


def warm_up() -> None:
    """Load every kernel, compiling those not yet cached, so that no real step has to wait."""
    matrix, down = np.array([[500.0, 0, 320], [0, 500, 240], [0, 0, 1]]), np.diag([1.0, -1, -1])
    camera = Camera("camera", (640, 480), matrix, down, np.array([0, 0, 5.0]), (0.01,))
    frame = Frame("camera", 0.0, np.array([[300.0, 200, 360, 260]]), embeddings=np.ones((1, 32)))
    enclosed(union([]), camera.project(np.zeros((1, 3))))
    step = Surface("step", "step", ((0, 0, 1), (1, 0, 1), (0, 1, 1)))
    tracker = Tracker(Scene("warm-up", "warm-up", (camera,), surfaces=(step,)))
    tracker.update([frame])
    boxes_and_bodies(tracker._scratch.lay_out(1, 1, True), 0)
