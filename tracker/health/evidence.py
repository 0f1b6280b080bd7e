"""One pass of the pipeline over a recording, keeping what its cameras are judged by."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.people.holdout import closeness
from floortrack.calibration.solvers.people.sightings import Sightings
from floortrack.tracker.frame import Frame
from floortrack.tracker.health.diagnosis import Diagnosis
from floortrack.tracker.health.footage import Collector, Reel
from floortrack.tracker.health.sampler import Sampler
from floortrack.tracker.io.files.merge import merge_frames
from floortrack.tracker.pipeline import Pipeline

BOXES_PER_CAMERA, MOST_BOXES = 4000, 150_000  # a longer recording is thinned evenly
CLOCK_ALARM_S = 0.05
SETTLED = 14  # instants with people, some ten seconds, that are enough to judge by
CHANGED = 2.0  # times, in how well its boxes match, when a camera is knocked or put back


@dataclass(frozen=True)
class Evidence:
    timed: Scene  # with the clock offsets that were found
    instants: list[Sightings]
    diagnosis: Diagnosis
    reels: dict[str, Reel]  # of the same stretch as the instants
    longest_reels: dict[str, Reel]  # of the whole recording, where a camera has not changed


class _Stretch:
    """What is kept of a stretch of the recording, in which the same cameras were set aside."""

    def __init__(self, scene: Scene, set_aside: tuple[str, ...]) -> None:
        self.set_aside, self.collector, self.kept = set_aside, Collector(scene), list[Sightings]()
        self.instants, self._stride, self._boxes = 0, 1, 0
        self._most = min(BOXES_PER_CAMERA * len(scene.cameras), MOST_BOXES)

    def add(self, frames: Sequence[Frame], instant: Sightings | None) -> None:
        for frame in frames:
            self.collector.add(frame)
        if instant and len(instant.boxes):
            if self.instants % self._stride == 0:
                self.kept.append(instant)
                self._boxes += len(instant.boxes)
            self.instants += 1
            if self._boxes > self._most and len(self.kept) > 1:
                self.kept, self._stride = self.kept[::2], 2 * self._stride
                self._boxes = sum(len(instant.boxes) for instant in self.kept)


def gather(scene: Scene, frames: Iterable[Frame]) -> Evidence:
    """Cameras are judged as they stand at the end: from when the last was knocked or put back."""
    pipeline, sampler, diagnosis = Pipeline(scene), Sampler(scene), Diagnosis(scene)
    whole = judged = latest = _Stretch(scene, ())
    altered = set[str]()
    for step in pipeline.run(merge_frames([frames], scene)):
        diagnosis.add(step)
        if (set_aside := step.tracks.set_aside) != latest.set_aside:
            latest = judged if set_aside == judged.set_aside else _Stretch(scene, set_aside)
        instant = sampler.add(step.frames, step.tracks)
        for stretch in {whole, judged, latest}:
            stretch.add(step.frames, instant)
        if latest is not judged and latest.instants >= SETTLED:
            suspects = {*judged.set_aside} ^ {*set_aside}
            changed = [camera.uid in suspects for camera in scene.cameras]
            parts = judged.kept[:-SETTLED] or judged.kept, latest.kept
            fits = [closeness(scene.cameras, part, scene.ground, changed) for part in parts]
            # A fault that was there all along, of the ground say, may be noticed late.
            if max(fits) > CHANGED * min(fits):
                judged, altered = latest, altered | suspects
            latest, judged.set_aside = judged, set_aside
    # Errors that are beyond the pipeline.
    errors = {uid: diagnosis.clock_error(uid) or 0 for uid in latest.set_aside}
    offsets = {
        uid: round(timing.offset + errors.get(uid, 0), 3)
        for uid, timing in pipeline.cameras().items()
    }
    cameras = tuple(
        replace(camera, clock_offset=offsets[camera.uid])
        if abs(offsets[camera.uid] - camera.clock_offset) > CLOCK_ALARM_S
        else camera
        for camera in scene.cameras
    )
    reels = judged.collector.reels
    longest = whole.collector.reels | {uid: reels[uid] for uid in altered}
    return Evidence(replace(scene, cameras=cameras), judged.kept, diagnosis, reels, longest)
