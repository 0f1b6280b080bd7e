"""Whatever is wrong with the service, in words."""

from collections.abc import Iterator

from floortrack.tracker.service.service import Service
from floortrack.tracker.service.web.state import Problem
from floortrack.tracker.service.worker import SceneWorker

LATELY_S = 10.0  # for which a dropped message is news


def problems(service: Service) -> list[Problem]:
    """The gravest first. A single camera's faults are in its status."""
    found = list(_of_service(service))
    for uid, worker in service.workers.items():
        found += (problem._replace(scene=uid) for problem in _of_scene(worker))
    found += (Problem("No camera heard", advice, uid) for uid, advice in service.unheard.items())
    unseen = service.unseen_maps.items()
    return found + [Problem("Plan not shown", why, uid) for uid, why in unseen]


def _of_service(service: Service) -> Iterator[Problem]:
    connection = service.connection
    if not service.started:
        yield Problem("Starting", service.waiting_for)
    elif not connection.connected:
        cause = connection.problem or "the connection was closed"
        detail = f"the broker at {connection.broker} cannot be used: {cause}. Trying again"
        yield Problem("No broker", detail)
    elif not connection.ready:
        detail = f"the broker at {connection.broker} does not let our messages through"
        yield Problem("Broker refuses", f"{detail}: check its access rules")
    if service.refusal:
        detail = f"{service.refusal}. The scene as it was before runs on"
        yield Problem("Scene change refused", detail)
    if service.keeper and service.keeper.notice:
        yield Problem("Store failing", service.keeper.notice)
    # A broker may be shared, so a stranger matters only if it may be one of ours, misnamed.
    unheard = any(c.status == "waiting" for w in service.workers.values() for c in w.cameras)
    if unheard and (drop := service.tally.latest("", LATELY_S)):
        yield Problem("Messages ignored", drop.detail)


def _of_scene(worker: SceneWorker) -> Iterator[Problem]:
    if not worker.healthy:
        yield Problem("Tracking has stopped", "the log says why. Restart the service")
    if worker.tally.overloaded(LATELY_S):
        yield Problem("Overloaded", "messages come faster than they are tracked, and some are lost")
    if stature := worker.monitor.watcher.stature:
        yield Problem("Wrong scale", stature)
