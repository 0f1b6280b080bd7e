"""New poses for cameras that have been knocked: to see them, and to apply one."""

import logging
from typing import Literal

from fastapi import APIRouter, Depends, HTTPException, Request
from pydantic import BaseModel, Field

from floortrack.calibration.scene.camera_entry import pose_document
from floortrack.common.errors import InputError
from floortrack.tracker.health.proposals import Proposal, Proposer
from floortrack.tracker.service.service import Service
from floortrack.tracker.service.web.access import Access

log = logging.getLogger(__name__)


class Pose(BaseModel):
    """As in a scene file: metres, and XYZ Euler angles in degrees."""

    translation: tuple[float, float, float]
    rotation: tuple[float, float, float]


class PoseProposal(BaseModel):
    camera: str
    status: Literal["waiting", "good", "rough"]
    detail: str
    id: str | None = Field(
        default=None, description="Of this very pose. Like the rest, null while waiting."
    )
    extrinsics: Pose | None = None
    turn_deg: float | None = Field(
        default=None, description="From the scene's pose, as is the shift."
    )
    shift_m: float | None = None
    error_m: float | None = Field(
        default=None, description="To expect in where it then puts people."
    )


def proposal_routes(service: Service, access: Access) -> APIRouter:
    routes = APIRouter()

    def proposer_of(uid: str) -> Proposer:
        if not (worker := service.workers.get(uid)):
            raise HTTPException(404, "no such scene; /api/scenes lists them")
        return worker.monitor.watcher.proposing.proposer

    async def may_write(request: Request) -> None:
        if reason := access.forbids_writing(request):
            raise HTTPException(403, reason)

    @routes.get("/scenes/{uid}/proposals")
    async def proposals(uid: str) -> list[PoseProposal]:
        """One for each camera that seems to have moved: its new pose, or why there is none yet."""
        proposer = proposer_of(uid)
        waiting = proposer.waiting.items()
        return [
            *map(_described, proposer.proposals.values()),
            *(PoseProposal(camera=camera, status="waiting", detail=why) for camera, why in waiting),
        ]

    @routes.post("/scenes/{uid}/proposals/{id}/apply", dependencies=[Depends(may_write)])
    def apply(uid: str, id: str) -> PoseProposal:
        """Write the pose into the scene file, from which the service takes it within a second.

        Answers 409 if the scene cannot be changed from here, or has changed since the proposal.
        """
        proposer = proposer_of(uid)
        proposal = next((each for each in proposer.proposals.values() if each.id == id), None)
        if not proposal or not (camera := proposal.replacement.camera):
            raise HTTPException(404, "no such proposal: it was applied, bettered or withdrawn")
        try:
            service.save_pose(proposer.scene, camera)
        except (InputError, OSError) as error:
            raise HTTPException(409, f"the scene cannot be changed: {error}") from None
        log.warning("camera %s has been given its new pose", camera.uid)
        return _described(proposal)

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
