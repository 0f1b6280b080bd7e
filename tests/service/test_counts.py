"""Region counts through stalls, outages and crashes."""

import json
import signal

from benchmarks.mosquitto import Mosquitto
from floortrack.calibration.scene.model import Region, Tripwire
from tests.service.rig import PEOPLE, Client, Serve, Site, floortrack, until

ZONES = {
    "regions": (
        Region("all", "All", ((-20, -20), (20, -20), (20, 20), (-20, 20))),
        Region("east", "East", ((0, -20), (20, -20), (20, 20), (0, 20))),
    ),
    "tripwires": (Tripwire("middle", "Middle", ((0, -20), (0, 20))),),
}


def room(service):
    return service.http.get("/api/scenes/hall/zones").json()["regions"][0]


def events(client, topic="region/hall/all/count"):
    return [json.loads(payload) for payload in client.on(f"event/{topic}")]


def comings_and_goings(messages):
    found = []
    for event in messages:
        zone = event.get("region_id")
        found += [(zone, track["id"]) for track in event["entered"]]
        found += [(zone, e["object"]["id"], e["dwell"], e["reason"]) for e in event["exited"]]
        found += [(t["id"], t["direction"]) for t in event["objects"] if "direction" in t]
    return found


def test_a_stall_gives_the_counts_of_the_file(mosquitto, client, tmp_path):
    site = Site("hall", seconds=10, **ZONES)
    with Serve(tmp_path, "--broker", mosquitto.broker, "--data", "none", sites=[site]) as service:
        service.ready()
        for start, stop in ((0, 20), (20, 40), (55, 100)):
            client.play(site, start, stop)
            until(lambda: room(service)["hidden"] == PEOPLE)
        service.process.send_signal(signal.SIGTERM)
        until(lambda: client.status() == "offline")
    detections, written = tmp_path / "detections.jsonl", tmp_path / "events.jsonl"
    detections.write_text("\n".join(map(json.dumps, site.messages(0, 40) + site.messages(55))))
    assert floortrack("track", service.scene_file, detections, "--events", written).returncode == 0
    filed = comings_and_goings(map(json.loads, written.read_text().splitlines()))
    sent = [json.loads(payload) for topic, payload in client.heard if topic.endswith("/objects")]
    assert comings_and_goings(sent) == filed
    assert [item[3:] for item in filed if item[0] == "all"] == [()] * PEOPLE + [
        ("shutdown",)
    ] * PEOPLE


def test_those_whom_dead_cameras_saw_are_lost(mosquitto, client, tmp_path):
    site = Site("hall", **ZONES)
    with Serve(tmp_path, "--broker", mosquitto.broker, "--memory-s", 2, sites=[site]) as service:
        service.ready()
        client.play(site)
        exited = until(lambda: events(client, "region/hall/all/objects")[-1]["exited"])
        assert [e["reason"] for e in exited] == ["lost"] * PEOPLE
        assert [room(service)[key] for key in ("occupancy", "hidden", "exits")] == [0, 0, PEOPLE]


def test_the_count_is_stated_on_every_connection(needs_mosquitto, tmp_path):
    site, server = Site("hall", **ZONES), Mosquitto(tmp_path)
    with Serve(tmp_path, "--broker", server.broker, sites=[site]) as service:
        for start in (0, 20):
            until(lambda: "no broker" in service.log and service.status("/readyz") == 503, 900)
            service.process.send_signal(signal.SIGSTOP)  # until somebody listens
            with server, Client(server.broker) as client:
                service.process.send_signal(signal.SIGCONT)
                service.ready()
                until(lambda: events(client) and client.on("data/region/hall/all/person"))
                client.play(site, start, start + 20)
                until(lambda: any(e["counts"] == {"person": PEOPLE} for e in events(client)))
                if not start:
                    assert events(client)[0]["counts"] == {"person": 0}
        assert [room(service)[key] for key in ("entries", "exits")] == [PEOPLE, 0]
