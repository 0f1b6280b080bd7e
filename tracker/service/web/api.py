"""The HTTP side: probes, metrics, current data as JSON, and the page."""

import logging
from importlib.metadata import version
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Response
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from floortrack.calibration.scene.scene_entry import scene_document
from floortrack.common.errors import InputError
from floortrack.tracker.io.geojson import present_features
from floortrack.tracker.service.service import Service
from floortrack.tracker.service.web.access import Access, Guard
from floortrack.tracker.service.web.calibrating import add_camera_routes, add_walk_routes
from floortrack.tracker.service.web.editing import add_editing_routes
from floortrack.tracker.service.web.history import history_routes, playback_routes
from floortrack.tracker.service.web.metrics import make_registry
from floortrack.tracker.service.web.problems import problems
from floortrack.tracker.service.web.proposals import proposal_routes
from floortrack.tracker.service.web.routes import view_router
from floortrack.tracker.service.web.schemas import (
    GEOJSON,
    CameraReport,
    Health,
    HealthDetails,
    MaskOffer,
    Readiness,
    Refusal,
    SceneDocument,
    SceneSummary,
    SceneTracks,
    StoreHealth,
    Trouble,
    ZoneReport,
)
from floortrack.tracker.service.web.sites import ON_PAGE, site_routes, site_scenes, site_state
from floortrack.tracker.service.web.snapshots import scene_state, tracks_response
from floortrack.tracker.service.web.state import SceneState, ServiceState
from floortrack.tracker.service.web.writing import writing_router
from floortrack.tracker.service.worker import SceneWorker
from floortrack.tracker.store.keeper import Keeper
from floortrack.tracker.store.seat import Role

log = logging.getLogger(__name__)


def make_app(service: Service) -> FastAPI:
    settings = service.settings
    app = FastAPIOffline(title="floortrack", version=version("floortrack"), redoc_url=None)
    app.include_router(_probe_routes(service), tags=["monitoring"])
    token = settings.http_token.get_secret_value() if settings.http_token else None
    access = Access(settings.http_address.host, token, settings.http_public, settings.http_hosts)
    app.include_router(_data_routes(service, access), prefix="/api", tags=["data"])
    app.include_router(
        view_router(
            lambda: [*(worker.scene for worker in service.workers.values()), *site_scenes(service)],
            lambda uid: _page_state(service, uid),
            lambda: ServiceState(problems(service), service.stopping, settings.edit, bool(token)),
        )
    )
    app.include_router(playback_routes(service.keeper.store if service.keeper else None))
    setup = writing_router(settings, access)
    for add_routes in (add_editing_routes, add_camera_routes, add_walk_routes):
        add_routes(setup, service)
    app.include_router(setup, prefix="/api/setup", tags=["set-up"], **_guarded(service))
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


def _guarded(service: Service) -> dict[str, Any]:
    """`Guard` checks the token. It is declared here so that the documentation page asks for it."""
    bearer = [Depends(HTTPBearer(auto_error=False))] if service.settings.http_token else []
    return {"dependencies": bearer, "responses": {s: {"model": Refusal} for s in (401, 403, 404)}}


def _data_routes(service: Service, access: Access) -> APIRouter:
    routes = APIRouter(**_guarded(service))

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
            problems=[Trouble(**problem._asdict()) for problem in problems(service)],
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
    async def scene(worker: Worker) -> SceneDocument:
        """Its calibration and zones, as in a scene file."""
        return {key: value for key, value in scene_document(worker.scene).items() if key != "map"}

    @routes.get("/scenes/{uid}/tracks", response_model=SceneTracks)
    async def tracks(worker: Worker) -> Response:
        """Where everything is now."""
        return tracks_response(worker.scene, worker.tracks)

    @routes.get("/scenes/{uid}/geojson", response_class=Response, responses={200: GEOJSON})
    async def geojson(worker: Worker) -> Response:
        """Its zones and present tracks on the Earth, for a map. It needs `map_corners_lla`."""
        try:
            features = list(present_features(worker.scene, worker.tracks))
        except InputError as error:
            raise HTTPException(404, str(error)) from None
        collection = {"type": "FeatureCollection", "features": features}
        return Response(msgspec.json.encode(collection), media_type="application/geo+json")

    @routes.get("/scenes/{uid}/cameras", response_model=list[CameraReport])
    async def scene_cameras(worker: Worker) -> Any:
        """How each of its cameras is doing."""
        return worker.cameras

    @routes.get("/scenes/{uid}/mask-offers", response_model=list[MaskOffer])
    async def mask_offers(worker: Worker) -> Any:
        """What has not moved for an hour, each with a polygon for the scene's `ignore`."""
        return worker.still.offers()

    @routes.get("/scenes/{uid}/zones", response_model=ZoneReport)
    async def zones(worker: Worker) -> dict[str, list[dict[str, Any]]]:
        """Occupancy, entries, exits and dwell of its regions, and crossings of its tripwires."""
        return worker.zones.counts()

    @routes.get("/cameras", response_model=list[CameraReport])
    async def cameras() -> Any:
        """How every camera is doing."""
        return [camera for worker in service.workers.values() for camera in worker.cameras]

    routes.include_router(site_routes(service))
    routes.include_router(proposal_routes(service, writing_router(service.settings, access)))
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


def _page_state(service: Service, uid: str) -> SceneState:
    return site_state(service, uid) if uid.startswith(ON_PAGE) else scene_state(_find(service, uid))
