"""Digests from the broker are anybody's."""

import base64
import json

import numpy as np
import pytest

from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.tracker.io.wire.scene_messages import SceneEncoder
from floortrack.tracker.site import columns as c
from floortrack.tracker.site.board import Board
from floortrack.tracker.site.handover import Handover
from floortrack.tracker.site.view import View
from floortrack.tracker.site.wire import MAX_DIGEST_BYTES, decode_digest, encode_digest
from tests.site.made import Engine, key, times, walk


@pytest.fixture
def digest():
    tracks = Engine(ann=walk(), bob=walk(1)).step(1, cameras=[("east",), ()])
    tracks.metadata[0] = {"vest": True}
    return Handover(Scene("a", "a", ()), Board(60)).name(tracks)[1]


def test_a_digest_comes_back_as_it_was(digest):
    assert json.loads(encode_digest(digest))["looks"] == {}
    digest.looks[key("ann")] = np.linspace(-0.1, 0.1, 256)
    heard = decode_digest("a", encode_digest(digest))
    for field in ("scene", "time", "ids", "categories", "cameras", "metadata"):
        assert getattr(heard, field) == getattr(digest, field)
    assert np.array_equal(heard.table, digest.table)
    assert heard.looks[key("ann")] == pytest.approx(digest.looks[key("ann")], abs=1e-4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version"),
        ({"time": 1e12}, "time"),
        ({"ids": [key("ann")] * 2}, "repeated"),
        ({"ids": ["x", "y"]}, "length"),
        ({"categories": ["person"]}, "differ in length"),
        ({"categories": ["person", "#"]}, "categories"),
        ({"categories": ["person", "a\n"]}, "categories"),
        ({"table": "AAAAAAAAAAA="}, "reshape"),
        ({"metadata": [None, json.loads('{"a":' * 20 + "1" + "}" * 20)]}, "nested"),
        ({"looks": {key("ann"): base64.b64encode(b"\xff" * 512).decode()}}, "not finite"),
        ({"padding": " " * MAX_DIGEST_BYTES}, "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_used_is_refused_with_its_cause(digest, change, cause):
    payload = json.dumps(json.loads(encode_digest(digest)) | change).encode()
    with pytest.raises(InputError, match=cause):
        decode_digest("a", payload)


def test_whatever_numbers_get_through_do_no_harm(digest):
    rng, board, scene = np.random.default_rng(0), Board(60), Scene("b", "b", ())
    handover, view, encoder = Handover(scene, board), View("ab", 0.5), SceneEncoder(scene)
    engine, sound, outcomes = Engine(x=walk(), y=walk(1.2)), digest.table, set()
    values = [np.nan, np.inf, -1, 0, 1e-9, 1e-300, 1e8, -1e8, 1e15, 1e300]
    for t in times(60):
        tracks, own = handover.name(engine.step(t))
        assert len({*tracks.ids}) == 2 and np.isfinite(tracks.first_seen).all()
        steps = view.add(own)
        digest.time, digest.table = tracks.time + rng.choice([0, 0, 0, -9, 1e6]), sound.copy()
        digest.table[:, c.X] = t
        digest.table[rng.integers(2, size=2), rng.integers(c.COLUMNS, size=2)] = rng.choice(
            values, 2
        )
        try:
            board.post(heard := decode_digest("a", encode_digest(digest)))
            steps += view.add(heard)
            outcomes.add("taken")
        except InputError:
            outcomes.add("refused")
        for step in steps:
            assert np.isfinite(step.positions).all() and np.isfinite(step.covariances).all()
            assert all(json.loads(payload) for _, payload in encoder.encode(step))
    assert outcomes == {"taken", "refused"}
