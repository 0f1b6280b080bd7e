"""What a scene shows now, for the REST API and for the page."""

import msgspec
from fastapi import Response

from floortrack.calibration.scene.model import Scene
from floortrack.common.timestamps import format_time
from floortrack.tracker.io.wire.scene_messages import track_objects
from floortrack.tracker.service.web.state import SceneState
from floortrack.tracker.service.worker import SceneWorker
from floortrack.tracker.store.seat import Role
from floortrack.tracker.tracks import Tracks


def tracks_response(scene: Scene, latest: Tracks | None) -> Response:
    message = {
        "id": scene.uid,
        "name": scene.name,
        "timestamp": None if latest is None else format_time(latest.time),
        "objects": [] if latest is None else track_objects(latest, scene),
    }
    return Response(msgspec.json.encode(message), media_type="application/json")


def scene_state(worker: SceneWorker) -> SceneState:
    cameras = {camera.uid: vars(camera) for camera in worker.cameras}
    frames = worker.monitor.frames
    counts, standby = worker.zones.counts(), worker.role is Role.STANDBY
    return SceneState(worker.scene, worker.tracks, frames, counts, cameras, standby)
