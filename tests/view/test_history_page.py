"""The history view in headless Chromium, over a real store."""

import re
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest
from fastapi import FastAPI

from floortrack.tracker.service.web.history import history_routes, playback_routes
from floortrack.tracker.service.web.routes import view_router
from floortrack.tracker.service.web.state import Problem, ServiceState
from floortrack.tracker.store.database import open_store
from tests.store.made import record, steps, walk
from tests.view.site import CAMERAS
from tests.zones.made import DECK, DOOR, ROOM, scene_with

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = '<img src=x onerror="document.title=1">'
SCENE = scene_with(replace(ROOM, name=MARKUP), DOOR, cameras=CAMERAS, time_zone="Asia/Tokyo")
PAINTED = """async (point) => {
  const [x, y] = (await import('/view/static/history.js')).floor.view.toScreen(point);
  return document.querySelector('#floor').getContext('2d').getImageData(x, y, 1, 1).data[3] > 100;
}"""


@contextmanager
def history_app(site, folder):
    with closing(open_store(folder)) as store:
        app = FastAPI()
        app.include_router(view_router(lambda: site.scenes, site.state, lambda: site.service))
        app.include_router(history_routes(store), prefix="/api")
        app.include_router(playback_routes(store))
        app.get("/api/scenes")(lambda: [{"uid": "s", "name": "Site"}])
        app.get("/api/health")(lambda: {"problems": [p._asdict() for p in site.service.problems]})
        yield app


@pytest.fixture
def url(site, serve, tmp_path):
    """From 09:00 in Tokyo: ten minutes, five without data, and five more."""
    record(tmp_path, steps(0, 601) + steps(900, 1201, walk), SCENE, keep_paths=1)
    site.load(SCENE)
    with history_app(site, tmp_path) as app:
        yield serve(app)[0]


def point_at(page, chart, share):
    box = page.locator(f"{chart} .u-over").bounding_box()
    return box["x"] + share * box["width"], box["y"] + box["height"] / 2


def wait_until_painted(page, point):
    assert any(page.evaluate(PAINTED, list(point)) for _ in range(2000))


def test_each_level_has_its_own_heat_and_paths(page, site, serve, tmp_path):
    site.load(scene_with(cameras=CAMERAS, surfaces=(DECK,)))
    places = {"below": (0.6, 0.6, 0), "above": (3.6, 3.6, 3)}
    record(tmp_path, steps(0, 60, lambda _: places), site.scenes[0], keep_paths=1)
    with history_app(site, tmp_path) as app:
        page.goto(serve(app)[0] + "/?view=history")
        for mode in ("Heat map", "Playback"):
            for level, shown, hidden in ("Floor", *places), ("Deck", *reversed(places)):
                expect(page.locator("#show-paths")).to_be_enabled()
                page.get_by_role("button", name=mode).click()
                page.get_by_title(f"{level}, at").click()
                wait_until_painted(page, places[shown])
                assert not page.evaluate(PAINTED, list(places[hidden]))
        page.reload()
        expect(page.locator('#levels [aria-pressed="true"]')).to_have_text("Deck1")


def test_charts_totals_and_heat(page, url):
    page.goto(url)
    page.get_by_role("link", name="History").click()
    expect(page.locator("#time-zone")).to_have_text("Times in Asia/Tokyo")
    expect(page.locator("#regions .value")).to_have_text("30")
    expect(page.locator("#regions .name")).to_have_text(MARKUP)
    expect(page.locator("#outages .detail").first).to_contain_text("09:10")
    expect(page.locator("#heat-key")).to_contain_text("or more")
    wait_until_painted(page, (2.1, 2.1))

    page.fill("#from", "2026-01-01T09:00")
    page.fill("#to", "2026-01-01T09:20")
    expect(page.locator("#by")).to_have_value("minute")
    page.locator("#regions .row").click()
    expect(page.locator("#footfall h2")).to_have_text(f"Footfall · {MARKUP}")
    page.mouse.move(*point_at(page, "#footfall", 0.125))
    expect(page.locator("#footfall .u-value")).to_have_text(["Thu 1 Jan, 09:02", "2", "2"])
    expect(page.locator("#occupancy .u-value").last).to_have_text("0.4")
    page.mouse.move(*point_at(page, "#footfall", 0.625))
    expect(page.locator("#footfall .u-value")).to_have_text(
        ["Thu 1 Jan, 09:12, no data", *["\N{EN DASH}"] * 2]
    )

    page.mouse.down()
    page.mouse.move(*point_at(page, "#footfall", 0.675), steps=4)
    page.mouse.up()
    expect(page.locator("#to")).to_have_value("2026-01-01T09:14")
    expect(page.locator("#regions .detail")).to_have_text("No data")
    page.go_back()
    expect(page.locator("#regions .value")).to_have_text("30")
    with page.expect_download() as download:
        page.click("#csv")
    assert len(download.value.path().read_text().splitlines()) == 1 + 3 * 20


def test_playback_and_the_link_to_a_moment(page, url):
    page.goto(f"{url}/?view=history")
    page.click("#show-paths")
    page.fill("#moment", "2026-01-01T09:05:20")
    wait_until_painted(page, (6.1, 2.1))
    expect(page.locator("#link")).to_have_attribute(
        "href", re.compile("at=2026-01-01T00%3A05%3A20")
    )
    page.goto(f"{url}/{page.locator('#link').get_attribute('href')}")
    expect(page.locator("#moment")).to_have_value("2026-01-01T09:05:20")
    expect(page.locator("#present")).to_have_text("1 tracked")
    page.select_option("#speed", "10")
    page.click("#play")
    expect(page.locator("#moment")).to_have_value(re.compile("T09:0[6-9]"))
    page.click("#play")
    page.fill("#slider", str(1_767_225_600 + 700))
    expect(page.locator("#notice")).to_contain_text("No paths are kept of this moment")


def test_a_failing_store_and_a_standby_show(page, url, site):
    site.more = {"standby": True}
    site.service = ServiceState(
        [Problem("Store failing", "cannot use the store at /data: disk is full")]
    )
    page.goto(url)
    expect(page.locator("#status")).to_have_text("Store failing")
    expect(page.locator("#notice")).to_contain_text("Standing by")
    expect(page.locator("#problem")).to_contain_text("disk is full")
    page.goto(f"{url}/?view=history")
    expect(page.locator("#problem")).to_contain_text("disk is full")
    page.goto(f"{url}/?view=history&from=soon")
    expect(page.locator("#problem")).to_contain_text("write 2026-04-07")
