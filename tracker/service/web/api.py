"""The HTTP side: probes, metrics, current data as JSON, and the page."""

import logging
from importlib.metadata import version
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Response
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel, ConfigDict

from floortrack.calibration.scene.scene_entry import scene_document
from floortrack.common.errors import InputError
from floortrack.common.timestamps import format_time
from floortrack.tracker.health.still_objects import Offer
from floortrack.tracker.io.geojson import present_features
from floortrack.tracker.io.wire.scene_messages import track_objects
from floortrack.tracker.service.cameras import CameraStatus
from floortrack.tracker.service.service import Service
from floortrack.tracker.service.web.access import Access, Guard
from floortrack.tracker.service.web.history import history_routes, playback_routes
from floortrack.tracker.service.web.metrics import make_registry
from floortrack.tracker.service.web.proposals import proposal_routes
from floortrack.tracker.service.web.routes import view_router
from floortrack.tracker.service.web.state import SceneState
from floortrack.tracker.service.worker import SceneWorker
from floortrack.tracker.store.keeper import Keeper
from floortrack.tracker.store.seat import Role

log = logging.getLogger(__name__)


class Health(BaseModel):
    status: Literal["healthy", "unhealthy"]
    store: Literal["failing"] | None = None  # only if it is; /api/health says why


class StoreHealth(BaseModel):
    status: Literal["ok", "failing", "none"]
    place: str | None = None
    problem: str = ""
    waiting_s: float = 0  # of history that is not stored yet
    dropped_s: float = 0  # and that never will be


class HealthDetails(BaseModel):
    status: Literal["healthy", "unhealthy"]
    store: StoreHealth
    standby: list[str]  # the scenes that another instance writes


class Readiness(BaseModel):
    status: Literal["ready", "notready"]


class Problem(BaseModel):
    detail: str


class SceneSummary(BaseModel):
    uid: str
    name: str
    cameras: list[str]
    tracks: int
    warning: str  # empty, unless the calibration makes giants or dwarfs


class TrackEntry(BaseModel):
    """As in the scene messages, further fields included. Metres and seconds, in the world frame."""

    model_config = ConfigDict(extra="allow")

    id: str
    category: str
    translation: tuple[float, float, float]
    velocity: tuple[float, float, float]
    size: tuple[float, float, float]
    rotation: tuple[float, float, float, float]


class SceneTracks(BaseModel):
    """A scene message with all categories. While the cameras are silent it has no timestamp."""

    id: str
    name: str
    timestamp: str | None
    objects: list[TrackEntry]


def make_app(service: Service) -> FastAPI:
    settings = service.settings
    app = FastAPIOffline(title="floortrack", version=version("floortrack"), redoc_url=None)
    app.include_router(_probe_routes(service), tags=["monitoring"])
    token = settings.http_token.get_secret_value() if settings.http_token else None
    access = Access(settings.http_address.host, token, settings.http_public, settings.http_hosts)
    app.include_router(_data_routes(service, access), prefix="/api", tags=["data"])
    app.include_router(
        view_router(
            lambda: [worker.scene for worker in service.workers.values()],
            lambda uid: _state(_find(service, uid), service.keeper),
        )
    )
    app.include_router(playback_routes(service.keeper.store if service.keeper else None))
    app.add_middleware(Guard, access=access)
    if access.warning:
        log.warning("%s", access.warning)
    return app


def _probe_routes(service: Service) -> APIRouter:
    routes = APIRouter()
    registry = make_registry(service)

    @routes.get("/healthz", responses={503: {"model": Health}}, response_model_exclude_none=True)
    async def health(response: Response) -> Health:
        """Fails when a thread has died or is stuck, which only a restart mends."""
        healthy = service.healthy
        response.status_code = 200 if healthy else 503
        failing = service.keeper and service.keeper.problem
        return Health(
            status="healthy" if healthy else "unhealthy", store="failing" if failing else None
        )

    @routes.get("/readyz", responses={503: {"model": Readiness}})
    async def readiness(response: Response) -> Readiness:
        """Also fails while starting, while stopping, and without the broker."""
        ready = service.ready
        response.status_code = 200 if ready else 503
        return Readiness(status="ready" if ready else "notready")

    @routes.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return routes


def _data_routes(service: Service, access: Access) -> APIRouter:
    # `Guard` checks the token. It is declared here so that the documentation page asks for it.
    routes = APIRouter(
        dependencies=[Depends(HTTPBearer(auto_error=False))] if service.settings.http_token else [],
        responses={status: {"model": Problem} for status in (401, 403, 404)},
    )

    async def named(uid: str) -> SceneWorker:
        return _find(service, uid)

    Worker = Annotated[SceneWorker, Depends(named)]

    @routes.get("/health")
    async def health_details() -> HealthDetails:
        """What is wrong that a restart would not mend, and which scenes are on standby."""
        return HealthDetails(
            status="healthy" if service.healthy else "unhealthy",
            store=_store_health(service.keeper),
            standby=[uid for uid, worker in service.workers.items() if worker.role is Role.STANDBY],
        )

    @routes.get("/scenes")
    async def scenes() -> list[SceneSummary]:
        """The scenes that this replica serves."""
        return [
            SceneSummary(
                uid=uid,
                name=worker.scene.name,
                cameras=[camera.uid for camera in worker.scene.cameras],
                tracks=len(worker.tracks or ()),
                warning=worker.monitor.watcher.stature,
            )
            for uid, worker in service.workers.items()
        ]

    @routes.get("/scenes/{uid}")
    async def scene(worker: Worker) -> dict[str, Any]:
        """Its calibration and zones, as in a scene file."""
        return {key: value for key, value in scene_document(worker.scene).items() if key != "map"}

    @routes.get("/scenes/{uid}/tracks", response_model=SceneTracks)
    async def tracks(worker: Worker) -> Response:
        """Where everything is now."""
        latest = worker.tracks
        message = {
            "id": worker.scene.uid,
            "name": worker.scene.name,
            "timestamp": None if latest is None else format_time(latest.time),
            "objects": [] if latest is None else track_objects(latest, worker.scene),
        }
        return Response(msgspec.json.encode(message), media_type="application/json")

    @routes.get("/scenes/{uid}/geojson")
    async def geojson(worker: Worker) -> Response:
        """Its zones and present tracks on the Earth, for a map. It needs `map_corners_lla`."""
        try:
            features = list(present_features(worker.scene, worker.tracks))
        except InputError as error:
            raise HTTPException(404, str(error)) from None
        collection = {"type": "FeatureCollection", "features": features}
        return Response(msgspec.json.encode(collection), media_type="application/geo+json")

    @routes.get("/scenes/{uid}/cameras")
    async def scene_cameras(worker: Worker) -> list[CameraStatus]:
        """How each of its cameras is doing."""
        return worker.cameras

    @routes.get("/scenes/{uid}/mask-offers")
    async def mask_offers(worker: Worker) -> list[Offer]:
        """What has not moved for an hour, each with a polygon for the scene's `ignore`."""
        return worker.monitor.watcher.offers

    @routes.get("/scenes/{uid}/zones")
    async def zones(worker: Worker) -> dict[str, list[dict[str, Any]]]:
        """Occupancy, entries, exits and dwell of its regions, and crossings of its tripwires."""
        return worker.zones.counts()

    @routes.get("/cameras")
    async def cameras() -> list[CameraStatus]:
        """How every camera is doing."""
        return [camera for worker in service.workers.values() for camera in worker.cameras]

    routes.include_router(proposal_routes(service, access))
    routes.include_router(history_routes(service.keeper.store if service.keeper else None))
    return routes


def _store_health(keeper: Keeper | None) -> StoreHealth:
    if not keeper:
        return StoreHealth(status="none")
    return StoreHealth(
        status="failing" if keeper.problem else "ok",
        place=keeper.store.name,
        problem=keeper.notice,
        waiting_s=keeper.waiting_s,
        dropped_s=keeper.dropped_s,
    )


def _find(service: Service, uid: str) -> SceneWorker:
    if not (worker := service.workers.get(uid)):
        raise HTTPException(404, "no such scene; /api/scenes lists them")
    return worker


def _state(worker: SceneWorker, keeper: Keeper | None) -> SceneState:
    cameras = {camera.uid: vars(camera) for camera in worker.cameras}
    frames = worker.monitor.frames
    counts, standby = worker.zones.counts(), worker.role is Role.STANDBY
    problem = keeper.notice if keeper else ""
    return SceneState(worker.scene, worker.tracks, frames, counts, cameras, standby, problem)
