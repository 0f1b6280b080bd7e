"""Hearing cameras and finding their poses, over HTTP. Nothing here changes the scene file."""

import math
from dataclasses import replace
from time import monotonic

import numpy as np
from fastapi import APIRouter, HTTPException

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene.camera_entry import camera_document
from floortrack.calibration.scene.edits import Document
from floortrack.calibration.scene.entries import Uid, present
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.scene.motion import Motion, motion_between
from floortrack.calibration.solvers.points import PointPairs, fit_pairs
from floortrack.calibration.solvers.pose import Free
from floortrack.calibration.solvers.site.subject import guessed_camera
from floortrack.tracker.service.service import Service
from floortrack.tracker.service.setup.editor import Conflict
from floortrack.tracker.service.setup.listener import Heard
from floortrack.tracker.service.setup.walk import Walk
from floortrack.tracker.service.web.editing import saved_scene, thinned
from floortrack.tracker.service.web.projection import backdrop
from floortrack.tracker.service.web.setup_schemas import (
    CameraFacts,
    HeardCamera,
    Hearing,
    PairFit,
    Pairs,
    PointsResult,
    Verdict,
    WalkResult,
    WalkStart,
    WalkState,
)

APART = "it shares no view with the others: place it by points, or in a scene of its own"


def add_camera_routes(routes: APIRouter, service: Service) -> None:
    @routes.get("/cameras")
    def heard_cameras() -> Hearing:
        """Every camera that has been heard or is in a scene, with its latest boxes."""
        owners = {c.uid: scene.uid for scene in service.workbench.scenes() for c in scene.cameras}
        return Hearing(
            broker=str(service.connection.broker),
            topic=f"{service.settings.prefix}/data/camera/",
            cameras=[
                _heard(one, owners.get(uid)) for uid, one in service.workbench.cameras().items()
            ],
        )

    @routes.patch("/cameras/{uid}", status_code=204)
    def describe_camera(uid: Uid, facts: CameraFacts) -> None:
        """Say what its messages do not, of a camera that is in no scene. It may be unheard yet."""
        if (heard := service.workbench.cameras().get(uid)) and heard.placed:
            raise Conflict("that camera is in a scene: change it there")
        service.workbench.listener.tell(uid, **facts.model_dump(exclude_unset=True))

    @routes.delete("/cameras/{uid}", status_code=204)
    def forget_camera(uid: str) -> None:
        """Forget a camera that is in no scene, until it is heard again."""
        service.workbench.listener.forget(uid)

    @routes.post("/cameras/{uid}/points")
    def calibrate_by_points(uid: str, asked: Pairs) -> PointsResult:
        """Its pose from matching points, as by `calibrate points`."""
        if not (heard := service.workbench.cameras().get(uid)):
            raise HTTPException(404, "no such camera; /api/setup/cameras lists them")
        if heard.needs:
            raise Conflict(f"the camera's {heard.needs} must be given first")
        return _fit(heard, asked)


def add_walk_routes(routes: APIRouter, service: Service) -> None:
    @routes.post("/walk")
    def start_walk(start: WalkStart) -> WalkState:
        """Calibrate the cameras that are in no scene from people walking, as by `calibrate auto`.

        It begins with the last two minutes, and tries again as more people are seen.
        """
        into = None if start.into is None else saved_scene(service, start.into)
        service.workbench.start_walk(into)
        return _state(service.workbench.walk)

    @routes.get("/walk")
    def walk() -> WalkState:
        """Each camera's coverage and verdict so far."""
        return _state(service.workbench.walk)

    @routes.delete("/walk", status_code=204)
    def stop_walk() -> None:
        """Stop it, and keep its result."""
        service.workbench.stop_walk()

    @routes.get("/walk/result")
    def walk_result() -> WalkResult:
        """What the latest try has found. To accept it, save a scene with these cameras."""
        walk = service.workbench.walk
        if not (walk and walk.solution and walk.solution.sites):
            return WalkResult(cameras=[], paths=[], scale_sd=None)
        site, heard = walk.solution.sites[0], service.workbench.cameras()
        found = Scene("", "", tuple(c for c in site.cameras if c.uid in walk.coverage))
        motion: Motion | None = Motion()
        if walk.into:  # which may have been laid over its plan since
            motion = motion_between(walk.into.cameras, saved_scene(service, walk.into.uid).cameras)
        if not motion:
            raise Conflict("the scene has been calibrated anew since the walk began: start again")
        return WalkResult(
            cameras=[_entry(c, heard.get(c.uid)) for c in motion.scene(found).cameras],
            paths=thinned([motion.places(path) for path in site.paths]),
            scale_sd=site.scale.sd if site.scale else None,
        )


def _heard(heard: Heard, scene: str | None) -> HeardCamera:
    return HeardCamera(
        uid=heard.uid,
        scene=scene,
        resolution=None if heard.needs == "resolution" else heard.lens.resolution,
        likely_resolution=heard.likely_size,
        fisheye=heard.lens.fisheye,
        fov_deg=heard.told.fov_deg,
        topic=heard.told.topic,
        needs=heard.needs,
        age_s=None if heard.time is None else round(monotonic() - heard.time, 2),
        boxes=heard.boxes.round().tolist(),
        problem=heard.problem,
    )


def _entry(camera: Camera, heard: Heard | None) -> Document:
    return camera_document(camera) | present({"topic": heard and heard.told.topic})


def _state(walk: Walk | None) -> WalkState:
    if not walk:
        return WalkState(running=False, doing="", done=0, tries=0, problem="", cameras=[])
    return WalkState(
        into=walk.into.uid if walk.into else None,
        running=walk.running,
        doing=walk.doing,
        done=walk.done,
        tries=walk.tries,
        problem=walk.problem,
        cameras=[_verdict(walk, uid) for uid in walk.coverage],
    )


def _verdict(walk: Walk, uid: str) -> Verdict:
    solution, coverage = walk.solution, walk.coverage[uid]
    verdict: Document = {"status": "waiting", "detail": "", "error_m": None}
    if solution:
        placing = next(placing for placing in solution.placings if placing.camera == uid)
        verdict = {key: getattr(placing, key) for key in verdict}
        if any(camera.uid == uid for site in solution.sites[1:] for camera in site.cameras):
            verdict = {"status": "apart", "detail": APART, "error_m": None}
    seconds = len(coverage.seconds)
    return Verdict(uid=uid, seconds=seconds, coverage=coverage.feet.tolist(), **verdict)


def _fit(heard: Heard, asked: Pairs) -> PointsResult:
    pairs = PointPairs(
        [f"pair {number + 1}" for number in range(len(asked.pairs))],
        np.reshape([pair.pixel for pair in asked.pairs], (-1, 2)),
        np.reshape([(*pair.point, 0) for pair in asked.pairs], (-1, 3)),
    )
    lens, free = heard.lens, Free()
    if asked.solve_lens or not heard.newcomer.lens_known:
        guess = guessed_camera(lens.uid, lens.resolution, lens.fisheye)
        lens = replace(lens, matrix=guess.matrix, distortion=(), calibrated_resolution=None)
        free = Free(focal=True, bend=True)
    fit = fit_pairs(lens, pairs, free)
    floor = backdrop(Scene("", "", ()), fit.camera)
    rows = zip(fit.used.tolist(), fit.pixel_errors, fit.floor_errors, strict=True)
    return PointsResult(
        camera=_entry(fit.camera, heard),
        position_sd_m=fit.position_sd,
        pairs=[PairFit(used=used, error_px=_real(px), error_m=_real(m)) for used, px, m in rows],
        grid=[[(_real(u), _real(v)) for u, v in line] for line in floor["grid"]],
        grid_m=floor["spacing"],
    )


def _real(value: float) -> float | None:
    return round(float(value), 3) if math.isfinite(value) else None
