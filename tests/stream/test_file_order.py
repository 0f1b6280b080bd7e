"""However a file is ordered, it is read in order of capture, or as it arrived."""

import io
import random
import sys
from dataclasses import replace

import pytest

from floortrack.common.errors import InputError
from floortrack.common.timestamps import format_time, parse_time
from floortrack.tracker.faults import Faults
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.files.boxes import read_boxes
from floortrack.tracker.io.files.merge import merge_frames
from floortrack.tracker.io.files.messages import read_messages
from floortrack.tracker.io.wire.camera_messages import encode_frame
from floortrack.tracker.service.mqtt.replay import from_file
from tests.stream.hall import START
from tests.stream.room import PEOPLE, error, film, follow, identities, room

RIGS = [(10, 10), (1, 1, 1), (15, 5, 1, 5)]
GROUPINGS = {  # where the frame of camera n at time t stands in the file
    "by camera": lambda n, t: (n, t),
    "by server": lambda n, t: (n % 2, t),
    "in blocks of each camera": lambda n, t: (t // 5, n, t),
    "newest block first": lambda n, t: (-(t // 10), t),
    "two blocks swapped": lambda n, t: ([0, 2, 1][int(t // 10)], t),
    "newest first": lambda n, t: -t,
    "by camera, newest first": lambda n, t: (n, -t),
    "shuffled": lambda n, t: random.Random(f"{n} {t}").random(),
}
LIVE = {
    "a late camera": {"arrival": lambda n, t: t + 4 * (n == 1)},
    "a stall": {"arrival": lambda n, t: 14 if n == 1 and 8 < t < 14 else t},
    "a clock ahead": {"stamp": lambda n, t: t + 20 * (n == 0)},
    "a clock behind": {"stamp": lambda n, t: t - 3600 * (n == 0)},
    "a clock ahead that stops": {
        "stamp": lambda n, t: t + 3600 * (n == 1),
        "arrival": lambda n, t: None if n == 1 and t > 10 else t,
    },
    "from 1970": {"stamp": lambda n, t: t - START * (t < 6 + 3 * n)},
    "back 2 s": {"stamp": lambda n, t: t - 2 * (t > 9.5)},
    "back an hour": {"stamp": lambda n, t: t - 3600 * (t > 9.5)},
}


def text(frames):
    return b"".join(encode_frame(frame) + b"\n" for frame in frames)


def stamps(frames):
    return [(round(frame.time, 3), frame.camera) for frame in frames]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "detections.jsonl"


@pytest.mark.parametrize("rates", RIGS, ids=str)
@pytest.mark.parametrize("grouping", GROUPINGS)
def test_any_grouping_is_read_and_replayed_in_capture_order(path, grouping, rates):
    frames = film(rates, 30, arrival=GROUPINGS[grouping])
    path.write_bytes(text(frames))
    assert stamps(read_messages(path, room(len(rates)))) == sorted(stamps(frames))
    assert stamps(from_file(path, pytest.fail)) == sorted(stamps(frames))


@pytest.mark.parametrize("rates", RIGS, ids=str)
@pytest.mark.parametrize("mishap", LIVE)
@pytest.mark.parametrize("loops", [1, 2])
def test_an_order_of_arrival_is_kept(path, loops, mishap, rates):
    frames = film(rates, 30, **LIVE[mishap]) * loops
    path.write_bytes(text(frames))
    assert stamps(read_messages(path, room(len(rates)))) == stamps(frames)


@pytest.mark.parametrize("mishap", ["back 2 s", "back an hour"])
@pytest.mark.parametrize("files", ["one", "one each"])
def test_clocks_that_go_back_together_do_so_however_the_cameras_are_filed(path, files, mishap):
    frames = film((5, 5, 5), arrival=GROUPINGS["by camera"], **LIVE[mishap])
    path.write_bytes(text(frames))
    if files == "one":
        read = read_messages(path, room(3))
    else:
        read = merge_frames([[f for f in frames if f.camera == uid] for uid in "012"])
    pipeline, steps = follow((5, 5, 5), read)
    assert (len(identities(steps)), pipeline.faults.counts) == (PEOPLE, {"clock_step": 1})


@pytest.mark.parametrize("rates", [(5, 5, 5), (15, 5, 1)], ids=str)
@pytest.mark.parametrize("step", [-2, -3600])
@pytest.mark.parametrize("cameras", [[1], [0, 1, 2]], ids=["one", "one by one"])
def test_clocks_that_go_back_apart_keep_their_place_in_a_grouped_file(path, cameras, step, rates):
    def stamp(n, t):
        return t + step * (n in cameras and t > 10.3 + 3 * n)

    path.write_bytes(text(film(rates, 30, stamp, GROUPINGS["by camera"])))
    _, steps = follow(rates, read_messages(path, room(3)))
    assert len(identities(steps)) == PEOPLE
    assert error(steps[-1], stamp(0, 30) - 30) < 0.3


def test_a_stated_offset_counts_in_the_order(path):
    a, b = room(2).cameras
    scene = replace(room(2), cameras=(a, replace(b, clock_offset=-3600)))
    path.write_bytes(text(film((5, 5), 5, lambda n, t: t - 3600 * n, GROUPINGS["by camera"])))
    assert [frame.camera for frame in read_messages(path, scene)] == ["0", "1"] * 25


def test_sorting_keeps_line_numbers_and_messages_with_a_bad_box(path):
    lines = text(frames := film((5, 5), 3, arrival=GROUPINGS["newest first"])).splitlines()
    lines[4] = lines[4].replace(b'"confidence":0.9', b'"confidence":NaN', 1)
    path.write_bytes(b"\n".join([*lines[:9], b"{oops", *lines[9:]]))
    heard = []
    faults = Faults(lambda fault, _, detail: heard.append(detail.split(", ")[1].split(":")[0]))
    assert stamps(read_messages(path, room(2), faults)) == sorted(stamps(frames))
    assert heard == ["line 10", "line 5"]


@pytest.mark.parametrize(
    ("grouping", "cause"), [("by camera", "grouped by camera"), ("newest first", "newest first")]
)
def test_a_pipe_out_of_order_is_refused(monkeypatch, grouping, cause):
    piped = io.BytesIO(text(film((5, 5), arrival=GROUPINGS[grouping])))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
    with pytest.raises(InputError, match=f"standard input is {cause}.*save it as a file"):
        list(read_messages("-", room(2)))


AUTUMN, SPRING = parse_time("2026-10-25T01:00:00Z"), parse_time("2026-03-29T01:00:00Z")


def berlin(time):
    return time + 3600 * (2 if SPRING <= time < AUTUMN else 1)


def table(tmp_path, frames, zone=""):
    rows = [
        f"{frame.camera},{format_time(frame.time)[:-1]}{zone},{','.join(map(str, box))}\n"
        for frame in frames
        for box in frame.boxes.tolist()
    ]
    (path := tmp_path / "boxes.csv").write_text("camera,time,x1,y1,x2,y2\n" + "".join(rows))
    return read_boxes(path, None)


@pytest.mark.parametrize(("change", "step"), [(AUTUMN, -3600), (SPRING, 3600)])
@pytest.mark.parametrize("grouping", [None, "by camera", "newest first"])
def test_a_table_in_local_time_runs_through_a_change_of_the_clocks(
    tmp_path, grouping, change, step
):
    def stamp(n, t):
        return berlin(change - 10 + t) - START

    frames = film((5, 5), 20, stamp, GROUPINGS.get(grouping, lambda n, t: t))
    read = list(table(tmp_path, frames))
    assert stamps(read) == stamps(film((5, 5), 20, stamp))
    _, steps = follow((5, 5), read)
    assert len(identities(steps)) == PEOPLE
    assert [tracks.clock_step for tracks in steps if tracks.clock_step] == [step]


@pytest.mark.parametrize("rates", RIGS, ids=str)
@pytest.mark.parametrize("mishap", ["back 2 s", "back an hour"])
def test_a_table_keeps_its_order_where_the_clocks_were_set_back(tmp_path, mishap, rates):
    pipeline, steps = follow(rates, table(tmp_path, film(rates, **LIVE[mishap]), "Z"))
    assert (len(identities(steps)), pipeline.faults.counts["clock_step"]) == (PEOPLE, 1)


@pytest.mark.parametrize("rates", RIGS, ids=str)
@pytest.mark.parametrize("grouping", [*GROUPINGS, "by person"])
def test_a_table_that_goes_back_for_any_other_reason_is_sorted(tmp_path, grouping, rates):
    frames = parts = film(rates, 30, arrival=GROUPINGS.get(grouping, lambda n, t: t))
    if grouping == "by person":
        parts = [Frame(f.camera, f.time, f.boxes[[k]]) for k in range(PEOPLE) for f in frames]
    assert stamps(table(tmp_path, parts, "Z")) == sorted(stamps(frames))


@pytest.mark.parametrize("order", ["sorted", "shuffled"])
def test_a_table_that_has_merged_the_two_hours_is_refused(tmp_path, order):
    def stamp(n, t):
        return berlin(AUTUMN - 5400 + t) - START

    frames = film((1 / 47,), 10_800, stamp, stamp if order == "sorted" else GROUPINGS[order])
    with pytest.raises(InputError, match=r"summer time.*2026-10-25T0.*\+02:00"):
        list(table(tmp_path, frames))
    assert len(list(table(tmp_path, frames, "Z"))) == len(frames)


def test_a_table_in_utc_passes_that_night_unchanged(tmp_path):
    frames = film((1 / 47,), 10_800, lambda n, t: AUTUMN - START + t)
    assert stamps(table(tmp_path, frames)) == stamps(frames)
