"""Tracks on the wrong level, which scores on the floor plan cannot tell."""

import numpy as np

from floortrack.calibration.ground import HEADROOM_M
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Bools, Ints
from floortrack.evaluation.metrics.matching import ALIKE, MATCH_M, Pairing

OTHER_LEVEL_M = HEADROOM_M / 2
FURTHEST_M = 30.0  # that a wrong level is taken to move a track over the floor plan


def level_scores(pairing: Pairing, scene: Scene, fps: float) -> dict[str, float | None]:
    if not scene.surfaces:
        return dict.fromkeys(("error_3d_m", "wrong_level", "wrong_level_s"))
    true, tracked = pairing.matches
    errors = np.linalg.norm(tracked["position"] - true["position"], axis=1)
    truth, wrong = pairing.truth, on_wrong_level(pairing, scene) >= 0
    starts, ends = truth.periods(fps)
    spells = (truth.rows["step"][rows] for rows in truth.spells(wrong))
    return {
        "error_3d_m": float(errors.mean()) if len(errors) else None,
        "wrong_level": int(wrong.sum()),
        "wrong_level_s": max((float(ends[s[-1]] - starts[s[0]]) for s in spells), default=0.0),
    }


def on_wrong_level(pairing: Pairing, scene: Scene) -> Ints:
    """For each truth row, the row of a track that stands for it on another level, or -1.

    Neither has a match on its own level. The track is straight above or below the object,
    or where some camera's line of sight to the object's base meets the track's height.
    """
    true, tracked = pairing.truth.rows["position"], pairing.tracks.rows["position"]
    pairs, similarity = pairing.similar
    level = abs(true[pairs.ours, 2] - tracked[pairs.theirs, 2]) <= OTHER_LEVEL_M
    near = pairs.where(close := level & (similarity >= ALIKE))
    near = near.where(near.best(similarity[close]))
    reaches = np.full(len(true), FURTHEST_M), np.zeros(len(tracked))
    reaches[0][near.ours] = reaches[1][near.theirs] = -np.inf
    pairs = pairing.within(*reaches)
    pairs = pairs.where(abs(true[pairs.ours, 2] - tracked[pairs.theirs, 2]) > OTHER_LEVEL_M)

    bases, tracks = true[pairs.ours], tracked[pairs.theirs]
    explained: Bools = np.linalg.norm((bases - tracks)[:, :2], axis=1) <= MATCH_M
    for camera in scene.cameras:
        rays, offsets = bases - camera.position, tracks - camera.position
        with np.errstate(divide="ignore", invalid="ignore"):
            lengths = offsets[:, 2:] / rays[:, 2:]
            meets = np.linalg.norm(lengths * rays - offsets, axis=1) <= MATCH_M
        explained |= meets & (lengths[:, 0] > 0) & camera.sees(bases)
    wrong = np.full(len(true), -1)
    wrong[pairs.ours[explained]] = pairs.theirs[explained]
    return wrong
