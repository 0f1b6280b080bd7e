"""A tracker that is saved, and restored in another process or another release."""

from dataclasses import fields, replace
from pathlib import Path

import msgspec
import numpy as np
import pytest

from floortrack import InputError, Pipeline, Tracker
from floortrack.calibration.scene.model import ObjectClass
from floortrack.evaluation.simulator.simulation import simulate
from floortrack.tracker import packing
from floortrack.tracker.engine.saving import SavedTracker
from floortrack.tracker.engine.state import Learned, State
from tests.engine.stage import ROOM, camera, edited, film, nearest, person, scene

QUEUE = [(x, 0.0) for x in (-1.2, -0.4, 0.4, 1.2)]
SAVED_BY_FORMAT_1 = Path(__file__).with_name("queue.saved")  # `after(standing)`; never rewrite it


def queue(_):
    return [person(*place) for place in QUEUE]


@pytest.fixture(scope="module")
def standing():
    return film(queue, 4)


def after(steps, tracker=None):
    tracker = tracker or Tracker(scene())
    return tracker, [tracker.update(frames) for frames in steps][-1]


def restored(saved, **options):
    tracker = Tracker(scene(**options))
    tracker.restore(saved)
    return tracker


def later(steps, seconds):
    return edited(steps, time=lambda frame: frame.time + seconds)


def in_the_queue(tracks):
    return [nearest(tracks, *place).id for place in QUEUE]


@pytest.mark.parametrize("name", ["shop", "forklifts"])
def test_a_restored_tracker_carries_on_just_as_the_saved_one(name):
    recording = simulate(name, seconds=8, fps=8).recording
    steps = [step.frames for step in Pipeline(recording.scene).run(recording.frames())]
    steady, interrupted = Tracker(recording.scene), Tracker(recording.scene)
    for number, frames in enumerate(steps):
        if number % 5 == 0:
            saved, interrupted = interrupted.save(), Tracker(recording.scene)
            interrupted.restore(saved)
        expected, found = steady.update(frames), interrupted.update(frames)
        assert (found.ids, found.categories) == (expected.ids, expected.categories)
        np.testing.assert_array_equal(found.positions, expected.positions)
        np.testing.assert_array_equal(found.covariances, expected.covariances)
    assert len(expected) > 3


def test_each_part_of_the_state_is_saved_or_is_made_of_embeddings():
    parts = {field.name for field in (*fields(State), *fields(Learned))} - {"learned", "counters"}
    unsaved = parts - set(SavedTracker.__struct_fields__) - {"inquiries"}  # they begin again
    assert unsaved == {"galleries", "whitening", "contrasts"}


def test_nothing_of_embeddings_or_attributes_is_saved():
    looks = np.random.default_rng(0).normal(size=(2, 64))
    steps = film(lambda t: [person(-3, 0, look=looks[0]), person(3, 0, look=looks[1])], 4)
    steps = edited(steps, metadata=lambda frame: [{"hair": "auburn"}] * len(frame.boxes))
    tracker, tracks = after(steps)
    assert tracker._state.galleries.any() and tracks.metadata[0]
    content = msgspec.msgpack.encode(packing.unpack(tracker.save(), dict))
    assert b"auburn" not in content and b"<f4" not in content  # the type of all that is embedded
    again, resumed = after(later(steps, 4)[:5], restored(tracker.save()))
    assert resumed.ids == tracks.ids and again._state.galleries.any()


@pytest.mark.parametrize("downtime", [0.5, 2.5, 10, 170])
def test_those_who_stood_still_keep_their_ids(standing, downtime):
    tracker, before = after(standing)
    resumed = restored(tracker.save())
    output = [resumed.update(frames) for frames in later(standing, 4 + downtime)]
    assert {tuple(in_the_queue(tracks)) for tracks in output} == {tuple(in_the_queue(before))}
    assert output[-1].first_seen.tolist() == before.first_seen.tolist()


def test_whoever_left_meanwhile_is_never_shown_again(standing):
    tracker, before = after(standing)
    resumed = restored(tracker.save())
    for frames in later(film(lambda t: queue(t)[:2], 2), 30):
        assert sorted(resumed.update(frames).ids) == sorted(in_the_queue(before)[:2])


@pytest.mark.parametrize("seconds", [0, 3, -3600, 4 + 200, 86_400])
def test_frames_that_do_not_carry_on_keep_only_what_was_learned(standing, seconds):
    tracker, before = after(standing)
    resumed = restored(tracker.save())
    assert resumed.camera_noise() == tracker.camera_noise() != Tracker(scene()).camera_noise()
    _, tracks = after(later(standing, seconds)[:10], resumed)
    assert not resumed.carried_on and tracks.time == standing[9][0].time + seconds
    assert len(tracks) == len(QUEUE) and not set(tracks.ids) & set(before.ids)


def test_what_the_scene_now_defines_differently_is_learned_anew(standing):
    tracker, before = after(standing)
    moved = camera("c1", (0, 9, 3))
    noise = restored(
        tracker.save(), cameras=(camera("a", (5, 5, 3)), moved, ROOM[2])
    ).camera_noise()
    assert noise["c2"] == tracker.camera_noise()["c2"] != noise["c1"] == noise["a"]
    boxes = restored(tracker.save(), classes={"person": ObjectClass(shape="box", family="carts")})
    assert not set(after(later(standing, 4)[:10], boxes)[1].ids) & set(before.ids)


def test_records_are_read_by_field_name(standing):
    def of_another_release(table, without):
        names = [name for name in reversed(table.dtype.names) if name != without]
        other = np.ones(len(table), [("gone", "f8", 3), *((n, table.dtype[n]) for n in names)])
        for name in names:
            other[name] = table[name]
        return other

    tracker, before = after(standing)
    saved = packing.unpack(tracker.save(), SavedTracker)
    saved.tracks = of_another_release(saved.tracks, "bias")
    saved.cameras = of_another_release(saved.cameras, "noise")
    resumed = restored(packing.pack(msgspec.structs.asdict(saved) | {"unheard_of": 1}))
    assert resumed.camera_noise() == Tracker(scene()).camera_noise()
    assert after(later(standing, 4)[:5], resumed)[1].ids == before.ids


def test_the_first_format_still_opens(standing):
    _, tracks = after(later(standing, 10)[:10], restored(SAVED_BY_FORMAT_1.read_bytes()))
    assert [uid[:8] for uid in in_the_queue(tracks)] == [
        "9167eb18",
        "f2e527e9",
        "3b34d6f3",
        "e3e84b30",
    ]


def test_what_cannot_be_read_is_refused_and_changes_nothing(standing, monkeypatch):
    tracker, before = after(standing)
    saved = tracker.save()
    for damaged in (b"", saved[:-3], saved[:900], b"\x80\x04N.", packing.pack([1])):
        with pytest.raises(InputError, match="damaged"):
            tracker.restore(damaged)
    with monkeypatch.context() as patch:
        patch.setattr(packing, "VERSION", 2)
        newer = tracker.save()
    with pytest.raises(InputError, match="newer floortrack"):
        tracker.restore(newer)
    assert after(later(standing, 4)[:1], tracker)[1].ids == before.ids


def test_a_flipped_bit_never_gives_another_state(standing):
    """A few bits of a compressed stream are redundant, so not every flip can be refused."""
    saved, refused = after(standing)[0].save(), 0
    for place in np.random.default_rng(0).integers(20, len(saved), 100):
        damaged, tracker = bytearray(saved), Tracker(scene())
        damaged[place] ^= 0x10
        try:
            tracker.restore(bytes(damaged))
        except InputError:
            refused += 1
        else:
            assert packing.unpack(bytes(damaged), dict) == packing.unpack(saved, dict)
    assert refused > 80


def test_ids_do_not_depend_on_the_name_of_the_scene_that_restores(standing):
    tracker, before = after(standing)
    other = Tracker(replace(scene(), uid="renamed"))
    other.restore(tracker.save())
    assert after(later(standing, 4)[:1], other)[1].ids == before.ids
