"""Cameras that detect by themselves, on topics of their own."""

import json
import signal
import subprocess
from dataclasses import replace

import pytest

from benchmarks.rewriting import WRITERS
from floortrack.calibration.scene.files import save_scenes
from floortrack.calibration.scene.model import Feed, Region
from floortrack.common.timestamps import parse_time
from floortrack.tracker.service.mqtt.topics import CameraTopics
from floortrack.tracker.service.settings import ServiceSettings
from tests.service.rig import COMMAND, Serve, environment, floortrack, until
from tests.stream.hall import CAMERAS, HALL, START, message, walk
from tests.stream.test_lulls import STOPS, film

SIZE = CAMERAS[0].resolution
# Each camera's format, its filter in the scene, and the topic that it publishes on.
SOURCES = {
    "a": ("ONVIF JSON", "a/onvif-mj/VideoAnalytics/#", "a/onvif-mj/VideoAnalytics/1/objects"),
    "b": ("ONVIF XML", None, "scenescape/data/camera/b"),
    "c": ("Axis", "axis/B8A44F/frames", "axis/B8A44F/frames"),
    "d": ("DeepStream full", None, "deepstream"),
}
SITE = replace(HALL, feeds={uid: Feed(topic) for uid, (_, topic, _) in SOURCES.items() if topic})


def test_the_topic_decides_unless_cameras_share_it():
    own = {"a": "x/+/a", "b": "ds", "c": "ds", "d": "scenescape/data/camera/old", "e": "y/#"}
    topics = CameraTopics(ServiceSettings(deepstream_topic="x/#"), own)
    assert topics.filters() == ["scenescape/data/camera/+", "ds", "y/#", "x/#"]
    sent = ["x/1/a", "x/1/b", "ds", "scenescape/data/camera/old", "scenescape/data/camera/b", "y"]
    assert [topics.camera(topic, message(id="c")) for topic in sent] == list("accdbe")
    assert topics.camera("ds", b'{"channel_id": 1, "timestamp": "2026-01-01"}') is None
    assert CameraTopics(ServiceSettings(), {"a": "x/+", "b": "x/#"}).filters()[1:] == ["x/#"]


def test_serve_record_replay_and_track_take_the_same_four_formats(mosquitto, client, tmp_path):
    scene, recording, broker = tmp_path / "scene.json", tmp_path / "out.jsonl", mosquitto.broker
    save_scenes([SITE], scene)
    sent = [
        (SOURCES[frame.camera][2], payload)
        for frame in walk(seconds=3)
        for payload in WRITERS[SOURCES[frame.camera][0]](frame, SIZE)
    ]
    shared = {"FLOORTRACK_DEEPSTREAM_TOPIC": "deepstream", "FLOORTRACK_DEADLINE_S": 1}
    command = [*COMMAND, "record", "-o", recording, "--broker", str(broker), "--scene", scene]
    with (
        Serve(tmp_path, scene, "--broker", broker, **shared) as service,
        subprocess.Popen(command, env=environment(**shared)) as recorder,
    ):
        try:
            service.ready()
            until(recording.exists)
            for topic, payload in sent:
                client.connection.publish(topic, payload, wait=True)
            until(lambda: recording.read_text().count("\n") == len(sent))
        finally:
            recorder.send_signal(signal.SIGTERM)
        until(lambda: service.metric("camera_messages_total") == 4 * 30)
        live = client.outputs("hall")[20]
        assert floortrack("replay", recording, "--broker", broker, "--speed", 0).returncode == 0
        until(lambda: service.metric("camera_messages_total") == 2 * 4 * 30)
        assert service.metric("dropped_total") == 0
    done = floortrack("track", scene, recording)
    assert ("Made 3 tracks in 30 steps" in done.stderr, "skipped" in done.stderr) == (True, False)
    assert len(live["objects"]) == 3
    assert json.loads(done.stdout.splitlines()[20]) == live


@pytest.mark.parametrize("heartbeat", [None, 5])
def test_someone_who_stands_before_quiet_cameras_stays(heartbeat, mosquitto, client, tmp_path):
    """With a heartbeat, the cameras' silence can only mean that they are off."""
    room = Region("room", "Room", ((-9, -9), (9, -9), (9, 9), (-9, 9)))
    save_scenes([replace(HALL, regions=(room,))], tmp_path / "scene.json")
    frames = film(heartbeat, seconds=STOPS + 4)
    options = tmp_path / "scene.json", "--broker", mosquitto.broker
    with Serve(tmp_path, *options, FLOORTRACK_DEADLINE_S=0.5) as service:
        service.ready()
        client.send((frame.camera, *WRITERS["Axis"](frame, SIZE)) for frame in frames)

        def statuses():
            return {camera["status"] for camera in service.http.get("/api/cameras").json()}

        until(lambda: statuses() == {"silent" if heartbeat else "idle"})
        if heartbeat:
            until(lambda: not client.outputs("hall")[-1]["objects"])
            assert [sample.value for sample in service.samples("camera_up")] == [0] * 4
            return
        until(lambda: parse_time(client.outputs("hall")[-1]["timestamp"]) > START + STOPS + 3)
        assert {len(output["objects"]) for output in client.outputs("hall")[5:]} == {1}
        assert (service.metric("region_occupancy"), service.samples("camera_up")) == (1, [])
        assert "Traceback" not in service.log
