"""Brokers with access rules, and brokers that lack a feature."""

import json
import signal
from dataclasses import replace

import pytest
from paho.mqtt.enums import MQTTProtocolVersion

from benchmarks.mosquitto import OPEN, Mosquitto
from floortrack.tracker.service.address import LOOPBACK, Address
from floortrack.tracker.service.mqtt import session
from floortrack.tracker.service.mqtt.connection import Connection
from floortrack.tracker.service.mqtt.embedded import EmbeddedBroker
from tests.service.rig import PEOPLE, Client, Serve, Site, floortrack, until

pytestmark = pytest.mark.usefixtures("needs_mosquitto")

STATUS = "scenescape/status/tracker/0"


def ruled(folder, *rules):
    """The user `tracker` is bound by the rules, and anonymous clients by none."""
    lines = ["topic readwrite #", "user tracker", *(f"topic {rule}" for rule in rules)]
    (folder / "acl").write_text("\n".join(lines) + "\n")
    return Mosquitto(folder, f"{OPEN}acl_file {folder / 'acl'}\n")


@pytest.fixture(params=["5", "3.1.1"])
def version(request, monkeypatch):
    """Mosquitto speaks both, so for the older one its answer to the probe is ignored."""
    opened = session.Session.open

    def open_old(self, timeout):
        return self.dialect.version != MQTTProtocolVersion.MQTTv5 and opened(self, timeout)

    if request.param == "3.1.1":
        monkeypatch.setattr(session.Session, "open", open_old)


@pytest.mark.parametrize("rule", ["read #", "write #"])
def test_it_is_ready_only_once_it_hears_its_own_status(tmp_path, caplog, version, rule):
    server = ruled(tmp_path, rule)
    connection = Connection(replace(server.broker, user="tracker"), status_topic=STATUS)
    with server, connection:
        until(lambda: "access rules" in caplog.text)
        assert STATUS in caplog.text and connection.connected and not connection.ready
        ruled(tmp_path, "readwrite #")
        server._process.send_signal(signal.SIGHUP)
        until(lambda: connection.ready)


@pytest.mark.parametrize("qos", [0, 1])
def test_refused_tracks_end_readiness_until_the_rules_are_mended(tmp_path, qos):
    site, server = Site("hall"), ruled(tmp_path, "read #", f"write {STATUS}")
    arguments = "--broker", server.broker, "--user", "tracker", "--qos", qos
    with (
        server,
        Client(server.broker) as client,
        Serve(tmp_path, *arguments, sites=[site]) as service,
    ):
        service.ready()
        client.send(site.messages(0, 20))
        until(lambda: service.status("/readyz") == 503)
        assert "refuses scenescape/data/scene/hall/person (Not authorized)" in service.log
        assert service.metric("outgoing_refused_total") > 0
        assert service.status("/healthz") == 200
        ruled(tmp_path, "readwrite #")
        server._process.send_signal(signal.SIGHUP)
        service.ready()
        assert len(client.play(site, 20)) == PEOPLE


def test_cameras_that_cannot_be_read_are_told_of(tmp_path):
    site, server = Site("hall"), ruled(tmp_path, "write #", f"read {STATUS}")
    arguments = "--broker", server.broker, "--user", "tracker"
    with server, Serve(tmp_path, *arguments, sites=[site]) as service:
        until(lambda: "access rules let us read scenescape/data/camera/#" in service.log, 900)
        until(lambda: "data/camera/#" in service.http.get("/api/health").text)
        assert "access rules" in service.http.get("/api/cameras").json()[0]["detail"]


def test_replay_fails_if_its_messages_are_refused(tmp_path):
    detections = tmp_path / "detections.jsonl"
    detections.write_text(json.dumps(Site("hall", seconds=0.1).messages()[0]))
    with ruled(tmp_path, "read #") as server:
        result = floortrack(
            "replay", detections, "--broker", server.broker, FLOORTRACK_USER="tracker"
        )
    assert (result.returncode, result.stdout) == (2, "")
    assert "refuses scenescape/data/camera/hall-0" in result.stderr


@pytest.mark.parametrize(
    "limits",
    [
        "retain_available false",
        "max_qos 0",
        "retain_available false\nmax_qos 0",
        "max_inflight_messages 2",
    ],
)
def test_a_broker_that_lacks_a_feature_is_used_without_it(tmp_path, version, limits):
    heard, payloads = [], [b"%d" % number for number in range(200)]
    with Mosquitto(tmp_path, f"allow_anonymous true\n{limits}\n") as server:
        receive = lambda _, payload, __: heard.append(payload)  # noqa: E731
        with Connection(server.broker, ["t"], receive, status_topic=STATUS) as connection:
            until(lambda: connection.ready)
            with Connection(server.broker) as sender:
                for payload in payloads:
                    sender.publish("t", payload, wait=True)
            until(lambda: len(heard) == len(payloads))
    assert heard == payloads


def test_a_broker_that_never_answers_mqtt_5_is_spoken_to_in_3_1_1():
    with EmbeddedBroker(Address(LOOPBACK, 0)) as server:  # amqtt is one, once a user is named
        broker = replace(server.broker, user="tracker", password="secret")
        with Connection(broker, status_topic=STATUS) as connection:
            assert until(lambda: connection.ready)
