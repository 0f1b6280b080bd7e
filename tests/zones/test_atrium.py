"""From the simulator through `track` to zones that lie above one another."""

import json
from collections import Counter

import pytest
import shapely

from floortrack.cli.track import track
from floortrack.evaluation.past import made_up
from floortrack.evaluation.simulator.simulation import simulate

HEIGHTS = {"arcade": 0, "gallery": 3, "stage": 0.6}


@pytest.mark.parametrize("smooth", [False, True])
def test_each_region_holds_those_of_its_own_level(tmp_path, smooth):
    atrium, events = simulate("atrium", 1, seconds=30), tmp_path / "events.jsonl"
    atrium.write(tmp_path)
    files = tmp_path / "scene.json", [str(tmp_path / "detections.jsonl")]
    track(*files, tmp_path / "tracks.jsonl", events=events, smooth=smooth)

    counted = Counter()
    for event in map(json.loads, events.read_text().splitlines()):
        if region := event.get("region_id"):
            counted[region] += sum(leaver["dwell"] for leaver in event["exited"])
            for occupant in event["objects"]:
                assert occupant["translation"][2] == pytest.approx(HEIGHTS[region], abs=0.5)

    spent = Counter()
    for truth in atrium.truth():
        for region in atrium.scene.regions:
            own = truth.positions[abs(truth.positions[:, 2] - HEIGHTS[region.uid]) < 0.5]
            inside = shapely.contains_xy(shapely.Polygon(region.points), own[:, :2])
            spent[region.uid] += inside.sum() / atrium.scenario.fps
    assert min(spent["arcade"], spent["gallery"]) > 30
    assert counted == pytest.approx(spent, rel=0.15, abs=3)


def test_the_demo_makes_up_heat_for_each_level():
    [piece] = made_up(simulate("atrium", seconds=2).recording, range(30, 31), (1,) * 24)
    assert piece.heat.layers.keys() == {"", "mezzanine"}
