"""What all the routes that edit have in common: who may call them, limits, and refusals."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute

from floortrack.common.errors import InputError
from floortrack.tracker.service.settings import ServiceSettings
from floortrack.tracker.service.setup.editor import Conflict
from floortrack.tracker.service.setup.plans import MAX_BYTES
from floortrack.tracker.service.web.access import Access
from floortrack.tracker.service.web.schemas import Refusal

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

FROM_MANAGER = "these scenes come from SceneScape's Manager, so they cannot be edited here"
NOT_EDITING = "this service is read-only: start it with floortrack setup, or add --edit"


def writing_router(settings: ServiceSettings, access: Access) -> APIRouter:
    """A dependency would run too late: FastAPI reads the whole body first."""

    class GuardedRoute(APIRoute):
        def get_route_handler(self) -> Handler:
            handle = super().get_route_handler()

            async def guarded(request: Request) -> Response:
                if reason := access.forbids_writing(request) or _not_editable(settings):
                    raise HTTPException(403, reason)
                _limit_body(request)
                return await _explained(handle, request)

            return guarded

    return APIRouter(route_class=GuardedRoute, responses={409: {"model": Refusal}})


def _not_editable(settings: ServiceSettings) -> str:
    return FROM_MANAGER if not settings.scene_file else "" if settings.edit else NOT_EDITING


def _limit_body(request: Request) -> None:
    if "transfer-encoding" in request.headers:
        raise HTTPException(411, "send the body with its Content-Length")
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise HTTPException(413, f"that is over the limit of {MAX_BYTES // 10**6} MB")


async def _explained(handle: Handler, request: Request) -> Response:
    try:
        return await handle(request)
    except RequestValidationError as error:
        faults = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:4]]
        raise HTTPException(422, "; ".join(faults)) from None
    except InputError as error:
        raise HTTPException(409 if isinstance(error, Conflict) else 422, str(error)) from None
    except OSError as error:
        raise HTTPException(409, f"the scene file cannot be used: {error.strerror}") from None
