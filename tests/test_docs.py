"""The examples in the docs run, and their links lead somewhere."""

import re
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("datasets/*.md")]


def run_example(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    names = {}
    exec(code, names)
    return names


def test_the_readme_example_follows_someone_walking_to_the_right(monkeypatch):
    (track,) = run_example("README.md", monkeypatch)["tracks"]
    # The box's foot is 90 px under the axis, which is 25 degrees down from 3 m up.
    toes = 3 / np.tan(np.radians(25) + np.arctan(90 / 900))
    assert track.position[1] == pytest.approx(toes + 0.15, abs=0.25)
    assert track.velocity[0] == pytest.approx(200 / 900 * np.hypot(toes, 2), abs=0.25)


def test_the_pipeline_example_takes_every_frame(monkeypatch):
    last = run_example("docs/python.md", monkeypatch)["step"].tracks
    assert (last.time, len(last)) == (0.9, 1)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], name
