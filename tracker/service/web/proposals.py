"""New poses for cameras that have been knocked: to see them, and to apply one."""

import logging
from typing import Literal

from fastapi import APIRouter, HTTPException

from floortrack.calibration.scene.camera_entry import pose_document
from floortrack.tracker.health.proposals import Proposal, Proposer
from floortrack.tracker.service.service import Service
from floortrack.tracker.service.web.schemas import Schema, example

log = logging.getLogger(__name__)


class Pose(Schema):
    translation: tuple[float, float, float] = example([19.7, 0.3, 3.8])
    """The camera's position in metres."""
    rotation: tuple[float, float, float] = example([-131.4, -46.0, -33.1])
    """XYZ Euler angles in degrees, as in a scene file."""


class PoseProposal(Schema):
    camera: str = example("tills")
    """Its uid."""
    status: Literal["waiting", "good", "rough"] = example("good")
    """Whether there is a pose yet, and how sure it is."""
    detail: str = example("it shares people with aisles, bakery")
    """What it rests on, or what is missing."""
    id: str | None = example("3f9c41d07a2e", default=None)
    """Of this very pose. Like the rest, null while waiting."""
    extrinsics: Pose | None = None
    """The new pose."""
    turn_deg: float | None = example(8.4, default=None)
    """From the scene's pose."""
    shift_m: float | None = example(0.03, default=None)
    """Likewise."""
    error_m: float | None = example(0.11, default=None)
    """To expect in where it then puts people."""


def proposal_routes(service: Service, writing: APIRouter) -> APIRouter:
    routes = APIRouter()

    def proposer_of(uid: str) -> Proposer:
        if not (worker := service.workers.get(uid)):
            raise HTTPException(404, "no such scene; /api/scenes lists them")
        return worker.monitor.watcher.proposing.proposer

    @routes.get("/scenes/{uid}/proposals")
    async def proposals(uid: str) -> list[PoseProposal]:
        """One for each camera that seems to have moved: its new pose, or why there is none yet."""
        proposer = proposer_of(uid)
        waiting = proposer.waiting.items()
        return [
            *map(_described, proposer.proposals.values()),
            *(PoseProposal(camera=camera, status="waiting", detail=why) for camera, why in waiting),
        ]

    @writing.post("/scenes/{uid}/proposals/{id}/apply")
    def apply(uid: str, id: str) -> PoseProposal:
        """Write the pose into the scene file, from which the service takes it within a second.

        Editing must be on. Answers 409 if the file is read-only, or its cameras have changed.
        """
        proposer = proposer_of(uid)
        proposal = next((each for each in proposer.proposals.values() if each.id == id), None)
        if not proposal or not (camera := proposal.replacement.camera):
            raise HTTPException(404, "no such proposal: it was applied, bettered or withdrawn")
        service.workbench.editor.save_pose(proposer.scene, camera)
        log.warning("camera %s has been given its new pose", camera.uid)
        return _described(proposal)

    routes.include_router(writing)
    return routes


def _described(proposal: Proposal) -> PoseProposal:
    found = proposal.replacement
    return PoseProposal(
        camera=found.placing.camera,
        status="good" if found.placing.status == "good" else "rough",
        detail=found.placing.detail,
        id=proposal.id,
        extrinsics=Pose(**pose_document(found.camera)) if found.camera else None,
        turn_deg=round(found.turn_deg, 2),
        shift_m=round(found.shift_m, 3),
        error_m=round(found.placing.error_m or 0.0, 3),
    )
