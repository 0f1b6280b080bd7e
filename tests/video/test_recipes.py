"""The manual's recipes, run on objects shaped like those of Ultralytics and supervision."""

import re
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from floortrack import Tracker
from floortrack.tracker.io.wire.decoder import Decoder
from tests.video.films import scene

MANUAL = (Path(__file__).parents[2] / "docs" / "video.md").read_text(encoding="utf-8")
ULTRALYTICS, SUPERVISION, MQTT = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
SITE = scene((1280, 960))
(U, FOOT), (_, HEAD) = SITE.cameras[0].project([[8, 0, 0], [8, 0, 1.7]])
XYXY, SCORES = np.float32([[U - 28, HEAD, U + 28, FOOT]]), np.float32([0.9])

FOUND = SimpleNamespace(
    xyxy=XYXY, confidence=SCORES, tracker_id=None, data={"class_name": np.array(["person"])}
)
BOXES = SimpleNamespace(xyxy=XYXY, conf=SCORES, cls=np.float32([0]), id=np.float32([4]))
RESULT = SimpleNamespace(
    names={0: "person"}, boxes=SimpleNamespace(cpu=lambda: SimpleNamespace(numpy=lambda: BOXES))
)


@pytest.mark.parametrize(
    ("recipe", "result"),
    [(ULTRALYTICS, RESULT), (SUPERVISION, FOUND)],
    ids=["ultralytics", "supervision"],
)
def test_in_process(recipe, result):
    names = {"tracker": Tracker(SITE), "results": {"a": result, "b": result}}
    for names["time"] in np.arange(0, 2, 0.1):
        exec(recipe, names)
    [track] = names["tracks"]
    assert track.category == "person"
    assert track.position == pytest.approx([8, 0, 0], abs=0.4)


def test_over_mqtt():
    sent, captured = {}, datetime(2026, 3, 1, 12, 0, 0, 250_000, UTC)
    client = SimpleNamespace(publish=sent.__setitem__)
    exec(MQTT, {"client": client, "camera": "a", "captured": captured, "found": FOUND})
    [frame] = Decoder(SITE).frames(sent["scenescape/data/camera/a"].encode())
    assert frame.time == captured.timestamp()
    assert frame.boxes == pytest.approx(XYXY)
