"""Messages and boxes as other tools save them."""

import bz2
import gzip
import json
import lzma
from contextlib import suppress

import numpy as np
import pytest

from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.tracker.faults import Faults
from floortrack.tracker.io.files.sources import parse_source, read_sources
from floortrack.tracker.io.files.tables.rows import TableOptions
from tests.calibration.rigs import aimed
from tests.fuzz import mutations

SCENE = Scene("s", "s", (aimed("a"),))
BOXES = [(300 + 20 * n, 140, 400 + 20 * n, 400) for n in range(40)]
EPOCH = 1775549730  # 2026-04-07T08:15:30Z
MESSAGES = [
    {
        "id": "a",
        "timestamp": f"2026-04-07T08:15:{30 + n / 10:06.3f}Z",
        "note": 'a } in "text" {{',
        "objects": {"person": [{"bounding_box_px": {"x": x, "y": y, "width": 100, "height": 260}}]},
    }
    for n, (x, y, _, _) in enumerate(BOXES)
]
LINES = [json.dumps(message) + "\n" for message in MESSAGES]
INDENTED = [json.dumps(message, indent=2) + "\n" for message in MESSAGES]
FOUND = [
    [{"name": "person", "class": 0, "confidence": 0.9, "box": dict(zip(keys, box, strict=True))}]
    for box in BOXES
    for keys in [("x1", "y1", "x2", "y2")]
]


@pytest.fixture
def read(tmp_path):
    def read(content, name="in.csv", **options):
        """`content` is a file's, or a folder's by name."""
        path = tmp_path / name
        for file, text in content.items() if isinstance(content, dict) else [("", content)]:
            (path / file).parent.mkdir(exist_ok=True)
            (path / file).write_bytes(text if isinstance(text, bytes) else text.encode())
        read.faults, sources = Faults(), [parse_source(str(path), SCENE)]
        return list(read_sources(sources, SCENE, TableOptions(**options), read.faults, strict=True))

    return read


def table(header, row):
    rows = [row(n, *box) for n, box in enumerate(BOXES)]
    return "\n".join([header, *(",".join(map(str, cells)) for cells in rows)]) + "\n"


def is_the_walk(frames, start=0):
    assert np.vstack([f.boxes for f in frames]) == pytest.approx(np.array(BOXES), abs=0.01)
    assert [f.time - start for f in frames] == pytest.approx(np.arange(40) / 10, abs=1e-3)
    assert {f.categories for f in frames} == {"person"}


LAYOUTS = [
    "".join(INDENTED),
    "".join(reversed(INDENTED)),
    "".join(LINES[:9] + INDENTED[9:20] + LINES[20:]),
    "".join(LINES).replace("\n", ""),
    json.dumps(MESSAGES),
    json.dumps(MESSAGES, indent="\t"),
    "".join(f"scenescape/data/camera/a {line}" for line in LINES),
    "".join(LINES).encode("utf-16"),
    *(
        pack("".join(reversed(LINES)).encode())
        for pack in (gzip.compress, bz2.compress, lzma.compress)
    ),
]


@pytest.mark.parametrize("content", LAYOUTS, ids=range(len(LAYOUTS)))
def test_messages_in_any_layout(read, content, monkeypatch):
    is_the_walk(read(content, "in.txt"), EPOCH)
    monkeypatch.setattr("floortrack.tracker.io.files.splitting._PIECE_BYTES", 37)
    is_the_walk(read(content, "in.txt"), EPOCH)
    assert not read.faults.counts


@pytest.mark.parametrize("parts", [LINES, INDENTED], ids=["lines", "indented"])
def test_a_damaged_message_costs_only_itself(read, parts):
    for damaged in mutations(parts[5].encode(), 60):
        content = "".join(parts[:5]).encode() + damaged + b"\n" + "".join(parts[6:]).encode()
        assert len(read(content, "in.json")) >= 39


def test_compressed_files_that_are_cut_short_or_bombs(read, caplog, monkeypatch):
    assert 30 < len(read(gzip.compress("".join(LINES).encode())[:-15], "in.gz")) < 40
    assert "cut short" in caplog.text
    monkeypatch.setattr("floortrack.common.inputs.FREE_BYTES", 1000)
    with pytest.raises(InputError, match="expands over the limit"):
        read(gzip.compress(b" " * 5_000_000), "in.gz")


@pytest.mark.parametrize(
    ("header", "stamp", "options", "start"),
    [
        ("frame,timestamp", lambda n: (n, f"2026-04-07 08:15:{30 + n // 10}"), {"fps": 10}, EPOCH),
        ("frame,timestamp", lambda n: (n, EPOCH + n // 10), {}, EPOCH),
        ("frame,time", lambda n: (n, "07.04.2026 08:15"), {"fps": 10}, EPOCH - 30),
        ("timestamp", lambda n: [EPOCH * 10**3 + n * 100], {}, EPOCH),
        ("timestamp", lambda n: [EPOCH * 10**9 + n * 10**8], {}, EPOCH),
        ("time", lambda n: [25569 + (EPOCH + n / 10) / 86400], {}, EPOCH),
        ("time_ms", lambda n: [n * 100], {}, 0),
        ("time", lambda n: [n * 100], {"fps": 10}, 0),
        ("time", lambda n: [n * 10**5], {"time_unit": "us"}, 0),
        ("time", lambda n: [f"0:00:{n / 10:09.6f}"], {"start": 5}, 5),
        ("date,time", lambda n: ("2026/04/07", f"08:15:{30 + n / 10}"), {}, EPOCH),
        ("image", lambda n: [f"frame_{n + 1:04}.jpg"], {"fps": 10}, 0),
    ],
)
def test_times_in_tables(read, header, stamp, options, start):
    text = table(f"{header},x1,y1,x2,y2", lambda n, *box: (*stamp(n), *box))
    is_the_walk(read(text, **options), start)


@pytest.mark.parametrize(
    ("header", "row", "options", "cause"),
    [
        ("time,x1,y1,x2,y2", lambda n, *b: (n * 100, *b), {"fps": None}, "--time-unit"),
        ("time,x1,y1,x2,y2", lambda n, *b: (n // 10, *b), {"fps": None}, "several frames"),
        ("time,x1,y1,x2,y2", lambda n, *b: (f"04/07/2026 08:15:{n}", *b), {}, "day or the month"),
        ("frame,time,x1,y1,x2,y2", lambda n, *b: (n, n / 25, *b), {}, "25 frames a second"),
        ("frame,class_id,x1,y1,x2,y2", lambda n, *b: (n, n % 2 * 56, *b), {}, "--classes"),
        ("frame,stream,x1,y1,x2,y2", lambda n, *b: (n, n % 2, *b), {}, "several streams"),
        ("frame,x1,y1,x2,y2", lambda n, *b: (n, *np.multiply(b, 3)), {}, "--resolution"),
        ("frame,x1,y1,x2,y2", lambda n, x, y, *_: (n, x, y, 100, 260), {}, "width and a height"),
        ("", lambda n, *b: (n, -1, *b, 0.9, -1, -1, -1), {}, "far corner"),
        ("", lambda n, *b: (n, *b, 0.9), {}, "--columns"),
        ("", lambda n, x, y, *_: (1, 7, n, x, y, 100, 260, 2.5, 3.5), {}, "--columns"),
        ("", lambda n, x, y, *_: (n, 7, x, y, 100, 260, 0.9, n % 2 * 2, 0), {}, "--classes"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_flag(read, header, row, options, cause):
    with pytest.raises(InputError, match=cause):
        read(table(header, row), **{"fps": 10} | options)


def test_flags_settle_a_table(read):
    text = table("", lambda n, *box: (n + 1, 0.9, *np.multiply(box, 3), 15))
    said = {"columns": "frame,conf,x1,y1,x2,y2,class", "classes": "15=person"}
    is_the_walk(
        read(gzip.compress(text.encode()), "a.csv.gz", fps=10, resolution=(3840, 2160), **said)
    )


def labels(tail):
    return {
        f"a_{n + 1}.txt": f"0 {(x + 50) / 1280:g} 0.375 0.078125 0.361111{tail}\n"
        for n, (x, *_) in enumerate(BOXES)
    }


@pytest.mark.parametrize(
    ("tail", "score", "track"),
    [
        ("", np.nan, None),
        (" 0.9", 0.9, None),
        (" 7", np.nan, [7]),
        (" 0.5" * 51 + " 0.9 7", 0.9, [7]),
    ],
)
def test_yolo_labels(read, tail, score, track):
    is_the_walk(frames := read(labels(tail), "labels", fps=10))
    np.testing.assert_equal((frames[0].scores, frames[0].track_ids), ([score], track))


def test_yolo_classes_have_names(read):
    files = labels("") | {"a_41.txt": "56 0.5 0.5 0.1 0.1\n"}
    assert read(files, "labels", fps=10, classes="coco")[-1].categories == ["chair"]
    files |= {"a_41.txt": "1 0.5 0.5 0.1 0.1\n", "classes.txt": "worker\nforklift\n"}
    assert read(files, "labels", fps=10)[-1].categories == ["forklift"]


RESULTS = [
    {"image_id": f"a_{n + 1}", "category_id": 1, "bbox": [x, y, 100, 260], "score": 0.9}
    for n, (x, y, _, _) in enumerate(BOXES)
]
ULTRALYTICS = [
    "\n".join(map(json.dumps, FOUND)),
    "\n".join(json.dumps(found, indent=2) for found in FOUND),
    json.dumps(FOUND),
    json.dumps(RESULTS),
    {f"{n + 1}.json": json.dumps(found) for n, found in enumerate(FOUND)},
]


@pytest.mark.parametrize("content", ULTRALYTICS, ids=range(5))
def test_ultralytics_json(read, content):
    is_the_walk(read(content, "a.json", fps=10))


FUZZED = [
    ("a.json", ULTRALYTICS[0][:600].rpartition("\n")[0]),
    ("a.json", json.dumps(RESULTS[:4])),
    ("labels", "0 0.5 0.5 0.1 0.1 0.9 3\n0 0.2 0.5 0.1 0.1 0.9 4\n"),
    ("a.txt", table("", lambda n, x, y, *_: (n, 1, x, y, 100, 260, 0.9, 1, 1))[:400]),
    ("a.csv", table("frame,time,cls,x1,y1,x2,y2", lambda n, *b: (n, n // 10, 0, *b))),
    (
        "a.csv",
        table("time,x1,y1,x2,y2,track_id", lambda n, *b: (f"2026/4/7 8:15:{n}", *b, 1))[:200],
    ),
]


@pytest.mark.parametrize(("name", "text"), FUZZED, ids=range(len(FUZZED)))
@pytest.mark.filterwarnings("error")
def test_damaged_rows_give_sound_frames_or_a_refusal(read, name, text):
    frames = []
    for damaged in mutations(text.encode()):
        with suppress(InputError):
            frames += read({"1.txt": damaged} if name == "labels" else damaged, name, fps=10)
    assert frames and all((f.boxes[:, 2:] > f.boxes[:, :2]).all() for f in frames)
    assert np.isfinite([f.time for f in frames]).all()
