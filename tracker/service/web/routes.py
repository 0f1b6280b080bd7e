"""The page and what it reads. These routes are private to the page; the REST API is under /api."""

from collections.abc import Callable, Sequence

import msgspec
from fastapi import APIRouter, HTTPException, Response

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.service.web.access import PAGE_HEADERS, STATIC
from floortrack.tracker.service.web.feed import ViewerFeed
from floortrack.tracker.service.web.layout import layout, map_type
from floortrack.tracker.service.web.projection import backdrop
from floortrack.tracker.service.web.state import SceneState, ServiceState

TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".txt": "text/plain",
    ".svg": "image/svg+xml",
}


def view_router(
    scenes: Callable[[], Sequence[Scene]],
    state: Callable[[str], SceneState],
    service: Callable[[], ServiceState] = ServiceState,
) -> APIRouter:
    """`state` is called with a scene's uid, in the event loop, only while a page is open."""
    router = APIRouter(include_in_schema=False)
    feed = ViewerFeed(scenes, state, service)
    files = {path.name: path for path in STATIC.rglob("*") if path.suffix in TYPES}

    def find(uid: str) -> Scene:
        for scene in scenes():
            if scene.uid == uid:
                return scene
        raise HTTPException(404, "no such scene")

    @router.get("/")
    def page(view: str = "") -> Response:
        view = view or ("setup" if service().edit and not scenes() else "")
        return static_file(f"{view}.html" if view in ("history", "setup") else "index.html")

    @router.get("/view/about")
    def about() -> dict[str, bool]:
        return {"edit": service().edit, "token": service().token}

    @router.get("/view/static/{name}")
    def static_file(name: str) -> Response:
        if name not in files:
            raise HTTPException(404, "no such file")
        return Response(files[name].read_bytes(), 200, PAGE_HEADERS, TYPES[files[name].suffix])

    @router.get("/view/live")
    async def live(scene: str = "", camera: str = "", after: str = "") -> Response:
        update = await feed.next(scene, camera, after)
        if service().stopping:  # it has cleared its tracks, which says nothing of the floor
            raise HTTPException(503, "the service is stopping")
        return _json(update)

    @router.get("/view/layout")
    def scene_layout(scene: str) -> Response:
        return _json(layout(find(scene)))

    @router.get("/view/map")
    def scene_map(scene: str) -> Response:
        found = find(scene)
        if not (found.map_image and map_type(found) and found.map_image.is_file()):
            raise HTTPException(404, "the scene has no map image")
        return Response(found.map_image.read_bytes(), media_type=map_type(found))

    @router.get("/view/backdrop")
    def camera_backdrop(scene: str, camera: str) -> Response:
        found = find(scene)
        for candidate in found.cameras:
            if candidate.uid == camera:
                return _json(msgspec.json.encode(backdrop(found, candidate)))
        raise HTTPException(404, "no such camera")

    return router


def _json(body: bytes) -> Response:
    return Response(body, media_type="application/json")
