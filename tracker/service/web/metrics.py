"""Prometheus metrics, read off the service when asked for. Labels come only from the scenes."""

from collections.abc import Iterable, Iterator
from typing import Any

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.registry import Collector

from floortrack.tracker.faults import Fault
from floortrack.tracker.service.service import Service
from floortrack.tracker.service.tally import Tally
from floortrack.tracker.service.worker import SceneWorker
from floortrack.tracker.store.seat import Role

Sample = tuple[str, dict[str, str], Any]  # name, labels, value (None if unknown)

# After `floortrack_`. Those that end in _total are counters, and the rest gauges.
HELP = {
    "broker_connected": "Whether the broker is connected and subscribed to",
    "broker_connections_total": "Connections made to the broker",
    "outgoing_refused_total": "Messages that the broker refused",
    "outgoing_dropped_total": "Messages not published because the broker fell behind",
    "reloads_total": "Attempts to load the scenes again",
    "store_up": "Whether the store can be written; absent if there is none",
    "store_failures_total": "Attempts to use it that failed",
    "store_waiting_seconds": "History that is not stored yet",
    "store_dropped_seconds_total": "History that was given up, because too much was waiting",
    "standby": "Whether another instance is the scene's writer",
    "messages_total": "Camera messages received",
    "dropped_total": "Messages, boxes and attributes that were dropped",
    "notices_total": "Irregularities that cost no data",
    "queued_messages": "Camera messages that wait to be tracked",
    "steps_total": "Steps published",
    "deadlines_total": "Steps closed by the wall clock",
    "errors_total": "Steps that failed",
    "tracks": "Current tracks",
    "camera_messages_total": "Messages decoded",
    "camera_dropped_total": "Messages dropped",
    "camera_up": "Whether the camera has been heard lately; absent while it is idle",
    "camera_age_seconds": "Since its last message arrived",
    "camera_rate_hertz": "Frames per second of capture time",
    "camera_lag_seconds": "How far it is behind the scene's quickest camera",
    "camera_clock_offset_seconds": "By how much its clock runs ahead",
    "camera_noise_meters": "Noise of its box edges",
    "camera_residual_meters": "Disagreement with the other cameras",
    "camera_moved": "Whether the camera seems to have been knocked",
    "camera_set_aside": "Whether it disagrees with the other cameras, as the scene states it",
    "camera_status": "1 for its present status",
    "region_occupancy": "Tracks inside",
    "region_hidden": "Open visits whose track is out of sight",
    "region_entries_total": "Entries",
    "region_exits_total": "Exits",
    "region_dwell_seconds_total": "Length of all finished visits",
    "tripwire_crossings_total": "Crossings",
}


class ServiceCollector(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterable[Metric]:
        families = {
            name: Metric(
                f"floortrack_{name.removesuffix('_total')}",
                text,
                "counter" if name.endswith("_total") else "gauge",
            )
            for name, text in HELP.items()
        }
        for name, labels, value in _service_samples(self._service):
            if value is not None:
                families[name].add_sample(f"floortrack_{name}", labels, float(value))
        return families.values()


def make_registry(service: Service) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(service.latency)
    registry.register(ServiceCollector(service))
    return registry


def _service_samples(service: Service) -> Iterator[Sample]:
    yield "broker_connected", {}, service.connection.connected
    yield "broker_connections_total", {}, service.connection.connections
    yield "outgoing_dropped_total", {}, service.connection.dropped
    yield "outgoing_refused_total", {}, service.connection.refused
    if keeper := service.keeper:
        yield "store_up", {}, not keeper.problem
        yield "store_failures_total", {}, keeper.failures
        yield "store_waiting_seconds", {}, keeper.waiting_s
        yield "store_dropped_seconds_total", {}, keeper.dropped_s
    for result, count in service.reloads.items():
        yield "reloads_total", {"result": result}, count
    yield from _fault_samples(service.tally, {"scene": ""})
    for uid, worker in service.workers.items():
        # A standby's zeros would read as silent cameras, and as totals that were reset.
        counting = (_camera_samples, _zone_samples) if worker.role is Role.ACTIVE else ()
        for samples in (_scene_samples, *counting):
            for name, labels, value in samples(worker):
                yield name, {"scene": uid} | labels, value


def _fault_samples(tally: Tally, labels: dict[str, str]) -> Iterator[Sample]:
    counts = tally.by_reason()
    for fault in Fault:
        reason = labels | {"reason": fault.value}
        if fault.cost:
            yield "dropped_total", reason | {"unit": fault.cost}, counts[fault]
        else:
            yield "notices_total", reason, counts[fault]


def _scene_samples(worker: SceneWorker) -> Iterator[Sample]:
    yield "standby", {}, worker.role is Role.STANDBY
    yield "messages_total", {}, worker.received
    yield "queued_messages", {}, len(worker.inbox)
    yield "steps_total", {}, worker.steps
    yield "deadlines_total", {}, worker.deadlines
    yield "errors_total", {}, worker.errors
    yield "tracks", {}, len(worker.tracks or ())
    yield from _fault_samples(worker.tally, {})


def _camera_samples(worker: SceneWorker) -> Iterator[Sample]:
    for camera in worker.cameras:
        labels = {"camera": camera.uid}
        yield "camera_messages_total", labels, camera.messages
        yield "camera_dropped_total", labels, camera.dropped
        up = None if camera.status == "idle" else camera.status not in ("waiting", "silent")
        yield "camera_up", labels, up
        yield "camera_age_seconds", labels, camera.age_s
        yield "camera_rate_hertz", labels, camera.rate
        yield "camera_lag_seconds", labels, camera.lag_s
        yield "camera_clock_offset_seconds", labels, camera.clock_offset_s
        yield "camera_noise_meters", labels, camera.noise_m
        yield "camera_residual_meters", labels, camera.residual_m
        yield "camera_moved", labels, camera.moved
        yield "camera_set_aside", labels, camera.set_aside
        yield "camera_status", labels | {"status": camera.status}, 1


def _zone_samples(worker: SceneWorker) -> Iterator[Sample]:
    counts = worker.zones.counts()
    for region in counts["regions"]:
        labels = {"region": region["id"]}
        yield "region_occupancy", labels, region["occupancy"]
        yield "region_hidden", labels, region["hidden"]
        yield "region_entries_total", labels, region["entries"]
        yield "region_exits_total", labels, region["exits"]
        yield "region_dwell_seconds_total", labels, region["dwell_s"]
    for wire in counts["tripwires"]:
        labels = {"tripwire": wire["id"]}
        yield "tripwire_crossings_total", labels | {"direction": "forward"}, wire["forward"]
        yield "tripwire_crossings_total", labels | {"direction": "backward"}, wire["backward"]
