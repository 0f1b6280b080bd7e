import re
import shutil
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from floortrack.calibration.ground import Surface
from floortrack.calibration.scene.files import save_scenes
from floortrack.evaluation.recording import write_recording
from floortrack.evaluation.snapshots import Snapshot, encode_snapshot
from tests.evaluation import made
from tests.view.conftest import CHROMIUM_FLAGS

MARKUP = "</script><i>$a^$</i>"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def show(browser):
    """Opens r.html. The test fails if the page complains, or asks for anything else."""
    faults, contexts = [], []

    def show(width=1280, reduced_motion="reduce", **options):
        url, viewport = Path("r.html").resolve().as_uri(), {"width": width, "height": 800}
        contexts.append(
            browser.new_context(viewport=viewport, reduced_motion=reduced_motion, **options)
        )
        page = contexts[-1].new_page()
        page.set_default_timeout(120_000)
        page.on("request", lambda r: r.url.startswith((url, "data:")) or faults.append(r.url))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(url)
        return page

    yield show
    for context in contexts:
        context.close()
    assert faults == []


def write(name, snapshots):
    Path(name).write_bytes(b"\n".join(map(encode_snapshot, snapshots)))


def rows(page, table):
    return [text.split("\t")[1:] for text in page.locator(f"{table} tbody tr").all_inner_texts()]


def flawed():
    """A swap at frame 50, a miss in frames 70 to 74 and 90, and a ghost in 20 to 29."""
    for k, whole in enumerate(made.snapshots(ids=lambda k: "ab" if k < 50 else "ba")):
        tracks = dict(zip(whole.ids, whole.positions, strict=True))
        if 70 <= k < 75 or k == 90:
            del tracks["a"]
        if 20 <= k < 30:
            tracks["ghost"] = tracks["a"] + [0, 0.6, 0]
        yield Snapshot(
            whole.time, [*tracks], ["person"] * len(tracks), np.array([*tracks.values()])
        )


@pytest.fixture
def report(run):
    write("t.jsonl", flawed())
    return lambda options="": run(f"evaluate walk --tracks t.jsonl --report r.html {options}")


@pytest.mark.parametrize("options", ["", "--frames 15:95"])
def test_failures_are_listed_with_the_datasets_frames_and_times(report, show, options):
    report(options)
    page = show()
    assert rows(page, "#miss") == [
        ["2", "0.50", "7.00 to 7.50", "70 to 74", "a", "a", "4.00", "3.50", "4.00"],
        ["2", "0.10", "9.00 to 9.10", "90", "a", "a", "4.00", "4.50", "4.00"],
    ]
    assert rows(page, "#ghost") == [
        ["ghost", "1.00", "2.00 to 3.00", "20 to 29", "0.60", "1.00", "0.60"]
    ]
    assert rows(page, "#switch") == [
        ["1", "5.00", "50", "a", "b", "0.10", "2.50", "0.00"],
        ["2", "5.00", "50", "b", "a", "0.10", "2.50", "4.00"],
    ]
    plot = page.locator("#missed svg").bounding_box()
    bars = page.locator("#missed path.miss").bounding_box()
    start, end = (1.5, 9.5) if options else (0, 10)
    assert (bars["x"] - plot["x"]) / plot["width"] == pytest.approx(
        (7 - start) / (end - start), abs=0.02
    )
    assert bars["height"] > 0.8 * plot["height"]


def test_each_kind_of_failure_replays_with_the_cameras_boxes(report, show):
    report("--frames 15:95")
    page = show()
    for opener, title, frame, failure in [
        ("#miss button", "object 2 is missed", 70, "miss"),
        ("#ghost button", "track ghost is a ghost", 20, "ghost"),
        (".lane .switched", "object 1 switches from track a to b", 50, None),
    ]:
        page.locator(opener).first.click()
        expect(page.locator("#replay")).to_be_visible()
        expect(page.locator("#replay-title")).to_have_text(title)
        expect(page.locator("#replay-time")).to_contain_text(f"Frame {frame}, {frame / 10:.2f} s")
        for kind in ("miss", "ghost"):
            assert page.locator(f"#replay-floor circle.{kind}").count() == (kind == failure)
        assert page.locator("#replay-cameras figcaption").count() == 2
        for view in page.locator("#replay-cameras svg").all() if failure != "ghost" else ():
            expected = view.locator("rect.true").bounding_box()
            seen = [box.bounding_box() for box in view.locator(".detection").all()]
            assert any(box == pytest.approx(expected, abs=12) for box in seen)
        page.locator("#replay-step").fill("0")
        assert page.locator("#replay-floor :is(.miss, .ghost)").count() == 0
        page.keyboard.press("Escape")


def test_a_replay_plays_by_itself_until_it_is_paused(report, show):
    report()
    page = show(reduced_motion="no-preference")
    page.clock.install()
    page.clock.pause_at(4e9)
    page.locator("#miss button").first.click()
    expect(page.locator("#replay-play")).to_have_text("Pause")
    for step in (0, 5):
        assert page.locator("#replay-step").input_value() == str(step)
        if step:
            page.locator("#replay-play").click()
        page.clock.run_for(1100)
    assert page.locator("#replay-step").input_value() == "5"


def test_the_most_missed_object_leads_the_timeline_however_many_others_switch(run):
    def place(t):
        return [(0.1 * t, 3 * n, 0) for n in range(70)]

    write("walk/truth.jsonl", made.snapshots(place, lambda k: range(70), count=20))
    outputs = made.snapshots(
        lambda t: place(t)[:69], lambda k: range(k // 10, 69 + k // 10), count=20
    )
    write("t.jsonl", outputs)
    run("evaluate walk --tracks t.jsonl --report r.html")
    lanes = re.findall(r'class="lane"><span title="person (\d+)', Path("r.html").read_text("utf-8"))
    assert "69" in lanes[:2]


def test_users_text_stays_text(run, show):
    scene = made.recording().scene
    cameras = (*scene.cameras, replace(scene.cameras[0], uid="<i>$a^$<i>"))
    save_scenes([replace(scene, cameras=cameras)], "walk/scene.json")
    write("walk/truth.jsonl", made.snapshots(ids=lambda k: (MARKUP, 2), categories=['"><i>'] * 2))
    write("t.jsonl", made.snapshots(ids=lambda k: ("a" if k < 50 else f'"{MARKUP}\x1b', "b")))
    run("evaluate walk --tracks t.jsonl --report r.html")
    page = show()
    assert rows(page, "#switch")[0][:5] == [MARKUP, "5.00", "50", "a", f'"{MARKUP}\\x1b']
    page.locator("#switch button").click()
    expect(page.locator("#replay-title")).to_contain_text(f"object {MARKUP} switches")
    assert f"object {MARKUP}" in page.locator("#replay-floor text").all_text_contents()
    assert "<i>$a^$<i>" in page.locator("#replay-cameras figcaption").all_inner_texts()
    assert page.locator("i:not(.key i)").count() == 0


TEXTS = """scope => [...document.querySelectorAll(`${scope} *`)]
    .filter(e => e.checkVisibility() && [...e.childNodes].some(n => n.data?.trim()))
    .map(e => [parseFloat(getComputedStyle(e).fontSize) * (e.getScreenCTM?.().a ?? 1),
               e.closest(".plot") && e.getBoundingClientRect().toJSON()])"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_reads_on_a_phone_in_either_colour_scheme(report, show, scheme):
    report()
    page = show(390, color_scheme=scheme)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    paper = page.evaluate("getComputedStyle(document.querySelector('figure')).backgroundColor")
    assert all((int(value) < 60) == (scheme == "dark") for value in re.findall(r"\d+", paper))
    page.locator("#switch button").first.click()
    expect(page.locator("#replay-floor text").first).to_be_visible()
    texts = page.evaluate(TEXTS, "body")
    assert min(size for size, _ in texts) > 11
    labels = [box for _, box in texts if box]
    assert len(labels) > 80
    for a, b in combinations(labels, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) < 2


def test_a_suites_page_has_every_gate_and_each_failures_own_report(run, show):
    write("t.jsonl", flawed())
    gates = [
        {"name": "good", "tracks": "walk/truth.jsonl", "at_least": {"HOTA": 99}},
        {"name": MARKUP, "tracks": "t.jsonl", "at_most": {"switches": 1}},
        {"name": "late", "tracks": "t.jsonl", "frames": "80:", "at_most": {"missed": 0}},
        {"name": "shaken", "tracker": "baseline", "shake": 2, "at_least": {"HOTA": 101}},
        {"name": "typo", "dataset": "wakl", "at_least": {"HOTA": 1}},
    ]
    made.write(Path("suite.yaml"), {"gates": [{"dataset": "walk"} | gate for gate in gates]})
    for _ in ("and replaces its own page", ""):
        run("evaluate suite.yaml --jobs 1 --report r.html", status=1)
    page = show(390)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator("#gates h3").all_inner_texts() == [MARKUP, "late", "shaken", "typo", "good"]
    assert page.locator(".result").all_inner_texts() == [*["failed"] * 3, "error", "passed"]
    assert "switches is 2, wanted <= 1" in page.locator("#gates").inner_text()
    assert page.locator("article").count() == 3
    assert "worst run" in page.locator("#gate-3").inner_text()
    page.locator("#gate-2 [data-replay]").first.click()
    expect(page.locator("#replay-time")).to_contain_text("Frame 90")


def test_a_track_on_the_wrong_level_is_listed_and_replayed(run, show):
    scene = made.recording().scene
    deck = Surface("deck", "Deck", ((-1, 3, 2.5), (6, 3, 2.5), (6, 5, 2.5), (-1, 5, 2.5)))
    save_scenes([replace(scene, surfaces=(deck,))], "walk/scene.json")
    for name, frames in (("walk/truth.jsonl", ()), ("t.jsonl", range(30, 42))):
        snapshots = made.snapshots()
        for k, snapshot in enumerate(snapshots):
            snapshot.positions[1, 2] = 2.5 * (k not in frames)
        write(name, snapshots)
    printed = run("evaluate walk --tracks t.jsonl --report r.html")
    assert re.search(r"Longest on the wrong level \(s\) +1.20", printed)
    page = show()
    assert page.locator("#score-wrong_level_s dd").inner_text().strip() == "1.20 s"
    assert rows(page, "#level")[0][:6] == ["2", "1.20", "3.00 to 4.20", "30 to 41", "2", "-2.50"]
    page.locator("#level button").click()
    expect(page.locator("#replay-floor text")).to_have_text(["object 2, z 2.5", "track 2, z 0.0"])


def test_the_page_of_a_long_and_bad_run_stays_small(run):
    rng = np.random.default_rng(0)
    truth = made.snapshots(lambda t: made.walkers(5 * np.sin(t / 5)), count=6000)
    write_recording(made.recording(truth[::50]), Path("long"))
    write("long/truth.jsonl", truth)
    noisy = (replace(s, positions=s.positions + rng.normal(0, 0.8, (2, 3))) for s in truth)
    write("t.jsonl", (replace(s, ids=[k // 3, -1 - k // 3]) for k, s in enumerate(noisy)))
    run("evaluate long --tracks t.jsonl --report r.html")
    text = Path("r.html").read_text("utf-8")
    assert len(text) < 2_000_000
    assert text.count("<button data-replay") == 240 and "Only the first have a replay" in text


def test_replays_stop_at_their_budget_but_each_kind_has_its_first(report, show, monkeypatch):
    report()
    sizes = [len(clip) for clip in re.findall(r'"H4sI[^"]*"', Path("r.html").read_text("utf-8"))]
    monkeypatch.setattr("floortrack.evaluation.report.clips.MOST_BYTES", sum(sizes[:3]) - 99)
    report()
    page = show()
    assert [page.locator(f"#{kind} button").count() for kind in ("miss", "ghost", "switch")] == [
        1
    ] * 3


def test_a_report_of_one_frame_and_no_track_warns_of_its_jitter(run):
    write("t.jsonl", made.snapshots(lambda t: np.empty((0, 3)), lambda k: ()))
    run("evaluate walk --tracks t.jsonl --report r.html --frames :1")
    assert "too little to call the tracks smooth" in Path("r.html").read_text(encoding="utf-8")
