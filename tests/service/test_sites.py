"""Sites in the service: one process, and two shards on Mosquitto."""

import json
import signal
from collections import Counter
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from floortrack.calibration.scene.files import save_scenes
from floortrack.calibration.scene.model import Region
from floortrack.common.timestamps import format_time, parse_time
from floortrack.tracker.io.wire.camera_messages import encode_frame
from floortrack.tracker.pipeline import Pipeline
from floortrack.tracker.service.mqtt.connection import Connection
from tests.service.rig import Serve, ids, until
from tests.site.corridor import EAST, WEST, film
from tests.stream.hall import START


class Listener:
    """Plays frames in step with the scenes that answer, so that a busy machine changes nothing."""

    def __init__(self, broker):
        self.heard = []
        topics = [f"scenescape/{kind}/#" for kind in ("data/scene", "data/site", "handover")]
        self.connection = Connection(broker, topics, lambda t, p, _: self.heard.append((t, p)))

    def on(self, start):
        return [json.loads(p) for t, p in self.heard[:] if t.startswith(f"scenescape/{start}/")]

    def play(self, frames, scenes):
        for time, batch in groupby(frames, lambda frame: frame.time):
            for frame in batch:
                self.connection.publish(
                    f"scenescape/data/camera/{frame.camera}", encode_frame(frame)
                )
            if time >= frames[0].time + 1 and round(10 * time) % 3 == 0:
                until(lambda time=time: all(self.reached(f"data/scene/{s}", time) for s in scenes))

    def reached(self, topic, time):
        start = f"scenescape/{topic}/"
        last = next((p for t, p in reversed(self.heard[:]) if t.startswith(start)), None)
        return last and parse_time(json.loads(last)["timestamp"]) > time - 0.15


@pytest.fixture
def broker(mosquitto):
    return mosquitto.broker


def split(frames, seconds):
    return ([f for f in frames if (f.time < START + seconds) == early] for early in (True, False))


def everyone(messages):
    return ids(track for message in messages for track in message["objects"])


def lasting(messages):
    """A scene that is a little ahead of its neighbour shows a newcomer's own ID for a moment."""
    steps = Counter(track["id"] for message in messages for track in message["objects"])
    return {uid for uid, count in steps.items() if count > 12}


@pytest.mark.parametrize("shards", [True, False], ids=["shards", "a file each"])
def test_two_processes_hand_over_and_one_outlives_the_other(broker, tmp_path, shards):
    def serve(k):
        save_scenes([EAST, WEST] if shards else [(EAST, WEST)[k]], path := tmp_path / f"{k}.json")
        return Serve(tmp_path, path, "--broker", broker, "--shard", f"{k}/2" if shards else "0/1")

    frames, client = film(16), Listener(broker)
    before, after = split(frames, 10)
    with serve(0) as east, serve(1) as west, client.connection:
        east.ready(), west.ready()
        client.play(before, ["east", "west"])
        until(lambda: client.reached("data/site/depot", START + 9))
        (site,) = west.http.get("/api/sites").json()
        assert (site["uid"], site["scenes"]) == ("depot", ["east", "west"][not shards :])
        east.process.kill()
        client.play(after, ["west"])
        until(lambda: west.http.get("/api/sites").json()[0]["heard"] in ([], ["west"]))
        later = [f for f in film(19) if f.time > after[-1].time]
        client.play(later, ["west"])
        until(lambda: client.reached("data/site/depot", later[-1].time))
        assert west.metric("dropped_total", reason="bad_digest") == 0

    told = client.on("data/scene/west")
    assert len(people := lasting(client.on("data/scene/east"))) == 2
    assert lasting(told) == people
    assert ids(client.on("data/site/depot")[-1]["objects"]) <= people
    assert lasting(client.on("data/site/depot")) == people
    assert not any(digest["looks"] for digest in client.on("handover/depot"))
    own = [f for f in frames + later if f.camera.startswith("west")]
    published = {message["timestamp"]: message["objects"] for message in told}
    for step in list(Pipeline(WEST).run(own))[:-1]:
        places = [track["translation"] for track in published[format_time(step.tracks.time)]]
        assert np.reshape(places, (-1, 3)) == pytest.approx(step.tracks.positions, abs=1e-5)


def test_one_service_keeps_handed_over_ids_through_a_restart_and_bad_digests(broker, tmp_path):
    room = Region("room", "Room", ((1, -4), (14, -4), (14, 4), (1, 4)))
    save_scenes([replace(EAST, regions=(room,)), WEST], scenes := tmp_path / "site.json")
    frames, client = film(12), Listener(broker)
    before, after = split(frames, 9)
    arguments = scenes, "--broker", broker, "--data", tmp_path / "data"
    with client.connection:
        with Serve(tmp_path, *arguments) as first:
            first.ready()
            client.connection.publish("scenescape/handover/depot/stranger", b'{"version": 1}')
            until(lambda: first.metric("dropped_total", reason="bad_digest") == 1)
            client.play(before, ["east", "west"])
            until(lambda: client.reached("data/site/depot", START + 8.5))
            assert first.http.get("/api/sites/depot/tracks").json()["id"] == "depot"
            assert first.http.get("/api/sites/other/tracks").status_code == 404
            first.process.send_signal(signal.SIGTERM)
            first.process.wait()
            until(lambda: client.on("data/site/depot")[-1]["objects"] == [])
        people = lasting(client.on("data/scene/west"))
        with Serve(tmp_path, *arguments) as second:
            second.ready()
            client.play(after, ["east", "west"])
            (region,) = second.http.get("/api/scenes/east/zones").json()["regions"]
    assert len(people) == 2 and lasting(client.on("data/scene/east")) == people
    assert region["entries"] == 2


def test_scenes_join_a_site_and_leave_it_while_they_run(broker, tmp_path):
    room = Region("room", "Room", ((-1, -4), (1, -4), (1, 4), (-1, 4)))
    joined = [replace(scene, regions=(room,)) for scene in (EAST, WEST)]
    apart = [replace(scene, site=None) for scene in joined]
    frames, client = film(9, lambda t: np.array([[0, t / 10]])), Listener(broker)
    save_scenes(apart, path := tmp_path / "site.json")
    with Serve(tmp_path, path, "--broker", broker) as service, client.connection:
        service.ready()
        for k, (scenes, count) in enumerate([(apart, 2), (joined, 1), (apart, 1)]):
            if k:
                save_scenes(scenes, path)
                until(lambda k=k: service.metric("reloads_total", result="applied") >= k)
            client.play(frames[120 * k : 120 * (k + 1)], ["east", "west"])
            shown = [[m for m in client.on(f"data/scene/{s.uid}") if m["objects"]] for s in scenes]
            assert len(everyone(messages[-1] for messages in shown)) == count
        assert service.metric("region_entries_total") == 2
        assert service.http.get("/api/sites").json() == []
