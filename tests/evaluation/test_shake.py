"""Means over runs that each lack a few boxes."""

import numpy as np
import pytest

from floortrack.evaluation import selection
from floortrack.evaluation.readers import open_dataset
from floortrack.evaluation.run import Case, evaluate
from floortrack.evaluation.scores import mean_and_worst


def test_two_per_cent_of_the_boxes_go_with_all_that_belongs_to_them():
    whole = open_dataset("corridor", 1, {"seconds": 30})
    pairs = list(zip(whole.frames(), selection.shaken(whole, 0).frames(), strict=True))
    before, after = np.sum([(len(a.boxes), len(b.boxes)) for a, b in pairs], axis=0)
    assert after / before == pytest.approx(0.98, abs=0.01)
    for full, shaken in pairs:
        kept = np.isin(full.boxes[:, 0], shaken.boxes[:, 0])
        if len(full.boxes) > len(shaken.boxes):
            np.testing.assert_array_equal(shaken.embeddings, full.embeddings[kept])


def test_the_worst_is_the_lowest_score_and_the_highest_count():
    runs = [
        {"HOTA": hota, "switches": switches, "error_m": error, "categories": {"a": {"HOTA": hota}}}
        for hota, switches, error in ((80, 1, 0.1), (90, 4, None))
    ]
    assert mean_and_worst(runs) == {
        **{"HOTA": 85, "switches": 2.5, "error_m": None, "categories": {"a": {"HOTA": 85}}},
        "worst": {"HOTA": 80, "switches": 4},
    }


def test_the_runs_differ_and_the_scores_say_that_they_are_shaken():
    scores = evaluate(Case(dataset="shop", scenario={"seconds": 8}, shake=3)).scores
    assert scores["worst"]["error_m"] >= scores["error_m"]
    assert scores["worst"]["rms_jerk"] > scores["rms_jerk"]
    assert "shake 3" in scores["run"]["changes"]
