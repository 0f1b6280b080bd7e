"""Sites over HTTP: their tracks for the REST API, and each as one scene for the page."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from fastapi import APIRouter, HTTPException, Response

from floortrack.calibration.ground import Surface
from floortrack.calibration.scene.model import Scene
from floortrack.tracker.frame import Frame
from floortrack.tracker.service.service import Service
from floortrack.tracker.service.site_desk import SiteDesk
from floortrack.tracker.service.web.schemas import SceneTracks, SiteSummary
from floortrack.tracker.service.web.snapshots import scene_state, tracks_response
from floortrack.tracker.service.web.state import SceneState
from floortrack.tracker.site.site import as_one
from floortrack.tracker.zones.counts import ZoneCounts

ON_PAGE = "site/"  # before its uid, as no scene's has a slash


def site_routes(service: Service) -> APIRouter:
    routes = APIRouter()

    @routes.get("/sites")
    async def sites() -> list[SiteSummary]:
        """The sites of which this replica serves a scene."""
        return [
            SiteSummary(
                uid=uid,
                scenes=[scene.uid for scene in desk.scenes],
                heard=desk.heard(),
                publishes=desk.publishes,
                tracks=len(desk.tracks or ()),
            )
            for uid, desk in service.sites.desks.items()
        ]

    @routes.get("/sites/{uid}/tracks", response_model=SceneTracks)
    async def site_tracks(uid: str) -> Response:
        """Where everything is now, each object once, whichever replicas see it."""
        desk = _find(service, uid)
        return tracks_response(as_one(desk.scenes), desk.tracks)

    return routes


def site_scenes(service: Service) -> list[Scene]:
    return [_floor(service, desk) for desk in service.sites.desks.values()]


def site_state(service: Service, uid: str) -> SceneState:
    """Zones and cameras' health are known only of the scenes that this replica serves."""
    desk = _find(service, uid.removeprefix(ON_PAGE))
    floor, workers = _floor(service, desk), service.workers
    states = [scene_state(workers[scene.uid]) for scene in desk.scenes if scene.uid in workers]
    cameras: dict[str, Any] = {camera.uid: {"status": "unknown"} for camera in floor.cameras}
    frames: dict[str, Frame] = {}
    zones: ZoneCounts = {"regions": [], "tripwires": []}
    for state in states:
        cameras |= state.cameras
        frames |= state.frames
        for kind, counted in zones.items():
            for zone in state.zones[kind]:
                uid, name = _within(state.scene, zone["id"], zone["name"])
                counted.append(zone | {"id": uid, "name": name})
    return SceneState(floor, desk.tracks, frames, zones, cameras)


def _find(service: Service, uid: str) -> SiteDesk:
    if not (desk := service.sites.desks.get(uid)):
        raise HTTPException(404, "no such site; /api/sites lists them")
    return desk


def _within(scene: Scene, uid: str, name: str) -> tuple[str, str]:
    """A zone's uid and name among those of all the scenes."""
    return f"{scene.uid}/{uid}", f"{scene.name}: {name}"


def _floor(service: Service, desk: SiteDesk) -> Scene:
    return _joined(tuple(desk.scenes), frozenset(service.workers))


@lru_cache(maxsize=32)  # the page loads the layout again whenever this is another object
def _joined(scenes: Sequence[Scene], served: frozenset[str]) -> Scene:
    surfaces: dict[object, Surface] = {}  # by their points: scenes may each state the same stairs
    zones: dict[str, Any] = {"regions": (), "tripwires": ()}
    for scene in scenes:
        levels: dict[str | None, str] = {}
        for surface in scene.surfaces:
            own = replace(surface, uid=f"{scene.uid}/{surface.uid}")
            levels[surface.uid] = surfaces.setdefault(surface.points, own).uid
        for kind in zones if scene.uid in served else ():
            for zone in getattr(scene, kind):
                uid, name = _within(scene, zone.uid, zone.name)
                zones[kind] += (replace(zone, uid=uid, name=name, level=levels.get(zone.level)),)
    # A plan clips what is drawn, so it must be the whole site's: one that all the scenes have.
    plans = {(scene.map_image, scene.map_scale) for scene in scenes}
    image, scale = plans.pop() if len(plans) == 1 else (None, None)
    return Scene(
        f"{ON_PAGE}{scenes[0].site}",
        f"{scenes[0].site} (whole site)",
        tuple({camera.uid: camera for scene in scenes for camera in scene.cameras}.values()),
        map_image=image,
        map_scale=scale,
        surfaces=tuple(surfaces.values()),
        **zones,
    )
