"""The page's routes over scenes and tracks that a test sets directly."""

import numpy as np
from fastapi import FastAPI

from floortrack.calibration.camera import Camera
from floortrack.tracker.service.web.access import Access, Guard
from floortrack.tracker.service.web.routes import view_router
from floortrack.tracker.service.web.state import SceneState, ServiceState
from floortrack.tracker.zones.monitor import ZoneMonitor
from tests.zones.made import DOOR, ROOM, scene_with


def camera_at(uid, position, target, focal=900, **more):
    forward = np.subtract(target, position) / np.linalg.norm(np.subtract(target, position))
    right = np.cross(forward, (0, 1e-9, 1))
    right /= np.linalg.norm(right)
    rotation = np.column_stack([right, np.cross(forward, right), forward])
    matrix = np.array([[focal, 0, 640], [0, focal, 360], [0, 0, 1]], float)
    return Camera(uid, (1280, 720), matrix, rotation, np.array(position, float), **more)


CAMERAS = (camera_at("east", (9, 2, 3), (2, 2, 0)), camera_at("south", (2, -5, 3), (2, 2, 0)))


class Site:
    def __init__(self):
        self.tracks, self.frames, self.health, self.looks = None, {}, {}, 0
        self.more = {}  # of `SceneState`
        self.service = ServiceState()
        self.load(scene_with(ROOM, DOOR, cameras=CAMERAS))

    def load(self, *scenes):
        """Only the first scene has tracks."""
        self.zones = {scene.uid: ZoneMonitor(scene) for scene in scenes}
        self.scenes = scenes

    def show(self, tracks):
        self.zones[self.scenes[0].uid].update(tracks)
        self.tracks = tracks

    def state(self, uid):
        self.looks += 1
        scene = {scene.uid: scene for scene in self.scenes}[uid]
        tracks = self.tracks if scene is self.scenes[0] else None
        return SceneState(
            scene, tracks, self.frames, self.zones[uid].counts(), self.health, **self.more
        )

    def app(self, bind_host="127.0.0.1", **access):
        app = FastAPI()
        app.include_router(view_router(lambda: self.scenes, self.state, lambda: self.service))
        for path in ("/healthz", "/readyz", "/metrics", "/api/scenes"):
            app.get(path)(lambda: "answered")
        app.add_middleware(Guard, access=Access(bind_host, **access))
        return app
