"""How a run over recorded frames went: what it made, what it used, and what was wrong."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.tracker.faults import Fault, printable
from floortrack.tracker.health.review import DISAGREES, MOVED, Finding, Review
from floortrack.tracker.health.still_objects import StillObjects, offer_text
from floortrack.tracker.io.files.runs import ITEM_BOXES, RUN_BOXES
from floortrack.tracker.pipeline import Pipeline, Step
from floortrack.tracker.tracks import Tracks

PLENTY = 200  # boxes, and at least one in every second frame
FRACTIONS, FAINT = 2.0, 0.15  # a coordinate and a score, which boxes are expected to pass
LEAST_SET_ASIDE_S = 1.0
EXAMINED_S = 8.0  # of being set aside, after which a camera is examined, and again at each doubling


class Summary:
    def __init__(self, scenes: Sequence[Scene]) -> None:
        self._reviews = {scene: Review(scene) for scene in scenes}
        self._still = {scene: StillObjects() for scene in scenes}
        self._found: dict[tuple[Review, str], list[Finding | None]] = defaultdict(list)
        self._unread: Counter[str] = Counter()  # by what each fault cost
        self._refusals: dict[str, str] = {}  # the last of each camera
        self._frames = self._boxes = self._matched = self._steps = 0
        self._ids: set[str] = set()
        self._run: list[tuple[Review, Step]] = []  # yet to be reviewed
        self._run_boxes = 0

    def note(self, fault: Fault, camera: str, detail: str) -> None:
        """A listener for the faults of reading."""
        self._unread[fault.cost] += 1
        if fault.cost in ("box", "message"):
            self._refusals[camera] = detail

    def add(self, pipeline: Pipeline, step: Step) -> None:
        self._still[pipeline.scene].add(step.tracks)
        self._frames += len(step.frames)
        self._run.append((self._reviews[pipeline.scene], step))
        self._run_boxes += ITEM_BOXES + len(step.tracks.matches)
        if self._run_boxes >= RUN_BOXES:
            self._review_run()

    def count(self, steps: Iterable[tuple[Scene, Tracks]]) -> Iterator[tuple[Scene, Tracks]]:
        """Passes the output on, and raises InputError at its end if plenty of boxes made none."""
        last: list[str] = []
        for scene, tracks in self._explained(steps):
            self._steps, self._boxes = self._steps + 1, self._boxes + len(tracks.matches)
            self._matched += int(np.count_nonzero(tracks.matches >= 0))
            if tracks.ids != last:
                self._ids.update(last := tracks.ids)
            yield scene, tracks
        if not self._steps:
            raise InputError("no message comes from a camera of the chosen scene")
        if not self._ids and self._boxes >= max(PLENTY, self._frames / 2):
            raise InputError(f"{self._boxes} boxes made no track. {self._why_none()}")

    def totals(self, frames: int, boxes: int) -> str:
        """Given the frames and boxes that were read, to which those that were refused add."""
        frames, boxes = frames + self._unread["message"], boxes + self._unread["box"]
        made = f"{len(self._ids)} track" + "s" * (len(self._ids) != 1)
        return (
            f"Made {made} in {self._steps} steps. Used {self._frames} of {frames} frames; "
            f"{self._matched} of {boxes} boxes are in a track."
        )

    def remarks(self) -> list[str]:
        self._review_run()
        lines = []
        for scene, review in self._reviews.items():
            uids = [camera.uid for camera in scene.cameras]
            findings = {uid: found for uid in uids if (found := self._finding(review, uid))}
            for uid, finding in findings.items():
                seconds = review.set_aside_s[uid]
                aside = f" was set aside for {seconds:.0f} s" * (seconds >= LEAST_SET_ASIDE_S)
                lines.append(f"Camera {uid}{aside}: {finding.detail}.")
            lines += [
                f"Camera {uid} gave no box that could be used: {self._refusals[uid]}."
                for uid in uids
                if uid in self._refusals and not len(review.diagnosis.sample(uid).boxes)
            ]
            stature = review.stature(findings.values())
            notes = filter(None, [stature, *map(offer_text, self._still[scene].offers())])
            lines += [f"In {scene.name}, {note}." for note in notes]
        return list(map(printable, lines))

    def _explained(self, steps: Iterable[tuple[Scene, Tracks]]) -> Iterator[tuple[Scene, Tracks]]:
        """An input that is refused on the way may have shown its cause by then."""
        try:
            yield from steps
        except InputError as error:
            if remarks := self.remarks():
                raise InputError(" ".join([f"{str(error).rstrip('.')}.", *remarks])) from None
            raise

    def _review_run(self) -> None:
        for review, step in self._run:
            review.add(step)
            for uid in step.tracks.set_aside:
                found = self._found[review, uid]
                if review.set_aside_s[uid] >= EXAMINED_S * 2 ** len(found):
                    found.append(review.finding(uid, disagrees=True))
        self._run, self._run_boxes = [], 0

    def _finding(self, review: Review, uid: str) -> Finding | None:
        """A fault may be over by the end. That it has moved is said for want of another cause."""
        last = review.finding(uid, review.set_aside_s[uid] >= LEAST_SET_ASIDE_S)
        found = filter(None, [last, *reversed(self._found[review, uid])])
        return max(found, key=lambda one: (one != DISAGREES, one != MOVED), default=None)

    def _why_none(self) -> str:
        if remarks := self.remarks():
            return " ".join(remarks)
        kept = [r.diagnosis.sample(c.uid) for s, r in self._reviews.items() for c in s.cameras]
        if np.concatenate([frame.boxes for frame in kept]).max(initial=0) < FRACTIONS:
            return "They seem to be in fractions of the image: give them in pixels."
        scores = np.concatenate([np.asarray(frame.scores) for frame in kept])
        if (best := scores.max(initial=0)) < FAINT:
            return f"Their scores reach only {best:.2g}, which may all be taken for noise."
        if any(s.area or s.ignore or any(c.ignore for c in s.cameras) for s in self._reviews):
            return "They may all lie outside the scene's area, or under its masks."
        return (
            "The cameras may not be where the scene says, or the boxes may not be in their pixels: "
            "run floortrack calibrate check on the same files."
        )
