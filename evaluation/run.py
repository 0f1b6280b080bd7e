"""One evaluation: a dataset, a part of it, and where the tracks come from."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from floortrack.common.errors import InputError
from floortrack.common.garbage import sparing_loaded
from floortrack.evaluation import selection
from floortrack.evaluation.losses import reported_losses
from floortrack.evaluation.metrics import score_pairing, scored_part
from floortrack.evaluation.metrics.frame_hint import frame_hint
from floortrack.evaluation.metrics.matching import Pairing
from floortrack.evaluation.metrics.projection import BoxSample, projection_errors
from floortrack.evaluation.metrics.table import Table, align, tabulate_truth
from floortrack.evaluation.readers import open_dataset
from floortrack.evaluation.readers.mot import read_mot
from floortrack.evaluation.recording import Area, Recording
from floortrack.evaluation.scores import Scores, mean_and_worst
from floortrack.evaluation.snapshots import Snapshot, read_snapshots, scenes_named
from floortrack.evaluation.stand_ins import with_box_files, with_detector
from floortrack.evaluation.submissions import read_submission
from floortrack.tracker.engine.settings import Settings

DEFAULTS = Settings()


class Part(BaseModel):
    """A dataset, or a selection from it. The fields are the command line's options."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    dataset: str
    seed: Annotated[int, Field(ge=0)] | None = None
    scenario: dict[str, Any] = {}
    cameras: list[str] = []
    frames: str | None = None
    fps: Annotated[float, Field(ge=0.001)] | None = None
    stagger: bool = False
    embeddings: Literal["keep", "drop", "random"] = "keep"
    boxes: Path | None = None
    detector: str | None = None
    size: Annotated[int, Field(ge=128, le=4096)] | None = None  # at which it sees the pictures
    area: Area | None = None
    # With these, the dataset is a scene file, and the rest of it is in MOTChallenge's format.
    truth: Path | None = None
    truth_camera: str | None = None
    source_fps: Annotated[float, Field(ge=0.001, le=1000)] | None = None

    @field_validator("area", mode="before")
    @classmethod
    def _corners(cls, value: Any) -> Any:
        numbers = value.split(",") if isinstance(value, str) else value
        if isinstance(numbers, list) and len(numbers) != 4:
            raise ValueError("write x from, x to, y from, y to in metres, such as -1.5,8.5,0,22")
        return numbers

    @field_validator("cameras", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        names = value.split(",") if isinstance(value, str) else value or []
        return [str(name).strip() for name in names] if isinstance(names, list) else names

    @field_validator("frames")
    @classmethod
    def _range(cls, value: str | None) -> str | None:
        ends = [end.strip() or "0" for end in (":" if value is None else value).split(":")]
        if len(ends) != 2 or not all(map(str.isdecimal, ends)):
            raise ValueError("write START:STOP, such as 0:100 for the first hundred frames")
        return value

    @model_validator(mode="after")
    def _one_kind_of_boxes(self) -> Self:
        if self.boxes and self.detector:
            raise ValueError("give either boxes or a detector, not both")
        if self.size and not self.detector:
            raise ValueError("a size applies only to a detector")
        if self.truth and not (self.boxes and self.source_fps):
            raise ValueError("a file of truth also needs --boxes and --source-fps")
        if self.truth and (self.seed is not None or self.scenario):
            raise ValueError("only a scenario takes a seed or changes, and it has its own truth")
        if not self.truth and (self.source_fps or self.truth_camera):
            raise ValueError("--source-fps and --truth-camera go with --truth")
        return self

    def open(self) -> tuple[Recording, Recording]:
        """The whole recording, and this part of it."""
        if self.truth and self.boxes and self.source_fps:
            files = Path(self.dataset), self.boxes, self.truth
            whole = read_mot(*files, self.source_fps, self.truth_camera)
        else:
            whole = open_dataset(self.dataset, self.seed, self.scenario)
        part = replace(whole, scored_area=self.area or whole.scored_area)
        if self.cameras:
            part = selection.with_cameras(part, self.cameras)
        if self.frames or self.fps or self.stagger:
            start, stop = (int(e) if e.strip() else None for e in (self.frames or ":").split(":"))
            part = selection.with_frames(part, start or 0, stop, self.fps, self.stagger)
        if self.boxes and not self.truth:
            part = with_box_files(whole, part, self.boxes)
        if self.detector:
            part = with_detector(whole, part, self.detector, self.size)
        if self.embeddings != "keep":
            part = selection.with_embeddings(part, self.embeddings)
        return whole, part


class Case(Part):
    """A part of a dataset, and whose tracks to score on it."""

    tracker: Literal["floortrack", "baseline", "bytetrack"] = "floortrack"
    settings: Settings = DEFAULTS
    smooth: bool = False
    shake: Annotated[int, Field(ge=1, le=1000)] | None = None
    tracks: Path | None = None
    via: Literal["python", "mqtt"] = "python"
    broker: str | None = None
    speed: Annotated[float, Field(gt=0)] | None = None

    @model_validator(mode="after")
    def _one_source_of_tracks(self) -> Self:
        sources = {
            "tracks": self.tracks,
            "a baseline": self.tracker != "floortrack",
            "smooth": self.smooth,
            "via mqtt": self.via == "mqtt" or self.broker,
        }
        if len(given := [name for name, value in sources.items() if value]) > 1:
            raise ValueError(f"{' and '.join(given)} cannot be combined: choose one")
        if self.shake and self.tracks:
            raise ValueError("shaking tracks the boxes again, so it cannot score a file of tracks")
        if self.speed and not sources["via mqtt"]:
            raise ValueError("a speed applies only via mqtt")
        if self.settings != DEFAULTS and (
            self.tracks or self.broker or self.tracker != "floortrack"
        ):
            raise ValueError("settings apply only where floortrack itself is started")
        return self

    def label(self) -> str:
        if self.tracks:
            return f"tracks from {self.tracks.name}"
        if self.broker:
            return "the tracker on the broker"
        if self.smooth:
            return "floortrack smoothed offline"
        return f"{self.tracker} online" + " over MQTT" * (self.via == "mqtt")

    def changes(self) -> list[str]:
        """Whatever else sets this run apart from the dataset's usual one."""
        shown = {*Part.model_fields, "settings", "shake"} - {"dataset"}
        given = self.model_dump(mode="json", include=shown, exclude_defaults=True)
        return [name if value is True else f"{name} {value}" for name, value in given.items()]


@dataclass(frozen=True, eq=False)
class Evaluation:
    whole: Recording  # the dataset, whose frame numbers and times a report gives
    recording: Recording  # the part of it that was tracked
    pairing: Pairing
    scores: Scores


@sparing_loaded()
def evaluate(case: Case) -> Evaluation:
    """With `shake`, the scores are the runs' means and the rest is of the run of least HOTA."""
    whole, part = case.open()
    truth = tabulate_truth(part.truth())
    if not case.shake:
        return _evaluate(case, whole, part, truth)
    runs: list[Scores] = []
    for seed in range(case.shake):
        run = _evaluate(case, whole, selection.shaken(part, seed), truth)
        if all(run.scores["HOTA"] < scores["HOTA"] for scores in runs):
            worst = run
        runs.append(run.scores)
    return replace(worst, scores=mean_and_worst(runs))


def _evaluate(case: Case, whole: Recording, part: Recording, truth: Table) -> Evaluation:
    sample = BoxSample()
    outputs, extras = _outputs(case, whole, replace(part, frames=lambda: sample.tap(part.frames())))
    uncropped = Pairing(truth, align(outputs, truth.times, part.fps))
    pairing = scored_part(uncropped, part)
    if not sample.boxes:  # nothing was tracked here, so the boxes are still unread
        for _ in sample.tap(part.frames()):
            pass
    if (case.tracks or case.broker) and (hint := frame_hint(uncropped)):
        extras["hint"] = hint
    run = {
        "dataset": part.name,
        "tracker": case.label(),
        "boxes": part.boxes,
        "cameras": len(part.scene.cameras),
        "frames": len(truth.times),
        "fps": part.fps,
        "changes": case.changes(),
    }
    cameras = projection_errors(part.scene, sample, truth, part.fps)
    scores = score_pairing(pairing, part) | {"cameras": cameras, "run": run} | extras
    return Evaluation(whole, part, pairing, scores)


def track(
    recording: Recording, settings: Settings = DEFAULTS, smooth: bool = False
) -> Iterator[Snapshot]:
    """The tracker's output as it is published, so that it scores the same as a file of it."""
    from floortrack.tracker.offline.run import track_scenes  # scoring another tracker needs none
    from floortrack.tracker.offline.sites import Sites

    scenes = recording.members or [recording.scene]
    sites = Sites(scenes, settings, merge=bool(recording.members))
    shown: set[str] = set()
    with reported_losses(recording.name) as faults:
        run = track_scenes(scenes, recording.frames(), settings, faults, smooth, sites=sites)
        for _, now in sites.merged(run):
            time, before, shown = round(now.time * 1000) / 1000, shown, set(now.categories)
            rounded = now.positions.round(6), now.sizes.round(3)
            yield Snapshot(time, now.ids, now.categories, *rounded, now.headings, now.covariances)
            if before - shown:  # a category's last track is withdrawn by an empty message
                yield Snapshot(time, [], [], np.empty((0, 3)))


def read_tracks(path: Path, recording: Recording) -> Iterator[Snapshot]:
    """Anyone's output: scene messages, or a text format that numbers the recording's frames."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        is_json = file.read(4096).lstrip().startswith(("{", "["))
    if not is_json:
        return read_submission(path, recording.scene, selection.truth_times(recording))
    if len(scenes := sorted(scenes_named(path))) > 1:
        logging.getLogger(__name__).warning(
            "%s has messages of the scenes %s, which are scored as if of one. For a site, score "
            "the output of floortrack track --site",
            path,
            scenes[:5],
        )
    return read_snapshots(path)


def _outputs(case: Case, whole: Recording, part: Recording) -> tuple[Iterable[Snapshot], Scores]:
    """The tracks, and any figures that making them gave."""
    if case.tracks:
        return read_tracks(case.tracks, whole), {}
    if case.tracker == "baseline":
        from floortrack.evaluation.baselines.textbook import track_textbook

        return track_textbook(part.scene, part.frames(), part.fps), {}
    if case.tracker == "bytetrack":
        from floortrack.evaluation.baselines.bytetrack import track_bytetrack

        return track_bytetrack(part.scene, part.frames(), selection.frame_rate(part)), {}
    if case.via == "mqtt" or case.broker:
        from floortrack.evaluation.blackbox import track_via_mqtt

        if part.members:
            raise InputError(f"{part.name} is a site of several scenes, and MQTT scores only one")
        run = track_via_mqtt(part, case.broker, case.speed, case.settings)
        return run.snapshots, {"mqtt": run.transport}
    return track(part, case.settings, case.smooth), {}
