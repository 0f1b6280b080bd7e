"""The engine's state as a stored format.

Every later release must open it, so records are copied field by field, by name. Nothing that is
made of embeddings is in it, and neither are the detections' attributes.
"""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from floortrack.calibration.scene.model import ObjectClass
from floortrack.common.arrays import Table
from floortrack.tracker.engine.input.cameras import Rig
from floortrack.tracker.engine.input.classes import Labels
from floortrack.tracker.engine.records import FREE, TRACK
from floortrack.tracker.engine.state import SERIALS, SLOTS_USED, State

# What a field of TRACK holds in a track that was saved without it, where that is not zero.
TRACK_DEFAULTS: dict[str, Any] = {"footing": np.nan}
# The fields of OBJECT_CLASS that running changes. The rest follow from the class's definition.
LEARNED_OF_A_CLASS = ("size", "posture_shares", "samples")


class SavedTracker(msgspec.Struct):
    id_seed: str
    started: float
    now: float
    serials: int
    tracks: np.ndarray  # TRACK, as it was then
    camera_uids: list[str]
    cameras: np.ndarray  # CAMERA
    definitions: dict[str, dict[str, Any]]  # the scene's `classes`
    labels: list[str]
    classes: np.ndarray  # OBJECT_CLASS
    arrivals: np.ndarray


def capture(
    state: State, rig: Rig, labels: Labels, classes: Mapping[str, ObjectClass], id_seed: str
) -> SavedTracker:
    learned, used = state.learned, state.tracks[: state.counters[SLOTS_USED]]
    raw = used.view(np.uint8).reshape(len(used), TRACK.itemsize).copy()  # quicker than by field
    raw[used["status"] == FREE] = 0  # nothing is kept of those who are forgotten
    tracks: Table = raw.view(TRACK).ravel()
    tracks["gallery_weight"] = tracks["fresh_weight"] = 0
    return SavedTracker(
        id_seed=id_seed,
        started=state.started,
        now=state.now,
        serials=int(state.counters[SERIALS]),
        tracks=tracks,
        camera_uids=list(rig.numbers),
        cameras=learned.cameras,
        definitions={name: known.model_dump(exclude_none=True) for name, known in classes.items()},
        labels=labels.names,
        classes=learned.classes,
        arrivals=learned.arrivals,
    )


def reinstate(saved: SavedTracker, state: State, rig: Rig, labels: Labels) -> None:
    """Fill a new state and new labels. The classes are left as they were then defined."""
    learned = state.learned
    labels.define({name: ObjectClass(**known) for name, known in saved.definitions.items()})
    for label in saved.labels:
        labels.number(label)
    _copy_fields(learned.classes, saved.classes, LEARNED_OF_A_CLASS)
    for number, uid in enumerate(saved.camera_uids):
        if uid in rig.numbers:
            _copy_fields(learned.cameras[rig.numbers[uid], None], saved.cameras[number, None])
    learned.cameras = rig.table(learned.cameras)  # which forgets those that were calibrated anew
    if saved.arrivals.shape == learned.arrivals.shape:
        learned.arrivals = saved.arrivals

    state.tracks = np.zeros(len(saved.tracks), TRACK)
    for name, default in TRACK_DEFAULTS.items():
        state.tracks[name] = default
    _copy_fields(state.tracks, saved.tracks)
    state.counters[SLOTS_USED], state.counters[SERIALS] = len(saved.tracks), saved.serials
    state.started, state.now = saved.started, saved.now


def _copy_fields(target: Table, source: Table, names: tuple[str, ...] = ()) -> None:
    """Those that both have, at any depth. A field whose shape has changed counts as a new one."""
    for name in set(names or target.dtype.names) & set(source.dtype.names or ()):
        if target[name].shape != source[name].shape:
            continue
        if target[name].dtype.names:
            _copy_fields(target[name], source[name])
        else:
            target[name] = source[name]
