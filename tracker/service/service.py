"""Routes the broker's messages to one worker per scene, and keeps the scenes up to date."""

import gc
import logging
from collections import defaultdict
from contextlib import suppress
from threading import Event, Thread
from time import monotonic, sleep

from numba.core.event import install_listener
from prometheus_client import Histogram

from floortrack.calibration.scene.model import Scene
from floortrack.calibration.scene.scene_entry import scene_document
from floortrack.common.compile_progress import CompileProgress
from floortrack.common.errors import InputError
from floortrack.tracker.faults import Fault
from floortrack.tracker.io.wire.limits import MAX_PAYLOAD_BYTES
from floortrack.tracker.pipeline import warm_up
from floortrack.tracker.service.address import Broker
from floortrack.tracker.service.crew import Crew
from floortrack.tracker.service.memory import Memory, StoredMemory
from floortrack.tracker.service.mqtt.connection import Connection
from floortrack.tracker.service.mqtt.topics import CameraTopics, own_topics
from floortrack.tracker.service.roll_call import RollCall
from floortrack.tracker.service.scenescape.manager import Manager, Unavailable
from floortrack.tracker.service.settings import ServiceSettings
from floortrack.tracker.service.setup.workbench import Workbench
from floortrack.tracker.service.sites import Sites
from floortrack.tracker.service.sources import SceneFile
from floortrack.tracker.service.tally import Tally
from floortrack.tracker.service.worker import SceneWorker
from floortrack.tracker.store.database import open_store
from floortrack.tracker.store.keeper import Keeper
from floortrack.tracker.store.places import is_nowhere
from floortrack.tracker.store.seat import Role

log = logging.getLogger(__name__)

POLL_S = 0.5  # how often the scene file is looked at, and the least time between two reloads
RETRY_S = 3.0  # while the Manager does not answer
UNHEARD_S = 10.0  # after which it is worth saying that no camera has been heard
DRAIN_S, STOP_S = 0.8, 1.9  # on stopping: for the queues, and for everything
LATENCY_BUCKETS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.033, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Service:
    def __init__(self, settings: ServiceSettings, source: SceneFile | Manager, broker: Broker):
        self.settings = settings
        self.workers: dict[str, SceneWorker] = {}  # replaced whole, so any thread may read it
        self.tally = Tally()  # of messages that belong to no scene
        self.reloads = {"applied": 0, "refused": 0}
        self.refusal = ""  # why the latest change to the scenes was not taken up
        self.waiting_for = "the engine is being loaded"
        self.unheard: dict[str, str] = {}  # the scenes that no message has reached, with advice
        self.failure: Exception | None = None  # why it could not start
        self.latency = Histogram(
            "floortrack_latency_seconds",
            "From the arrival of a step's last message to its publication",
            ["scene"],
            buckets=LATENCY_BUCKETS,
            registry=None,
        )
        self.connection = Connection(
            broker, (), self._receive, settings.qos, settings.status_topic, driven=True
        )
        self._crew = Crew(self.connection.exchange, self.connection.rouse)
        self.sites = Sites(settings, self.connection, self._crew, self.tally, self._is_tracking)
        self.keeper = self._roll_call = None
        if not is_nowhere(settings.store):
            self.keeper = Keeper(open_store(settings.store), settings.keep_paths)
            if self.keeper.store.claims_lapse:
                self._roll_call = RollCall(self.keeper, self.connection, settings.prefix)
        self._workbench = None
        if settings.edit and settings.scene_file:
            self._workbench = Workbench(settings.scene_file, lambda: self.workers)
        self._source = source
        self._routes: dict[str, list[SceneWorker]] = {}
        self._cameras = CameraTopics(settings)
        self._own_topics: dict[str, str] | None = None
        self._notice, self._stopping = Event(), Event()
        self._started = False
        self._thread = Thread(target=self._keep, name="scenes", daemon=True)

    @property
    def healthy(self) -> bool:
        """Every thread is at work. If not, only a restart helps."""
        threads = self._thread.is_alive() and (self.connection.alive or not self._started)
        threads = threads and self._crew.alive
        return threads and all(worker.healthy for worker in self.workers.values())

    @property
    def ready(self) -> bool:
        """Healthy, with scenes loaded, kernels compiled, and a broker that lets us through."""
        begun = all(worker.role is not Role.OPENING for worker in self.workers.values())
        return self.healthy and begun and self.connection.ready and not self._stopping.is_set()

    @property
    def started(self) -> bool:
        return self._started

    @property
    def stopping(self) -> bool:
        return self._stopping.is_set()

    @property
    def workbench(self) -> Workbench:
        if not self._workbench:
            raise InputError("editing is off")
        return self._workbench

    @property
    def unseen_maps(self) -> dict[str, str]:
        return self._source.unseen_maps if isinstance(self._source, SceneFile) else {}

    def start(self) -> None:
        self._crew.start()
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        deadline = monotonic() + STOP_S
        for worker in self.workers.values():
            worker.stop(DRAIN_S)
        for worker in self.workers.values():
            worker.join(deadline - monotonic())
        self.sites.close()
        self.connection.close(max(deadline - monotonic(), 0.1) if self.connection.connected else 0)
        self._crew.stop()
        if self.keeper:
            self.keeper.close(deadline - monotonic())

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        if self._roll_call and topic == self._roll_call.topic:
            self._roll_call.hear(payload)
        elif self._stopping.is_set():
            return
        elif topic.startswith(f"{self.settings.prefix}/cmd/"):
            self._notice.set()
        elif retained:  # an old frame, which would be taken for the present
            log.info("ignored a retained message on %.100r", topic)
        elif topic.startswith(self.sites.topic):
            self.sites.hear(topic, payload)
        elif len(payload) > MAX_PAYLOAD_BYTES:
            self.tally(Fault.TOO_LARGE, "", f"{len(payload)} bytes on {topic!r:.100}")
        elif (camera := self._cameras.camera(topic, payload)) is None:
            detail = f"{topic!r:.100} is no one camera's topic, and the message names none"
            self.tally(Fault.MISSING_FIELD, "", detail)
        elif camera in self._routes or self.settings.share[1] == 1:
            self._route(camera, payload)

    def _is_tracking(self, uid: str) -> bool:
        return uid in self.workers and self.workers[uid].role is not Role.STANDBY

    def _route(self, camera: str, payload: bytes) -> None:
        if self._workbench:
            self._workbench.traffic.add(camera, payload)
        awaited = self._workbench and not self.workers
        if not (workers := self._routes.get(camera, [])) and not awaited:
            self.tally(Fault.UNKNOWN_CAMERA, "", f"{camera!r:.100} is in no scene")
        for worker in workers:
            worker.submit(camera, payload)

    def _keep(self) -> None:
        """Start up, then follow changes. Both can be slow, and must hold up nothing else."""
        try:
            scenes = self._first_scenes()
            progress = CompileProgress("floortrack.tracker.engine", self._tell_progress)
            with install_listener("numba:compile", progress):
                warm_up()
            self._apply(scenes)
        except Exception as error:
            self.failure = error
            return
        gc.freeze()  # a full collection over Numba's objects would take as long as several steps
        self.connection.start()
        self._started = True
        connections, expected_by = 0, monotonic() + UNHEARD_S
        while not self._stopping.wait(POLL_S):
            missed_notices = self.settings.manager and self.connection.connections > connections
            connections = self.connection.connections
            if self._notice.is_set() or missed_notices or self._source.changed():
                self._notice.clear()
                self._reload()
                expected_by = monotonic() + UNHEARD_S
            if self._workbench:
                self._workbench.follow_tracks()
                self._subscribe()
            if self._roll_call:
                self._roll_call.call()
            if not self.connection.ready:
                expected_by = monotonic() + UNHEARD_S
            self._note_unheard(monotonic() > expected_by)

    def _tell_progress(self, percent: int) -> None:
        self.waiting_for = f"the engine is being compiled, once after installing: {percent} % done"
        log.info("%s", self.waiting_for)

    def _note_unheard(self, overdue: bool) -> None:
        """A broker may grant a subscription and deliver nothing, which only the silence shows."""
        advice = (
            "if they are sending, check that the broker's access rules let us read "
            f"{self._cameras.usual}# and any topics of their own"
        )
        unheard = [uid for uid, worker in self.workers.items() if overdue and not worker.received]
        if new := [uid for uid in unheard if uid not in self.unheard]:
            log.warning("no camera of %s has been heard: %s", ", ".join(new), advice)
        self.unheard = dict.fromkeys(unheard, advice)

    def _first_scenes(self) -> list[Scene]:
        while True:
            try:
                return self._source.load()
            except Unavailable as error:
                log.warning("waiting for the Manager: %s", error)
                self.waiting_for = f"the Manager has yet to answer: {error}"
                sleep(RETRY_S)

    def _reload(self) -> None:
        try:
            self._apply(self._source.load())
            self.refusal = ""
            self.reloads["applied"] += 1
        except Exception as error:
            unforeseen = not isinstance(error, InputError | OSError)
            log.error("the scenes stay as they were: %s", error, exc_info=unforeseen)
            self.refusal = str(error)
            self.reloads["refused"] += 1
            if isinstance(error, Unavailable):
                self._notice.set()
                self._stopping.wait(RETRY_S)

    def _apply(self, scenes: list[Scene]) -> None:
        self.sites.set_scenes(scenes, self._source.every)
        workers = {scene.uid: self._worker_for(scene) for scene in scenes}
        routes = defaultdict(list)
        for scene in scenes:
            for camera in scene.cameras:
                routes[camera.uid].append(workers[scene.uid])
        gone = [worker for uid, worker in self.workers.items() if uid not in workers]
        self.workers, self._routes = workers, dict(routes)
        self._own_topics = None
        self._subscribe()
        for worker in gone:
            log.info("scene %s is no longer served", worker.scene.uid)
            # It may have moved to another shard, whose retained states must stay.
            worker.remove(retire=self.settings.share[1] == 1)
            with suppress(KeyError):
                self.latency.remove(worker.scene.uid)
        if not workers and not self._workbench:
            log.warning("there is no scene to serve (shard %s)", self.settings.shard)

    def _subscribe(self) -> None:
        """To the scenes' cameras, and to any that the installer has asked to listen for."""
        own = self._workbench.listener.topics if self._workbench else {}
        own |= own_topics(worker.next_scene for worker in self.workers.values())
        if own != self._own_topics:
            self._own_topics, self._cameras = own, CameraTopics(self.settings, own)
            self.connection.set_topics(self._topics())

    def _worker_for(self, scene: Scene) -> SceneWorker:
        if not (worker := self.workers.get(scene.uid)):
            log.info("serving scene %s with %d cameras", scene.uid, len(scene.cameras))
            observe = self.latency.labels(scene.uid).observe
            memory = StoredMemory(self.keeper, scene) if self.keeper else Memory()
            return SceneWorker(
                scene, self.settings, self.connection, self._crew, observe, memory, self.sites
            )
        if scene_document(scene) != scene_document(worker.next_scene):
            log.info("scene %s has changed", scene.uid)
            worker.next_scene = scene
        return worker

    def _topics(self) -> list[str]:
        """A shard names its cameras, so that the broker sends it nothing else."""
        prefix = self.settings.prefix
        cameras = self._cameras.filters(["+"] if self.settings.share[1] == 1 else self._routes)
        peers = self.sites.topics() + ([self._roll_call.topic] if self._roll_call else [])
        return [f"{prefix}/cmd/database", f"{prefix}/cmd/scene/update/+", *cameras, *peers]
