"""Retained counts, and Home Assistant's discovery of them."""

import json
import re
import signal
from dataclasses import replace

import jinja2
import jsonschema

from benchmarks.mosquitto import OPEN, Mosquitto
from floortrack.calibration.scene.files import save_scenes
from floortrack.calibration.scene.model import Region
from floortrack.tracker.service.mqtt.connection import Connection
from tests.service.rig import PEOPLE, Client, Serve, Site, until
from tests.service.test_counts import ZONES

TEXT = {"type": "string", "minLength": 1}


def mapping(required, **properties):
    closed = {"type": "object", "additionalProperties": False}
    return closed | {"required": required, "properties": properties}


# The keys that we use, as home-assistant.io documents them for MQTT discovery and its sensor.
SENSOR = mapping(
    ["state_topic", "unique_id"],
    name=TEXT,
    unique_id=TEXT,
    state_topic={"pattern": "^[^+#]+$"},
    availability_topic={"pattern": "^[^+#]+$"},
    value_template=TEXT,
    state_class={"enum": ["measurement", "total", "total_increasing"]},
    icon={"pattern": "^mdi:"},
    device=mapping(["identifiers"], identifiers={"items": TEXT}, name=TEXT, manufacturer=TEXT),
    origin=mapping(["name"], name=TEXT, sw_version=TEXT),
)
DISCOVERY_TOPIC = r"homeassistant/sensor/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config"
ALL = "scenescape/state/region/hall/all"


def retained(broker):
    """What a newcomer is sent. The broker keeps order, so our own message marks the end."""
    heard = {}
    with Connection(broker, ["#"], lambda t, p, kept: heard.update({t: (p, kept)})) as newcomer:
        newcomer.publish("end", b"")
        until(lambda: "end" in heard)
    return {topic: payload for topic, (payload, kept) in heard.items() if kept}


def state(broker, topic=ALL):
    return json.loads(retained(broker).get(topic, "{}"))


def test_home_assistant_would_find_each_zones_counts(mosquitto, client, tmp_path):
    alike = tuple(Region(uid, "{{ 1 }}", ((50, 50), (51, 50), (51, 51))) for uid in ("é 1", "ü 1"))
    site = Site("hall", **ZONES | {"regions": ZONES["regions"][:1] + alike})
    with Serve(tmp_path, "--broker", mosquitto.broker, "--home-assistant", sites=[site]) as service:
        service.ready()
        client.play(site)
        until(lambda: state(mosquitto.broker).get("hidden") == PEOPLE)
        kept, shown = retained(mosquitto.broker), {}
        sensors = {t: json.loads(p) for t, p in kept.items() if t.startswith("homeassistant/")}
        for topic, sensor in sensors.items():
            assert re.fullmatch(DISCOVERY_TOPIC, topic)
            jsonschema.validate(sensor, SENSOR)
            assert kept[sensor["availability_topic"]] == b"online"
            template = jinja2.Template(sensor["value_template"])
            value = template.render(value_json=json.loads(kept[sensor["state_topic"]]))
            shown[sensor["name"]] = int(value)
        assert len({sensor["unique_id"] for sensor in sensors.values()}) == 3 * 3 + 2
        assert [shown[f"All {key}"] for key in ("occupancy", "entries", "exits")] == [0, PEOPLE, 0]

        save_scenes([replace(site.scene, regions=ZONES["regions"][:1])], service.scene_file)
        until(lambda: len(retained(mosquitto.broker)) == 1 + 2 + 5)
        service.process.send_signal(signal.SIGTERM)
        until(lambda: client.status() == "offline")
        assert service.process.wait(30) == 0
    assert [state(mosquitto.broker)[key] for key in ("occupancy", "hidden")] == [0, PEOPLE]


def test_a_broker_that_restarts_is_told_again_and_a_scene_that_goes_leaves_nothing(
    needs_mosquitto, tmp_path
):
    site, server = Site("hall", **ZONES), Mosquitto(tmp_path)
    with Serve(tmp_path, "--broker", server.broker, sites=[site]) as service:
        with server, Client(server.broker) as client:
            service.ready()
            client.play(site)
            until(lambda: state(server.broker).get("hidden") == PEOPLE)
        with server:
            until(lambda: state(server.broker).get("entries") == PEOPLE)
            assert not any(topic.startswith("homeassistant") for topic in retained(server.broker))
            save_scenes([Site("yard", seconds=1).scene], service.scene_file)
            until(lambda: list(retained(server.broker)) == ["scenescape/status/tracker/0"])


def test_access_rules_that_leave_out_the_states_cost_only_those(needs_mosquitto, tmp_path):
    allowed = ("data", "event", "regulated", "status", "cmd")
    (tmp_path / "acl").write_text("".join(f"topic scenescape/{kind}/#\n" for kind in allowed))
    site = Site("hall", **ZONES)
    with (
        Mosquitto(tmp_path, f"{OPEN}acl_file {tmp_path / 'acl'}\n") as server,
        Serve(tmp_path, "--broker", server.broker, sites=[site]) as service,
        Client(server.broker) as client,
    ):
        until(lambda: "refuses scenescape/state/" in service.log, 900)
        service.ready()
        assert len(client.play(site)) == PEOPLE
