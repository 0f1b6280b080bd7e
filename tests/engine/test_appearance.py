"""Embeddings help when they mean something, and do no harm when they do not."""

import numpy as np
import pytest

from tests.engine.stage import between, camera, edited, film, identities, nearest, person, track

ROOMS = [camera("west", (0, -8, 4)), camera("east", (30, -8, 4), (30, 0, 0))]
PLACES = (-3, -1, 1, 3)
SHUFFLED = (1, 3, -3, -1)


def come_back(width, away, shift, cameras):
    """Four people leave, and after `away` seconds stand in another order, `shift` metres on."""
    looks = np.random.default_rng(1).normal(size=(4, width))

    def cast(t):
        places = PLACES if t < 10 else np.add(SHUFFLED, shift) if t > 10 + away else ()
        return [person(x, 0, look=look) for x, look in zip(places, looks, strict=False)]

    return film(cast, away + 14, 5, cameras)


def kept(output, shift):
    before = between(output, 9)[0]
    return sum(
        nearest(before, old, 0).id == nearest(output[-1], new + shift, 0).id
        for old, new in zip(PLACES, SHUFFLED, strict=True)
    )


@pytest.mark.parametrize("width", [32, 256, 2048])
@pytest.mark.parametrize("shift", [0, 30], ids=["same camera", "no overlap"])
def test_people_are_recognised_after_a_long_gap(width, shift):
    steps = come_back(width, 30, shift, ROOMS)
    assert kept(track(steps, ROOMS), shift) == 4
    assert kept(track(edited(steps, embeddings=lambda frame: None), ROOMS), shift) < 2


def test_a_stranger_on_the_same_spot_is_not_mistaken():
    looks = np.random.default_rng(1).normal(size=(4, 128))

    def cast(t):
        others = [person(-2, 0, look=looks[0]), person(2, 0, look=looks[1])]
        return others + [person(0, 0, look=looks[2 + (t > 12)])] * (not 10 < t < 15)

    output = track(film(cast, 19, 5))
    assert nearest(output[45], 0, 0).id != nearest(output[-1], 0, 0).id


@pytest.mark.parametrize(
    "useless",
    [
        lambda rng, n: rng.normal(size=(n, 128)),
        lambda rng, n: rng.random((n, 128)),
        lambda rng, n: rng.normal(size=(n, rng.choice([1, 8, 256, 700]))),
        lambda rng, n: np.ones((n, 64)),
        lambda rng, n: np.zeros((n, 64)),
        lambda rng, n: np.full((n, 64), np.nan),
    ],
    ids=["random", "positive", "changing width", "constant", "zero", "nan"],
)
def test_useless_embeddings_do_no_harm(useless):
    def cast(t):
        walkers = [person(-4 + t, 0.3), person(4 - t, -0.3), person(0.2, -3 + 0.5 * t)]
        return walkers + [person(2, 2.5)] * (not 3 < t < 6)

    rng, steps = np.random.default_rng(0), film(cast, 8, noise=0.02)
    plain, output = (
        track(steps),
        track(edited(steps, embeddings=lambda f: useless(rng, len(f.boxes)))),
    )
    assert len(identities(output)) == len(identities(plain)) == 4
    for found in plain[-1]:
        assert nearest(output[-1], *found.position[:2]).id == found.id


@pytest.mark.parametrize("by", ["camera", "time"])
def test_two_embedding_models_do_not_split_a_track(by):
    looks = np.random.default_rng(1).normal(size=(4, 192))
    steps = film(lambda t: [person(x, 0, look=v) for x, v in zip(PLACES, looks, strict=True)], 12)

    def by_model(frame):
        first = frame.camera < "c2" if by == "camera" else frame.time < steps[80][0].time
        return frame.embeddings[:, :64] if first else frame.embeddings[:, 64:]

    output = track(edited(steps, embeddings=by_model))
    assert len(identities(output)) == 4
    assert {len(tracks) for tracks in between(output, 1)} == {4}
