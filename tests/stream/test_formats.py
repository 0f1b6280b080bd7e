"""ONVIF, Axis and DeepStream's full schema, message by message."""

import json
import random
import re

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.rewriting import WRITERS
from floortrack.tracker.faults import Faults, Refused
from floortrack.tracker.io.files.stamps import Stamp, read_stamp
from floortrack.tracker.io.wire import limits
from floortrack.tracker.io.wire.decoder import Decoder
from floortrack.tracker.io.wire.redaction import redact
from tests.stream.hall import CAMERAS, HALL, START, message, view, walk

SIZE, TIME = CAMERAS[0].resolution, "2026-01-01T00:00:00.250"
FOREIGN = [name for name in WRITERS if name != "SceneScape"]
SEEN = replace(view(CAMERAS[0], 0.25), track_ids=np.array([7, 8, 9]))


def decode(*payloads, camera="a"):
    """As they are, and checked to give the same once they have been recorded."""
    payloads = [p if isinstance(p, bytes) else json.dumps(p).encode() for p in payloads]
    decoder, again = Decoder(HALL), Decoder(HALL)
    frames = [f for p in payloads for f in decoder.frames(p, camera)] + decoder.flush()
    if camera and not decoder.faults.counts:
        lines = filter(None, (redact(payload, camera) for payload in payloads))
        recorded = [f for line in lines for f in again.frames(line)] + again.flush()
        assert [repr(replace(f, embeddings=None)) for f in frames] == list(map(repr, recorded))
    return frames, dict(decoder.faults.counts)


def onvif(*objects, **frame):
    return {"Frame": [{"@UtcTime": TIME, "Object": list(objects), **frame}]}


def thing(kind="Human", uid=7, box=(-0.5, 0.5, 0, -0.5), behaviour=None, **appearance):
    shape = {"BoundingBox": dict(zip(("@left", "@top", "@right", "@bottom"), box, strict=True))}
    kind = {"Type": [{"@Likelihood": 0.8, "#text": kind}]} if isinstance(kind, str) else kind
    whole = {"@ObjectId": uid, "Appearance": {"Shape": shape, "Class": kind, **appearance}}
    return whole | {"Behaviour": behaviour}


def transformation(scale, translate):
    return {
        name: {"@x": x, "@y": y}
        for name, (x, y) in {"Scale": scale, "Translate": translate}.items()
    }


def xml(inside):
    return f'<tt:Frame UtcTime="{TIME}">{inside}</tt:Frame>'.encode()


XML_SHAPE = '<tt:Shape><tt:BoundingBox left="-0.5" top="0.5" right="0" bottom="-0.5"/></tt:Shape>'
AXIS_BOX = {"left": 0.25, "top": 0.25, "right": 0.5, "bottom": 0.75}
BOX = [480, 270, 960, 810]


@pytest.mark.parametrize("name", FOREIGN)
def test_a_frame_comes_through_each_format(name):
    payloads = WRITERS[name](SEEN, SIZE)
    [frame], faults = decode(*payloads)
    assert (frame.time, frame.categories, frame.metadata, faults) == (SEEN.time, "person", None, {})
    np.testing.assert_allclose(frame.boxes, SEEN.boxes, atol=0.01)
    assert frame.scores.tolist() == [0.9] * 3
    assert len({*frame.track_ids.tolist(), -1}) == 4
    assert (frame.moving_only, frame.skips_empty) == (name == "Axis", "minimal" not in name)
    assert read_stamp(payloads[0]) == Stamp("a" if "DeepStream" in name else "", SEEN.time)


def test_formats_may_alternate():
    decoder = Decoder(HALL)
    for first in WRITERS.values():
        for second in WRITERS.values():
            sent = [*first(SEEN, SIZE), *second(replace(SEEN, time=START + 1), SIZE)]
            frames = [f for payload in sent for f in decoder.frames(payload, "a")] + decoder.flush()
            assert [len(frame.boxes) for frame in frames] == [3, 3]
    assert not decoder.faults.counts


def test_a_camera_message_with_another_formats_keys_stays_one():
    decoder = Decoder(HALL)
    decoder.frames(*WRITERS["Axis"](SEEN, SIZE), "a")
    [frame] = decoder.frames(WRITERS["SceneScape"](SEEN, SIZE)[0][:-1] + b',"channel_id":1}', "a")
    assert (len(frame.boxes), frame.moving_only) == (3, False)
    assert read_stamp(message(frame=[1], sensor=1.5)) == Stamp("a", START + 0.25)


@pytest.mark.parametrize(
    "sent",
    [
        onvif(thing()),
        onvif(thing(box=("-0.5", "-0.5", "0", "0.5"))),
        onvif(
            thing(box=(160, 360, 320, 120)),
            Transformation=transformation((2 / 640, 2 / 480), (-1, -1)),
        ),
        onvif(
            thing(box=(0, 0, 1, 1), Transformation=transformation((160, 240), (160, 120))),
            Transformation=transformation((2 / 640, -2 / 480), (-1, 1)),
        ),
        onvif(thing({"ClassCandidate": [{"Type": "Human", "Likelihood": 0.8}, {"Type": "Other"}]})),
        {"MetadataStream": {"VideoAnalytics": {"Frame": {"@UtcTime": TIME, "Object": thing()}}}},
        b"\xef\xbb\xbf\n"
        + xml(
            f'<tt:Object ObjectId="7"><tt:Appearance>{XML_SHAPE}<tt:Class><tt:ClassCandidate>'
            "<tt:Type> Human </tt:Type><tt:Likelihood>0.8</tt:Likelihood></tt:ClassCandidate>"
            "</tt:Class></tt:Appearance><tt:Behaviour/></tt:Object>"
        ),
    ],
    ids=range(7),
)
def test_onvifs_coordinate_systems_and_spellings(sent):
    [frame], faults = decode(sent)
    np.testing.assert_allclose(frame.boxes, [BOX])
    assert (frame.categories, frame.scores.tolist(), faults) == ("person", [0.8], {})
    assert (frame.track_ids.tolist(), frame.time) == ([7], START + 0.25)


def test_onvifs_objects_that_are_not_to_be_tracked():
    bus = {"Type": {"@Likelihood": 0.5, "#text": "Bus"}}
    [frame], faults = decode(
        onvif(
            thing("Vehical", 1),
            thing("Vehicle", 2, VehicleInfo=[bus]),
            thing("HumanFace", 3),
            thing("LicensePlate", 4),
            thing("Human", 5, behaviour={"Removed": None}),
            {"@ObjectId": 6},
        )
    )
    assert (frame.categories, frame.track_ids.tolist(), faults) == (["vehicle", "bus"], [1, 2], {})


def test_a_camera_that_has_called_something_idle_reports_only_motion():
    idle = f"<tt:Object><tt:Appearance>{XML_SHAPE}</tt:Appearance><tt:Behaviour><tt:Idle/>"
    frames, _ = decode(onvif(), xml(idle + "</tt:Behaviour></tt:Object>"), onvif())
    assert [(len(f.boxes), f.moving_only) for f in frames] == [(0, False), (1, True), (0, True)]


def test_a_payload_may_hold_several_frames_or_none():
    later = {"@UtcTime": "2026-01-01T00:00:01Z"}
    several = {"Frame": [*onvif(thing())["Frame"], *onvif(thing("Car", 8))["Frame"], later]}
    frames, faults = decode(several, b"<tt:MetadataStream><tt:Event/></tt:MetadataStream>")
    assert ([len(frame.boxes) for frame in frames], faults) == ([2, 0], {})


def test_an_unclassified_object_keeps_its_class_or_is_only_motion():
    frames, _ = decode(
        onvif(thing(None, 1)), onvif(thing("Car", 2)), *[onvif(thing(None, 2), thing(None, 3))] * 2
    )
    assert [frame.categories for frame in frames] == ["person", "car", "car", "car"]
    assert [frame.track_ids.tolist() for frame in frames] == [[1], [2], [2], [2]]


def test_axis_in_its_beta_forms_and_with_nothing_to_report():
    seen = {"track_id": "7", "bounding_box": AXIS_BOX, "class": {"type": "Human", "score": 0.6}}
    head = seen | {"track_id": "8", "class": {"type": "Head"}}
    beta = {"frame": {"timestamp": TIME, "observations": [seen, head], "operations": []}}
    ended = {"timestamp": TIME, "channel_id": 1, "track_events": [{"type": "TrackEnded"}]}
    frames, faults = decode(beta, beta, {"data": beta}, ended)
    assert ([frame.boxes.tolist() for frame in frames], faults) == ([[BOX]] * 3 + [[]], {})
    assert all(frame.moving_only for frame in frames)


def test_personal_data_goes_nowhere():
    secret = {"Age": "SECRET", "Gender": "SECRET"}
    kind = {"type": "Human", "upper_clothing_colors": ["SECRET"]}
    seen = {"bounding_box": AXIS_BOX, "class": kind, "image": {"data": "SECRET"}}
    full = json.loads(WRITERS["DeepStream full"](SEEN, SIZE)[0])
    full["object"]["person"]["gender"] = "SECRET"
    full["object"]["embedding"] = {"embedding_vector": [0.125, 2]}
    for sent in (
        onvif(
            thing(HumanFace=secret, Image="SECRET", behaviour={"Idle": secret}), SceneImage=secret
        ),
        xml(f"<Object><Appearance>{XML_SHAPE}<Image>SECRET</Image></Appearance></Object>"),
        {"channel_id": 1, "timestamp": TIME, "detections": [seen]},
        full,
    ):
        [frame], _ = decode(sent)
        line = redact(sent if isinstance(sent, bytes) else json.dumps(sent).encode(), "a")
        assert (len(frame.boxes), frame.metadata) == (1, None)
        assert not re.search(rb"SECRET|0\.125|\n", line)
    assert frame.embeddings.tolist() == [[0.125, 2]]
    assert b"0.125" in redact(json.dumps(full).encode(), "a", embeddings=True)


def test_deepstreams_objects_are_joined_though_each_has_its_own_stamp():
    frames, parts = walk(seconds=1, fps=30), []
    frames = [f for f in frames if f.camera != "d" or f.time < START + 0.5]  # then it sees nothing
    for frame in frames:
        for k in range(3):
            one = replace(frame, time=frame.time + k / 1000, boxes=frame.boxes[k : k + 1])
            parts += WRITERS["DeepStream full"](one, SIZE)
    joined, faults = decode(*parts, camera=None)
    assert (sorted((f.time, f.camera) for f in joined), faults) == (
        [(f.time, f.camera) for f in frames],
        {},
    )
    assert {len(frame.boxes) for frame in joined} == {3}
    times = np.array([frame.time for frame in joined])
    assert (np.maximum.accumulate(times) - times).max() < 2.5 / 30


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        (thing(box=(0, 0, 0, 0)), "empty_box"),
        (thing(box=(100, 200, 300, 400)), "bad_box"),
        (thing(box=(0, 0, float("nan"), 1)), "not_finite"),
        (thing(box=(0, 0, None, 1)), "bad_box"),
        (thing({"Type": [{"@Likelihood": 80, "#text": "Human"}]}), "bad_confidence"),
        (thing("a/#"), "bad_category"),
        ("text", "bad_box"),
    ],
)
def test_a_bad_object_costs_only_itself(bad, fault):
    [frame], faults = decode(onvif(thing(uid=1), bad, thing(uid=2)))
    assert (frame.track_ids.tolist(), faults) == ([1, 2], {fault: 1})


LAUGHS = b'<!DOCTYPE a [<!ENTITY a "ha"><!ENTITY b "&a;&a;&a;">]>' + xml("&b;")
MANY = limits.MAX_BOXES + 1


@pytest.mark.parametrize(
    ("sent", "fault", "words"),
    [
        (LAUGHS, "bad_xml", "document type"),
        (xml("<a>"), "bad_xml", "mismatched tag"),
        (b'<?xml version="1.0" encoding="x"?><a/>', "bad_xml", "encoding"),
        (b"<html/>", "bad_xml", "not an ONVIF"),
        (xml("<a>" * 99 + "</a>" * 99), "too_large", "deep"),
        (xml("<a/>" * limits.MAX_XML_TAGS), "too_large", "tags"),
        (xml("<Object/>" * MANY), "too_many_boxes", "limit"),
        (onvif(*[{}] * MANY), "too_many_boxes", "limit"),
        ({"Frame": [{"@UtcTime": TIME}] * MANY}, "too_many_boxes", "limit"),
        (
            {"timestamp": TIME, "detections": [{"bounding_box": AXIS_BOX}] * MANY},
            "too_many_boxes",
            "",
        ),
        ({"Frame": [{}]}, "missing_field", "@UtcTime"),
        ({"Frame": [{"@UtcTime": "noon"}]}, "bad_timestamp", "noon"),
        ({"channel_id": 1}, "missing_field", "timestamp"),
        ({"@timestamp": TIME, "sensor": {"id": "a"}, "object": {}}, "bad_box", "bbox"),
        ({"type": "new", "before": {}, "after": {}}, "missing_field", "Frigate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_refused_is_told_with_its_cause(sent, fault, words):
    heard = []
    payload = sent if isinstance(sent, bytes) else json.dumps(sent).encode()
    assert Decoder(HALL, Faults(lambda *told: heard.append(told))).frames(payload, "a") == []
    assert [(told[0], told[1], words in told[2]) for told in heard] == [(fault, "a", True)]


ODD = [None, True, -1, 0, 1e308, 10**400, float("nan"), "", "x", "\ud800", "1e999", [], [[]], {}]
ODD += [[None], {"Type": "x"}, {"#text": 1}, {"Frame": 1}, {"frame": {}}, "x" * 300]


def mutated(value, rng):
    """One node of parsed JSON is replaced, dropped, doubled or unwrapped."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice(
            [*ODD, [value, value], value[0] if isinstance(value, list) and value else 0]
        )
    value = value.copy()
    key = rng.choice(list(value)) if isinstance(value, dict) else rng.randrange(len(value))
    if rng.random() < 0.08:
        del value[key]
    else:
        value[key] = mutated(value[key], rng)
    return value


def damaged(payload, rng):
    if payload.startswith(b"{") and rng.random() < 0.8:
        return json.dumps(mutated(json.loads(payload), rng)).encode()
    pieces = re.split(rb'(["<>|])', payload)
    at = rng.randrange(len(pieces))
    odd = [b"", b"NaN", b"-1e999", b"\xff", b"&x;", b"\0", rng.choice(pieces), rng.randbytes(3)]
    return b"".join([*pieces[:at], rng.choice(odd), *pieces[at + 1 :]])


def rich_samples():
    shrink = transformation((0.5, 0.5), (0, 0))
    look = {"Transformation": shrink, "VehicleInfo": {"Type": "Bus"}}
    older = thing({"ClassCandidate": [{"Type": "Human", "Likelihood": 0.8}]})
    vehicle = thing("Vehicle", behaviour={"Idle": {}}, **look)
    beta = {"timestamp": TIME, "observations": [{"track_id": "7", "bounding_box": AXIS_BOX}]}
    lines = ["7|1|2|3|4|Person|#|||0.5|#|embedding|1,2|#|SV3DT|1|", "8|1|2|3|4|Car"]
    documents = {
        "ONVIF in full": onvif(older, vehicle, Transformation=shrink),
        "Axis beta": {"frame": beta},
        "DeepStream minimal": {"@timestamp": TIME, "sensorId": "a", "objects": lines},
    }
    samples = {name: json.dumps(document).encode() for name, document in documents.items()}
    return samples | {name: WRITERS[name](SEEN, SIZE)[0] for name in FOREIGN}


@pytest.mark.parametrize("name", rich_samples())
def test_damage_gives_sound_boxes_or_a_printable_fault(name):
    sample, rng, heard, frames = rich_samples()[name], random.Random(0), [], []
    decoder = Decoder(HALL, Faults(lambda *told: heard.append(told[2])))
    for _ in range(2000):
        payload = damaged(sample, rng)
        frames += decoder.frames(payload, rng.choice(["a", None])) + decoder.flush()
        read_stamp(payload)
        try:
            assert b"\n" not in redact(payload, "a", embeddings=True)
        except Refused as refused:
            heard.append(refused.detail)
    assert min(len(frames), len(heard)) > 100
    assert all(detail.isprintable() and len(detail) < 400 for detail in heard)
    boxes = np.concatenate([frame.boxes for frame in frames])
    scores = np.concatenate([frame.scores for frame in frames])
    assert (np.abs(boxes) <= limits.MAX_COORDINATE).all()
    assert (boxes[:, 2:] > boxes[:, :2]).all()
    assert not ((scores < 0) | (scores > 1)).any()
