"""What cameras may send, through Mosquitto and through the embedded broker. A scene per case."""

import base64
import json
from contextlib import ExitStack
from copy import deepcopy
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.mosquitto import Mosquitto
from floortrack.calibration.scene.model import Region, Tripwire
from floortrack.common.timestamps import format_time, parse_time
from floortrack.evaluation.demo import free_address
from floortrack.tracker.io.wire.decoder import Decoder
from floortrack.tracker.io.wire.limits import MAX_BOXES, MAX_CATEGORIES
from floortrack.tracker.io.wire.scene_messages import SceneEncoder
from floortrack.tracker.pipeline import Pipeline
from floortrack.tracker.service.address import Broker
from floortrack.tracker.service.mqtt.connection import Connection
from tests.service.rig import FPS, PEOPLE, Client, Serve, Site, floortrack, ids, until

SETTLED = 15  # rounds before any trouble starts
BOX = {"x": 10, "y": 10, "width": 20, "height": 50}


def shifted(message, seconds):
    return message | {"timestamp": format_time(parse_time(message["timestamp"]) + seconds)}


def with_box(message, **box):
    people = [*message["objects"]["person"], {"bounding_box_px": BOX | box}]
    return message | {"objects": {"person": people}}


def once(change):
    """Replace one message of camera 1 with whatever `change` makes of it."""

    def spoil(rounds):
        rounds[5][1:2] = change(rounds[5][1])

    return spoil


def throughout(change):
    def spoil(rounds):
        for messages in rounds:
            messages[1] = change(messages[1])

    return spoil


def swap(rounds):
    rounds[5][1], rounds[6][1] = rounds[6][1], rounds[5][1]


def delay(rounds):
    late = [messages.pop(1) for messages in rounds]
    for messages, message in zip(rounds[round(0.8 * FPS) :], late, strict=False):
        messages.append(message)


def pause(rounds):
    for messages in rounds[2:-5]:
        del messages[1]


def without(key):
    return lambda m: [(m["id"], {k: v for k, v in m.items() if k != key}), m]


TROUBLE = {  # how the rounds are spoilt, and the reason it must be counted under
    "broken-json": (once(lambda m: [(m["id"], b'{"id": "a", "time'), m]), "bad_json"),
    "broken-utf8": (once(lambda m: [(m["id"], b'{"id": "\xff\xfe"}'), m]), "bad_utf8"),
    "missing-field": (once(without("timestamp")), "missing_field"),
    "nan": (once(lambda m: [with_box(m, x=float("nan"))]), "not_finite"),
    "zero-size": (once(lambda m: [with_box(m, width=0)]), "empty_box"),
    "negative-size": (once(lambda m: [with_box(m, height=-5)]), "empty_box"),
    "duplicate": (once(lambda m: [m, m]), "duplicate"),
    "out-of-order": (swap, "out_of_order"),
    "hour-ahead": (once(lambda m: [shifted(m, 3600)]), "time_jump"),
    "wrong-clock": (throughout(lambda m: shifted(m, -47.3)), "clock_offset"),
    "late-camera": (delay, "late"),
    "camera-returns": (pause, "camera_returned"),
    "topic-injection": (
        once(lambda m: [m | {"objects": m["objects"] | {"a/#/+": [{"bounding_box_px": BOX}]}}]),
        "bad_category",
    ),
    "too-many-boxes": (
        once(lambda m: [m | {"objects": {"person": [{}] * (MAX_BOXES + 1)}}, m]),
        "too_many_boxes",
    ),
}


def each_detection(change):
    def apply(message, camera):
        people = [change(found, camera) for found in message["objects"]["person"]]
        return message | {"objects": {"person": people}}

    return apply


def normalised(found, camera):
    (fx, _, cx), (_, fy, cy), _ = camera.matrix
    x, y, width, height = found["bounding_box_px"].values()
    box = {"x": (x - cx) / fx, "y": (y - cy) / fy, "width": width / fx, "height": height / fy}
    return {"confidence": 0.9, "bounding_box": box}


def deepstream(message, _):
    boxes = [found["bounding_box_px"].values() for found in message["objects"]["person"]]
    objects = [f"7|{x}|{y}|{x + w}|{y + h}|person|#|||||||0.9" for x, y, w, h in boxes]
    payload = {"version": "4.0", "id": "12", "sensorId": message["id"], "objects": objects}
    return message["id"], payload | {"@timestamp": message["timestamp"]}


VECTOR = np.linspace(0.1, 1, 256, dtype="<f4")
PACKED = base64.b64encode(VECTOR.tobytes()).decode()
EMBEDDINGS = {
    "base64": {"metadata": {"reid": {"embedding_vector": PACKED, "model_name": "m"}}},
    "flat": {"metadata": {"reid": {"embedding_vector": VECTOR.tolist(), "dimensions": 256}}},
    "nested": {"metadata": {"reid": {"embedding_vector": [VECTOR.tolist()]}}},
    "bare-string": {"metadata": {"reid": PACKED}},
    "bare-array": {"metadata": {"reid": VECTOR.tolist()}},
    "on-detection": {"reid": PACKED},
}
ORDINARY = {
    "no-detection-id": each_detection(lambda d, _: {k: v for k, v in d.items() if k != "id"}),
    "no-fraction": lambda m, _: m | {"timestamp": m["timestamp"].replace(".000Z", "Z")},
    "utc-offset": lambda m, _: m | {"timestamp": shifted(m, 7200)["timestamp"][:-1] + "+02:00"},
    "fractional-rate": lambda m, _: m | {"rate": 9.97},
    "unknown-fields": lambda m, _: m | {"frame": 3, "debug": {"a": [None]}},
    "no-objects": lambda m, _: m | {"objects": {}} if m["timestamp"].endswith("500Z") else m,
    "normalised": each_detection(normalised),
    "deepstream": deepstream,
} | {
    f"embedding-{name}": each_detection(lambda d, _, extra=extra: d | extra)
    for name, extra in EMBEDDINGS.items()
}
ZONES = {
    "regions": (Region("all", "All", ((-9, -9), (9, -9), (9, 9), (-9, 9))),),
    "tripwires": (Tripwire("wire", "Wire", ((-1, -9), (-1, 9))),),
}


@pytest.fixture(scope="module", params=["mosquitto", "embedded"])
def live(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    sites = {uid: Site(uid, seconds=8) for uid in TROUBLE}
    others = ["offline", "strangers", "labels", "shared-topic"]
    sites |= {uid: Site(uid, seconds=2) for uid in [*ORDINARY, *others]}
    sites |= {"again": Site("again"), "rest": Site("rest", seconds=6, **ZONES)}
    sites |= {"mixed": Site("mixed", seconds=2, fps=30)}
    with ExitStack() as stack:
        if request.param == "mosquitto":
            request.getfixturevalue("needs_mosquitto")
            broker = stack.enter_context(Mosquitto(folder)).broker
            options = ["--broker", broker]
        else:
            broker = Broker(free_address())
            options = ["--embedded-broker", broker.address]
        options += ["--deepstream-topic", "deepstream/#", "--data", folder]
        service = stack.enter_context(Serve(folder, *options, sites=sites.values())).ready()
        client = stack.enter_context(Client(broker))
        yield SimpleNamespace(sites=sites, service=service, client=client, broker=broker)
        assert service.status("/readyz") == 200
        assert service.metric("errors_total") == 0
        assert all({"timestamp", "level", "msg"} <= json.loads(line).keys()
                   for line in service.log.splitlines())  # fmt: skip


def with_tracks(outputs):
    return [output for output in outputs if output["objects"]]


def test_tracks_equal_those_from_a_file_and_end_with_an_empty_list(live):
    site = live.sites["offline"]
    live.client.play(site)
    decoder, encoder = Decoder(site.scene), SceneEncoder(site.scene)
    frames = [decoder.frames(json.dumps(message).encode())[0] for message in site.messages()]
    steps = Pipeline(site.scene).run(frames)
    expected = [json.loads(payload) for s in steps for _, payload in encoder.encode(s.tracks)]
    until(lambda: not live.client.outputs(site.uid)[-1]["objects"])
    outputs = live.client.outputs(site.uid)
    assert len(expected[-1]["objects"]) == PEOPLE
    assert with_tracks(outputs) == with_tracks(expected)
    assert outputs[-1]["timestamp"] > expected[-1]["timestamp"]
    assert live.service.http.get("/api/scenes/offline/tracks").json()["objects"] == []


@pytest.mark.parametrize("case", TROUBLE)
def test_trouble_is_counted_and_changes_no_identity(live, case):
    site, (spoil, reason) = live.sites[case], TROUBLE[case]
    before = ids(live.client.play(site, stop=SETTLED))
    rounds = deepcopy(site.rounds[SETTLED:])
    spoil(rounds)
    after = live.client.play(site, SETTLED, messages=[m for some in rounds for m in some])
    assert len(before) == PEOPLE
    assert ids(after) == before
    assert all(ids(o["objects"]) <= before for o in live.client.outputs(site.uid))
    faults = live.service.faults(site.uid)
    assert reason in faults
    if case not in ("out-of-order", "wrong-clock", "late-camera"):
        assert faults == {reason: 1}


@pytest.mark.parametrize("case", ORDINARY)
def test_ordinary_messages_are_accepted(live, case):
    site = live.sites[case]
    messages = [
        ORDINARY[case](message, camera)
        for messages in site.rounds
        for message, camera in zip(messages, site.scene.cameras, strict=True)
    ]
    tracks = live.client.play(site, messages=messages)
    assert len(tracks) == PEOPLE
    assert all(np.allclose(np.abs(track["translation"][:2]), 1, atol=0.7) for track in tracks)
    assert live.service.faults(site.uid) == {}
    assert "reid" not in json.dumps(tracks)


def test_a_slow_camera_joins_without_slowing_the_others(live):
    site = live.sites["mixed"]
    messages = []
    for index, (slow, *fast) in enumerate(site.rounds):
        messages += [slow, *fast] if index >= 18 and index % 6 == 0 else fast
    assert len(live.client.play(site, messages=messages)) == PEOPLE
    stamps = {output["timestamp"] for output in live.client.outputs(site.uid)}
    assert stamps >= {messages[0]["timestamp"] for messages in site.rounds}
    assert live.service.faults(site.uid) == {}


def test_a_replay_that_starts_again_is_followed(live):
    site = live.sites["again"]
    first, second = live.client.play(site), live.client.play(site)
    assert len(first) == len(second) == PEOPLE
    assert not ids(first) & ids(second)
    assert live.service.faults(site.uid)["new_timeline"] == 1


def test_deepstream_cameras_can_share_a_topic(live):
    site = live.sites["shared-topic"]
    for message in site.messages():
        payload = json.dumps(deepstream(message, None)[1]).encode()
        live.client.connection.publish("deepstream/events", payload)
    assert len(live.client.play(site, messages=[])) == PEOPLE


def test_unknown_cameras_are_counted_without_growing_the_metrics_or_the_log(live):
    site, service = live.sites["strangers"], live.service
    strangers = [site.rounds[0][0] | {"id": f"stranger{index}"} for index in range(200)]
    assert len(live.client.play(site, messages=strangers + site.messages())) == PEOPLE
    assert service.metric("dropped_total", reason="unknown_camera") == 200
    assert "stranger1" not in service.http.get("/metrics").text + service.log
    assert "stranger0" in service.log


def test_endless_categories_are_refused_and_never_become_labels(live):
    site = live.sites["labels"]
    above_the_horizon = [{"bounding_box_px": BOX | {"y": -90_000}, "confidence": 0.01}]
    flood = {f"kind{index}": above_the_horizon for index in range(MAX_CATEGORIES + 50)}
    messages = site.messages()
    messages[20] = messages[20] | {"objects": messages[20]["objects"] | flood}
    assert len(live.client.play(site, messages=messages)) == PEOPLE
    assert live.service.faults(site.uid)["too_many_categories"] >= 50
    assert "kind1" not in live.service.http.get("/metrics").text


def test_rest_metrics_and_zone_topics_describe_the_scene(live):
    site, service, get = live.sites["rest"], live.service, live.service.http.get
    live.client.play(site, stop=20)
    for step in range(20, len(site.rounds)):  # on a busy machine, silence may come first
        published = live.client.play(site, step, step + 1)
        if (current := get("/api/scenes/rest/tracks").json())["objects"] == published:
            break
    assert current["objects"] == published
    assert len(published) == PEOPLE
    assert {"uid": "rest", "cameras": site.cameras}.items() <= next(
        scene for scene in get("/api/scenes").json() if scene["uid"] == "rest"
    ).items()
    assert get("/api/scenes/rest").json()["regions"][0]["uid"] == "all"
    assert get("/api/scenes/nowhere/tracks").status_code == 404

    until(lambda: {c["status"] for c in get("/api/scenes/rest/cameras").json()} == {"silent"})
    assert {camera["messages"] for camera in get("/api/scenes/rest/cameras").json()} == {step + 1}
    assert service.metric("messages_total", scene="rest") == 4 * (step + 1)
    assert service.metric("latency_seconds_count", scene="rest") == step + 1

    until(lambda: get("/api/scenes/rest/zones").json()["regions"][0]["occupancy"] == 0)
    [region] = get("/api/scenes/rest/zones").json()["regions"]
    assert region["entries"] == region["exits"] + region["hidden"] >= PEOPLE
    assert service.metric("region_entries_total", scene="rest", region="all") == region["entries"]
    for topic in ("event/region/rest/all/count", "data/region/rest/all/", "regulated/scene/rest"):
        until(lambda topic=topic: live.client.on(topic))


def test_probes_page_and_documentation_are_served(live):
    get = live.service.http.get
    assert get("/healthz").json() == {"status": "healthy"}
    assert get("/readyz").json() == {"status": "ready"}
    assert "/api/scenes/{uid}/tracks" in get("/openapi.json").json()["paths"]
    assert "swagger-ui" in get("/docs").text
    assert "https://" not in get("/docs").text
    assert "text/html" in get("/").headers["content-type"]
    assert get("/view/layout", params={"scene": "rest"}).status_code == 200
    assert floortrack("healthcheck", "--ready", "--http", live.service.address).returncode == 0
    assert until(live.client.status) == "online"


def test_a_client_gets_the_retained_status_only_if_it_subscribes_to_it(live):
    until(live.client.status)
    heard = []
    with Connection(live.broker, ["echo"], lambda topic, *_: heard.append(topic)) as connection:
        connection.publish("echo", b"")
        until(lambda: "echo" in heard)
    assert heard == ["echo"]
