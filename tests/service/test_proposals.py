"""A knocked camera's new pose, and `calibrate auto`, through a real broker."""

import json
import subprocess
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
from starlette.requests import HTTPConnection

from floortrack.calibration.scene.files import load_scene, save_scenes
from floortrack.calibration.solvers.pose import angle_between
from floortrack.common.errors import InputError
from floortrack.tracker.io.wire.camera_messages import encode_frame
from floortrack.tracker.service.service import Service
from floortrack.tracker.service.web.access import Access
from tests.calibration.rigs import knocked, misplacement, room, walk
from tests.service.rig import COMMAND, Serve, environment, until

PROPOSALS = "/api/scenes/room/proposals"


def messages(frames):
    return [(frame.camera, encode_frame(frame)) for frame in frames]


def test_a_knocked_camera_gets_a_pose_that_lasts_once_it_is_applied(tmp_path, mosquitto, client):
    true, file = knocked(room(), 1, degrees=(4, 28, 0)), tmp_path / "room.json"
    save_scenes([room()], file)
    (document,) = json.loads(file.read_text())
    document["cameras"][1]["asset_tag"] = "A-17"
    file.write_text(before := json.dumps([document]))
    with Serve(tmp_path, file, "--broker", mosquitto.broker) as service:
        service.ready()
        seconds = iter(range(10, 1000))

        def play_until(path, condition):
            def played():
                second = next(seconds)
                client.send(messages(walk(true, second, second + 1)))
                time.sleep(0.1)
                return condition(answer := service.http.get(path).json()) and [answer]

            return until(played)[0]

        client.send(messages(walk(room(), 0, 10)))
        assert service.http.get(PROPOSALS).json() == []
        (proposal,) = play_until(PROPOSALS, lambda found: found and found[0]["id"])
        assert (proposal["camera"], proposal["status"]) == ("cam1", "good")
        assert proposal["turn_deg"] == pytest.approx(28.3, abs=1)
        apply = f"{PROPOSALS}/{proposal['id']}/apply"

        form = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
        assert service.http.post(apply, headers=form).status_code == 403
        assert service.http.post(f"{PROPOSALS}/0/apply").status_code == 404
        file.chmod(0o444)
        refusal = service.http.post(apply)
        assert refusal.status_code == 409 and "read-only" in refusal.json()["detail"]
        assert file.read_text() == before
        file.chmod(0o644)

        assert service.http.post(apply).status_code == 200
        assert service.http.post(apply).status_code in (404, 409)
        assert angle_between(load_scene(file).cameras[1], true.cameras[1]) < 0.5
        (after,) = json.loads(file.read_text())
        del after["cameras"][1]["extrinsics"], document["cameras"][1]["extrinsics"]
        assert after == document
        assert [copy.read_text() for copy in tmp_path.glob("room.json.*.bak")] == [before]
        play_until("/api/cameras", lambda found: {each["status"] for each in found} == {"ok"})
        play_until(PROPOSALS, lambda found: found == [])


@pytest.mark.parametrize(
    ("access", "headers", "allowed"),
    [
        (Access("127.0.0.1"), {}, True),
        (Access("127.0.0.1"), {"origin": "http://localhost:8080"}, True),
        (Access("127.0.0.1"), {"origin": "http://localhost:3000"}, False),
        (Access("127.0.0.1"), {"origin": "null"}, False),
        (Access("127.0.0.1"), {"sec-fetch-site": "same-site"}, False),
        (Access("127.0.0.1"), {"x-forwarded-for": "192.0.2.7"}, False),
        (Access("127.0.0.1", public=True), {"host": "tracker:8080"}, False),
        (Access("0.0.0.0", public=True), {}, False),
        (Access("0.0.0.0", "secret"), {"host": "tracker:8080"}, True),
        (Access("0.0.0.0", "secret"), {"sec-fetch-site": "cross-site"}, False),
    ],
)
def test_who_may_write(access, headers, allowed):
    sent = [(k.encode(), v.encode()) for k, v in ({"host": "localhost:8080"} | headers).items()]
    reason = access.forbids_writing(HTTPConnection({"type": "http", "headers": sent}))
    assert (reason is None) == allowed


def test_a_scene_from_the_manager_cannot_be_changed():
    with pytest.raises(InputError, match="Manager"):
        Service.save_pose(SimpleNamespace(_source=object()), room(), room().cameras[0])


def test_calibrate_auto_listens_to_a_broker(tmp_path, mosquitto, client):
    scene, output = replace(room(), cameras=room().cameras[:3]), tmp_path / "scene.json"
    options = ["--broker", str(mosquitto.broker), "--seconds", "4", "--resolution", "1280x720"]
    command = [*COMMAND, "calibrate", "auto", *options, "-o", output]
    sent = messages(walk(scene, 0, 40))
    with subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("recording") for line in process.stderr)
        client.send(sent)
        errors = process.communicate(timeout=300)[1]
    assert process.returncode == 0, errors
    true = {camera.uid: camera for camera in scene.cameras}
    found = load_scene(output).cameras
    assert len(found) == 3 and misplacement(found, true)[1].max() < 0.15
