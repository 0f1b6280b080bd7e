"""Reading and changing the scene file, and its plans, over HTTP."""

import logging
import math
from cmath import rect
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
from fastapi import APIRouter, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool

from floortrack.calibration.scene.model import Scene
from floortrack.calibration.scene.motion import Motion
from floortrack.calibration.scene.scene_entry import parse_scene, scene_document
from floortrack.common.arrays import Floats
from floortrack.common.documents import about
from floortrack.common.errors import InputError
from floortrack.tracker.service.service import Service
from floortrack.tracker.service.setup.editor import Contents
from floortrack.tracker.service.web.layout import MAP_TYPES, layout_of
from floortrack.tracker.service.web.setup_schemas import (
    Change,
    Draft,
    Move,
    Paths,
    Plan,
    SceneFileContents,
)

log = logging.getLogger(__name__)

IMAGES = {kind: {"schema": {"type": "string", "format": "binary"}} for kind in MAP_TYPES.values()}
MOVING = ("cameras", "surfaces", "area", "ignore", "regions", "tripwires")
MOST_PATH_POINTS = 20_000


def add_editing_routes(routes: APIRouter, service: Service) -> None:
    def described(contents: Contents) -> SceneFileContents:
        editor = service.workbench.editor
        return SceneFileContents(
            file=editor.path.name,
            version=contents.version,
            locked=editor.locked(),
            scenes=list(contents.documents.values()),
        )

    @routes.get("/scenes")
    def scene_file() -> SceneFileContents:
        """The scenes as they are in the file now."""
        return described(service.workbench.editor.read())

    @routes.put("/scenes/{uid}")
    def save_scene(uid: str, change: Change) -> SceneFileContents:
        """Change or add a scene, which the service takes up within a second.

        Answers 409 if the file is read-only or no longer that `version`, and 422 for a fault.
        """
        if _parsed(change).uid != uid:
            raise InputError("the scene's uid is not the one in the address")
        contents = service.workbench.save(change.scene, change.version)
        log.info("scene %s has been saved over HTTP", uid)
        return described(contents)

    @routes.get("/scenes/{uid}/paths")
    def paths(uid: str) -> Paths:
        """Where people have lately walked, in metres, in the frame of the saved scene."""
        return thinned(service.workbench.paths(saved_scene(service, uid)))

    @routes.post("/move")
    def move(asked: Move) -> Draft:
        """The scene with all that is on its floor turned, stretched and shifted. Saves nothing."""
        motion = Motion(rect(asked.stretch, math.radians(asked.turn_deg)), complex(*asked.shift))
        moved = scene_document(motion.scene(_parsed(asked)))
        keys = [key for key in (*MOVING, "units") if key in moved]
        return Draft(scene=asked.scene | {key: moved[key] for key in keys})

    @routes.post("/layout", include_in_schema=False)
    def check(draft: Draft) -> Response:
        return Response(layout_of(_parsed(draft)), media_type="application/json")

    @routes.post("/plans", status_code=201, openapi_extra={"requestBody": {"content": IMAGES}})
    async def upload_plan(request: Request) -> Plan:
        """The body is a PNG, JPEG or WebP image. It is kept once a scene with it is saved."""
        upload = service.workbench.editor.plans.upload
        name, resolution = await run_in_threadpool(upload, await request.body())
        return Plan(map=name, resolution=resolution)

    @routes.get("/plans", response_class=Response, responses={200: {"content": IMAGES}})
    def plan(map: str) -> Response:
        """An uploaded plan, or that of a scene, by its name."""
        content = service.workbench.editor.plans.content(map)
        if content is None or not (kind := MAP_TYPES.get(PurePath(map).suffix.lower())):
            raise HTTPException(404, "no such plan")
        return Response(content, media_type=kind)


def saved_scene(service: Service, uid: str) -> Scene:
    if not (scene := service.workbench.editor.read().scenes.get(uid)):
        raise HTTPException(404, "no such scene; /api/setup/scenes lists them")
    return scene


def thinned(paths: Sequence[Floats]) -> list:
    """Whole paths, evenly chosen, to the centimetre."""
    stride = 1 + sum(map(len, paths)) // MOST_PATH_POINTS
    return [np.round(path, 2).tolist() for path in paths[::stride]]


def _parsed(draft: Draft) -> Scene:
    with about("the scene"):
        return parse_scene(draft.scene, None)
