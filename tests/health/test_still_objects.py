from types import SimpleNamespace

import numpy as np
import pytest
import shapely

from floortrack.tracker.health.still_objects import StillObjects


def offers(objects, seconds=4000, clock=lambda time: time):
    """`objects(time)` maps IDs to places. Returns the timed offers, and those that stand."""
    still, random, made = StillObjects(), np.random.default_rng(0), []
    for time in range(0, seconds, 2):
        now, soon = objects(time), objects(time + 0.1)
        places = np.reshape([[*place, 0] for place in now.values()], (-1, 3))
        ahead = np.reshape([[*soon.get(uid, place), 0] for uid, place in now.items()], (-1, 3))
        tracks = SimpleNamespace(
            time=clock(time),
            ids=list(now),
            categories=["person"] * len(now),
            positions=places + random.normal(0, 0.05, places.shape),
            velocities=(ahead - places) * 10,
        )
        made += [(time, offer) for offer in still.add(tracks)]
    return made, still.offers()


def mannequin(time):
    """Hidden for 20 s in every 300, and back under a new ID, with someone walking round it."""
    walker = {"walker": (3 + np.cos(time), 2 + np.sin(time))}
    return walker | ({f"id{time // 300}": (3, 2)} if time % 300 < 280 else {})


@pytest.mark.parametrize("step", [0, -1e6, 1e9])
def test_a_mannequin_is_offered_once_after_an_hour_whatever_its_id_and_the_clock_do(step):
    ((time, offer),), standing = offers(mannequin, clock=lambda time: time + step * (time > 900))
    assert time == pytest.approx(3600, abs=10)
    assert offer.position == pytest.approx((3, 2), abs=0.02)
    mask = shapely.Polygon(offer.polygon)
    assert mask.contains(shapely.Point(3, 2).buffer(0.3)) and mask.area < 1
    assert len(standing) == 1


def test_an_offer_is_withdrawn_when_the_object_goes():
    made, standing = offers(lambda time: {"a": (0, 0)} if time < 3700 else {})
    assert (len(made), standing) == (1, [])


def queue(time):
    """Each customer stands at the counter for a minute, and leaves as the next steps up."""
    return {f"id{time // 60}": (0, 0), f"id{time // 60 - 1}": (1 + time % 60, 0)}


@pytest.mark.parametrize(
    "objects",
    [
        queue,
        lambda time: {"clerk": (5, 0) if 1800 < time < 2000 else (0, 0)},
        lambda time: {"creeper": (time / 1000, 0)},
        lambda time: {f"id{time // 100}": (0, 0)} if time % 100 < 40 else {},
    ],
)
def test_what_moves_or_comes_and_goes_is_not_offered(objects):
    assert offers(objects) == ([], [])
