import json

import jsonschema
import msgspec
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from floortrack.common.timestamps import format_time
from floortrack.tracker.io.wire.camera_messages import encode_frame
from floortrack.tracker.io.wire.scene_messages import SceneEncoder, track_objects
from floortrack.tracker.tracks import Tracks
from tests.stream.hall import HALL, START, walk


def tracks(*categories):
    n = len(categories)
    return Tracks(
        time=START + 2 / 3,
        ids=[f"id{i}" for i in range(n)],
        categories=list(categories),
        positions=np.tile([500_000.1234567, 5_400_000.5, 0], (n, 1)),
        velocities=np.tile([0.9, -0.3, 0], (n, 1)),
        sizes=np.tile([0.5, 0.4, 1.7], (n, 1)),
        headings=np.full(n, 2.0),
        confidences=np.full(n, 0.99999),
        covariances=np.tile([[0.04, -0.01], [-0.01, 0.0002]], (n, 1, 1)),
        cameras=[("a", "b")] * n,
        first_seen=np.full(n, START),
        unseen_for=np.full(n, 0.1),
        metadata=[{"helmet": {"label": True}} if i else None for i in range(n)],
        matches=np.zeros(0, int),
    )


def test_a_scene_message():
    [(category, payload)] = SceneEncoder(HALL).encode(tracks("person", "person"))
    message = json.loads(payload)
    first, second = message.pop("objects")
    assert category == "person"
    assert message == {"id": "hall", "name": "Hall", "timestamp": "2026-01-01T00:00:00.667Z"}
    assert first.pop("rotation") == pytest.approx(Rotation.from_euler("z", 2).as_quat(), abs=1e-5)
    assert first == {
        "id": "id0",
        "category": "person",
        "translation": [500_000.123457, 5_400_000.5, 0],
        "velocity": [0.9, -0.3, 0],
        "size": [0.5, 0.4, 1.7],
        "confidence": 1,
        "visibility": ["a", "b"],
        "first_seen": "2026-01-01T00:00:00.000Z",
        "position_covariance": [[0.04, -0.01], [-0.01, 0.0002]],
        "unseen_for": 0.1,
    }
    assert second["metadata"] == {"helmet": {"label": True}}


def test_every_step_is_published_and_an_emptied_category_is_told():
    encoder = SceneEncoder(HALL)

    def counts(messages):
        return {category: len(json.loads(payload)["objects"]) for category, payload in messages}

    assert counts(encoder.encode(tracks())) == {"person": 0}
    assert counts(encoder.encode(tracks("car", "dog", "car"))) == {"car": 2, "dog": 1}
    assert counts(encoder.encode(tracks("car"))) == {"car": 1, "dog": 0}
    assert counts(encoder.encode(tracks("car"))) == {"car": 1}
    assert counts(encoder.clear(START)) == {"car": 0}
    assert counts(encoder.encode(tracks())) == {"car": 0}
    assert counts(encoder.encode(tracks("dog"))) == {"dog": 1}


def test_both_kinds_of_message_fit_scenescapes_schemas(shared):
    def validate(payload, name):
        schema = (shared / f"data/scenescape-schemas/{name}.schema.json").read_text()
        jsonschema.validate(json.loads(payload), json.loads(schema))

    encoder = SceneEncoder(HALL)
    for _, payload in encoder.encode(tracks("car", "dog")) + encoder.clear(START):
        validate(payload, "scene-data")
    validate(encode_frame(walk(0.1)[0]), "camera-data")


def test_times_round_to_the_millisecond():
    assert format_time(START + 0.9996) == "2026-01-01T00:00:01.000Z"
    assert format_time(-0.04) == "1969-12-31T23:59:59.960Z"


@pytest.mark.parametrize("seed", range(5))
def test_the_text_holds_the_same_numbers_as_the_objects(seed):
    rng, some = np.random.default_rng(seed), tracks(*["car", "dog\0", "car"] * 20)
    for column in (some.positions, some.velocities, some.headings, some.covariances):
        column[:] = rng.normal(size=column.shape) * 10.0 ** rng.integers(-9, 7, column.shape)
    some.sizes[:] = rng.integers(0, 1001, some.sizes.shape)
    messages = SceneEncoder(HALL).encode(some)
    written = [one for _, payload in messages for one in json.loads(payload)["objects"]]
    objects = sorted(track_objects(some), key=lambda one: one.category)
    assert written == json.loads(msgspec.json.encode(objects))


def test_a_number_that_is_not_finite_is_null():
    some = tracks("car")
    some.velocities[0] = np.nan, -np.inf, -0.0001
    assert b'"velocity":[null,null,-0.0],' in SceneEncoder(HALL).encode(some)[0][1]
