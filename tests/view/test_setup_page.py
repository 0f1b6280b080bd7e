"""Setting a site up in headless Chromium, against the real service and Mosquitto."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import shapely
from PIL import Image

from benchmarks.mosquitto import PROGRAM, Mosquitto
from floortrack.calibration.scene.files import load_scene, save_scenes
from floortrack.common.timestamps import format_time
from floortrack.evaluation.simulator.plan import draw_plan
from floortrack.evaluation.simulator.simulation import simulate
from floortrack.tracker.io.wire.camera_messages import encode_frame
from tests.service.rig import Client, Serve, until
from tests.view.installer import Installer
from tests.view.site import CAMERAS
from tests.zones.made import DECK, DOOR, ROOM, STAIRS, scene_with

expect = pytest.importorskip("playwright.sync_api").expect

REGION = [(14.6, 4.4), (19.4, 4.4), (19.4, 11.2), (14.6, 11.2)]
WIRE = [(5.6, -0.3), (5.6, 11.4)]  # from wall to wall


@pytest.fixture
def client(tmp_path):
    if not PROGRAM:
        pytest.skip("mosquitto is not installed")
    with Mosquitto(tmp_path) as server, Client(server.broker) as client:
        yield client


def setup(folder, client, scene, **more):
    arguments = scene, "--broker", client.connection.broker
    address = ("--http", more["http"]) if more else ()
    return Serve(folder, *arguments, *address, command="setup", **more)


class Shop:
    def __init__(self, client):
        self.simulation = simulate("shop", seconds=110, fps=8)
        self.frames, self.truth = list(self.simulation.frames()), list(self.simulation.truth())
        self.cameras = {camera.uid: camera for camera in self.simulation.true_scene.cameras}
        self._client, self._start = client, self.frames[0].time

    def play(self, start, stop, service=None):
        """With `service`, wait until that has tracked it."""
        frames = [frame for frame in self.frames if start <= frame.time - self._start < stop]
        self._client.send((frame.camera, encode_frame(frame)) for frame in frames)
        near_the_end = format_time(frames[-1].time - 0.3).encode()
        if service:
            stamp = lambda: self._client.on("data/scene/")[-1].split(b'"timestamp":"')[1]  # noqa: E731
            until(lambda: self._client.on("data/scene/") and stamp() >= near_the_end)

    def true_counts(self, start, stop):
        """Entries to the region, with those who are inside at first, and crossings of the wire."""
        region, wire = shapely.Polygon(REGION), shapely.LineString(WIRE)
        truth = [each for each in self.truth if start <= each.time - self._start < stop]
        places = [dict(zip(each.ids, each.positions[:, :2], strict=True)) for each in truth]
        inside = [
            {i for i, xy in now.items() if shapely.contains_xy(region, *xy)} for now in places
        ]
        entries = sum(len(now - before) for before, now in pairwise([set(), *inside]))
        steps = [(a[i], b[i]) for a, b in pairwise(places) for i in a.keys() & b.keys()]
        ways = [b[0] > a[0] for a, b in steps if shapely.LineString([a, b]).crosses(wire)]
        return entries, ways.count(True), ways.count(False)


def shown_counts(page):
    """Entries to the region, and crossings to the right and to the left, as the page has them."""
    page.wait_for_timeout(700)
    words = page.locator("#tripwires .value").text_content().split()
    crossings = dict(zip(words[::2], map(int, words[1::2]), strict=True))
    entries = int(page.locator("#regions .detail").text_content().split()[0])
    return entries, crossings["→"], crossings["←"]


def calibrate_by_walking(user, shop):
    page = user.page
    expect(page.locator("#nobody")).to_be_visible()
    user.film.screen("empty", 1)
    shop.play(0, 10)
    expect(page.locator(".tile .verdict")).to_have_text(["Needs its resolution"] * 5)
    user.film.screen("cameras")
    user.press("Use for all")
    user.press("Next: calibrate")
    user.press("Calibrate 5 cameras")
    expect(page.locator(".tile p").first).to_contain_text("People seen for 1")
    user.film.screen("walking", 1.2)
    shop.play(10, 50)
    expect(page.locator("#walk-progress p")).to_have_text("Every camera is good.", timeout=300_000)
    user.film.screen("walked", 2.2)
    user.press("Accept 5 cameras and save")


def place_the_plan(user, shop, plan):
    page = user.page
    expect(page.locator("#saved")).to_have_text("Saved in shop.json")
    user.choose("Upload a plan…", plan)
    expect(page.locator("#prompt")).to_contain_text("both ends")
    scale = page.evaluate("async () => (await import('/view/static/setup-stage.js')).planScale()")
    user.click((0, 1100 / scale), (2000 / scale, 1100 / scale))  # from wall to wall
    while (length := int(page.get_by_label("Length").input_value())) != 20:
        user.press("Longer" if length < 20 else "Shorter")
    user.film.screen("scale", 1.2)
    user.press("Set the scale")
    expect(page.locator("#fitting")).to_be_visible()

    def lean(places):
        return complex(*places["tills"][:2]) - complex(*places["entrance"][:2])

    truth = {uid: camera.position[:2] for uid, camera in shop.cameras.items()}
    frame = user.frame()
    centre, tip = complex(*frame["centre"]), complex(*frame["turn"])
    angle = np.angle(lean(truth) / lean(user.cameras()))
    arc = centre + (tip - centre) * np.exp(1j * np.linspace(0, angle, 4)[1:])
    user.drag((tip.real, tip.imag), *np.c_[arc.real, arc.imag])
    assert np.angle(lean(user.cameras()) / lean(truth)) == pytest.approx(0, abs=0.02)
    start = np.array(user.frame()["centre"])
    user.drag(start, start + (2, 1), start + truth["aisles"] - user.cameras()["aisles"])  # noqa: RUF005
    assert user.cameras()["aisles"] == pytest.approx(truth["aisles"], abs=0.1)
    for uid in ("entrance", "bakery"):
        start = user.cameras()[uid]
        user.drag(start, start + 0.5, truth[uid])
    user.film.screen("plan")


def test_from_an_empty_folder_to_true_counts_by_pointer_alone(page, client, tmp_path):
    shop, user, scene = Shop(client), Installer(page), tmp_path / "site" / "shop.json"
    draw_plan(shop.simulation.scenario, tmp_path / "plan.png")
    with setup(tmp_path, client, scene) as service:
        page.goto(f"http://{service.ready().address}")
        calibrate_by_walking(user, shop)
        place_the_plan(user, shop, tmp_path / "plan.png")
        user.press("Next: zones")
        user.press("+ Region")
        user.click(*REGION, REGION[0])
        expect(page.locator("#shapes .name")).to_have_text(["Region 1"])
        user.press("+ Tripwire")
        user.click(*WIRE)
        expect(page.locator("#shapes .name")).to_have_text(["Region 1", "Tripwire 1"])
        user.press("Save")
        expect(page.locator("#shapes .detail").first).to_have_text("0 in · 0 out")
        user.film.screen("zones", 1)
        errors = [
            np.linalg.norm(camera.position - shop.cameras[camera.uid].position)
            for camera in load_scene(scene).cameras
        ]
        print("cameras are off by", np.round(errors, 2))
        assert max(errors) < 0.5

        page.get_by_role("link", name="Live").click()
        user.film.pointer = None
        for second in (50, 74, 76, 78):
            shop.play(second, 74 if second == 50 else second + 2, service)
            expect(page.locator("#status")).to_contain_text("Live")
            user.film.frame(0.9)
        first = shown_counts(page)
        print("counted", first, "of", shop.true_counts(50, 80))
        assert first == pytest.approx(shop.true_counts(50, 80), abs=1)
        service.process.terminate()
        service.process.wait()
        expect(page.locator("#status")).to_have_text("Disconnected")

    with setup(tmp_path, client, scene, http=service.address) as service:
        service.ready()
        expect(page.locator("#status")).to_have_text("No data yet")
        assert shown_counts(page) == first
        shop.play(80, 110, service)
        last = shown_counts(page)
        print("counted", last, "of", shop.true_counts(50, 110))
        assert last == pytest.approx(shop.true_counts(50, 110), abs=1)
    user.film.save()


def test_points_masks_undo_and_a_change_made_elsewhere(page, client, tmp_path):
    user, path, (east, south) = Installer(page), tmp_path / "site.json", CAMERAS
    Image.new("RGB", (1000, 600), "white").save(tmp_path / "plan.png")
    Image.new("RGB", (640, 360), "silver").save(tmp_path / "still.jpg")
    plan = {"map_image": tmp_path / "plan.png", "map_scale": 100}
    save_scenes([scene_with(ROOM, DOOR, cameras=(east,), **plan)], path)
    with setup(tmp_path, client, path) as service:
        service.ready()
        message = {"timestamp": "2026-01-01T00:00:00Z", "objects": {}, "resolution": [1280, 720]}
        client.send([message | {"id": "south"}])
        page.goto(f"http://{service.address}/?view=setup&step=calibrate")
        page.locator('[data-uid="south"]').get_by_role("button", name="By points").click()
        user.choose("Choose a still…", tmp_path / "still.jpg")
        for x, y in [(0.3, 0.3), (4, 0.3), (6, 5), (0.3, 5), (2, 2), (4.5, 2.5), (2.5, 4)]:
            user.click(south.project((x, y, 0)), pane="picture")
            user.click((x, y))
        user.click((200, 600), pane="picture")
        user.click((8, 1))
        expect(page.locator("#pairs .detail").last).to_contain_text("Left out")
        user.film.screen("points")
        user.press("Undo")
        expect(page.locator("#prompt")).to_contain_text("on the plan")
        user.press("Accept and save")
        found = until(lambda: load_scene(path).cameras[1:])[0]
        assert found.position == pytest.approx(south.position, abs=0.3)
        expect(page.locator("#walk-advice")).to_have_text("Every camera is calibrated.")

        user.press("Zones")
        user.click((1, 3))
        page.get_by_label("Name", exact=True).press_sequentially("y ")
        user.drag((1, 3), (2, 4))
        user.drag((5, 5), (6, 5.5))
        user.drag((1, 1), (7, 4))
        expect(page.locator("#toast")).to_contain_text("crosses itself")
        expect(page.locator("#save")).to_be_disabled()
        user.press("Undo")
        user.press("Door")
        user.press("Reverse")
        user.press("Delete")
        user.press("Undo")
        user.press("+ Tracked area")
        user.click((0.2, 0.2), (9.5, 0.2), (9.5, 5.8), (0.2, 5.8))
        user.press("Done")
        user.press("Close")
        page.select_option("#mask-camera", "south")
        user.click((100, 100), (400, 100), (400, 400), (100, 100), pane="picture")
        expect(page.locator("#shapes .row")).to_have_count(4)
        user.film.screen("mask")

        save_scenes([replace(load_scene(path), name="Renamed")], path)
        expect(page.locator("#conflict")).to_be_visible()
        user.film.screen("conflict")
        user.press("Load that version")
        expect(page.locator("#shapes .row")).to_have_count(2)
        user.press("Undo")
        user.press("Save")
        saved = until(lambda: (scene := load_scene(path)).area and scene)
        assert (saved.regions[0].uid, sorted(saved.regions[0].name)) == ("room", sorted("Roomy "))
        corners = np.array([(1, 1), (5, 1), (6, 5.5), (1, 5)])
        assert saved.regions[0].points == pytest.approx(corners, abs=0.15)
        assert saved.tripwires[0].points == DOOR.points[::-1]
        assert saved.cameras[1].ignore[0][1] == pytest.approx((400, 100), abs=5)
        assert json.loads(max(tmp_path.glob("site.json.*.bak")).read_text())[0]["name"] == "Renamed"

        path.chmod(0o444)
        expect(page.locator("#locked")).to_contain_text("site.json is read-only")
        user.film.screen("locked")


def test_a_zone_is_drawn_on_the_level_that_is_shown(page, client, tmp_path):
    user, path = Installer(page), tmp_path / "site.json"
    save_scenes([scene_with(ROOM, cameras=CAMERAS, surfaces=(DECK, STAIRS))], path)
    with setup(tmp_path, client, path) as service:
        page.goto(f"http://{service.ready().address}/?view=setup")
        user.press("Deck")
        user.click((2, 2))
        expect(page.locator("#shape")).to_be_hidden()  # the room is beneath
        user.press("+ Region")
        user.click((1, 1), (3, 1), (3, 3), (1, 1))
        expect(page.locator("#zone-level select")).to_have_value("deck")
        user.press("+ Tripwire")
        user.click((8, 2.5), (8, 5.5))
        expect(page.locator("#shapes .row")).to_have_count(3)
        page.select_option("#zone-level select", "stairs")
        user.press("Room")
        expect(page.locator('#levels [aria-pressed="true"]')).to_have_text("Floor")
        user.press("Save")
        saved = until(lambda: (scene := load_scene(path)).tripwires and scene)
        assert [z.level for z in (*saved.regions, *saved.tripwires)] == [None, "deck", "stairs"]
        assert saved.surfaces == (DECK, STAIRS)


def test_a_suggested_mask_and_a_proposed_pose_are_accepted(page, client, tmp_path):
    """What the service would offer after an hour, or after a knock, is stood in for."""
    user, path = Installer(page), tmp_path / "site.json"
    save_scenes([scene_with(cameras=CAMERAS)], path)
    polygon = [[2.6, 1.6], [3.4, 1.6], [3.4, 2.4], [2.6, 2.4]]
    offer = {"category": "person", "position": [3, 2], "polygon": polygon}
    pose = {"translation": [9, 2.5, 3], "rotation": [-100, -60, -10]}
    proposal = {"camera": "east", "status": "good", "extrinsics": pose, "turn_deg": 8, "shift_m": 1}
    page.route("**/mask-offers*", lambda route: route.fulfill(json=[offer]))
    page.route("**/proposals*", lambda route: route.fulfill(json=[proposal]))
    with setup(tmp_path, client, path) as service:
        page.goto(f"http://{service.ready().address}/?view=setup")
        user.press("Mask it")
        expect(page.locator("#offers")).to_be_hidden()
        user.press("Cameras")
        user.film.screen("knocked")
        user.press("Use its new pose")
        saved = until(lambda: (scene := load_scene(path)).ignore and scene)
        assert saved.ignore[0] == pytest.approx(np.array(polygon))
        assert saved.cameras[0].position == pytest.approx(pose["translation"])
