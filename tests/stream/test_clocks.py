"""Mishaps of clocks and links, through the time stage and the engine."""

import random
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from floortrack import load_scene
from floortrack.calibration.ground import Surface
from floortrack.tracker.engine.settings import Settings
from floortrack.tracker.faults import Faults
from floortrack.tracker.io.files.messages import read_messages
from floortrack.tracker.offline.run import track_scenes
from floortrack.tracker.pipeline import Pipeline
from tests.stream.hall import START
from tests.stream.room import PEOPLE, error, film, follow, identities, offsets, room, walkers

RIGS = [(10,), (5, 5), (1, 1, 1), (30, 5, 1), (5,) * 6]
STEPS = {  # the stamp of camera n at time t, and by how much the scene's clock steps
    "from 1970, one by one": (lambda n, t: t - START * (t < 6 + 0.3 * n), START),
    "an hour on, one by one": (lambda n, t: t + 3600 * (t > 4 + 2 * n), 3600),
    "back, one by one": (lambda n, t: t - 7.3 * (t > 4 + 2 * n), -7.3),
    "back 2 s": (lambda n, t: t - 2 * (t > 9.5), -2),
    "back an hour": (lambda n, t: t - 3600 * (t > 9.5), -3600),
    "back 1.3 s": (lambda n, t: t - 1.3 * (t > 9.5), -1.3),
    "on an hour": (lambda n, t: t + 3600 * (t > 9.5), 3600),
    "on 5 s": (lambda n, t: t + 5 * (t > 9.5), 5),
}


@pytest.mark.parametrize("rates", RIGS, ids=str)
@pytest.mark.parametrize("kind", STEPS)
def test_tracks_carry_on_when_the_clocks_are_set(kind, rates):
    stamp, step = STEPS[kind]
    pipeline, steps = follow(rates, film(rates, stamp=stamp))
    assert len(identities(steps)) == PEOPLE
    assert [t.clock_step for t in steps if t.clock_step] == pytest.approx([step], abs=0.01, rel=0)
    ahead = stamp(0, 20) - 20
    assert error(steps[-1], ahead) < 0.3
    assert steps[-1].first_seen - START - ahead == pytest.approx([0] * PEOPLE, abs=1.1)
    assert not any(offsets(pipeline))


@pytest.mark.parametrize("rates", RIGS, ids=str)
def test_people_who_stand_still_are_the_same_after_the_clocks_go_on_an_hour(rates):
    frames = film(rates, stamp=STEPS["on an hour"][0], people=lambda _: walkers(0))
    assert len(identities(follow(rates, frames)[1])) == PEOPLE


@pytest.mark.parametrize("rates", [(1, 1, 1), (2, 2, 2), (10, 2, 5, 1)], ids=str)
@pytest.mark.parametrize("step", [-1.3, -0.7, 0.6, 1.3])
def test_a_step_of_about_a_period_is_found_before_it_misplaces_anyone(step, rates):
    frames = film(rates, 25, lambda n, t: t + step * (n == 1 and t > 9.7))
    pipeline, steps = follow(rates, frames)
    assert offsets(pipeline) == pytest.approx([0, step, 0, 0][: len(rates)], abs=0.01)
    assert len(identities(steps)) == PEOPLE
    assert max(error(tracks) for tracks in steps[5:]) < 0.3


@pytest.mark.parametrize("rates", [(1, 1, 1), (2,) * 4, (10, 2, 5, 1)], ids=str)
def test_lost_and_overtaken_frames_are_no_step(rates):
    rng = random.Random(0)
    frames = film(rates, 40, arrival=lambda n, t: t + rng.random() / 5)
    pipeline, _ = follow(rates, [frame for frame in frames if rng.random() > 0.1])
    assert not pipeline.faults.counts.keys() & {"clock_offset", "clock_step"}
    assert pipeline.faults.counts["time_jump"] < len(frames) / 25


def test_wrong_clocks_do_not_vouch_for_each_other():
    rates, ahead = (5,) * 5, [0, 0, 0, 3, 3]
    pipeline, _ = follow(rates, film(rates, stamp=lambda n, t: t + ahead[n]))
    assert offsets(pipeline) == pytest.approx(ahead, abs=0.1)


def test_a_slow_camera_that_is_early_does_not_make_the_others_late():
    rates = (15, 5, 1)
    pipeline, steps = follow(rates, film(rates, arrival=lambda n, t: t + 2 * (n < 2 and t > 5)))
    assert pipeline.faults.counts["too_late"] < 30
    assert max(error(tracks) for tracks in steps[-100:]) < 0.3


@pytest.mark.parametrize("kind", ["from 1970, one by one", "back 2 s"])
def test_hindsight_runs_through_a_step_of_the_clock(kind):
    def smoothed(**mishap):
        frames = film((5, 5, 5), 50, **mishap)
        return [t for _, t in track_scenes([room(3)], frames, Settings(), Faults(), smoothed=True)]

    stamp, step = STEPS[kind]
    steps = smoothed(stamp=stamp)
    assert len(identities(steps)) == PEOPLE
    assert [t.clock_step for t in steps if t.clock_step] == pytest.approx([step], abs=0.01, rel=0)
    assert max(error(tracks, stamp(0, 50) - 50) for tracks in steps[50:]) < 0.2
    assert steps[-1].time == pytest.approx(smoothed()[-1].time + stamp(0, 50) - 50, abs=0.01, rel=0)


@pytest.mark.parametrize("rates", RIGS, ids=str)
@pytest.mark.parametrize("outage", [3, 20])
@pytest.mark.parametrize("people", [walkers, lambda _: walkers(0)], ids=["walking", "standing"])
def test_an_outage_is_a_gap(people, outage, rates):
    frames = film(rates, 30, arrival=lambda n, t: None if 5 < t < 5 + outage else t, people=people)
    pipeline, steps = follow(rates, frames)
    assert not any([*offsets(pipeline), *(tracks.clock_step for tracks in steps)])
    assert np.diff([tracks.time for tracks in steps]).max() == pytest.approx(outage, abs=1)


@pytest.mark.parametrize("rates", RIGS, ids=str)
@pytest.mark.parametrize("joined", [0, 0.4], ids=["from the start", "midway"])
def test_a_short_recording_in_a_loop_starts_afresh_each_time(joined, rates):
    frames = film(rates, 6)
    pipeline, steps = follow(rates, frames[round(joined * len(frames)) :] + frames * 2)
    assert pipeline.faults.counts["new_timeline"] == 2
    assert len(identities(steps)) == 3 * PEOPLE


@pytest.mark.parametrize(
    ("rates", "since", "speed"),
    [((5, 5), 0, 1e4), ((1, 1, 1), 0, 1e4), ((10, 5, 5), 0, 1), ((30,), 1, 1e4)],
)
def test_frames_that_a_camera_sends_again_are_no_replay(rates, since, speed):
    sent = [(frame.time - START, frame) for frame in film(rates, 30)]
    again = [(11.99 + t / speed, f) for t, f in sent if f.camera == "0" and since <= t < 12]
    resumed = [(t, f) for t, f in sent if f.camera != "0" or not 12 <= t < again[-1][0]]
    ordered = sorted(resumed + again, key=lambda pair: pair[0])
    pipeline, steps = follow(rates, [frame for _, frame in ordered])
    assert pipeline.faults.counts["duplicate"] == len(again)
    assert (len(identities(steps)), any(offsets(pipeline))) == (PEOPLE, False)


def test_a_replay_is_followed_though_one_of_two_cameras_begins_late_in_it():
    frames = film((5, 5), 10, arrival=lambda n, t: None if n and t < 4 else t)
    pipeline, steps = follow((5, 5), frames * 2)
    assert pipeline.faults.counts["new_timeline"] == 1
    assert sum(timing.frames for timing in pipeline.cameras().values()) == 2 * len(frames)
    assert len(identities(steps)) == 2 * PEOPLE


def test_a_camera_that_reboots_to_its_first_stamp_and_picture_is_put_right():
    frames = film(
        (5, 5, 5),
        stamp=lambda n, t: t - 10 * (n == 1 and t > 10),
        people=lambda t: walkers(t)[: PEOPLE * (t % 10 > 1)],
    )
    assert offsets(follow((5, 5, 5), frames)[0]) == pytest.approx([0, -10, 0], abs=0.1)


@pytest.mark.parametrize("rates", [(5, 5), (2, 2, 2), (15, 5, 1, 5)], ids=str)
@pytest.mark.parametrize("seconds", [0.8, 3, 20])
def test_the_boxes_tell_a_late_camera_from_a_clock_that_is_behind(seconds, rates):
    late = film(rates, 40, arrival=lambda n, t: t + seconds * (n == 1))
    pipeline, steps = follow(rates, [f for f in late if f.camera != "1" or f.time < START + 15])
    assert not any(offsets(pipeline))
    assert pipeline.cameras()["1"].lag == pytest.approx(seconds, abs=0.5)
    assert len(identities(steps)) == PEOPLE

    pipeline, steps = follow(rates, film(rates, stamp=lambda n, t: t - seconds * (n == 1)))
    assert offsets(pipeline) == pytest.approx([0, -seconds, 0, 0][: len(rates)], abs=0.1)
    assert pipeline.cameras()["1"].lag < 0.3
    assert error(steps[-1]) < 0.3


def test_a_late_camera_with_a_real_detectors_boxes_keeps_its_own_stamps(shared):
    folder = shared / "recordings/terrace-detr"
    pipeline = Pipeline(load_scene(folder / "scene.json"))
    frames = list(read_messages(folder / "detections.jsonl", pipeline.scene))
    frames = [frame for frame in frames if frame.time < frames[0].time + 25]
    list(pipeline.run(sorted(frames, key=lambda f: f.time + 3 * (f.camera == "c1"))))
    assert not any(offsets(pipeline))


@pytest.mark.parametrize("seconds", [0.12, -0.2, 0.8, -0.8, 3])
def test_a_wrong_clock_is_found_in_a_file_sorted_by_stamp(seconds):
    def stamp(n, t):
        return t + seconds * (n == 1)

    rates = (10,) * 4
    pipeline, steps = follow(rates, film(rates, stamp=stamp, arrival=stamp))
    assert offsets(pipeline) == pytest.approx([0, seconds, 0, 0], abs=0.05)
    assert {len(tracks) for tracks in steps[-50:]} == {PEOPLE}
    assert pipeline.faults.counts["too_late"] < 40
    assert not steps[-1].set_aside


@pytest.mark.parametrize("rates", [(2,) * 3, (10,) * 4], ids=str)
@pytest.mark.parametrize("behind", [1, 2, 5])
def test_nobody_is_counted_again_when_a_sorted_file_starts_with_a_slow_clock(behind, rates):
    def stamp(n, t):
        return t - behind * (n == 1)

    pipeline, steps = follow(rates, film(rates, stamp=stamp, arrival=stamp))
    assert offsets(pipeline) == pytest.approx([0, -behind, 0, 0][: len(rates)], abs=0.1)
    assert (len(identities(steps)), error(steps[-1]) < 0.3) == (PEOPLE, True)


def test_an_offset_that_boxes_have_shown_outlasts_a_rest_in_a_sorted_file():
    def stamp(n, t):
        return t + 3 * (n == 1)

    def people(t):
        return walkers(t)[: PEOPLE * (t < 12)]

    pipeline, _ = follow((5,) * 3, film((5,) * 3, 60, stamp, stamp, people))
    assert offsets(pipeline) == pytest.approx([0, 3, 0], abs=0.1)


@pytest.mark.parametrize("rates", [(2,) * 3, (10,) * 4], ids=str)
def test_cameras_that_join_with_the_right_time_lose_no_frames(rates):
    frames = film(rates, arrival=lambda n, t: t if t >= 2 * n else None)
    pipeline, _ = follow(rates, frames)
    assert sum(timing.frames for timing in pipeline.cameras().values()) == len(frames)


@pytest.mark.parametrize("name", ["cmc2-fairmot", "terrace-detr", "wildtrack-annotated"])
@pytest.mark.parametrize(("ahead", "by_stamp"), [(-3, True), (3, True), (1.5, False)])
def test_a_wrong_clock_is_found_in_a_real_crowd(shared, name, ahead, by_stamp):
    folder = shared / "recordings" / name
    pipeline = Pipeline(load_scene(folder / "scene.json"))
    frames, wrong = list(read_messages(folder / "detections.jsonl", pipeline.scene)), 1
    since, uid = frames[len(frames) // 5].time, pipeline.scene.cameras[wrong].uid
    frames = [
        structs.replace(frame, time=frame.time + ahead * (frame.camera == uid))
        for frame in frames
        if since <= frame.time < since + 30
    ]
    list(pipeline.run(sorted(frames, key=lambda frame: frame.time) if by_stamp else frames))
    found = offsets(pipeline)
    assert found.pop(wrong) == pytest.approx(ahead, abs=0.3)
    assert not any(found)


@pytest.mark.parametrize("rates", [(5,) * 4, (10,) * 3], ids=str)
@pytest.mark.parametrize("seconds", [-1, 1, 1.5, 2, 5, 9.5, 40, 3600])
def test_a_wrong_clock_that_starts_first_gives_way_to_the_others(seconds, rates):
    frames = film(
        rates,
        stamp=lambda n, t: t + seconds * (n == 0),
        arrival=lambda n, t: t if n == 0 or t > 2 else None,
    )
    pipeline, steps = follow(rates, frames)
    assert offsets(pipeline) == pytest.approx([seconds, 0, 0, 0][: len(rates)], abs=0.1)
    assert (len(identities(steps)), error(steps[-1]) < 0.3) == (PEOPLE, True)


@pytest.mark.parametrize("seconds", [1, 3, 8])
@pytest.mark.parametrize("people", [walkers, lambda _: walkers(0)[:0]], ids=["walking", "nobody"])
def test_slow_links_that_join_a_quick_camera_keep_their_stamps(people, seconds):
    rates = (5,) * 4
    frames = film(rates, 30, arrival=lambda n, t: t + (n > 0) * seconds + 0.001, people=people)
    pipeline, steps = follow(rates, [f for f in frames if f.camera == "0" or f.time > START + 1])
    assert not any([*offsets(pipeline), *(tracks.clock_step for tracks in steps)])
    assert len(identities(steps)) == len(people(0))
    assert {len(tracks) for tracks in steps[-50:]} == {len(people(0))}
    assert min(timing.frames for timing in pipeline.cameras().values()) > 5 * (24 - seconds)


@pytest.mark.parametrize("lost", [4, 30])
def test_a_camera_that_reboots_with_the_time_at_which_it_stopped_is_put_right(lost):
    frames = film(
        (5, 5, 5),
        lost + 20,
        stamp=lambda n, t: t - lost * (n == 1 and t > 5),
        arrival=lambda n, t: None if n == 1 and 5 < t < 5 + lost else t,
    )
    pipeline, steps = follow((5, 5, 5), frames)
    assert offsets(pipeline) == pytest.approx([0, -lost, 0], abs=0.1)
    assert len(identities(steps)) == PEOPLE


def test_coming_back_through_the_same_door_is_no_step_of_a_silent_cameras_clock():
    def there_and_back(t):
        return np.array([[3 - abs(t - 20) + 15 * (abs(t - 20) >= 15), 0]])

    frames = film((10,), 40, arrival=lambda n, t: None if 5 < t < 35 else t, people=there_and_back)
    _, steps = follow((10,), frames)
    assert not any(tracks.clock_step for tracks in steps)


def test_a_wrong_clock_that_nobody_can_check_is_taken_by_its_arrival():
    scene = room(2)
    far = replace(scene.cameras[1], position=np.add(scene.cameras[1].position, [500, 0, 0]))
    pipeline = Pipeline(replace(scene, cameras=(scene.cameras[0], far)))
    *_, last = pipeline.run(film((5, 5), stamp=lambda n, t: t - 47.3 * n))
    assert offsets(pipeline) == pytest.approx([0, -47.3], abs=0.2)
    assert len(last.tracks) == 2 * PEOPLE


def test_a_camera_that_is_out_of_place_is_not_given_an_offset():
    def queue(t):
        return np.array([[t - 5, -2], [t - 4, 0], [t - 6, 2]])

    scene = room(3)
    moved = replace(scene.cameras[1], position=np.add(scene.cameras[1].position, [0.8, 0, 0]))
    pipeline = Pipeline(replace(scene, cameras=(scene.cameras[0], moved, scene.cameras[2])))
    list(pipeline.run(film((10,) * 3, 11, people=queue)))
    assert not any(offsets(pipeline))


def test_a_wrong_clock_is_found_on_an_upper_floor():
    deck = Surface("deck", "Deck", ((-20, -20, 4), (20, -20, 4), (20, 20, 4), (-20, 20, 4)))
    raised = [replace(one, position=np.add(one.position, [0, 0, 4])) for one in room(3).cameras]
    pipeline = Pipeline(replace(room(3), cameras=tuple(raised), surfaces=(deck,)))
    list(pipeline.run(film((5, 5, 5), stamp=lambda n, t: t - 3 * (n == 1))))
    assert offsets(pipeline) == pytest.approx([0, -3, 0], abs=0.1)


def mishap(rng):
    """One camera's: when each frame arrives, and by how much its clock is ahead."""
    start, length = rng.uniform(3, 12), rng.uniform(0.5, 8)
    delay, drain = rng.choice([0.3, 1, 3, 7]), rng.choice([1.05, 2, 100])
    arrival = rng.choice(
        [
            lambda t: t,
            lambda t: t + delay * (t > start),
            lambda t: min(t + delay, max(t, start + length + delay)) if t > start else t,
            lambda t: max(t, start + length + (t - start) / drain) if t > start else t,
            lambda t: None if start < t < start + length else t,
        ]
    )
    sizes = [0, 0.6, 2, 17.3, 3600, 1e9]
    steps = [(rng.uniform(3, 16), rng.choice(sizes) * rng.choice([-1, 1])) for _ in range(2)]
    return arrival, lambda t: sum(size for since, size in steps if t > since)


SET_IN_A_BACKLOG = [217, 984, 1000, 1019, 1055, 1147, 5364]  # seeds with such a clock
SET_TWICE = [564, 771, 1231, 1287, 2831]  # once by only a period or so


@pytest.mark.parametrize("seed", [*range(30), *SET_IN_A_BACKLOG, *SET_TWICE])
def test_the_mishaps_of_a_minority_change_neither_time_nor_counts(seed):
    rng = random.Random(seed)
    rates = [rng.choice([2, 5, 10]) for _ in range(rng.choice([3, 4, 5, 7]))]
    troubled = {n: mishap(rng) for n in rng.sample(range(len(rates)), (len(rates) - 1) // 2)}

    def arrival(n, t):
        at = troubled[n][0](t) if n in troubled else t
        return at if at is not None and at < 25 else None

    frames = film(rates, 25, lambda n, t: t + (troubled[n][1](t) if n in troubled else 0), arrival)
    _, calm = follow(rates, film(rates, 25))
    pipeline, steps = follow(rates, frames)
    assert not any(tracks.clock_step for tracks in steps)
    assert steps[-1].time == pytest.approx(calm[-1].time, abs=0.6, rel=0)
    assert len(identities(steps)) == len(identities(calm)) == PEOPLE
    assert not any(offset for n, offset in enumerate(offsets(pipeline)) if n not in troubled)
