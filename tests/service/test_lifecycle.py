"""Starting, stopping, losing the broker, reloading, and overload."""

import json
import signal
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from threading import Event

import psutil
import pytest
from fastapi.testclient import TestClient
from scipy.spatial.transform import Rotation

from benchmarks.mosquitto import Mosquitto
from floortrack.calibration.scene.files import save_scenes
from floortrack.evaluation.blackbox import exercise
from floortrack.evaluation.demo import free_address
from floortrack.evaluation.simulator.simulation import simulate
from floortrack.tracker.faults import Fault
from floortrack.tracker.io.wire.limits import MAX_PAYLOAD_BYTES
from floortrack.tracker.pipeline import Pipeline
from floortrack.tracker.service import worker
from floortrack.tracker.service.address import LOOPBACK, Address, Broker
from floortrack.tracker.service.mqtt import connection as mqtt
from floortrack.tracker.service.mqtt.embedded import EmbeddedBroker
from floortrack.tracker.service.service import Service
from floortrack.tracker.service.settings import ServiceSettings
from floortrack.tracker.service.sources import open_source
from floortrack.tracker.service.web.api import make_app
from tests.engine.stage import ROOM, circling, edited, film, person, scene, spliced
from tests.service.rig import PEOPLE, Client, Serve, Site, floortrack, ids, until


def test_it_waits_for_the_broker_and_outlives_it(needs_mosquitto, tmp_path):
    site, server = Site("hall"), Mosquitto(tmp_path)
    with Serve(tmp_path, "--broker", server.broker, sites=[site]) as service:
        until(lambda: "no broker" in service.log, 900)
        assert (service.status("/healthz"), service.status("/readyz")) == (200, 503)
        with server, Client(server.broker) as client:
            service.ready()
            before = ids(client.play(site, stop=20))
        until(lambda: service.status("/readyz") == 503)
        assert service.http.get("/readyz").json() == {"status": "notready"}
        assert floortrack("healthcheck", "--ready", "--http", service.address).returncode == 1
        with server, Client(server.broker) as client:
            service.ready()
            assert ids(client.play(site, 20)) == before
            assert len(before) == PEOPLE
            until(lambda: client.status() == "online")
            service.process.kill()
            until(lambda: client.status() == "offline")
            with Client(server.broker) as latecomer:
                assert until(latecomer.status) == "offline"
    assert floortrack("healthcheck", "--http", service.address).returncode == 1


def test_the_embedded_broker_is_restarted_and_never_outlives_the_service(tmp_path):
    site, broker = Site("hall"), Broker(free_address())
    with Serve(tmp_path, "--embedded-broker", broker.address, sites=[site]) as service:
        service.ready()
        with Client(broker) as client:
            before = ids(client.play(site, stop=20))
        [child] = psutil.Process(service.process.pid).children()
        child.kill()
        until(lambda: service.metric("broker_connections_total") == 2)
        with Client(broker) as client:
            assert ids(client.play(site, 20)) == before
        [child] = psutil.Process(service.process.pid).children()
    until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


def test_reload_then_sigterm(mosquitto, client, tmp_path):
    site, annex = Site("hall", seconds=6), Site("annex")
    with Serve(tmp_path, "--broker", mosquitto.broker, sites=[site]) as service:
        service.ready()
        before = ids(client.play(site, stop=20))

        service.scene_file.write_text('[{"uid": "hall", "cameras": [{"uid": "half-written"}]}]')
        until(lambda: service.metric("reloads_total", result="refused"))
        assert ids(client.play(site, 20, 30)) == before
        assert "half-written" in service.log

        save_scenes([replace(site.scene, name="Renamed"), annex.scene], service.scene_file)
        until(lambda: service.metric("reloads_total", result="applied"))
        assert ids(client.play(site, 30, 40)) == before
        assert client.outputs("hall")[-1]["name"] == "Renamed"
        assert len(client.play(annex)) == PEOPLE

        save_scenes([site.scene], service.scene_file)
        until(lambda: "annex" not in service.http.get("/metrics").text)

        client.send(site.messages(40, 41)[:-1])  # a step that is still open
        until(lambda: service.metric("messages_total") == 4 * 41 - 1)
        service.process.send_signal(signal.SIGTERM)
        assert service.process.wait(60) == 0
        until(lambda: client.status() == "offline")
        *_, drained, farewell = client.outputs("hall")
        assert drained["timestamp"] == site.rounds[40][0]["timestamp"]
        assert (ids(drained["objects"]), farewell["objects"]) == (before, [])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no scenes to serve"),
        (["missing.json"], "missing.json"),
        (["missing.json", "--http", "{busy}"], "Choose another with --http"),
        (["missing.json", "--embedded-broker", "{busy}"], "use it with --broker"),
    ],
)
def test_what_cannot_work_stops_the_start(arguments, cause):
    with Address(LOOPBACK, 0).listen("") as taken:
        busy = Address(*taken.getsockname())
        result = floortrack(
            "serve",
            *(argument.format(busy=busy) for argument in arguments),
            FLOORTRACK_HTTP=f"{LOOPBACK}:0",
            FLOORTRACK_EMBEDDED_BROKER=f"{LOOPBACK}:0",
        )
    assert result.returncode == 2
    assert cause in json.loads(result.stderr.splitlines()[-1])["msg"]


@pytest.fixture(params=["mosquitto", "embedded"])
def in_process(request, tmp_path, monkeypatch):
    """A service whose insides can be tampered with, and whose queues hold 20 messages."""
    monkeypatch.setattr(worker, "INBOX_MESSAGES", 20)
    monkeypatch.setattr(worker, "INBOX_S", 600)
    sites = Site("a"), Site("b")
    save_scenes([site.scene for site in sites], tmp_path / "scenes.json")
    settings = ServiceSettings(scene_file=tmp_path / "scenes.json")
    with ExitStack() as stack:
        if request.param == "mosquitto":
            broker = request.getfixturevalue("mosquitto").broker
        else:
            broker = stack.enter_context(EmbeddedBroker(Address(LOOPBACK, 0))).broker
        service = Service(settings, open_source(settings), broker)
        service.start()
        stack.callback(service.stop)
        until(lambda: service.ready, 900)
        yield service, stack.enter_context(Client(broker)), sites


def test_overload_drops_the_oldest_and_spares_other_scenes(in_process, monkeypatch):
    service, client, (jammed, other) = in_process
    entered, release, pushed, push = Event(), Event(), [], Pipeline.push

    def slow_push(pipeline, frame):
        if pipeline.scene.uid == jammed.uid:
            entered.set()
            release.wait()
            pushed.append(frame)
        return push(pipeline, frame)

    monkeypatch.setattr(Pipeline, "push", slow_push)
    first, *rest = jammed.messages()
    client.send([first])
    until(entered.is_set)
    client.send(rest)
    assert len(client.play(other, stop=5)) == PEOPLE
    scene = service.workers[jammed.uid]
    assert len(scene.inbox) == 20
    assert scene.tally.by_reason()[Fault.OVERLOAD] == len(rest) - 20
    release.set()
    until(lambda: len(pushed) == 21)
    assert pushed[1].time - pushed[0].time == pytest.approx(3.5)


def test_the_deadline_closes_a_step_that_a_camera_never_completes(in_process):
    service, client, (site, _) = in_process
    client.play(site, stop=4)
    assert len(client.play(site, 4, 5, messages=site.rounds[4][:-1])) == PEOPLE
    assert service.workers[site.uid].deadlines >= 1


def test_an_oversized_payload_is_refused_unread(in_process):
    service, _, (site, _) = in_process
    topic = f"scenescape/data/camera/{site.cameras[0]}"
    service._receive(topic, bytes(MAX_PAYLOAD_BYTES + 1), retained=False)
    assert service.tally.by_reason() == {Fault.TOO_LARGE: 1}
    assert service.workers[site.uid].received == 0


def test_a_worker_that_keeps_failing_shows_in_both_probes(in_process, monkeypatch):
    service, client, (site, _) = in_process
    http = TestClient(make_app(service), base_url="http://127.0.0.1")
    assert http.get("/healthz").status_code == 200
    monkeypatch.setattr(Pipeline, "push", lambda *_: 1 / 0)
    client.send(site.messages(0, 4))
    until(lambda: http.get("/healthz").status_code == 503)
    assert http.get("/healthz").json() == {"status": "unhealthy"}
    assert http.get("/readyz").status_code == 503


@pytest.mark.parametrize("qos", [0, 1, 2])
def test_the_outbox_keeps_the_newest_until_the_broker_is_there(
    needs_mosquitto, tmp_path, monkeypatch, qos
):
    monkeypatch.setattr(mqtt, "OUTBOX_MESSAGES", 5)
    server, heard = Mosquitto(tmp_path), []
    connection = mqtt.Connection(server.broker, ["t"], lambda _, p, __: heard.append(p), qos)
    kept = [connection.publish("t", b"%d" % number) for number in range(8)]
    assert (kept, connection.dropped) == ([True] * 5 + [False] * 3, 3)
    with server, connection:
        until(lambda: len(heard) == 5)
    assert heard == [b"3", b"4", b"5", b"6", b"7"]


def test_a_stale_last_will_is_corrected(mosquitto, client):
    topic = "scenescape/status/tracker/0"
    with mqtt.Connection(mosquitto.broker, status_topic=topic):
        until(lambda: client.status() == "online")
        client.connection.publish(topic, b"offline")
        until(lambda: client.on("status/") == [b"online", b"offline", b"online"])
    until(lambda: client.status() == "offline")


def test_a_knocked_camera_shows_in_the_log_the_metrics_and_the_api(mosquitto, tmp_path):
    recording = simulate("shop", seconds=30, fps=5).recording
    knocked, *others = recording.scene.cameras
    tilt = Rotation.from_euler("x", 2, degrees=True).as_matrix()
    cameras = (replace(knocked, rotation=knocked.rotation @ tilt), *others)
    recording = replace(recording, scene=replace(recording.scene, cameras=cameras))
    with Serve(tmp_path, "--broker", mosquitto.broker, sites=[recording]) as service:
        service.ready()
        exercise(recording, mosquitto.broker, None)
        until(lambda: service.metric("camera_moved", camera=knocked.uid))
        flagged = [camera for camera in service.http.get("/api/cameras").json() if camera["moved"]]
        assert [camera["uid"] for camera in flagged] == [knocked.uid]
        assert f"camera {knocked.uid}: moved" in service.log


def test_a_frozen_camera_and_one_whose_boxes_are_refused_are_not_ok(mosquitto, tmp_path):
    steps = spliced(film(circling, 30, 5), film(lambda t: circling(5), 30, 5), 5, 30)
    steps = edited(steps, scores=lambda frame: frame.scores * (100 if frame.camera == "c1" else 1))
    recording = simulate("shop", seconds=1).recording
    recording = replace(recording, scene=scene(), fps=5, frames=lambda: chain(*steps))
    with Serve(tmp_path, "--broker", mosquitto.broker, sites=[recording]) as service:
        service.ready()
        exercise(recording, mosquitto.broker, 10)
        until(lambda: "camera c0 is set aside: its picture looks frozen" in service.log)
        cameras = service.http.get("/api/cameras").json()
        assert [camera["set_aside"] for camera in cameras] == [True, False, False, False]
        assert "frozen" in cameras[0]["detail"] and "refused" in cameras[1]["detail"]
        assert service.metric("camera_set_aside", camera="c0") == 1
        assert service.http.get("/api/scenes/stage/mask-offers").json() == []


def test_a_quick_replay_offers_masks_and_taking_one_leaves_the_other(mosquitto, tmp_path):
    steps = film(lambda t: [person(1, 2), person(-2, 0)], 3700, 0.5, ROOM[:2], noise=0.002)
    recording = simulate("shop", seconds=1).recording
    recording = replace(recording, scene=scene(ROOM[:2]), fps=0.5, frames=lambda: chain(*steps))
    with Serve(
        tmp_path, "--broker", mosquitto.broker, "--data", "none", sites=[recording]
    ) as service:
        service.ready()
        exercise(recording, mosquitto.broker, None)

        def offers():
            return service.http.get("/api/scenes/stage/mask-offers").json()

        until(lambda: len(offers()) == 2)
        first, second = offers()
        save_scenes([scene(ROOM[:2], ignore=(first["polygon"],))], service.scene_file)
        until(lambda: len(offers()) == 1)
        assert offers()[0]["position"] == pytest.approx(second["position"], abs=0.1)


def test_the_embedded_broker_drops_a_subscriber_that_stops_reading():
    release, heard = Event(), []
    with (
        EmbeddedBroker(Address(LOOPBACK, 0)) as server,
        mqtt.Connection(server.broker, ["t"], lambda *_: release.wait(), qos=0) as stalled,
        mqtt.Connection(server.broker, ["t"], lambda *_: heard.append(1)) as healthy,
    ):
        port = stalled._session.client.socket().getsockname()[1]
        for _ in range(300):
            healthy.publish("t", bytes(100_000))
        broker = psutil.Process(server._process.pid)
        try:
            until(lambda: all(port not in c.raddr for c in broker.net_connections()))
        finally:
            release.set()
        until(lambda: len(heard) == 300)
