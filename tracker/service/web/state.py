"""What the page needs to know from the service."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.frame import Frame
from floortrack.tracker.tracks import Tracks
from floortrack.tracker.zones.counts import ZoneCounts


@dataclass(frozen=True)
class SceneState:
    scene: Scene
    tracks: Tracks | None  # None before the first step, and while all cameras are silent
    frames: Mapping[str, Frame]  # each camera's newest
    zones: ZoneCounts
    cameras: Mapping[str, Mapping[str, Any]]  # by uid: status, rate, lag_s, noise_m
    standby: bool = False  # another instance tracks it


class Problem(NamedTuple):
    title: str
    detail: str
    scene: str | None = None  # unless it concerns all


@dataclass(frozen=True)
class ServiceState:
    problems: Sequence[Problem] = ()
    stopping: bool = False
    edit: bool = False
    token: bool = False  # it has one, so a browser can sign out
