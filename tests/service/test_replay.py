"""`replay`, `record`, `demo`, and the black-box harness."""

import json
import signal
import subprocess
from dataclasses import replace
from itertools import islice

import httpx
import jsonschema
import numpy as np
import pytest

from floortrack.common.errors import InputError
from floortrack.evaluation import blackbox
from floortrack.evaluation.blackbox import Exchange, exercise, track_via_mqtt
from floortrack.evaluation.demo import free_address
from floortrack.evaluation.metrics import score
from floortrack.evaluation.readers import open_dataset
from floortrack.evaluation.recording import write_recording
from floortrack.evaluation.run import track
from floortrack.evaluation.simulator.load import load_recording
from floortrack.tracker.service.address import LOOPBACK, Address
from floortrack.tracker.service.mqtt import replay
from floortrack.tracker.service.mqtt.connection import Connection
from floortrack.tracker.service.mqtt.replay import Message
from tests.service.rig import COMMAND, Serve, Site, environment, floortrack, until


@pytest.mark.parametrize(
    ("stamps", "speed", "expected"),
    [
        ({"a": [0, 1, 2, 4]}, 2, [0, 0.5, 1, 2]),
        ({"a": [0, 1, 3600, 3, 4]}, 1, [0, 1, 1, 1, 2]),
        ({"a": [0, 1, 2], "b": [900, 901, 902]}, 1, [0, 0, 1, 1, 2, 2]),
        ({"a": [0, None, 2]}, 1, [0, 0, 2]),
        ({"a": [0, 1, 2]}, 0, [0, 0, 0]),
    ],
)
def test_pacing_follows_capture_time_and_waits_for_no_jump(monkeypatch, stamps, speed, expected):
    slept = []
    monkeypatch.setattr(replay, "sleep", slept.append)
    monkeypatch.setattr(replay, "monotonic", lambda: sum(slept))
    rounds = zip(*stamps.values(), strict=True)
    messages = [Message(c, t, b"") for times in rounds for c, t in zip(stamps, times, strict=True)]
    assert [sum(slept) for _ in replay.paced(messages, speed)] == expected


def test_what_is_replayed_is_recorded_without_its_embeddings(mosquitto, client, tmp_path):
    messages = Site("hall", seconds=1).messages()
    tagged = json.loads(json.dumps(messages))
    tagged[0]["objects"]["person"][0]["reid"] = "AAAA" * 64
    lines = [*map(json.dumps, tagged), "", "broken", '{"id": "a/#", "objects": {}}']
    (tmp_path / "in.jsonl").write_text("\r\n".join(lines), encoding="utf-8-sig")
    recorders = {}
    for name, options in {"plain": [], "full": ["--embeddings"]}.items():
        arguments = ["record", "-o", tmp_path / name, "--broker", str(mosquitto.broker), *options]
        recorders[name] = subprocess.Popen([*COMMAND, *arguments], env=environment())
    try:
        until(lambda: all((tmp_path / name).exists() for name in recorders))
        done = floortrack(
            "replay", tmp_path / "in.jsonl", "--broker", mosquitto.broker, "--speed", 0
        )
        assert "published 40 messages" in done.stdout
        assert "line 42" in done.stderr
        assert "line 43" in done.stderr
        client.send([("x", b"{"), ("renamed", json.dumps(messages[1], indent=1).encode())])
        until(lambda: all((tmp_path / n).read_text().count("\n") == 41 for n in recorders))
    finally:
        for process in recorders.values():
            process.send_signal(signal.SIGTERM)
    assert [process.wait(60) for process in recorders.values()] == [0, 0]
    for name, expected in {"plain": messages, "full": tagged}.items():
        recorded = [json.loads(line) for line in (tmp_path / name).read_text().splitlines()]
        assert recorded == [*expected, messages[1] | {"id": "renamed"}]

    again = floortrack("record", "-o", tmp_path / "plain", "--broker", mosquitto.broker)
    assert (again.returncode, "--overwrite" in again.stderr) == (2, True)
    assert (tmp_path / "plain").read_text().count("\n") == 41


def assert_scores_as_offline(recording, run):
    offline, live = score(recording, track(recording)), score(recording, run.snapshots)
    for key in ("HOTA", "IDF1", "switches", "error_m"):
        assert live[key] == pytest.approx(offline[key], abs=0.01)
    assert run.transport["lost_messages"] == 0
    assert run.transport["latency_p50_ms"] > 0


def test_wildtrack_through_the_embedded_broker_scores_as_offline(shared):
    recording = open_dataset(shared / "data" / "wildtrack")
    assert_scores_as_offline(recording, track_via_mqtt(recording))


def test_wildtrack_through_mosquitto_scores_as_offline_and_fits_the_schema(
    shared, mosquitto, client, tmp_path
):
    recording = open_dataset(shared / "recordings" / "wildtrack-detector")
    with Serve(tmp_path, "--broker", mosquitto.broker, sites=[recording]) as service:
        service.ready()
        assert_scores_as_offline(recording, track_via_mqtt(recording, str(mosquitto.broker)))
        until(lambda: not client.outputs(recording.scene.uid)[-1]["objects"])
    schema = shared / "data" / "scenescape-schemas" / "scene-data.schema.json"
    validator = jsonschema.Draft202012Validator(json.loads(schema.read_text()))
    outputs = client.outputs(recording.scene.uid)
    assert len(outputs) > 168
    for output in outputs:
        validator.validate(output)


def test_300_people_on_unsynchronised_cameras_are_300_tracks():
    run = track_via_mqtt(load_recording(people=300, seconds=3, stagger=True))
    assert run.transport["sent_messages"] == 4 * 15 * 3
    assert run.transport["lost_messages"] == 0
    assert len({key for snapshot in run.snapshots for key in snapshot.ids}) == 300


def test_a_foreign_tracker_is_scored_and_its_losses_counted(mosquitto):
    """It publishes the truth for two steps out of three."""
    recording = load_recording(people=4, fps=10, seconds=3)
    truth, seen = recording.truth(), []

    def answer(topic, payload, _):
        if topic.endswith(recording.scene.cameras[-1].uid):
            seen.append(snapshot := next(truth))
            objects = [
                {"id": str(key), "category": "person", "translation": position}
                for key, position in enumerate(snapshot.positions.tolist())
            ]
            message = {"timestamp": json.loads(payload)["timestamp"], "objects": objects}
            if len(seen) % 3 != 2:
                foreign.publish("scenescape/data/scene/load/person", json.dumps(message).encode())

    with Connection(mosquitto.broker, ["scenescape/data/camera/+"], answer) as foreign:
        run = track_via_mqtt(recording, str(mosquitto.broker))
    assert (run.transport["lost_messages"], run.transport["received_messages"]) == (40, 20)
    assert np.allclose(run.snapshots[0].time, seen[0].time, rtol=0, atol=1e-4)
    assert score(recording, run.snapshots)["missed"] == 40


def test_a_broker_without_a_tracker_is_an_error_and_not_a_score(mosquitto, monkeypatch):
    monkeypatch.setattr(blackbox, "MUTE_S", 0.1)
    whole = load_recording(people=1, seconds=1)
    with pytest.raises(InputError, match="Is a tracker running"):
        exercise(replace(whole, frames=lambda: islice(whole.frames(), 4)), mosquitto.broker, None)


def test_latency_runs_from_the_newest_message_of_a_step():
    exchange = Exchange("", {})
    exchange.sent = [(1.0, 50.0, "a"), (1.0, 50.1, "b"), (2.0, 51.0, "a"), (2.02, 51.2, "b")]
    exchange.received = [(1.0, 50.11, b""), (1.0, 50.5, b""), (2.02, 51.23, b""), (2.021, 60, b"")]
    summary = exchange.summary()
    assert (summary["latency_p50_ms"], summary["latency_max_ms"]) == (20, 30)
    assert summary["lost_messages"] == 0


def test_the_demo_moves_off_busy_ports_scores_and_loops(tmp_path):
    write_recording(load_recording(people=4, fps=10, seconds=4), tmp_path / "hall")
    with Address(LOOPBACK, 0).listen("") as taken:
        busy, broker = taken.getsockname()[1], free_address()
        options = ["--speed", "4", "--http-port", str(busy), "--mqtt-port", str(broker.port)]
        command = [*COMMAND, "demo", tmp_path / "hall", *options]
        with subprocess.Popen(
            command, env=environment(), stdout=subprocess.PIPE, text=True
        ) as demo:
            try:
                url = next(line for line in demo.stdout if "http://" in line).split()[-1]
                hota = next(line for line in demo.stdout if "HOTA" in line).split()[-1]
                metrics = httpx.Client(base_url=url, trust_env=False, timeout=60)
                restarted = 'reason="new_timeline",scene="load"} 0.0'
                until(lambda: restarted not in metrics.get("/metrics").text)
            finally:
                demo.terminate()
            assert demo.wait(60) == 0
    assert not url.endswith(f":{busy}")
    assert float(hota) > 80
    with pytest.raises(httpx.ConnectError):
        metrics.get("/healthz")
