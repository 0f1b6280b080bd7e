"""What goes into a store and what comes out, in SQLite and in PostgreSQL."""

import stat
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select

from floortrack import InputError
from floortrack.tracker.store import dwells, heat, schema
from floortrack.tracker.store.database import StoreError, open_store
from floortrack.tracker.store.retention import expire
from tests.store.made import SCENE, at, column, counts, listed, opened, record, steps, walk
from tests.zones.made import DOOR, ROOM, scene_with, tracks_at

MIDNIGHT, FIVE_PAST = "2026-01-01", "2026-01-01T00:05"


def test_the_migrations_make_the_schema(data):
    with closing(open_store(data)) as store, store.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_newer_store_is_left_alone(data):
    record(data, steps(0, 60))
    with closing(open_store(data)) as store, store.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer floortrack") as refusal:
        record(data, steps(60, 120))
    assert "secret" not in str(refusal.value)


def test_only_its_owner_can_read_it(tmp_path):
    with closing(open_store(tmp_path / "new")) as store, store.writing():
        store.claim("s")
        files = [tmp_path / "new", *(tmp_path / "new").iterdir()]
        assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o700] + [0o600] * 4


def test_a_scene_has_one_writer(data):
    with closing(open_store(data)) as second, closing(open_store(data)) as first:
        assert [first.claim("s"), second.claim("s"), second.claim("t")] == [True, False, True]
        with pytest.raises(InputError, match="another floortrack is writing"):
            record(data, steps(0, 10))
        first.release("s")
        assert second.claim("s") and not first.claim("s")


def test_minutes_hold_counts_occupancy_and_dwell_and_no_data_is_not_nobody(data):
    record(data, steps(0, 121) + steps(180, 241, lambda t: {}))
    rows = counts(data, "room", "minute", MIDNIGHT, "2026-01-01T00:06")
    assert column(rows, "coverage") == [1, 1, 0.0001, 1, 0.0001, 0]
    assert column(rows, "entries") == column(rows, "exits") == [2, 2, 0, 0, 0, None]
    assert column(rows, "peak_occupancy") == [1, 1, 0, 0, 0, None]
    assert column(rows, "mean_occupancy") == [0.4, 0.4, 0, 0, 0, None]
    assert column(rows, "mean_dwell_s") == [12, 12, None, None, None, None]
    assert rows[0].p50_dwell_s == pytest.approx(12, rel=0.045) and rows[0].forward is None
    [door], [floor] = counts(data, "door"), counts(data, "s")
    assert (door.forward, door.backward, door.entries, floor.peak_occupancy) == (0, 4, None, 1)
    assert [(o.start[11:19], o.end[11:19], o.camera) for o in listed(data, "outages")] == [
        ("00:02:00", "00:03:00", None),
        ("00:04:00", "00:00:00", None),
    ]


def test_categories_are_apart_or_together_with_the_true_peak(data):
    def step(t):
        present = {"person": ["a", "b"], "cart": []} if t < 20 else {"person": ["a"], "cart": ["c"]}
        kinds = {track: kind for kind, tracks in present.items() for track in tracks}
        return tracks_at(t, dict.fromkeys(kinds, (2, 2)), kinds.values())

    record(data, map(step, range(61)))
    each = counts(data, "room", end="2026-01-01T00:01", each_category=True)
    assert [(r.category, r.entries, r.peak_occupancy, r.coverage) for r in each] == [
        ("cart", 1, 1, 1),
        ("person", 2, 2, 1),
    ]
    assert counts(data, "room", end="2026-01-01T00:01", category="cart") == each[:1]
    [together] = counts(data, "room")
    assert (together.entries, together.peak_occupancy, together.mean_occupancy) == (3, 2, 2)
    with pytest.raises(InputError, match="no category 'Cart'; it has 'cart', 'person'"):
        counts(data, "room", category="Cart")


def test_the_same_capture_time_is_never_added_twice(data, tmp_path):
    record(tmp_path / "once", steps(0, 300))
    record(data, steps(90, 180))
    assert "Added 210.0 s" in record(data, steps(0, 300) + steps(0, 100))
    assert "Added 0.0 s" in record(data, steps(0, 300, period=0.5)[:-1])
    for zone in ("room", "door", "s"):
        asked = zone, "minute", MIDNIGHT, FIVE_PAST
        assert counts(data, *asked) == counts(tmp_path / "once", *asked)
    spent = [sum(column(listed(place, "heat"), "seconds")) for place in (data, tmp_path / "once")]
    assert spent == pytest.approx([299, 299], abs=1)


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/Berlin", "2026-03-29", 23),
        ("Europe/Berlin", "2026-10-25", 25),
        ("America/Santiago", "2026-09-06", 23),  # which has no midnight
        ("Asia/Kathmandu", "2026-03-29", 24),
        ("Australia/Lord_Howe", "2026-10-04", 23.5),
    ],
)
def test_days_and_hours_are_those_of_the_time_zone(tmp_path, zone, day, hours):
    start = at(datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone)).isoformat()) - 600
    scene = replace(SCENE, time_zone=zone)
    each_20_s = steps(start, start + 1200 + hours * 3600, lambda t: {"a": (2, 1 - t % 40 / 10)}, 20)
    record(tmp_path, each_20_s, replace(scene, regions=()))
    until = str(np.datetime64(day) + 1)
    [whole], by_hour = (counts(tmp_path, "door", by, day, until) for by in ("day", "hour"))
    assert (whole.forward, whole.coverage) == (90 * hours, 1)
    assert len(by_hour) == len(set(column(by_hour, "start"))) == int(hours)
    assert sum(column(by_hour, "forward")) == whole.forward
    assert set(column(by_hour, "coverage")) == {1}
    assert {row.start[14:16] for row in by_hour} == {"00"}


def test_any_range_is_the_sum_of_its_minutes_even_after_the_time_zone_changes(data):
    rng = np.random.default_rng(0)
    record(data, steps(0, 4 * 3600, lambda t: walk(t / 5), period=10))
    for zone in ("UTC", "Asia/Kolkata"):
        record(data, [], replace(SCENE, time_zone=zone))
        for _ in range(6):
            ends = [
                f"2026-01-01T{m // 60:02}:{m % 60:02}Z" for m in sorted(rng.choice(260, 2, False))
            ]
            minutes = counts(data, "room", "minute", *ends)
            for by in ("hour", "day", "total"):
                rows = counts(data, "room", by, *ends)
                assert (rows[0].start, rows[-1].end) == (minutes[0].start, minutes[-1].end)
                for name in ("entries", "dwell_s"):
                    sums = [sum(filter(None, column(some, name))) for some in (rows, minutes)]
                    assert sums[0] == sums[1]
    assert column(
        counts(data, "room", "hour", "2026-01-01T05:00", "2026-01-01T07:00"), "entries"
    ) == [12, 24]


def test_zones_that_come_go_and_turn(data):
    record(data, steps(0, 61))
    annex, turned = replace(ROOM, uid="annex"), replace(DOOR, points=DOOR.points[::-1])
    record(data, steps(61, 121), scene_with(annex, turned))
    two = "minute", MIDNIGHT, "2026-01-01T00:02"
    assert column(counts(data, "annex", *two), "entries") == [None, 2]
    assert column(counts(data, "room", *two), "coverage") == [1, 0.0001]
    assert column(counts(data, "door", *two), "forward") == [2, 2]


def test_heat_is_the_time_spent_in_each_cell_by_the_hour(data):
    def there(t):
        return {"a": (500_000.1, -7.3)} | ({"b": (1.1, 1.1)} if t >= 86_400 else {})

    record(data, steps(86_400 - 100, 86_400 + 50, there, 0.5))
    both, first = (
        listed(data, "heat", MIDNIGHT, end) for end in ("2026-01-03", "2026-01-01T23:10")
    )
    assert [(c.x, c.y, c.size) for c in both] == [(1.125, 1.125, 0.25), (500_000.125, -7.375, 0.25)]
    assert column(both, "seconds") + column(first, "seconds") == pytest.approx(
        [50, 150, 100], abs=1
    )
    assert listed(data, "heat", MIDNIGHT, "2026-01-01T23:00") == []


def test_a_large_floor_gets_larger_cells_and_loses_no_time():
    xy = np.random.default_rng(0).uniform(-60, 60, (60_000, 2))
    grids = [heat.Grid.of(part, np.ones(len(part))) for part in (xy[:100], xy[100:])]
    whole = heat.Grid.unpack(heat.Grid.sum(grids).pack()).layers[""]
    expected, *_ = np.histogram2d(*xy.T, bins=60, range=[(-60, 60)] * 2)
    assert (grids[0].layers[""].cell_m, whole.cell_m) == (0.25, 2)
    np.testing.assert_array_equal(whole.seconds, expected.ravel())


def test_percentiles_are_within_5_per_cent():
    rng, shares = np.random.default_rng(0), (0.5, 0.9, 0.95)
    samples = [rng.lognormal(3, 1.5, size) + 0.1 for size in (1, 2, 7, 20, 5000, 300)]
    packed = [dwells.histogram(Counter(map(dwells.bin_of, some))) for some in samples]
    found = dwells.percentiles([*packed, b""], np.array([0, 1, 2, 3, 5, 5, 4]), 6, shares)
    groups = {0: samples[0], 1: samples[1], 2: samples[2], 3: samples[3], 5: np.r_[*samples[4:]]}
    for group, some in groups.items():
        exact = np.quantile(some, shares, method="inverted_cdf")
        np.testing.assert_allclose(found[:, group], exact, rtol=0.045)
    assert np.isnan(found[:, 4]).all()


def rows_in(data):
    with closing(open_store(data)) as store, store.reading() as connection:
        tables = (schema.minutes, schema.hours, schema.heat, schema.spans, schema.paths)
        return {t.name: connection.scalar(select(func.count()).select_from(t)) for t in tables}


def expire_in(data, days):
    with closing(open_store(data)) as store, store.writing() as connection:
        expire(connection, time.time() + days * 86_400)


def test_paths_are_kept_only_on_request_thinned_and_for_so_long(data):
    record(data, steps(0, 30, period=0.1))
    assert rows_in(data)["paths"] == 0
    if "://" not in data:
        assert b"v0" not in (Path(data) / "floortrack.sqlite").read_bytes()
    record(data, steps(30, 60, period=0.1), keep_paths=30)
    points = listed(data, "points")
    assert 30 <= len(points) <= 32
    assert {(p.id, p.x, p.y) for p in points} == {("v1", 2, -1), ("v1", 2.1, 2.1), ("v1", 6.1, 2.1)}
    record(data, [], keep_paths=7)
    expire_in(data, 6.9)
    assert listed(data, "points") == points
    expire_in(data, 7.1)
    assert rows_in(data)["paths"] == 0 and counts(data, "room")[0].entries == 2


def test_history_goes_400_days_after_it_was_stored_whatever_its_own_age(data):
    record(data, steps(at("1969-12-31T23:59"), at("1970-01-01T00:01")))
    expire_in(data, 399)
    assert column(counts(data, "room", "day", "1969-12-31"), "entries") == [2, 2]
    expire_in(data, 401)
    assert set(rows_in(data).values()) == {0}


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        (None, None, "01-01T00:00 01-02T00:00"),
        (" 2025-12-30 ", None, "12-30T00:00 01-02T00:00"),
        (None, "2026-03-02t14:05", "03-02T00:00 03-02T14:05"),
        ("2026-03-02 14:05", "2026-03-02T14:05:00 00:00", "03-02T14:05 03-02T15:05"),
        ("02/03/2026", None, "write 2026-04-07"),
        ("0001-01-01", None, "write 2026-04-07"),
        ("Today", "today", "give the day after it"),
    ],
)
def test_ranges(tmp_path, start, end, expected):
    record(tmp_path, steps(0, 5), replace(SCENE, time_zone="Europe/Berlin"))
    with opened(tmp_path) as history:
        try:
            within = history.range(start, end)
            found = " ".join(history.stamp(one)[5:16] for one in (within.start, within.end))
        except InputError as error:
            found = str(error)
    assert expected in found
