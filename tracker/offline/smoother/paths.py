"""One object's detected steps, and the smooth path through them."""

import math
from itertools import pairwise

import numpy as np

from floortrack.common.arrays import Bools, Floats, Ints, Table
from floortrack.tracker.offline.smoother.rts import rts
from floortrack.tracker.tracks import Tracks

ACCELERATION = 1.0  # m^2/s^3
CORRELATED_S = 0.3  # estimates closer in time than this repeat each other's error
STEADY_SIZE = 0.001  # in place of ACCELERATION: sizes change over seconds
HEADING_VARIANCE = 0.01
WALKING = 0.5  # m/s, above which the direction of travel is an upright body's heading
MAX_GAP_S, MAX_STANDING_GAP_S, STANDING_M = 3.0, 10.5, 0.5
MAX_TURN = 0.3  # m/s by which the way across a gap may differ from the way into it
MAX_CLIMB_M = 1.0  # beyond what its course explains, or it is on another level
MAX_LEAD_IN_S = 1.0  # from a first detection to the track's being shown

SAMPLE = np.dtype(
    [
        ("step", "i8"),
        ("source", "i8"),  # the row of the window that lends its labels
        ("position", "f8", 3),
        ("velocity", "f8", 3),
        ("size", "f8", 3),
        ("heading", "f8"),
        ("confidence", "f8"),
        ("covariance", "f8", (2, 2)),
        ("first_seen", "f8"),
        ("last_seen", "f8"),
    ]
)


def tabulate(steps: list[Tracks]) -> Table:
    """Every track of every step as a SAMPLE."""
    counts = [len(tracks) for tracks in steps]
    samples = np.empty(sum(counts), SAMPLE)
    samples["step"] = np.repeat(np.arange(len(steps)), counts)
    samples["source"] = np.arange(len(samples))
    for field, column in (
        ("position", "positions"),
        ("velocity", "velocities"),
        ("size", "sizes"),
        ("heading", "headings"),
        ("confidence", "confidences"),
        ("covariance", "covariances"),
        ("first_seen", "first_seen"),
    ):
        samples[field] = np.concatenate([getattr(tracks, column) for tracks in steps])
    samples["last_seen"] = np.concatenate([tracks.time - tracks.unseen_for for tracks in steps])
    return samples


def detected(samples: Table) -> Table:
    """One track's samples, less those in which it coasted."""
    return samples[np.diff(np.maximum.accumulate(samples["last_seen"]), prepend=-math.inf) > 1e-5]


def runs(samples: Table, times: Floats) -> list[Table]:
    """Cut at each gap that leaves it open where the object was meanwhile, and where it
    is put on another level."""
    gaps = np.diff(times[samples["step"]])
    moved = np.diff(samples["position"], axis=0)
    stood = (np.linalg.norm(moved, axis=1) < STANDING_M) & (gaps <= MAX_STANDING_GAP_S)
    turn = np.linalg.norm(moved - samples["velocity"][:-1] * gaps[:, None], axis=1)
    kept_on = (turn < STANDING_M + MAX_TURN * gaps) & (gaps <= MAX_GAP_S)
    lost = (np.diff(samples["step"]) > 1) & ~stood & ~kept_on
    cuts = np.flatnonzero(lost | changes_level(samples[:-1], samples[1:], gaps)) + 1
    return [samples[a:b] for a, b in pairwise([0, *cuts.tolist(), len(samples)])]


def changes_level(before: Table, after: Table, gaps: Floats) -> Bools:
    climb = abs(after["position"][..., 2] - before["position"][..., 2])
    rate = np.maximum(abs(before["velocity"][..., 2]), abs(after["velocity"][..., 2]))
    return climb > MAX_CLIMB_M + rate * gaps


def refine(run: Table, times: Floats) -> Table:
    """A sample for every step from a run's first detection to its last."""
    steps = np.arange(run["step"][0], run["step"][-1] + 1)
    clock, measured = times[steps], run["step"] - steps[0]
    path = run[np.searchsorted(run["step"], steps, side="right") - 1]
    path["step"] = steps

    weights = np.full(len(path), math.inf)
    gaps = np.maximum(np.diff(clock[measured], prepend=-math.inf), 1e-3)
    weights[measured] = np.maximum(CORRELATED_S / gaps, 1.0)
    variances = weights * np.trace(path["covariance"], axis1=1, axis2=2) / 2
    positions, velocity = path["position"].copy(), run["velocity"][0].copy()
    path["position"], path["velocity"], spread = rts(
        clock, positions, variances, velocity, ACCELERATION
    )
    # The engine's covariance holds errors that last, which hindsight does not lessen.
    unmeasured = np.isinf(weights)
    path["covariance"][unmeasured] += spread[unmeasured, None, None] * np.eye(2)

    upright = np.array_equal(run["size"][:, 0], run["size"][:, 1])
    angles = (_travel(path) if upright else _axis(path)).reshape(-1, 1)
    angles = rts(clock, angles, weights * HEADING_VARIANCE, np.zeros(1), ACCELERATION)[0]
    path["heading"] = (angles[:, 0] + math.pi) % (2 * math.pi) - math.pi
    sizes = rts(clock, path["size"].copy(), variances, np.zeros(3), STEADY_SIZE)[0]
    path["size"] = np.clip(sizes, run["size"].min(axis=0), run["size"].max(axis=0))
    return path


def _travel(path: Table) -> Floats:
    """The direction of travel, kept through each stop, and unwrapped."""
    vx, vy, _ = path["velocity"].T
    moving = np.flatnonzero(np.hypot(vx, vy) > WALKING)
    if not len(moving):
        return np.full(len(path), path["heading"][-1])
    latest = np.searchsorted(moving[1:], np.arange(len(path)), side="right")
    return np.unwrap(np.arctan2(vy[moving], vx[moving]))[latest]


def _axis(path: Table) -> Floats:
    """The long axis, unwrapped, with the front where the engine mostly had it."""
    axis = np.unwrap(path["heading"], period=math.pi)
    return axis + math.pi * (np.cos(axis - path["heading"]).sum() < 0)


def lead_in(path: Table, times: Floats) -> Table:
    """Go back to the first detection, made before the engine was sure enough to show the track."""
    first = path[0]
    if times[first["step"]] - first["first_seen"] > MAX_LEAD_IN_S:
        return path
    steps: Ints = np.arange(np.searchsorted(times, first["first_seen"]), first["step"])
    before = np.repeat(path[:1], len(steps))
    before["step"], before["last_seen"] = steps, first["first_seen"]
    before["position"] += np.outer(times[steps] - times[first["step"]], first["velocity"])
    return np.concatenate([before, path])
