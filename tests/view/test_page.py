"""The page in headless Chromium."""

import re
from dataclasses import replace
from urllib.parse import quote

import numpy as np
import pytest
from fastapi.responses import HTMLResponse
from PIL import Image

from floortrack.tracker.frame import Frame
from floortrack.tracker.service.web.state import Problem, ServiceState
from tests.view.film import Film
from tests.view.site import CAMERAS, camera_at
from tests.zones.made import DECK, DOOR, ROOM, STAIRS, START, scene_with, tracks_at

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = '<img src=x onerror="document.title=1">'
ON_SCREEN = "async (point) => (await import('/view/static/main.js')).view.toScreen(point)"
SHORTENED = """async (names) => {
  const { shorten } = await import('/view/static/canvas.js');
  return names.map((name) => shorten(name, names));
}"""
NOTE_TEXTS = """window.texts = {};
CanvasRenderingContext2D.prototype.fillText = (text, ...place) => (window.texts[text] = place);"""
PIXEL = """async ([canvas, point]) => {
  await new Promise(requestAnimationFrame);
  const [x, y] = (await import('/view/static/main.js')).view.toScreen(point);
  return [...document.querySelector(canvas).getContext('2d').getImageData(x, y, 1, 1).data];
}"""


def on_screen(page, point):
    """Where a point on the floor is in the window."""
    box = page.locator("#floor").bounding_box()
    return np.add(page.evaluate(ON_SCREEN, list(point)), (box["x"], box["y"]), dtype=float)


def wait_for_pixel(page, canvas, point, wanted):
    assert any(wanted(*page.evaluate(PIXEL, [canvas, list(point)])) for _ in range(1000))


def test_from_no_data_to_live_to_silent_to_disconnected_and_back(page, site, serve):
    url, stop = serve(site.app())
    page.goto(url)
    expect(page.locator("#notice")).to_contain_text("No data yet")
    expect(page.locator("#cameras .name")).to_have_text(["east", "south"])

    site.health = {"east": {"status": "ok", "rate": 15, "lag_s": 0.02}, "south": {"status": "idle"}}
    site.show(tracks_at(0, {"a": (1, -1), "b": (6, 3)}))
    site.show(tracks_at(1, {"a": (1, 1), "b": (6, 3)}))
    expect(page.locator("#status")).to_have_text("Live")
    expect(page.locator("#notice")).to_be_hidden()
    expect(page.locator("#total")).to_have_text("2")
    expect(page.locator("#regions .value")).to_have_text("1")
    expect(page.locator("#tripwires .value")).to_have_text("↓ 0 ↑ 1")
    expect(page.locator("#cameras .value")).to_have_text(["Live", "Idle"])
    expect(page.locator("#cameras .detail").first).to_have_text("15.0 fps · lag 20 ms")
    wait_for_pixel(page, "#floor", (6, 3), lambda r, g, b, a: a == 255)
    page.mouse.click(*on_screen(page, (6, 3)))
    expect(page.locator("#track")).to_contain_text("6.00, 3.00, 0.00 m")

    site.tracks = None
    expect(page.locator("#notice")).to_contain_text("fallen silent")
    wait_for_pixel(page, "#floor", (6, 3), lambda r, g, b, a: a == 0)
    stop()
    expect(page.locator("#status")).to_have_text("Disconnected")
    site.show(tracks_at(2, {"c": (1, 1)}))
    serve(site.app(), port=int(url.rpartition(":")[2]))
    expect(page.locator("#total")).to_have_text("1")
    expect(page.locator("#status")).to_have_text("Live")


def test_one_level_is_shown_at_a_time(page, site, serve):
    page.goto(serve(site.app())[0])
    expect(page.locator("#cameras .name")).to_have_count(2)
    expect(page.locator("#levels")).to_be_hidden()
    gallery = replace(ROOM, uid="gallery", name="Gallery", level="deck")
    cameras = camera_at("low", (2, -5, 2.5), (2, 2, 0)), camera_at("high", (0, 0, 5), (2, 2, 3))
    surfaces = replace(DECK, name=MARKUP), STAIRS
    site.load(scene_with(ROOM, gallery, cameras=cameras, surfaces=surfaces))
    site.show(tracks_at(0, {"a": (1, 3, 0), "b": (3, 1, 3), "c": (3, 3, 3)}))
    expect(page.locator("#levels button")).to_have_text(["Floor1", f"{MARKUP}2"])
    expect(page.locator("#regions .value")).to_have_text(["1", "2"])
    wait_for_pixel(page, "#floor", (1, 3), lambda r, g, b, a: a == 255)
    wait_for_pixel(page, "#floor", (3, 1), lambda r, g, b, a: a == 0)

    page.locator("#levels button").last.click()
    page.reload()
    wait_for_pixel(page, "#floor", (3, 1), lambda r, g, b, a: a == 255)
    wait_for_pixel(page, "#floor", (1, 3), lambda r, g, b, a: a == 0)
    page.evaluate(NOTE_TEXTS + "0")
    page.wait_for_function("() => 'Gallery' in texts && 'high' in texts")
    assert "Room" not in page.evaluate("texts")

    page.mouse.click(*on_screen(page, (3, 1)))
    expect(page.locator("#track")).to_contain_text(f"Level{MARKUP}")
    site.show(tracks_at(9, {"b": (10, 4, 0.5), "c": (3, 3, 3)}))
    expect(page.locator('#levels [aria-pressed="true"]')).to_have_text("Floor1")
    page.get_by_role("button", name="low").click()
    expect(page.locator("#projected")).to_have_text("Projected tracks: 0")


def test_selecting_a_camera_and_switching_scenes(page, site, serve):
    site.load(site.scenes[0], scene_with(uid="yard", name="Yard", cameras=CAMERAS[:1]))
    site.show(tracks_at(0, {"a": (2, 2), "b": (2, -9)}))
    site.frames["south"] = Frame("south", START, np.array([[600.0, 150, 680, 360], [9, 9, 50, 99]]))
    page.goto(serve(site.app())[0])
    expect(page.locator("#total")).to_have_text("2")
    page.mouse.click(*on_screen(page, (2, -5)))
    for _ in range(2):  # the choice is in the address, so it survives a reload
        expect(page.locator("#camera h2")).to_have_text("south")
        expect(page.locator(".legend span")).to_have_text(
            ["Detections: 2", "Projected tracks: 1", "Floor grid: 1 m"]
        )
        page.reload()
    page.get_by_role("button", name="east").click()
    expect(page.locator("#camera h2")).to_have_text("east")

    page.select_option("#scenes", label="Yard")
    expect(page).to_have_title("Yard · floortrack")
    expect(page.locator("#camera")).to_be_hidden()
    expect(page.locator("#regions")).to_be_hidden()
    site.load(scene_with(ROOM, uid="yard", name="Yard", cameras=CAMERAS))
    expect(page.locator("#regions .name")).to_have_text("Room")


def test_map_heat_pan_zoom_and_theme(page, site, serve, tmp_path):
    plan = Image.new("RGB", (80, 60), "white")
    plan.paste("red", (0, 40, 20, 60))  # the bottom left is the world's origin
    plan.save(tmp_path / "plan.png")
    site.load(scene_with(cameras=CAMERAS, map_image=tmp_path / "plan.png", map_scale=10))
    page.goto(serve(site.app())[0])
    for step, x in enumerate([3, 3, 7]):
        site.show(tracks_at(20 * step, {f"t{i}": (x, 4) for i in range(step + 1)}))
        expect(page.locator("#total")).to_have_text(str(step + 1))
    wait_for_pixel(page, "#plan", (1.5, 1.5), lambda r, g, b, a: r > 200 and g < 60)
    wait_for_pixel(page, "#plan", (1.5, 4.5), lambda r, g, b, a: g > 200)
    page.get_by_role("button", name="Trails").click()
    wait_for_pixel(page, "#floor", (3.1, 3.9), lambda r, g, b, a: a == 0)
    page.get_by_role("button", name="Heat map").click()
    wait_for_pixel(page, "#floor", (3.1, 3.9), lambda r, g, b, a: a > 100 and r > b)

    home = on_screen(page, (4, 2)).round()
    page.mouse.move(*home)
    page.mouse.down()
    page.mouse.move(home[0] + 80, home[1] - 30)
    page.mouse.up()
    assert on_screen(page, (4, 2)) == pytest.approx(np.add(home, (80, -30)), abs=1)
    scale = page.locator("#scale").text_content()
    page.mouse.wheel(0, -600)
    expect(page.locator("#scale")).not_to_have_text(scale)
    assert on_screen(page, (4, 2)) == pytest.approx(np.add(home, (80, -30)), abs=3)
    page.keyboard.press("0")
    assert on_screen(page, (4, 2)) == pytest.approx(home, abs=1)

    page.locator("#theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(12, 16, 22)")


def test_a_crowd_and_hostile_names_on_a_phone(page, site, serve):
    name = MARKUP * 3
    zones = replace(ROOM, name=name), replace(DOOR, name=name)
    site.load(scene_with(*zones, name=name, cameras=(replace(CAMERAS[0], name=name),)))
    places = dict(enumerate(np.random.default_rng(0).uniform(0.5, 3.5, (1000, 2))))
    site.show(tracks_at(0, {f"{MARKUP}{i}": xy for i, xy in places.items()}, name))
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(serve(site.app())[0])
    expect(page.locator("#regions .value")).to_have_text("1000")
    page.locator("#cameras .row").click()
    expect(page.locator("#projected")).to_have_text("Projected tracks: 1000")
    expect(page.locator(".picture")).to_be_in_viewport()
    expect(page.locator(".name, #camera h2, option")).to_have_text([name] * 5)
    expect(page.locator("#categories")).to_have_text(f"{name} 1,000")
    assert page.locator("img").count() == 1  # the logo
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_faulty_camera_is_noticed_among_many_zones_and_says_why(page, site, serve):
    name = "Ground floor, fresh produce, north aisle {}"
    square = np.array(ROOM.points) / 2
    zones = [
        replace(ROOM, uid=f"r{n}", name=name.format(n), points=outline)
        for n in range(10)
        if (outline := tuple(map(tuple, (square + 2.2 * np.array([n % 4, -(n // 4)])).tolist())))
    ]
    site.load(scene_with(*zones, DOOR, cameras=CAMERAS))
    late = {"status": "late", "lag_s": 2.5, "detail": "its frames come 2.5 s after the others'"}
    site.health = {"east": {"status": "ok"}, "south": late | {"name": "south"}}
    places = {"a": (1, 1), "b": (0.5, 1.4), "c": (1.5, 0.6)}
    site.show(tracks_at(0, places, ["person", "person", "trolley"]))
    page.goto(serve(site.app())[0])
    expect(page.locator("#status")).to_have_text("Live · 1 camera late")
    expect(page.locator("#regions .detail").first).to_contain_text("2 person · 1 trolley")
    expect(south := page.get_by_role("button", name="south")).to_be_in_viewport(ratio=1)
    expect(south).to_contain_text("lag 2.5 s")
    names = [zone.name for zone in zones]
    assert len(set(page.evaluate(SHORTENED, names))) == 10
    assert page.locator(".name").evaluate_all(
        "all => all.every(e => e.scrollWidth <= e.clientWidth)"
    )
    Film(page).screen("many")
    south.click()
    Film(page).screen("late")
    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.get_by_text("Its frames come 2.5 s after the others'.")).to_be_visible()


def test_no_label_lies_under_a_control_or_a_camera(page, site, serve):
    page.add_init_script(NOTE_TEXTS)
    site.load(scene_with(ROOM, cameras=(camera_at("east", (2, 4, 3), (2, 0, 0)),)))
    page.goto(serve(site.app())[0] + "/?at=7_-2.1_50")
    expect(page.locator("#regions .name")).to_have_text("Room")
    floor, layers = (page.locator(part).bounding_box() for part in ("#floor", "#layers"))
    wanted = on_screen(page, (2, 4)) - (floor["x"], floor["y"])
    assert 12 < wanted[0] < layers["width"] and 12 < wanted[1] < layers["height"]
    page.wait_for_function("() => window.texts.Room && window.texts.east")
    for name in ("Room", "east"):
        assert page.evaluate("window.texts")[name][1] - 10 > 12 + layers["height"]


def test_problems_a_missing_scene_and_a_stopping_service(page, site, serve):
    here, yard = site.scenes[0], scene_with(uid="yard", name="Yard", cameras=CAMERAS)
    site.load(yard)
    page.goto(serve(site.app())[0] + "/?scene=s")
    expect(page.locator("#status")).to_have_text("Scene missing")
    Film(page).screen("missing")
    site.load(here, yard)
    site.service = ServiceState([Problem("No broker", "it is down"), Problem("X", "x", "yard")])
    expect(page).to_have_title("Site · floortrack")
    expect(page.locator("#notice")).to_have_text("No brokerIt is down.")
    site.health = {uid: {"status": "ok"} for uid in ("east", "south")}
    site.show(tracks_at(0, {"a": (6, 3)}))
    expect(page.locator("#total")).to_have_text("1")
    expect(page.locator("#status")).to_have_text("No broker")
    expect(page.locator("#problem")).to_have_text("No broker. It is down.")

    site.service, site.tracks = ServiceState(stopping=True), None
    expect(page.locator("#status")).to_have_text("Disconnected")
    expect(page.locator("#cameras .value")).to_have_text(["Unknown"] * 2)
    expect(page.locator("#floor")).to_have_css("filter", "grayscale(1)")
    wait_for_pixel(page, "#floor", (6, 3), lambda r, g, b, a: a == 255)
    Film(page).screen("stopped")


def test_keys_select_tracks_and_the_address_keeps_the_view(page, site, serve):
    site.show(tracks_at(0, {"b": (2, 2), "a": (1, 3)}))
    page.goto(serve(site.app())[0])
    expect(page.locator("#total")).to_have_text("2")
    for key, track in zip("nnnp", "abab", strict=True):
        page.keyboard.press(key)
        expect(page.locator("#track dd").first).to_have_text(track)
    page.keyboard.press("Escape")
    expect(page.locator("#track")).to_be_hidden()
    page.locator("#zoom-in").click()
    page.locator("#floor").press("ArrowLeft")
    expect(page).to_have_url(re.compile("at="))
    place = on_screen(page, (4, 4))
    page.reload()
    expect(page.locator("#total")).to_have_text("2")
    assert on_screen(page, (4, 4)) == pytest.approx(place, abs=1)


def test_a_link_with_any_token_signs_in_and_the_button_signs_out(page, site, serve):
    token = '50%41#a"%zz'
    site.service = ServiceState(token=True)
    url, _ = serve(site.app(token=token))
    for written in (token, quote(token)):
        page.goto(f"{url}/#token={written}")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Access token")).to_be_visible()
    page.goto(f"{url}/docs")
    expect(page.get_by_label("Access token")).to_be_visible()


def test_signing_in_by_form_and_by_link(page, site, serve):
    token = "a+b/c=&d"
    url, _ = serve(site.app(token=token))
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(url)
    for typed in ("wrong", token):
        expect(page.get_by_role("heading")).to_have_text("floortrack")
        page.get_by_label("Access token").fill(typed)
        page.keyboard.press("Enter")
        expect(
            page.get_by_text("No data yet" if typed == token else "not the token").first
        ).to_be_visible()

    page.context.clear_cookies()
    expect(page.get_by_label("Access token")).to_be_visible()
    page.goto(f"{url}/#token={quote(token, safe='+/=')}")
    expect(page.locator("#status")).to_have_text("No data yet")
    assert not [address for address in [*asked, page.url] if "b/c" in address]


def test_another_sites_page_gets_nothing(page, site, serve):
    url, _ = serve(site.app())
    other, _ = serve(HTMLResponse("<title>Elsewhere</title>"))
    page.goto(other)
    attempt = "([url, mode]) => fetch(url, {mode}).then(() => 'read', () => 'refused')"
    for mode in ("cors", "no-cors"):
        assert page.evaluate(attempt, [f"{url}/view/live", mode]) == "refused"
    assert site.looks == 0
