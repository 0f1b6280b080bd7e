import asyncio
import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
from fastapi.testclient import TestClient

from floortrack.tracker.frame import Frame
from floortrack.tracker.service.web import feed
from floortrack.tracker.service.web.layout import coverage, layout, reach
from floortrack.tracker.service.web.projection import backdrop, camera_view
from tests.view.site import CAMERAS, camera_at
from tests.zones.made import DECK, START, scene_with, slab, tracks_at


def test_viewers_share_one_update_and_a_slow_one_skips_to_the_newest(site, monkeypatch):
    monkeypatch.setattr(feed, "MAX_PERIOD_S", 1e9)
    source = feed.ViewerFeed(lambda: site.scenes, site.state)

    async def watch(viewers, after):
        replies = await asyncio.gather(*(source.next("s", "", after) for _ in range(viewers)))
        (reply,) = set(replies)  # a second encoding would have another version
        return json.loads(reply)["floor"]

    site.show(tracks_at(0, {"a": (1, 2)}))
    assert site.looks == 0
    first = asyncio.run(watch(50, ""))
    for step in range(1, 100):
        site.show(tracks_at(step, {"a": (step, 2)}))
    second = asyncio.run(watch(50, first["version"]))
    assert [update["tracks"]["hundredths"]["x"] for update in (first, second)] == [[100], [9900]]
    assert first["layout_version"] == second["layout_version"]


def test_the_uncertainty_ellipse_has_the_covariances_axes(site):
    turn = np.array([[np.cos(0.5), -np.sin(0.5)], [np.sin(0.5), np.cos(0.5)]])
    covariance = turn @ np.diag([0.8**2, 0.2**2]) @ turn.T
    site.show(replace(tracks_at(0, {"a": (1, 2)}), covariances=covariance[None]))
    reply = TestClient(site.app(), base_url="http://localhost").get("/view/live").json()
    columns = reply["floor"]["tracks"]["hundredths"]
    assert [columns[name] for name in ("major", "minor", "tilt")] == [[80], [20], [50]]


def test_only_pictures_and_the_pages_own_files_are_served(site, tmp_path):
    user = TestClient(site.app(), base_url="http://localhost")
    for name, status in [("plan.PNG", 200), ("scene.json", 404)]:
        (tmp_path / name).write_bytes(b"content")
        site.load(replace(site.scenes[0], map_image=tmp_path / name, map_scale=10))
        assert user.get("/view/map?scene=s").status_code == status
    for path in (
        "static/..%2Faccess.py",
        "static/..",
        "layout?scene=x",
        "backdrop?scene=s&camera=x",
    ):
        assert user.get(f"/view/{path}").status_code == 404
    site.load()
    assert user.get("/view/live").json()["floor"] is None


@pytest.mark.parametrize(
    "camera",
    [
        CAMERAS[0],
        camera_at("level", (0, 0, 2), (10, 3, 2)),
        camera_at("down", (0, 0, 5), (0, 0, 0)),
        camera_at("barrel", (0, 0, 3), (4, 4, 0), 600, distortion=(-0.3, 0, 0, 0)),
        camera_at("fisheye", (0, 0, 3), (0, 0, 0), 200, distortion=(0, 0, 0, 0), fisheye=True),
        camera_at("map grid", (5e5, 5e6, 4), (5e5 + 5, 5e6, 0)),
    ],
    ids=lambda camera: camera.uid,
)
def test_coverage_is_the_floor_that_the_camera_sees(camera, site):
    offsets = np.random.default_rng(0).uniform(-0.7, 0.7, (4000, 2)) * reach(camera)
    xy = camera.position[:2] + offsets
    seen = camera.sees(np.column_stack([xy, np.zeros(len(xy))]))
    drawn = shapely.contains_xy(shapely.Polygon(coverage(camera)), *xy.T)
    assert (seen != drawn).sum() < 0.03 * seen.sum()
    scene = replace(site.scenes[0], cameras=(camera,))
    assert b"null" not in layout(scene).partition(b'"cameras"')[2]
    assert 4 <= len(backdrop(scene, camera)["grid"]) <= 130


def test_tracks_are_projected_as_they_were_when_the_frame_was_taken():
    south = CAMERAS[1]
    tracks = tracks_at(1, {"behind": (2, -9), "ahead": (3, 2), "aside": (40, 2)})
    tracks.velocities[1] = 2, 0, 0
    frame = Frame("south", START + 0.5, np.array([[600.0, 150, 680, 360]]))
    view = camera_view(south, frame, tracks)
    assert (view["rows"], view["boxes"]) == ([1], [[600, 150, 680, 360]])
    assert np.reshape(view["corners"], (8, 2))[:4].mean(axis=0) == pytest.approx((640, 360), abs=1)
    assert camera_view(south, frame, replace(tracks, time=START + 60))["boxes"] == []
    assert camera_view(south, frame, tracks_at(1, {}))["corners"] == []


def test_a_3d_detection_is_shown_by_its_centre():
    cuboid = np.array([[0, 0, 5, 1, 1, 1, *[np.nan] * 4]])
    frame = Frame("south", START, np.full((1, 4), np.nan), cuboids=cuboid)
    view = camera_view(CAMERAS[1], frame, tracks_at(0, {}))
    assert (view["boxes"], view["centres"]) == ([], [[640, 360]])


def test_coverage_by_level_leaves_out_what_a_level_hides():
    above, beneath = camera_at("a", (2, -6, 8), (2, 2, 0)), camera_at("b", (2, -6, 2.5), (2, 2, 0))
    cellar = camera_at("c", (21, 1, -0.5), (26, 5, -3))
    surfaces = DECK, slab("cellar", 20, 0, 30, 9, -3)
    drawn = json.loads(layout(scene_with(cameras=(above, beneath, cellar), surfaces=surfaces)))
    assert [level["id"] for level in drawn["levels"]] == ["cellar", "", "deck"]

    def levels_at(camera, x, y):
        inside = lambda ring: shapely.contains_xy(shapely.Polygon(ring), x, y)  # noqa: E731
        return {uid for uid, rings in camera["levels"].items() if sum(map(inside, rings)) % 2}

    high, low, lowest = drawn["cameras"]
    assert (levels_at(high, 2, 0.3), levels_at(high, 2, 3.5)) == ({"", "deck"}, {"deck"})
    assert levels_at(low, 2, 3.5) == {""}
    assert levels_at(lowest, 26, 5) == {"cellar"} == set(lowest["levels"])
