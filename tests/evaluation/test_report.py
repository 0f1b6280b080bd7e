import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from floortrack.calibration.scene.files import save_scenes
from floortrack.evaluation.snapshots import encode_snapshot
from tests.evaluation import made

MARKUP = "<i>$a^$</i>"


def write(name, snapshots):
    Path(name).write_bytes(b"\n".join(map(encode_snapshot, snapshots)))


def test_the_page_shows_every_switch_and_needs_nothing_else(run):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    scene = made.recording().scene
    overhead = replace(scene.cameras[0], uid="<i>$a^$<i>", position=np.array([2.0, 2, 5]))
    cameras = (*scene.cameras, overhead)
    save_scenes([replace(scene, cameras=cameras)], "walk/scene.json")
    write("walk/truth.jsonl", made.snapshots(ids=lambda k: (MARKUP, 2)))
    write("t.jsonl", made.snapshots(ids=lambda k: "ab" if k < 50 else "ba")[5:])
    run("evaluate walk --tracks t.jsonl --report r.html")

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_default_timeout(120_000)
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(Path("r.html").resolve().as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert complaints == []
        assert page.locator("#score-switches dd").inner_text().strip() == "2"
        assert page.locator("figure > svg").count() == 8
        assert page.locator(".lane b.missed").count() == 2
        marks = page.locator(".lane b.switch").evaluate_all("all => all.map(b => b.style.left)")
        assert marks == ["50%", "50%"]
        assert page.locator("#switches tbody th").all_inner_texts() == [MARKUP, "2"]
        assert "<i>$a^$<i>" in page.locator("#paths").text_content()
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_report_of_one_frame_and_no_track_warns_of_its_jitter(run):
    write("t.jsonl", made.snapshots(lambda t: np.empty((0, 3)), lambda k: ()))
    run("evaluate walk --tracks t.jsonl --report r.html --frames :1")
    assert "too little to call the tracks smooth" in Path("r.html").read_text(encoding="utf-8")
