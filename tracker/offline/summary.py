"""How a run over recorded frames went: what it made, what it used, and what was wrong."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.tracker.faults import printable
from floortrack.tracker.health.review import Finding, Review, offer_text
from floortrack.tracker.io.files.runs import ITEM_BOXES, RUN_BOXES
from floortrack.tracker.pipeline import Pipeline, Step
from floortrack.tracker.tracks import Tracks

PLENTY = 200  # boxes, and at least one in every second frame
SAMPLED = 3  # cameras of a scene that are examined though nothing is known against them
LEAST_SET_ASIDE_S = 1.0


class Summary:
    def __init__(self, scenes: Sequence[Scene]) -> None:
        self._reviews = {scene: Review(scene) for scene in scenes}
        self._pipelines: dict[Scene, Pipeline] = {}
        self._frames = self._boxes = self._matched = self._steps = 0
        self._ids: set[str] = set()
        self._run: list[tuple[Review, Step]] = []  # yet to be reviewed
        self._run_boxes = 0

    def add(self, pipeline: Pipeline, step: Step) -> None:
        self._pipelines[pipeline.scene] = pipeline
        self._frames += len(step.frames)
        self._run.append((self._reviews[pipeline.scene], step))
        self._run_boxes += ITEM_BOXES + len(step.tracks.matches)
        if self._run_boxes >= RUN_BOXES:
            self._review_run()

    def count(self, steps: Iterable[tuple[Scene, Tracks]]) -> Iterator[tuple[Scene, Tracks]]:
        """Passes the output on, and raises InputError at its end if plenty of boxes made none."""
        last: list[str] = []
        for scene, tracks in steps:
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
        """Given the frames and boxes that were read."""
        made = f"{len(self._ids)} track" + "s" * (len(self._ids) != 1)
        return (
            f"Made {made} in {self._steps} steps. Used {self._frames} of {frames} frames; "
            f"{self._matched} of {boxes} boxes are in a track."
        )

    def remarks(self) -> list[str]:
        self._review_run()
        lines = []
        for scene, review in self._reviews.items():
            for uid, finding in self._findings(scene).items():
                seconds = review.set_aside_s.get(uid, 0.0)
                aside = f" was set aside for {seconds:.0f} s" * (seconds >= LEAST_SET_ASIDE_S)
                lines.append(f"Camera {uid}{aside}: {finding.detail}.")
            notes = filter(None, [review.stature(), *map(offer_text, review.offers())])
            lines += [f"In {scene.name}, {note}." for note in notes]
        return list(map(printable, lines))

    def _review_run(self) -> None:
        for review, step in self._run:
            review.add(step)
        self._run, self._run_boxes = [], 0

    def _findings(self, scene: Scene) -> dict[str, Finding]:
        """Examining is slow, so it ends once a few cameras have proved sound."""
        if scene not in self._pipelines:
            return {}
        review, timings = self._reviews[scene], self._pipelines[scene].cameras()
        found, clean = {}, 0
        for camera in sorted(scene.cameras, key=lambda c: -review.set_aside_s.get(c.uid, 0.0)):
            disagrees = review.set_aside_s.get(camera.uid, 0.0) >= LEAST_SET_ASIDE_S
            if clean < SAMPLED and timings[camera.uid].frames:
                offset = timings[camera.uid].offset - camera.clock_offset
                if finding := review.finding(camera.uid, disagrees, offset):
                    found[camera.uid] = finding
                clean += not finding
        return found

    def _why_none(self) -> str:
        if remarks := self.remarks():
            return " ".join(remarks)
        if any(s.area or s.ignore or any(c.ignore for c in s.cameras) for s in self._reviews):
            return "They may all lie outside the scene's area, or under its masks."
        return (
            "The cameras may not be where the scene says, or the boxes may not be in their pixels: "
            "run floortrack calibrate check on the same files."
        )
