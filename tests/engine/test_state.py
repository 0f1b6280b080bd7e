"""What lasts from step to step, and which stage may change it."""

import copy
import re

import numpy as np
import pytest

from floortrack import Pipeline, Tracker
from floortrack.evaluation.simulator.simulation import simulate
from floortrack.tracker.engine import tracker as engine

UNDECLARED = {"rects", "trials", "scratch", "cursors"}
STAGES = {
    name: stage
    for name, stage in vars(engine).items()
    if "Writes:" in (getattr(stage, "__doc__", "") or "")
}


@pytest.fixture(scope="module")
def films():
    """People with embeddings, vehicles, and people on two levels."""
    recordings = [
        simulate(name, seconds=6).recording for name in ("corridor", "forklifts", "atrium")
    ]
    return [(r.scene, [s.frames for s in Pipeline(r.scene).run(r.frames())]) for r in recordings]


def test_a_copy_of_the_state_is_all_that_a_tracker_needs_to_carry_on(films):
    for scene, steps in films:
        steady, restored = Tracker(scene), Tracker(scene)
        for frames in steps:
            restored._state = copy.deepcopy(steady._state)
            restored._labels._learned = restored._state.learned
            restored._labels._numbers, restored._labels.names = (
                steady._labels._numbers.copy(),
                steady._labels.names.copy(),
            )
            restored._take_scene()
            expected, found = steady.update(frames), restored.update(frames)
            assert found.ids == expected.ids
            np.testing.assert_array_equal(found.positions, expected.positions)
            np.testing.assert_array_equal(found.covariances, expected.covariances)
        assert len(expected) > 0


def test_a_deep_copy_of_a_tracker_has_arrays_of_its_own(films):
    scene, steps = films[0]
    tracker = Tracker(scene)
    for frames in steps[:20]:
        tracker.update(frames)
    twin = copy.deepcopy(tracker)
    expected = [tracker.update(frames) for frames in steps[20:]][-1]
    found = [twin.update(frames) for frames in steps[20:]][-1]
    np.testing.assert_array_equal(found.positions, expected.positions)


def test_each_stage_writes_only_what_it_declares(films, monkeypatch):
    written = {name: set() for name in STAGES}

    def watched(name, stage):
        def run(work, *arguments):
            before = {field: getattr(work, field).tobytes() for field in work}
            result = stage(work, *arguments)
            written[name] |= {f for f in work if getattr(work, f).tobytes() != before[f]}
            return result

        return run

    for name, stage in STAGES.items():
        monkeypatch.setattr(engine, name, watched(name, stage))
    for scene, steps in films:
        tracker = Tracker(scene)
        for frames in steps[:40]:
            tracker.update(frames)
    assert len(STAGES) >= 14 and written["associate"] >= {"tracks", "claims"}
    for name, stage in STAGES.items():
        declared = set(re.findall(r"\w+", stage.__doc__.partition("Writes:")[2]))
        assert written[name] - UNDECLARED <= declared, name
