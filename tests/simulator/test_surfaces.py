from collections import defaultdict

import numpy as np
import pytest

from floortrack.common.errors import InputError
from floortrack.evaluation.simulator.simulation import simulate

DECK = {"uid": "deck", "points": [[0, 0, 3], [6, 0, 3], [6, 6, 3], [0, 6, 3]]}
ISLAND = {
    "floor": [12, 6],
    "seconds": 20,
    "surfaces": [DECK],
    "cameras": [{"at": [6, 3, 20], "looks_at": [6, 3]}],
    "detector": {"occlusion": False},
}


def test_people_change_levels_by_the_stairs_and_never_fall():
    atrium, paths = simulate("atrium", seconds=60, detector={"occlusion": False}), defaultdict(list)
    for truth in atrium.truth():
        for who, position in zip(truth.ids, truth.positions, strict=True):
            paths[who].append([truth.time, *position])
    ground, everywhere = atrium.scene.ground, np.vstack(list(paths.values()))[:, 1:]
    surfaces = ground.under(everywhere)
    assert set(surfaces) == set(range(6))
    assert everywhere[:, 2] == pytest.approx(ground.heights(surfaces, everywhere[:, :2]), abs=0.2)
    assert ((everywhere[:, 1] > 14) & (surfaces == 0)).mean() > 0.05
    assert sum(np.ptp(np.array(path)[:, 3]) > 2.9 for path in paths.values()) >= 5
    for path in paths.values():
        seconds, *_, climbs = np.diff(path, axis=0).T
        assert (abs(climbs) < 4 * seconds).all()


def test_crowds_keep_to_what_they_can_reach():
    crowds = [{"count": 4, "places": [[1, 1, 3], [5, 5, 3]]}, {"count": 3}]
    for truth in simulate(ISLAND | {"crowds": crowds}).truth():
        assert truth.positions[:, 2] == pytest.approx([3] * 4 + [0] * 3)
        assert (truth.positions[:4, 0] <= 6).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"crowds": [{"count": 1, "places": [[1, 1], [1, 1, 3]]}]}, "nobody can walk from"),
        ({"crowds": [{"count": 1, "places": [[9, 1, 3]]}]}, r"\[9.0, 1.0, 3.0\] is off the floor"),
        ({"surfaces": [DECK | {"points": [[0, 0], [1, 0], [1, 1]]}]}, "'deck'.*x, y and z"),
        ({"surfaces": {"deck": DECK["points"]}}, "surfaces.*list"),
        ({"tripwires": {"Gate": {"points": [[0, 0], [1, 1]], "level": "top"}}}, "no surface"),
    ],
)
def test_what_cannot_be_walked_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        next(simulate(ISLAND | {"crowds": [{"count": 1}]} | changes).truth())
