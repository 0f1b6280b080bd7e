"""People, as real detectors report them."""

import numpy as np
import pytest

from floortrack import Settings
from tests.engine.stage import (
    ROOM,
    START,
    between,
    camera,
    edited,
    errors,
    film,
    identities,
    nearest,
    person,
    stroll,
    stroller,
    track,
)

DETECTOR = 0.025  # of a box's height: 4 cm on an adult


def test_what_a_track_holds():
    last = track(film(lambda t: [person(0.5, -3 + t, height=1.85)], 5))[-1]
    (found,) = last
    assert found.position == pytest.approx((0.5, 1.9, 0), abs=0.08)
    assert found.velocity == pytest.approx((0, 1, 0), abs=0.1)
    assert found.size == pytest.approx((0.5, 0.5, 1.85), abs=0.07)
    assert found.heading == pytest.approx(np.pi / 2, abs=0.1)
    assert (found.category, found.cameras) == ("person", ("c0", "c1", "c2", "c3"))
    assert (found.first_seen, found.unseen_for) == (START, 0)
    assert found.confidence > 0.95
    assert last.matches.tolist() == [0] * 4


@pytest.mark.parametrize("scores", [lambda f: None, lambda f: f.scores * np.nan])
@pytest.mark.parametrize("count", [1, 4])
def test_no_confidences(scores, count):
    steps = edited(film(stroller, 5, cameras=ROOM[:count]), scores=scores)
    assert errors(track(steps), stroll).max() < 0.25


def test_weak_detections_continue_a_track_but_start_none():
    def scored(frame):
        return np.array([0.9 if frame.time < START + 1 else 0.25, 0.9, 0.25])

    def cast(t):
        return [*stroller(t), person(2, -2), person(-2, -2)]

    output = track(edited(film(cast, 6), scores=scored))
    assert len(identities(output)) == len(output[-1]) == 2
    assert nearest(output[-1], *stroll(output[-1].time - START)).unseen_for == 0


def test_a_single_false_box_starts_nothing():
    steps = film(lambda t: [], 3)
    steps[10][0] = film(stroller, 3)[10][0]
    assert not identities(track(steps))


@pytest.mark.parametrize(("count", "blocked"), [(4, 1), (4, 2), (4, 4), (2, 1), (1, 1)])
def test_hidden_legs_neither_displace_nor_ghost(count, blocked):
    def behind_a_counter(t):
        return [person(*stroll(t), hidden_to=0.9 * (2 < t < 5))]

    cut, whole = film(behind_a_counter, 6), film(stroller, 6, seed=1)
    steps = [a[:blocked] + b[blocked:count] for a, b in zip(cut, whole, strict=True)]
    assert errors(track(steps), stroll).max() < (0.15 if count > 1 else 0.4)


def test_legs_hidden_from_the_start():
    cut = film(lambda t: [person(*stroll(t), hidden_to=0.9)], 6)
    steps = [a[:2] + b[2:] for a, b in zip(cut, film(stroller, 6, seed=1), strict=True)]
    assert errors(track(steps), stroll).max() < 0.15


def test_a_hidden_side_does_not_displace():
    def halved(frame):
        boxes = frame.boxes.copy()
        if frame.camera in ("c0", "c1") and frame.time > START + 2:
            boxes[:, 0] = (boxes[:, 0] + boxes[:, 2]) / 2
        return boxes

    assert errors(track(edited(film(stroller, 6), boxes=halved)), stroll).max() < 0.15


@pytest.mark.parametrize("count", [1, 4])
def test_doubled_boxes_make_one_track(count):
    steps = film(lambda t: stroller(t) * (2 if 2 < t < 3 else 1), 6, cameras=ROOM[:count])
    output = track(steps)
    assert max(map(len, between(output, 4))) == 1
    assert output[-1].ids == output[15].ids


def test_duplicates_merge_into_the_older_id():
    """One camera's boxes stray so far as to start a second track, and then come back."""
    true = film(lambda t: [person(0, 0)], 10, cameras=ROOM[:1])
    astray = film(lambda t: [person(np.interp(t, (4, 6), (2, 0)), 0)], 10, cameras=ROOM[1:2])
    output = track(true[:10] + [a + b for a, b in zip(true, astray, strict=True)][10:])
    assert len(output[39]) == 2
    assert output[-1].ids == output[9].ids


@pytest.mark.parametrize("fps", [2, 15, 30])
@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize(("speed", "hidden"), [(1.2, 2), (0, 10)], ids=["walking", "standing"])
def test_hidden_from_every_camera_keeps_the_id(speed, hidden, count, fps):
    def cast(t):
        return [person(2, -2.5)] + [person(-4 + speed * t, 1)] * (not 3 <= t < 3 + hidden)

    output = track(film(cast, hidden + 5, fps, ROOM[:count], DETECTOR / 2))
    before, after = between(output, 0, 3)[-1], output[-1]
    assert len(before) == 2
    assert set(after.ids) == set(before.ids) == identities(output)


def test_a_newcomer_elsewhere_gets_a_new_id():
    output = track(film(lambda t: [person(-3, 0)] if t < 2 else [person(3, 0)] * int(t > 3), 5))
    assert (len(output[19]), len(output[-1]), len(identities(output))) == (1, 1, 2)


@pytest.mark.parametrize("fps", [2, 15])
def test_people_who_pass_closely_keep_their_ids(fps):
    def cast(t):
        return [person(-3 + t, 0.3), person(3 - t, -0.3), person(-3 + t, 0.9)]

    output = track(film(cast, 6.5, fps, noise=DETECTOR))
    early, late = between(output, 1)[0], between(output, 6)[0]
    for x, y in ((1, 0.3), (-1, -0.3), (1, 0.9)):
        assert nearest(early, -2 * x, y).id == nearest(late, 3 * x, y).id
    assert len(identities(output)) == 3


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("seed", range(2))
def test_someone_standing_wanders_under_two_centimetres(count, seed):
    output = track(film(lambda t: [person(1, 1)], 15, 15, ROOM[:count], DETECTOR, seed))
    assert len(identities(output)) == 1
    places = np.array([tracks.positions[0] for tracks in between(output, 3)])
    assert np.sqrt(places.var(axis=0).sum()) < 0.02


def test_no_visible_lag():
    def path(t):
        return np.interp(t, (3, 6, 9), (-2, 2, 2)), np.interp(t, (6, 9), (-2, 2))

    output = track(film(lambda t: [person(*path(t))], 12, 15))
    assert errors(output, path).max() < 0.35  # starting, turning and stopping in no time
    for start in (4.5, 7.5, 10.5):
        assert errors(between(output, start, start + 1.4), path).mean() < 0.05


@pytest.mark.parametrize("height", [1.0, 1.25, 2.05], ids=["child", "seated", "tall"])
@pytest.mark.parametrize("count", [1, 2, 4])
def test_people_of_other_heights(height, count):
    output = track(film(lambda t: [person(*stroll(t), height=height)], 6, cameras=ROOM[:count]))
    assert errors(output, stroll, after=2).max() < (0.15 if count > 1 else 0.5)
    assert output[-1].sizes[0, 2] == pytest.approx(height, abs=0.1 if count > 1 else 0.2)


@pytest.mark.parametrize("count", [1, 2, 4])
def test_sitting_down_and_getting_up(count):
    def cast(t):
        return [person(1, 1, height=np.interp(t, (2, 3, 9, 10), (1.75, 1.25, 1.25, 1.75)))]

    output = track(film(cast, 12, cameras=ROOM[:count]))
    assert errors(output, lambda t: (1, 1)).max() < (0.15 if count > 1 else 0.5)


def test_metadata_is_carried_and_each_attribute_keeps_its_latest_value():
    def attributes(frame):
        t = frame.time - START
        first = {"hat": "red", "age": 30} if t < 1 else {"hat": "blue"} if t < 2 else None
        return [first if frame.camera == "c2" else None, None]

    steps = film(lambda t: [person(2, 0), person(-2, 0)], 3)
    output = track(edited(steps, metadata=attributes))
    assert nearest(output[9], 2, 0).metadata == {"hat": "red", "age": 30}
    assert nearest(output[-1], 2, 0).metadata == {"hat": "blue", "age": 30}
    assert nearest(output[-1], -2, 0).metadata is None


def test_confirm_s_delays_the_first_report():
    output = track(film(stroller, 3), settings=Settings(confirm_s=1.45))
    assert [len(tracks) for tracks in output] == [0] * 15 + [1] * 15
    assert output[-1].first_seen[0] == START


@pytest.mark.parametrize("coast_s", [0.0, 0.3, 1.0, 3.0])
def test_coast_s_is_how_long_an_unseen_track_is_shown(coast_s):
    """The camera that saw it falls silent, so that nothing speaks against the track."""
    eyes = [*ROOM, camera("far", (100, -8, 4), (100, 0, 0))]
    steps = film(lambda t: [person(0, 0)], 7, cameras=eyes)
    output = track(steps[:30] + [s[4:] for s in steps[30:]], eyes, Settings(coast_s=coast_s))
    assert max(t.unseen_for[0] for t in output if len(t)) == pytest.approx(coast_s, abs=0.21)


@pytest.mark.parametrize(("memory_s", "count"), [(3, 2), (60, 1)])
def test_memory_s_is_how_long_an_id_is_kept(memory_s, count):
    steps = film(lambda t: [person(0, 0)] * (not 3 < t < 9), 11)
    assert len(identities(track(steps, settings=Settings(memory_s=memory_s)))) == count


def test_smoothing_s_steadies_the_path():
    steps = film(stroller, 6, 15, noise=DETECTOR)
    shake = []
    for smoothing_s in (0, 0.2, 0.6):
        output = between(track(steps, settings=Settings(smoothing_s=smoothing_s)), 3)
        shake.append(np.diff([tracks.positions[0] for tracks in output], 3, axis=0).std())
    assert shake[0] > 2 * shake[1] > 3 * shake[2]


def test_someone_hidden_by_a_pillar_for_a_second_is_still_the_same_track_at_once():
    cameras = ROOM[:1]
    steps = film(lambda t: [] if 3 < t < 4.2 else stroller(t), 6, cameras=cameras)
    output = track(steps, cameras, Settings(memory_s=0))
    assert len(identities(output)) == 1 and len(output[-1]) == 1


def test_a_camera_whose_best_score_is_next_to_nothing_starts_no_track():
    assert not identities(track(film(stroller, 3, score=0.05)))
