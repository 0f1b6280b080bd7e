import base64
import json
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from floortrack.calibration.scene.model import ObjectClass, Scene
from floortrack.tracker.faults import Faults
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.wire import limits
from floortrack.tracker.io.wire.camera_messages import encode_frame
from floortrack.tracker.io.wire.decoder import Decoder
from floortrack.tracker.io.wire.payloads import sender
from floortrack.tracker.io.wire.redaction import redact
from tests.stream.hall import HALL, START, box, camera, message

VECTOR = np.linspace(-1, 1, 32, dtype="<f4")
PACKED = base64.b64encode(VECTOR.tobytes()).decode()


def decode(payload, scene=HALL, topic=None):
    decoder = Decoder(scene)
    return next(iter(decoder.frames(payload, topic)), None), dict(decoder.faults.counts)


def test_a_plain_message():
    frame, faults = decode(message(box(confidence=0.5), box(x=-5.5), rate=12.5, debug={"a": 1}))
    assert (frame.camera, frame.time, frame.categories) == ("a", START + 0.25, "person")
    assert frame.boxes.tolist() == [[10, 20, 40, 60], [-5.5, 20, 24.5, 60]]
    np.testing.assert_equal(frame.scores, [0.5, np.nan])
    assert (frame.embeddings, frame.cuboids, frame.metadata, faults) == (None, None, None, {})


@pytest.mark.parametrize("objects", [{}, {"person": []}, {"person": None}, {"a/b": []}])
def test_an_empty_frame_is_a_frame(objects):
    frame, faults = decode(message(objects=objects))
    assert (frame.boxes.shape, faults) == ((0, 4), {})


@pytest.mark.parametrize(
    ("stamp", "seconds"),
    [
        ("2026-01-01T00:00:01Z", 1),
        ("2026-01-01T02:00:01.5+02:00", 1.5),
        ("2025-12-31T19:00:01-0500", 1),
        ("2026-01-01t00:00:01.123456789z", 1.123456),
        ("2026-01-01 00:00:01", 1),
    ],
)
def test_timestamps(stamp, seconds):
    assert decode(message(timestamp=stamp))[0].time - START == pytest.approx(seconds, abs=1e-6)


@pytest.mark.parametrize(
    ("payload", "fault"),
    [
        (b"", "bad_json"),
        (message(box())[:-3], "bad_json"),
        (b'{"a":' * 5000, "bad_json"),
        (message().replace(b'"a"', b'"\xff"'), "bad_utf8"),
        (b'{"id": "a", "objects": {}}', "missing_field"),
        (b"[1]", "wrong_type"),
        (message(objects=[]), "wrong_type"),
        (message(timestamp=5), "wrong_type"),
        (message(timestamp="soon"), "bad_timestamp"),
        (message(timestamp="0001-01-01T00:00:00+10:00"), "bad_timestamp"),
        (message(id="z"), "unknown_camera"),
        (message(*[box()] * (limits.MAX_BOXES + 1)), "too_many_boxes"),
        (message(*[1] * (limits.MAX_BOXES + 1)), "too_many_boxes"),
        (message(*[{}] * limits.MAX_CONTAINERS), "too_large"),
        (b"0," * (limits.MAX_VALUES + 1), "too_large"),
        (b" " * (limits.MAX_PAYLOAD_BYTES + 1), "too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_counted_under_its_own_reason(payload, fault):
    assert decode(payload) == (None, {fault: 1})


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        (box(x=math.nan), "not_finite"),
        (box(height=math.inf), "not_finite"),
        (box(confidence=math.nan), "not_finite"),
        (box(width=0), "empty_box"),
        (box(height=-3), "empty_box"),
        ({"translation": [0, 0, 5], "size": [1, 0, 1]}, "empty_box"),
        (box(confidence=87), "bad_confidence"),
        (box(confidence="high"), "bad_confidence"),
        (box(x=1e300), "bad_box"),
        (box(x=10**400), "bad_box"),
        (box(x=None), "bad_box"),
        (box(x="1"), "bad_box"),
        ({"bounding_box_px": {"x": 1}}, "bad_box"),
        ({"translation": [0, 0, 5]}, "bad_box"),
        ({"lat_long_alt": [1, 2, 3], "size": [1, 1, 1]}, "bad_box"),
        (None, "bad_box"),
    ],
)
def test_a_bad_box_costs_only_itself(bad, fault):
    frame, faults = decode(message(box(x=1), bad, box(x=2)))
    assert (frame.boxes[:, 0].tolist(), faults) == ([1, 2], {fault: 1})


def test_the_topic_outranks_the_payload():
    assert decode(message(id="other"), topic="b")[0].camera == "b"
    assert decode(message(), topic="z") == (None, {"unknown_camera": 1})


def test_a_normalised_box_is_distorted_as_opencv_does():
    cv2 = pytest.importorskip("cv2", exc_type=ImportError)
    lens = camera("a", distortion=(-0.2, 0.05, 0.001, -0.002))
    normalised = {"bounding_box": {"x": -0.5, "y": -0.3, "width": 0.1, "height": 0.4}}
    frame, _ = decode(message(normalised), Scene("s", "s", (lens,)))
    corners, zero = np.array([[-0.5, -0.3, 1], [-0.4, 0.1, 1]]), np.zeros(3)
    pixels, _ = cv2.projectPoints(corners, zero, zero, lens.matrix, np.array(lens.distortion))
    np.testing.assert_allclose(frame.boxes[0], pixels.ravel())


@pytest.mark.parametrize("width", [0.1, 0, None])
def test_pixels_are_preferred(width):
    frame, faults = decode(message(box(bounding_box={"x": 0, "y": 0, "width": width, "height": 1})))
    assert (frame.boxes.tolist(), faults) == ([[10, 20, 40, 60]], {})


def test_3d_detections_beside_boxes():
    solid = {"translation": [1, 2, 8], "size": [4, 2, 1.5]}
    objects = {"car": [solid | {"rotation": [0, 0, 0, 2]}, solid], "person": [box()]}
    frame, _ = decode(message(objects=objects))
    nan = np.nan
    expected = [[1, 2, 8, 4, 2, 1.5, 0, 0, 0, 1], [1, 2, 8, 4, 2, 1.5, *[nan] * 4], [nan] * 10]
    np.testing.assert_equal(frame.cuboids, expected)
    np.testing.assert_equal(frame.boxes, [[nan] * 4, [nan] * 4, [10, 20, 40, 60]])
    assert frame.categories == ["car", "car", "person"]


MISSTATED = {"embedding_vector": PACKED, "embedding_dimensions": 64}
ENCODINGS = [
    {"metadata": {"reid": {"embedding_vector": PACKED, "embedding_dimensions": 32}}},
    {"metadata": {"reid": {"embedding_vector": VECTOR.tolist(), "dimensions": 32}}},
    {"metadata": {"reid": {"embedding_vector": [VECTOR.tolist()], "model_name": "m"}}},
    {"metadata": {"reid": PACKED}},
    {"metadata": {"reid": VECTOR.tolist()}},
    {"reid": PACKED},
]


@pytest.mark.parametrize("extra", ENCODINGS)
def test_every_embedding_encoding(extra):
    payload = message(box(), box(**extra))
    frame, faults = decode(payload)
    np.testing.assert_equal(frame.embeddings, [np.zeros(32), VECTOR])
    assert (frame.metadata, faults) == (None, {})
    stripped, _ = decode(redact(payload, "b"))
    assert stripped.embeddings is None
    np.testing.assert_equal(stripped.boxes, frame.boxes)


@pytest.mark.parametrize(
    "reid",
    ["abc", "é", 7, ["x"], [math.nan] * 32, [1e300] * 32, [1.0] * 16, [0.5] * 5000, MISSTATED],
    ids=range(9),
)
def test_a_bad_embedding_costs_neither_its_box_nor_the_others(reid):
    frame, faults = decode(message(box(reid=reid), box(reid=PACKED), box(reid=PACKED)))
    np.testing.assert_equal(frame.embeddings, [np.zeros(32), VECTOR, VECTOR])
    assert faults == {"bad_embedding": 1}


def test_metadata_is_carried_without_any_embedding():
    helmet = {"label": True, "model_name": "ppe"}
    face = {"model_name": "f", "embedding_vector": PACKED}
    frame, _ = decode(
        message(box(metadata={"helmet": helmet, "reid": PACKED, "face": face}), box())
    )
    assert frame.metadata == [{"helmet": helmet, "face": {"model_name": "f"}}, None]


@pytest.mark.parametrize(
    "metadata",
    ["text", {"a": "x" * 9000}, {"a": "\ud800"}, json.loads('{"a":' * 20 + "1" + "}" * 20)],
    ids=range(4),
)
def test_metadata_that_could_not_be_published_is_left_out(metadata):
    frame, faults = decode(message(box(metadata=metadata)))
    assert (len(frame.boxes), frame.metadata, faults) == (1, None, {"bad_metadata": 1})


@pytest.mark.parametrize("name", ["a/b", "+", "#", "", "a\n", "a\0", "=1", "$SYS", "x" * 65])
def test_a_category_cannot_reach_into_topics(name):
    frame, faults = decode(message(objects={name: [box()], "traffic light": [box()]}))
    assert (frame.categories, faults) == ("traffic_light", {"bad_category": 1})


def test_endless_categories_do_not_shut_out_the_scenes_own():
    decoder = Decoder(Scene("s", "s", HALL.cameras, classes={"tug": ObjectClass()}))
    [flood] = decoder.frames(message(objects={f"c{i}": [box()] for i in range(5000)}))
    assert len(flood.boxes) + decoder.faults.counts["too_many_categories"] == 5000
    assert len(flood.boxes) < limits.MAX_CATEGORIES
    [frame] = decoder.frames(message(objects={"tug": [box()], "car": [box()], "new": [box()]}))
    assert frame.categories == ["tug", "car"]


def test_a_senders_text_reaches_no_label_and_no_log_unquoted():
    heard = []
    Decoder(HALL, Faults(lambda *fault: heard.append(fault))).frames(message(id="\x1b[2J\n" * 999))
    [(_, label, detail)] = heard
    assert label == ""
    assert detail.isprintable()
    assert len(detail) < 200


def test_a_thousand_boxes_with_long_embeddings_are_ordinary():
    vector = np.random.default_rng(0).normal(size=512).tolist()
    frame, faults = decode(message(*[box(metadata={"reid": vector})] * 1000))
    assert (frame.embeddings.shape, faults) == ((1000, 512), {})


def test_deepstream():
    objects = [
        "41|612.5|220|688|455.25|Person|#|||||||0.87",
        "18446744073709551615|1|2|3|4|Car",
        "7|1|2|3|4|Person|#|male|30||||-0.1|#|embedding|1,2,3|#|SV3DT|0.9|1,2|3,4",
        "8|1|2|3|4|Person|#|||||||0.5|#|SV3DT|0.9",
        "9|5|2|3|4|Person",
        "nonsense",
    ]
    stamp = "2026-01-01T00:00:00.250Z"
    fields = {"version": "4.0", "id": "12", "@timestamp": stamp, "sensorId": "b"}
    payload = json.dumps(fields | {"objects": objects}).encode()
    frame, faults = decode(payload)
    assert (frame.camera, frame.time, sender(payload)) == ("b", START + 0.25, "b")
    assert frame.categories == ["person", "car", "person", "person"]
    assert frame.boxes[0].tolist() == [612.5, 220, 688, 455.25]
    np.testing.assert_equal(frame.scores, [0.87, np.nan, np.nan, 0.5])
    assert frame.embeddings[2].tolist() == [1, 2, 3]
    assert faults == {"empty_box": 1, "bad_box": 1}
    assert decode(redact(payload, "b"))[0].embeddings is None


@pytest.mark.parametrize(
    ("tail", "score", "embedded"),
    [
        ("|#|||||||0.05#|SV3DT|1.0|400.0,400.0|1.0,6.0|1,2,3,4|", 0.05, False),
        ("|#|||||||0.05|#|embedding|1,2,3|#|SV3DT|1.0|4,4|1,6||", 0.05, True),
        ("|#|male|1|||cap|#|pose2D|nose,1,2,0.9|neck,1,2,0.8||0.4|#|embedding|1,2,3|", 0.4, True),
        ("|#|red|#|sedan|0.3", 0.3, False),
        ("#|SV3DT|1.0|4,4|1,6||", np.nan, False),
    ],
)
def test_deepstreams_confidence_is_found_whatever_surrounds_it(tail, score, embedded):
    line = "7|1|2|3|4|Person" + tail
    payload = json.dumps({"@timestamp": "2026-01-01T00:00:00Z", "sensorId": "a", "objects": [line]})
    for sent in (payload.encode(), redact(payload.encode(), "a", embeddings=True)):
        frame, faults = decode(sent)
        np.testing.assert_equal(frame.scores, [score])
        assert (frame.categories, frame.embeddings is not None, faults) == ("person", embedded, {})
    assert b"male" not in redact(payload.encode(), "a", embeddings=True)


@pytest.mark.parametrize("also", [[], [None]], ids=["sound", "with a bad box"])
def test_other_tools_names_for_a_detections_keys_are_read(also):
    boxes = [box(score=0.1, tracker_id=4), box(conf=0.2, embedding=PACKED), box(score="high")]
    frame, _ = decode(message(*boxes, box(confidence=0.3, score=0.9, track_id=5), *also))
    np.testing.assert_equal(frame.scores, [0.1, 0.2, np.nan, 0.3])
    assert frame.track_ids.tolist() == [4, -1, -1, 5]
    assert frame.embeddings.any(axis=1).tolist() == [False, True, False, False]


def test_sender():
    payloads = [message(), message(box(x=math.nan)), b"{", b"[]", b'{"id": 3}']
    assert list(map(sender, payloads)) == ["a", "a", None, None, None]


def test_a_frame_comes_back_as_it_was_written():
    nan = np.nan
    frame = Frame(
        "a",
        START + 1.5,
        np.array([[1.1, 2.2, 30.3, 40.4], [nan] * 4]),
        np.array([0.25, nan]),
        ["person", "car"],
        np.stack([VECTOR, 0 * VECTOR]),
        np.array([[nan] * 10, [1, 2, 3, 4, 5, 6, 0, 0, 0, 1]]),
        [None, {"colour": {"label": "red"}}],
        moving_only=True,
    )
    again, _ = decode(encode_frame(frame, embeddings=True))
    for name in ("boxes", "scores", "embeddings", "cuboids"):
        np.testing.assert_allclose(getattr(again, name), getattr(frame, name))
    assert (again.time, again.categories) == (frame.time, frame.categories)
    assert (again.metadata, again.moving_only) == (frame.metadata, True)
    assert decode(encode_frame(frame))[0].embeddings is None


KEYS = "bounding_box_px bounding_box x y width height translation size rotation confidence "
KEYS += "metadata reid embedding_vector dimensions"
JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(JSON | st.dictionaries(st.sampled_from(KEYS.split()), JSON).map(lambda d: box() | d))
)
def test_every_detection_is_used_or_counted(detections):
    decoder = Decoder(HALL)
    [frame] = decoder.frames(message(*detections))
    lost = sum(n for fault, n in decoder.faults.counts.items() if fault.cost == "box")
    assert len(frame.boxes) + lost == len(detections)
    boxed = frame.boxes if frame.cuboids is None else frame.boxes[np.isnan(frame.cuboids[:, 0])]
    assert (boxed[:, 2:] > boxed[:, :2]).all()


def lens_at(scale, **changes):
    (fx, _, cx), (_, fy, cy), _ = HALL.cameras[0].matrix * scale
    return {"fx": fx, "fy": fy, "cx": cx, "cy": cy} | changes


@pytest.mark.parametrize(
    ("image", "scale"),
    [
        ({"resolution": [1280, 720]}, 1.5),
        ({"resolution": {"width": 3840, "height": 2160}}, 0.5),
        ({"resolution": "960x540", "intrinsics": lens_at(0.5)}, 2),
        ({"width": 640, "height": 360}, 3),
        ({"intrinsics": lens_at(2 / 3)}, 1.5),
        ({"resolution": [1920, 1088]}, 1),
        ({"intrinsics": lens_at(1), "distortion": {"k1": 0}, "resolution": None}, 1),
    ],
)
def test_a_message_is_believed_about_its_own_image(image, scale):
    decoder = Decoder(HALL)
    for fields, factor in ((image, scale), ({}, 1), (image, scale)):
        [frame] = decoder.frames(message(box(), **fields))
        assert frame.boxes[0] == pytest.approx(np.array([10, 20, 40, 60]) * factor)
    normalised = {"bounding_box": {"x": 0.1, "y": 0, "width": 0.1, "height": 0.2}}
    plain, stated = (decode(message(normalised, **fields))[0].boxes for fields in ({}, image))
    assert stated == pytest.approx(plain)


def test_a_stated_zoom_and_distortion_keep_the_direction_of_a_box():
    known, lens = HALL.cameras[0], lens_at(1, fx=1500, fy=1500)
    matrix = np.array([[1500, 0, lens["cx"]], [0, 1500, lens["cy"]], [0, 0, 1]])
    zoomed = replace(known, matrix=matrix, distortion=(-0.2,))
    frame, _ = decode(message(box(1500, 800, 2, 2), intrinsics=lens, distortion={"k1": -0.2}))
    middle = frame.boxes.reshape(2, 2).mean(axis=0)
    assert known.rays(middle) == pytest.approx(zoomed.rays([1501, 801]), abs=1e-5)


@pytest.mark.parametrize(
    ("fields", "fault", "words"),
    [
        ({"resolution": [640, 480]}, "bad_image", "640x480, another shape"),
        ({"resolution": "HD"}, "bad_image", "[width, height]"),
        ({"width": 640}, "bad_image", "resolution[1] is None"),
        ({"resolution": [1280, 720], "intrinsics": lens_at(1)}, "bad_image", "another size"),
        ({"intrinsics": lens_at(1, fx=4)}, "bad_image", "not in millimetres"),
        ({"distortion": [1, 2]}, "bad_image", "coefficients"),
        ({"objects": {"person": [box(confidence=90)]}}, "bad_confidence", "per cent"),
    ],
)
def test_what_cannot_be_believed_is_refused_with_the_cause(fields, fault, words):
    heard = []
    decoder = Decoder(HALL, Faults(lambda *told: heard.append(told)))
    for _ in range(2):
        assert not any(len(frame.boxes) for frame in decoder.frames(message(box(), **fields)))
    assert [(told[0], told[1], words in told[2]) for told in heard] == [(fault, "a", True)] * 2


LENS_KEYS = st.sampled_from("fx fy cx cy fov model k1 width height".split())  # noqa: SIM905


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.dictionaries(
        st.sampled_from(["resolution", "width", "height", "intrinsics", "distortion"]),
        JSON | st.dictionaries(LENS_KEYS, JSON).map(lambda changes: lens_at(1) | changes),
    )
)
def test_any_description_of_the_image_gives_finite_boxes_or_a_fault(fields):
    frame, faults = decode(message(box(), **fields))
    assert faults == {"bad_image": 1} if frame is None else np.isfinite(frame.boxes).all()
