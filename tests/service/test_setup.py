"""The set-up routes as a script uses them, and what the service says is wrong with it."""

import json
from dataclasses import replace
from io import BytesIO

import pytest
from fastapi.testclient import TestClient
from PIL import Image

from floortrack.calibration.scene.files import load_scene, save_scenes
from floortrack.calibration.solvers.site.frame import carried
from floortrack.evaluation.simulator.simulation import simulate
from floortrack.tracker.faults import Faults
from floortrack.tracker.io.wire.camera_messages import encode_frame
from floortrack.tracker.pipeline import Pipeline
from floortrack.tracker.service.address import Address, Broker
from floortrack.tracker.service.cameras import CameraMonitor
from floortrack.tracker.service.service import Service
from floortrack.tracker.service.settings import load_settings
from floortrack.tracker.service.sources import open_source
from floortrack.tracker.service.tally import Tally
from floortrack.tracker.service.web.api import make_app
from floortrack.tracker.service.web.schemas import SCENE
from tests.calibration.rigs import room, walk
from tests.service.rig import Serve, Site, ids, until
from tests.service.test_counts import ZONES

SHOP = "/api/setup/scenes/shop"
NEW = {"scene": SCENE, "version": ""}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shop.yaml"


@pytest.fixture
def script(path):
    """A client of a service that is never started, and so connects to nothing."""

    def make(**flags):
        settings = load_settings(**{"scene_file": path, "edit": True, "data": "none"} | flags)
        service = Service(settings, open_source(settings), Broker(Address("127.0.0.1", 0)))
        user = TestClient(make_app(service), "http://127.0.0.1", client=("127.0.0.1", 50000))
        user.service = service
        return user

    return make


def picture(size=(40, 20), kind="PNG", mode="RGB", **more):
    Image.new(mode, size).save(content := BytesIO(), kind, **more)
    return content.getvalue()


@pytest.mark.parametrize(
    ("flags", "headers", "status"),
    [
        ({}, {}, 200),
        ({"edit": False}, {}, 403),
        ({"http": "0.0.0.0", "http_public": True}, {}, 403),
        ({"http": "0.0.0.0", "http_token": "key", "http_public": True}, {}, 401),
        ({"http": "0.0.0.0", "http_token": "key"}, {"authorization": "Bearer key"}, 200),
        ({}, {"origin": "http://other.example"}, 403),
        ({}, {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, 403),
        ({}, {"host": "other.example"}, 403),
    ],
)
def test_who_may_write(script, path, flags, headers, status):
    user = script(**flags)
    assert user.put(SHOP, json=NEW, headers=headers).status_code == status
    assert path.exists() == (status == 200)
    upload = user.post("/api/setup/plans", content=picture(), headers=headers)
    assert upload.status_code == (201 if status == 200 else status)


def test_the_managers_scenes_say_that_they_cannot_be_edited(script, tmp_path):
    (auth := tmp_path / "auth.json").write_text('{"user": "u", "password": "p"}')
    user = script(scene_file=None, manager="https://127.0.0.1:0", manager_auth=auth)
    assert "Manager" in user.get("/api/setup/scenes").json()["detail"]


def test_saving_validates_keeps_the_last_version_and_notices_other_changes(script, path):
    user = script()
    version = user.put(SHOP, json=NEW).json()["version"]
    path.write_text(by_hand := path.read_text() + "  owner: me  # mine\n")
    renamed = SCENE | {"name": "Store"}
    stale = user.put(SHOP, json={"scene": renamed, "version": version})
    assert (stale.status_code, path.read_text()) == (409, by_hand)

    version = user.get("/api/setup/scenes").json()["version"]
    faults = {
        "crosses itself": {"area": [[0, 0], [1, 1], [1, 0], [0, 1]]},
        "at least one camera": {"cameras": []},
        "not an uploaded plan": {"map": "../other.png"},
        "in the address": {"uid": "other"},
    }
    for cause, fault in faults.items():
        reply = user.put(SHOP, json={"scene": SCENE | fault, "version": version})
        assert (reply.status_code, path.read_text()) == (422, by_hand)
        assert cause in reply.json()["detail"]
    assert user.put(SHOP, json={"scene": renamed, "version": version}).status_code == 200
    assert load_scene(path).name == "Store" and "owner: me" in path.read_text()
    assert [copy.read_text() for copy in path.parent.glob("shop.yaml.*.bak")] == [by_hand]

    path.chmod(0o444)
    contents = user.get("/api/setup/scenes").json()
    reply = user.put(SHOP, json={"scene": SCENE, "version": contents["version"]})
    assert (reply.status_code, reply.json()["detail"]) == (409, contents["locked"])


def test_a_plan_is_only_ever_pixels_and_is_kept_only_with_its_scene(script, path):
    user, sideways = script(), Image.Exif()
    sideways[0x0112] = 6
    photo = picture(kind="JPEG", exif=sideways, comment=b"private") + b"<p>more</p>"
    plan = user.post("/api/setup/plans", content=photo).json()
    assert plan["resolution"] == [20, 40] and not list(path.parent.iterdir())
    served = user.get("/api/setup/plans", params={"map": plan["map"]})
    assert served.headers["content-type"] == "image/jpeg"
    assert b"private" not in served.content and b"<p>" not in served.content
    user.put(SHOP, json={"scene": SCENE | {"map": plan["map"], "scale": 2}, "version": ""})
    assert load_scene(path).map_image.read_bytes() == served.content
    assert user.get("/api/setup/plans", params={"map": path.name}).status_code == 404

    for content, status in [
        (picture(mode="I;16"), 201),
        (picture(mode="P", transparency=0), 201),
        (b"<svg xmlns='http://www.w3.org/2000/svg'/>", 422),
        (picture((400, 400))[:200], 422),
        (picture((8000, 8000), mode="1"), 422),
        (bytes(20_000_001), 413),
    ]:
        assert user.post("/api/setup/plans", content=content).status_code == status


def test_only_what_the_messages_do_not_say_is_asked(script):
    user, box = script(), {"x": 1500, "y": 700, "width": 80, "height": 200}
    rays = {"x": 0.1, "y": 0.1, "width": 0.05, "height": 0.2}
    plain = {"objects": {"person": [{"category": "person", "bounding_box_px": box}]}}
    normalised = {"objects": {"person": [{"category": "person", "bounding_box": rays}]}}
    size = {"resolution": [1920, 1080]}
    for uid, message in {"a": plain, "b": plain | size, "c": normalised | size, "d": {}}.items():
        payload = json.dumps(message | {"id": uid, "timestamp": "2026-01-01T00:00:00Z"})
        user.service.workbench.traffic.add(uid, payload.encode())

    def heard(key):
        return [camera[key] for camera in user.get("/api/setup/cameras").json()["cameras"]]

    assert heard("needs") == ["resolution", None, "field of view", "resolution"]
    assert heard("boxes")[0] == [[1500, 700, 1580, 900]]
    assert heard("likely_resolution")[0] == [1920, 1080]
    assert [bool(problem) for problem in heard("problem")] == [False, False, False, True]
    user.patch("/api/setup/cameras/a", json=size)
    user.patch("/api/setup/cameras/c", json={"fov_deg": 80})
    assert heard("needs") == [None, None, None, "resolution"]
    assert user.patch("/api/setup/cameras/a", json={"resolution": [0, 1]}).status_code == 422
    few = user.post("/api/setup/cameras/a/points", json={"pairs": []})
    assert few.status_code == 422


def test_a_walk_adds_a_camera_to_a_scene_that_is_moved_meanwhile(script, path):
    *known, new = (true := room()).cameras
    save_scenes([replace(true, cameras=tuple(known))], path)
    user = script()
    for frame in walk(true, 0, 40):
        user.service.workbench.traffic.add(frame.camera, encode_frame(frame))
    assert user.post("/api/setup/walk", json={"into": true.uid}).status_code == 409
    user.patch(f"/api/setup/cameras/{new.uid}", json={"resolution": new.resolution})
    user.post("/api/setup/walk", json={"into": true.uid})
    state = until(lambda: (now := user.get("/api/setup/walk").json())["tries"] and now)
    assert [(each["uid"], each["status"]) for each in state["cameras"]] == [(new.uid, "good")]

    def save(edit):
        contents = user.get("/api/setup/scenes").json()
        change = {"scene": edit(contents["scenes"][0]), "version": contents["version"]}
        assert user.put(f"/api/setup/scenes/{true.uid}", json=change).status_code == 200

    move = {"turn_deg": 90, "shift": [30, 0]}
    save(lambda scene: user.post("/api/setup/move", json=move | {"scene": scene}).json()["scene"])
    found = user.get("/api/setup/walk/result").json()["cameras"]
    save(lambda scene: scene | {"cameras": scene["cameras"] + found})
    x, y, z = new.position
    assert load_scene(path).cameras[-1].position == pytest.approx((30 - y, x, z), abs=0.3)
    assert user.get(f"/api/setup/scenes/{true.uid}/paths").json()
    assert not user.get("/api/setup/walk").json()["running"]


def test_every_field_at_docs_has_a_description(script):
    def undescribed(node):
        children = node.values() if isinstance(node, dict) else node if type(node) is list else ()
        fields = node.get("properties", {}) if isinstance(node, dict) else {}
        own = [name for name, field in fields.items() if "description" not in field]
        return own + [name for child in children for name in undescribed(child)]

    api = script().get("/openapi.json").json()
    del api["components"]["schemas"]["ValidationError"]
    del api["components"]["schemas"]["HTTPValidationError"]
    assert undescribed(api) == []


def test_tracks_and_counts_carry_on_and_a_camera_is_found_on_its_topic(mosquitto, client, tmp_path):
    site = Site("hall", seconds=4, **ZONES)
    with Serve(tmp_path, "--broker", mosquitto.broker, "--edit", sites=[site]) as service:
        http = service.ready().http
        tracks, counts = client.play(site, 0, 20), http.get("/api/scenes/hall/zones").json()
        contents = http.get("/api/setup/scenes").json()
        contents["scenes"][0]["regions"][0]["name"] = "Renamed"
        change = {"scene": contents["scenes"][0], "version": contents["version"]}
        assert http.put("/api/setup/scenes/hall", json=change).status_code == 200
        until(lambda: "Renamed" in http.get("/api/scenes/hall").text)
        assert ids(client.play(site, 20, 22)) == ids(tracks)
        region = http.get("/api/scenes/hall/zones").json()["regions"][0]
        assert region["entries"] >= counts["regions"][0]["entries"] > 0

        http.patch("/api/setup/cameras/dock", json={"topic": "cam1/#"})

        def is_heard():
            client.connection.publish("cam1/boxes", json.dumps(site.rounds[0][0]).encode())
            return http.get("/api/setup/cameras").json()["cameras"][0]["boxes"]

        until(is_heard)


def test_whatever_is_wrong_is_said_in_words(mosquitto, client, tmp_path):
    site = Site("hall", seconds=8)
    with Serve(tmp_path, "--broker", mosquitto.broker, sites=[site]) as service:
        http, file = service.ready().http, service.scene_file

        def problem(title):
            found = http.get("/api/health").json()["problems"]
            return next((each["detail"] for each in found if each["title"] == title), "")

        def cameras():
            return {c["status"]: c["detail"] for c in http.get("/api/cameras").json()}

        for step, (a, _, c, d) in enumerate(site.rounds):
            late = [site.rounds[step - 25][1]] * (step >= 25)
            client.send([a, *late, c | {"timestamp": "noon"}, d])
        found = until(lambda: "2.5 s" in (now := cameras()).get("late", "") and now)
        assert "too late to be used" in found["late"] and "'noon'" in found["refused"]

        (entry,) = json.loads(file.read_text())
        file.write_text(json.dumps([entry | {"map": "pln.png", "scale": 10}]))
        assert "'pln.png'" in until(lambda: problem("Plan not shown"))
        (tmp_path / "pln.png").write_bytes(picture())
        file.write_text(json.dumps([entry | {"map": "pln.png"}]))
        until(lambda: "no scale" in problem("Plan not shown"))
        file.write_text("[{")
        assert "runs on" in until(lambda: problem("Scene change refused"))
        save_scenes([site.scene], file)
        until(lambda: not http.get("/api/health").json()["problems"])
        mosquitto.kill()
        assert str(mosquitto.broker) in until(lambda: problem("No broker"))


def test_a_late_camera_that_no_other_can_check_is_still_called_late():
    """Its frames are then tracked as if its clock were slow."""
    shop = simulate("shop", seconds=15, fps=8)
    scene, tally = shop.scene, Tally()
    far = carried(scene.cameras[0], 1, -500j)
    scene = replace(scene, cameras=(far, scene.cameras[1], scene.cameras[4]))
    pipeline, monitor = Pipeline(scene, faults=Faults(tally)), CameraMonitor(scene)
    for frame in sorted(shop.frames(), key=lambda f: f.time + 3 * (f.camera == far.uid))[:-30]:
        monitor.heard(frame, 0)
        pipeline.push(frame)
    monitor.stop()
    report = monitor.report(pipeline, tally, 0)[0]
    assert report.clock_offset_s < -2.5
    assert (report.status, report.lag_s) == ("late", pytest.approx(3, abs=0.3))
