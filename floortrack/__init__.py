"""Multi-camera 3D tracking: 2D boxes in, one track per object out, in metres."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from calibration.camera import Camera
    from calibration.errors import InputError
    from calibration.scene import Scene
    from calibration.scene_file import load_scene
    from tracker.engine.settings import Settings
    from tracker.engine.tracker import Tracker
    from tracker.frame import Frame
    from tracker.pipeline import Pipeline
    from tracker.tracks import Track, Tracks
    from tracker.zones.monitor import ZoneMonitor

__all__ = [
    "Camera",
    "Frame",
    "InputError",
    "Pipeline",
    "Scene",
    "Settings",
    "Track",
    "Tracker",
    "Tracks",
    "ZoneMonitor",
    "load_scene",
]

# Loaded on first use, so that the command line starts without NumPy or Numba.
_HOMES = {
    "Camera": "calibration.camera",
    "Frame": "tracker.frame",
    "InputError": "calibration.errors",
    "Pipeline": "tracker.pipeline",
    "Scene": "calibration.scene",
    "Settings": "tracker.engine.settings",
    "Track": "tracker.tracks",
    "Tracker": "tracker.engine.tracker",
    "Tracks": "tracker.tracks",
    "ZoneMonitor": "tracker.zones.monitor",
    "load_scene": "calibration.scene_file",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'floortrack' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
