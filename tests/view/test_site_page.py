"""A whole site on the page of a real service."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from benchmarks.mosquitto import PROGRAM, Mosquitto
from floortrack.calibration.ground import Surface
from floortrack.calibration.scene.files import save_scenes
from floortrack.calibration.scene.model import Region
from floortrack.tracker.io.wire.camera_messages import encode_frame
from floortrack.tracker.service.mqtt.connection import Connection
from tests.service.rig import Serve, until
from tests.site.corridor import EAST, WEST
from tests.stream.hall import view


@pytest.mark.skipif(not PROGRAM, reason="mosquitto is not installed")
def test_the_site_shows_each_person_once_with_all_cameras_zones_and_levels(page, tmp_path):
    from playwright.sync_api import expect

    room = Region("room", "Room", ((-1, -3), (1, -3), (1, 3), (-1, 3)))
    loft = Surface("loft", "Loft", ((12, -2, 3), (15, -2, 3), (15, 2, 3), (12, 2, 3)))
    scenes = [replace(scene, regions=(room,), surfaces=(loft,)) for scene in (EAST, WEST)]
    save_scenes(scenes, tmp_path / "site.json")
    frames = (
        view(camera, step / 10, lambda t: np.array([(0, -1), (0.3, 1), (-6, 0)]))
        for step in count()
        for camera in EAST.cameras + WEST.cameras
    )
    with (
        Mosquitto(tmp_path) as server,
        Serve(tmp_path, tmp_path / "site.json", "--broker", server.broker) as service,
        Connection(server.broker) as cameras,
    ):

        def shows(total):
            for frame in (next(frames) for _ in range(4)):
                cameras.publish(f"scenescape/data/camera/{frame.camera}", encode_frame(frame))
            return page.locator("#total").text_content() == total

        page.goto(f"http://{service.ready().address}/")
        until(lambda: shows("2"))
        page.select_option("#scenes", label="depot (whole site)")
        until(lambda: shows("3"))
        expect(page.locator("#cameras .row")).to_have_count(4)
        expect(page.locator("#regions .name")).to_have_text(["East: Room", "West: Room"])
        expect(page.locator("#levels button")).to_have_count(2)
        page.click("#cameras .row >> nth=2")
        until(lambda: shows("3") and page.locator("#detected").text_content() == "Detections: 3")
        assert page.locator('[data-view="history"]').get_attribute("href") == "?view=history"
