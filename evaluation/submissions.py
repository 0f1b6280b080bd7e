"""Tracks in the text formats of MOTChallenge 3D and of the AI City Challenge, in and out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from floortrack.calibration.cuboids import image_boxes
from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.common.tables import read_table
from floortrack.common.timestamps import parse_time
from floortrack.evaluation.metrics.table import Table, align
from floortrack.evaluation.number_tables import read_numbers
from floortrack.evaluation.readers import aicity
from floortrack.evaluation.readers.annotations import MAX_FRAMES, by_frame
from floortrack.evaluation.readers.mot import COLUMNS as MOT
from floortrack.evaluation.readers.smartspaces import from_nvidia, to_nvidia
from floortrack.evaluation.recording import Recording
from floortrack.evaluation.selection import truth_times
from floortrack.evaluation.snapshots import Snapshot, read_snapshots

AICITY_2025 = (
    *("scene_id", "class_id", "object_id", "frame_id"),
    *("x", "y", "z", "width", "length", "height", "yaw"),
)
CLASSES_2025 = (
    *("person", "forklift", "novacarter", "transporter"),
    *("fouriergr1t2", "agilitydigit", "pallettruck"),
)


def at_frames_of(recording: Recording, tracks: Path) -> Table:
    return align(read_snapshots(tracks), np.array(truth_times(recording)), recording.fps)


def at_rate(fps: float, start: str | None, tracks: Path) -> Table:
    """For test sets, which have no truth to number the frames by."""
    if not (times := [snapshot.time for snapshot in read_snapshots(tracks)]):
        raise InputError(f"{tracks} holds no message")
    try:
        first = parse_time(start) if start else min(times)
    except ValueError:
        raise InputError(
            f"the start is {start!r}: write a time like 2026-01-01T00:00:00Z"
        ) from None
    if not 0 <= (last := round((max(times) - first) * fps)) <= MAX_FRAMES:
        raise InputError(f"{tracks} would end at frame {last}: check the start and the rate")
    return align(read_snapshots(tracks), first + np.arange(last + 1) / fps, fps)


def mot_lines(tracks: Table) -> Iterator[str]:
    columns = (tracks.rows[name].tolist() for name in ("step", "id", "position"))
    for step, key, (x, y, z) in zip(*columns, strict=True):
        yield f"{step + 1},{key + 1},-1,-1,-1,-1,1,{x:.4f},{y:.4f},{z:.4f}\n"


def aicity_2024_lines(tracks: Table, scene: Scene) -> Iterator[str]:
    """A row for each camera that has the track in its image; if none has, one with an empty box."""
    numbers = _camera_numbers(scene)
    for step, span in enumerate(tracks.spans):
        rows = tracks.rows[span]
        cuboids = rows["position"], np.nan_to_num(rows["size"]), np.nan_to_num(rows["heading"])
        views = [image_boxes(c, *cuboids).clip(0, c.resolution * 2) for c in scene.cameras]
        boxes = np.nan_to_num(np.stack(views, axis=1)).round().astype(int)  # (tracks, cameras, 4)
        boxes[..., 2:] -= boxes[..., :2]
        for row, own in zip(rows, boxes, strict=True):
            x, y, _ = row["position"]
            for k in np.flatnonzero((own[:, 2:] > 0).all(axis=1)).tolist() or [0]:
                box = " ".join(map(str, own[k]))
                yield f"{numbers[k]} {row['id'] + 1} {step} {box} {x:.4f} {y:.4f}\n"


def aicity_2025_lines(tracks: Table, scene_id: int) -> Iterator[str]:
    rows = tracks.rows
    if unknown := tracks.category_names().difference(CLASSES_2025):
        raise InputError(f"AI City 2025 has no class {min(unknown)!r}, only {CLASSES_2025}")
    if np.isnan(rows["size"]).any():
        raise InputError("AI City 2025 scores 3D boxes, but these tracks do not all have a size")
    boxes = to_nvidia(rows["position"], rows["size"], np.nan_to_num(rows["heading"]))
    for (step, key, category), box in zip(rows[["step", "id", "category"]], boxes, strict=True):
        number = CLASSES_2025.index(tracks.categories[category].casefold())
        yield f"{scene_id} {number} {key + 1} {step} {' '.join(f'{v:.4f}' for v in box)}\n"


def read_submission(path: Path, scene: Scene, times: Sequence[float]) -> Iterator[Snapshot]:
    """The formats differ in their number of columns. `times` are those of frame 0, 1, 2..."""
    columns = _columns(path)
    rows = read_numbers(path, columns, whole={MOT: 2, aicity.COLUMNS: 3, AICITY_2025: 4}[columns])
    _check(rows, columns, scene, path)
    frame_column, snapshot = {
        MOT: (0, _from_mot),
        aicity.COLUMNS: (2, aicity.people),
        AICITY_2025: (3, _from_aicity_2025),
    }[columns]
    first = int(columns is MOT)
    groups = by_frame(rows[:, frame_column], path)[first:]
    if not any(map(len, groups[: len(times)])):
        raise InputError(
            f"{path} shares no time with the truth: it starts at frame "
            f"{rows[:, frame_column].min():.0f}, and the truth ends at {len(times) - 1 + first}"
        )
    for number, time in enumerate(times):
        output = snapshot(time, rows[groups[number]] if number < len(groups) else rows[:0])
        if len(set(output.ids)) < len(output.ids):
            raise InputError(f"{path}: an ID is given more than once in frame {number + first}")
        yield output


def _columns(path: Path) -> tuple[str, ...]:
    for columns in (AICITY_2025, MOT, aicity.COLUMNS):
        with suppress(InputError, StopIteration):
            row = next(read_table(path, dict.fromkeys(columns, ()), headerless=True))
            if columns[-1] in row and not "".join(row.cells[len(columns) :]).strip():
                return columns
    raise InputError(
        f"{path} holds no tracks in a known format: JSON Lines of scene messages, or rows of "
        "10 numbers (MOTChallenge 3D), 9 (AI City 2024) or 11 (AI City 2025)"
    )


def _check(rows: np.ndarray, columns: tuple[str, ...], scene: Scene, path: Path) -> None:
    leading = set(np.unique(rows[:, 0]).astype(int).tolist())
    if columns is MOT and (rows[:, 7:] == -1).all():
        raise InputError(f"{path} has image boxes only: its x, y and z are all -1")
    if columns is MOT and 0 in leading:
        raise InputError(f"{path} has a frame 0, but MOTChallenge counts frames from 1")
    if columns is aicity.COLUMNS and (foreign := leading.difference(_camera_numbers(scene))):
        raise InputError(
            f"{path} has the 9 columns of AI City 2024, but {scene.name} has no camera number "
            f"{min(foreign)}: keep only this scene's rows"
        )
    if columns is AICITY_2025 and len(leading) > 1:
        raise InputError(f"{path} holds {len(leading)} scenes: keep only this scene's rows")
    if columns is AICITY_2025 and not np.isin(rows[:, 1], range(len(CLASSES_2025))).all():
        raise InputError(f"{path}: class_id must be from 0 to {len(CLASSES_2025) - 1}")


def _from_mot(time: float, rows: np.ndarray) -> Snapshot:
    return Snapshot(time, rows[:, 1].astype(int).tolist(), ["person"] * len(rows), rows[:, 7:])


def _from_aicity_2025(time: float, rows: np.ndarray) -> Snapshot:
    """Its IDs need differ only within a class."""
    labels = [CLASSES_2025[int(number)] for number in rows[:, 1]]
    ids = [f"{label} {key:.0f}" for label, key in zip(labels, rows[:, 2], strict=True)]
    return Snapshot(time, ids, labels, *from_nvidia(rows[:, 4:]))


def _camera_numbers(scene: Scene) -> list[int]:
    """The digits that end the cameras' uids; where these do not tell them apart, 1, 2, 3..."""
    found = [re.search(r"[0-9]{1,9}$", camera.uid) for camera in scene.cameras]
    numbers = [int(digits[0]) for digits in found if digits]
    return numbers if len(set(numbers)) == len(found) else list(range(1, len(found) + 1))
