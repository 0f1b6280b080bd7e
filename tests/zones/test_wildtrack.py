import json

import pytest

from floortrack.calibration.scene.files import load_scene
from floortrack.calibration.scene.model import Tripwire
from floortrack.tracker.io.files.messages import read_messages
from floortrack.tracker.pipeline import Pipeline
from floortrack.tracker.zones.monitor import ZoneMonitor
from tests.zones.made import scene_with, tracks_at


def crossings(steps):
    zones = ZoneMonitor(scene_with(Tripwire("line", "Line", ((-1, 14), (8, 14)))))
    for tracks in steps:
        zones.update(tracks)
    zones.finish()
    (wire,) = zones.counts()["tripwires"]
    return wire["forward"], wire["backward"]


@pytest.mark.parametrize("name", ["wildtrack-annotated", "wildtrack-detector"])
def test_crossings_agree_with_the_truths(shared, name):
    folder = shared / "recordings" / name
    scene = load_scene(folder / "scene.json")
    steps = Pipeline(scene).run(read_messages(folder / "detections.jsonl", scene))
    tracked = crossings(step.tracks for step in steps)
    true = crossings(
        tracks_at(i / 2, {str(o["id"]): o["translation"] for o in json.loads(line)["objects"]})
        for i, line in enumerate((folder / "truth.jsonl").read_text().splitlines())
    )
    print(f"{name}: forward and backward {tracked} tracked, {true} true")
    assert sum(true) > 50
    assert tracked == pytest.approx(true, abs=3, rel=0.03)
