"""Multi-camera 3D tracking: 2D boxes in, one track per object out, in metres."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from floortrack.calibration.camera import Camera as Camera
    from floortrack.calibration.scene.files import load_scene as load_scene
    from floortrack.calibration.scene.files import load_scenes as load_scenes
    from floortrack.calibration.scene.model import Scene as Scene
    from floortrack.common.errors import InputError as InputError
    from floortrack.tracker.engine.settings import Settings as Settings
    from floortrack.tracker.engine.tracker import Tracker as Tracker
    from floortrack.tracker.frame import Frame as Frame
    from floortrack.tracker.pipeline import Pipeline as Pipeline
    from floortrack.tracker.site.site import Site as Site
    from floortrack.tracker.tracks import Track as Track
    from floortrack.tracker.tracks import Tracks as Tracks
    from floortrack.tracker.zones.monitor import ZoneMonitor as ZoneMonitor

# Loaded on first use, so that the command line starts without NumPy or Numba.
_HOMES = {
    "Camera": "floortrack.calibration.camera",
    "Frame": "floortrack.tracker.frame",
    "InputError": "floortrack.common.errors",
    "Pipeline": "floortrack.tracker.pipeline",
    "Scene": "floortrack.calibration.scene.model",
    "Settings": "floortrack.tracker.engine.settings",
    "Site": "floortrack.tracker.site.site",
    "Track": "floortrack.tracker.tracks",
    "Tracker": "floortrack.tracker.engine.tracker",
    "Tracks": "floortrack.tracker.tracks",
    "ZoneMonitor": "floortrack.tracker.zones.monitor",
    "load_scene": "floortrack.calibration.scene.files",
    "load_scenes": "floortrack.calibration.scene.files",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'floortrack' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
