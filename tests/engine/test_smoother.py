"""Tracks refined with hindsight."""

from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest
from filterpy.common import Q_continuous_white_noise
from filterpy.kalman import KalmanFilter

from floortrack import Settings, Tracker, Tracks
from floortrack.evaluation.run import Case, evaluate
from floortrack.tracker.offline.smoother import window
from floortrack.tracker.offline.smoother.rts import RATE_VARIANCE, rts
from floortrack.tracker.offline.smoother.window import smooth
from floortrack.tracker.tracks import Swap
from tests.engine.odd import SCENE, assert_valid, odd_steps
from tests.engine.stage import START, between, errors, identities


def raw(cast, seconds, fps=10, noise=0.0):
    """Steps as an engine might give them. `cast(t)` lists (ID, x, y, vx, vy, unseen_for)."""
    rng, first_seen = np.random.default_rng(0), {}
    for k in islice(count(), None if seconds is None else round(seconds * fps)):
        rows = cast(k / fps)
        n, ids = len(rows), [row[0] for row in rows]
        table = np.reshape([row[1:] for row in rows], (n, 5)).astype(float)
        flat = np.zeros((n, 1))
        yield Tracks(
            time=START + k / fps,
            ids=ids,
            categories=["person"] * n,
            positions=np.hstack([table[:, :2] + rng.normal(0, noise, (n, 2)), flat]),
            velocities=np.hstack([table[:, 2:4], flat]),
            sizes=np.add((0.5, 0.5, 1.7), rng.normal(0, noise, (n, 1))),
            headings=np.zeros(n),
            confidences=np.ones(n),
            covariances=np.tile(0.005 * np.eye(2), (n, 1, 1)),
            cameras=[("c0",)] * n,
            first_seen=np.array([first_seen.setdefault(uid, START + k / fps) for uid in ids]),
            unseen_for=table[:, 4],
            metadata=[{"was": uid} for uid in ids],
            matches=np.array([*np.flatnonzero(table[:, 4] == 0), -1]),
        )


def walker(uid, t, y=0, unseen_for=0):
    return uid, t, y, 1, 0, unseen_for


def test_a_swap_that_the_engine_took_back_is_undone_from_its_start():
    def cast(t):
        first, second = "ba" if 2 <= t < 3 else "ab"
        return [walker(first, t), walker(second, t, 2)]

    steps = list(raw(cast, 6))
    steps[30] = replace(steps[30], swaps=(Swap("a", "b", START + 2),))
    for tracks in smooth(steps):
        assert tracks.positions[tracks.ids.index("a"), 1] == pytest.approx(0, abs=0.01)


def test_the_smoother_is_filterpys():
    rng = np.random.default_rng(0)
    times, values = np.cumsum(rng.uniform(0.02, 1, 50)), np.cumsum(rng.normal(size=50))
    variances = rng.uniform(0.01, 1, 50)
    variances[[7, 8, 9, 30]] = np.inf
    dts = np.diff(times, prepend=times[0])
    Fs = [np.array([[1, dt], [0, 1]]) for dt in dts]
    Qs = [Q_continuous_white_noise(2, dt, 0.7) for dt in dts]
    kalman = KalmanFilter(2, 1)
    kalman.x, kalman.P = np.array([values[0], 0.3]), np.diag([variances[0], RATE_VARIANCE])
    kalman.H, means, covariances = np.array([[1.0, 0]]), [], []
    for i in range(50):
        kalman.predict(F=Fs[i], Q=Qs[i])
        if i and np.isfinite(variances[i]):
            kalman.update(values[i], R=variances[i])
        means.append(kalman.x.copy())
        covariances.append(kalman.P.copy())
    x, P, *_ = kalman.rts_smoother(np.array(means), np.array(covariances), Fs, Qs)

    ours = rts(times, values.reshape(-1, 1), variances, np.array([0.3]), 0.7)
    np.testing.assert_allclose(np.column_stack(ours), np.c_[x, P[:, 0, 0]], atol=1e-9)


def test_noise_is_removed_from_position_size_and_heading():
    output = list(smooth(raw(lambda t: [("a", 0, t, 0, 1, 0)], 10, 30, noise=0.05)))
    assert errors(output, lambda t: (0, t), after=0).mean() < 0.02
    assert np.std([tracks.sizes[0, 2] for tracks in output]) < 0.01
    np.testing.assert_allclose([tracks.headings[0] for tracks in output], np.pi / 2, atol=0.15)


def test_a_vehicle_has_its_front_where_the_engine_came_to_find_it():
    steps = list(raw(lambda t: [walker("a", t)], 10))
    for k, tracks in enumerate(steps):
        tracks.sizes[0, 0], tracks.headings[0] = 4.5, 0.1 - np.pi * (k < 20)
    np.testing.assert_allclose([tracks.headings[0] for tracks in smooth(steps)], 0.1, atol=1e-6)


def test_gaps_are_filled_and_coasting_is_dropped():
    def cast(t):
        return [walker("a", t, unseen_for=max(t - 7.9, 0))] * (not 3 <= t < 5 and t < 9)

    output = list(smooth(raw(cast, 10)))
    assert [len(tracks) for tracks in output] == [1] * 80 + [0] * 20
    assert errors(output[:80], lambda t: (t, 0), after=0).max() < 0.01
    assert output[40].unseen_for[0] == pytest.approx(1.1)
    assert output[40].covariances[0, 0, 0] > 2 * output[20].covariances[0, 0, 0]


def test_a_long_absence_is_left_empty():
    output = list(smooth(raw(lambda t: [walker("a", t)] * (not 3 <= t < 9), 12)))
    assert [len(tracks) for tracks in output] == [1] * 30 + [0] * 60 + [1] * 30


def test_a_gap_outside_the_area_is_left_empty():
    notched = ((-1, -1), (2.95, -1), (2.95, 1), (4.95, 1), (4.95, -1), (9, -1), (9, 2), (-1, 2))
    output = smooth(raw(lambda t: [walker("a", t)] * (not 3 <= t < 5), 8), notched)
    assert [len(tracks) for tracks in output] == [1] * 30 + [0] * 20 + [1] * 30


def test_a_track_goes_back_to_its_first_detection():
    steps = list(raw(lambda t: [walker("a", t)] * (t >= 2), 5))
    for tracks in steps:
        tracks.first_seen[:] = START + 1.5
    output = list(smooth(steps))
    assert [len(tracks) for tracks in output] == [0] * 15 + [1] * 35
    assert errors(output, lambda t: (t, 0), after=1.5).max() < 0.01


def test_flickers_are_removed_and_matches_follow():
    output = list(smooth(raw(lambda t: [walker("b", t, 5)] * (2 <= t < 2.2) + [walker("a", t)], 5)))
    assert identities(output) == {"a"}
    assert output[20].matches.tolist() == [-1, 0, -1]


@pytest.mark.parametrize("at", [5, 28, 29.5, 31, 44, 59])  # windows meet at 30 and 60 s
def test_fragments_are_joined_each_to_its_own(at):
    def cast(t):
        if at <= t < at + 1 or at + 3 <= t < at + 4:
            return []
        part = (t >= at) + (t >= at + 3)
        return [walker(f"a{part}", t), walker(f"b{part}", t, 0.7)][:: -1 if part else 1]

    output = list(smooth(raw(cast, 100, 5)))
    for tracks in output:
        assert dict(zip(tracks.ids, tracks.positions[:, 1].round(2), strict=True)) == {
            "a0": 0,
            "b0": 0.7,
        }
        assert tracks.first_seen.tolist() == [START, START]
    assert {"was": "a2"} in output[-1].metadata


def test_someone_coming_the_other_way_is_not_joined():
    def cast(t):
        return [walker("a", t)] if t < 3 else [("b", 8 - t, 0, -1, 0, 0)] * (t >= 4)

    assert identities(smooth(raw(cast, 8))) == {"a", "b"}


def test_an_id_that_was_handed_on_is_not_given_out_twice():
    def cast(t):
        rows = [walker("a", t)] if t < 3 else [walker("b", t)] * (t >= 4)
        return rows + [walker("a", t, 9)] * (t > 70)

    output = list(smooth(raw(cast, 80, 5)))
    assert identities(between(output, 0, 69)) == {"a"}
    assert len(set(output[-1].ids)) == 2


def test_windows_leave_no_seams(monkeypatch):
    steps = list(raw(lambda t: [walker("a", t)] * (t % 7 < 5), 100, noise=0.05))
    windowed = list(smooth(steps))
    monkeypatch.setattr(window, "STRETCH_S", 1000)
    for a, b in zip(windowed, smooth(steps), strict=True):
        np.testing.assert_allclose(a.positions, b.positions, atol=1e-6)
        np.testing.assert_allclose(a.sizes, b.sizes, atol=1e-3)


def test_an_endless_stream_is_smoothed_as_it_comes():
    output = list(islice(smooth(raw(lambda t: [walker("a", t)], None, 1)), 200))
    assert [tracks.time - START for tracks in output] == list(range(200))


def test_nothing_to_smooth():
    assert list(smooth([])) == []
    assert [len(tracks) for tracks in smooth(raw(lambda t: [], 50, 1))] == [0] * 50


@pytest.mark.filterwarnings("ignore:left out boxes")
@pytest.mark.parametrize("seed", range(15))
def test_output_is_valid_for_any_input(seed):
    tracker = Tracker(SCENE, Settings(smoothing_s=0))
    steps = [tracker.update(frames) for frames in odd_steps(seed)]
    for before, after in zip(steps, smooth(steps), strict=True):
        assert after.time == before.time
        assert_valid(after)


def test_hindsight_scores_better_on_a_simulated_shop():
    online, smoothed = (
        evaluate(Case(dataset="shop", seed=3, scenario={"seconds": 20}, smooth=hindsight)).scores
        for hindsight in (False, True)
    )
    assert smoothed["HOTA"] > online["HOTA"]
    assert smoothed["rms_jerk"] < online["rms_jerk"] / 2


def lifted(steps, height):
    """`height(uid, t)` is each track's z."""
    for tracks in steps:
        tracks.positions[:, 2] = [height(uid, tracks.time - START) for uid in tracks.ids]
        yield tracks


def test_nobody_floats_between_levels():
    steps = lifted(raw(lambda t: [walker("a", t)], 8), lambda _, t: 3 * (t > 4))
    heights = [tracks.positions[0, 2] for tracks in smooth(steps)]
    assert heights == pytest.approx([0] * 41 + [3] * 39)


@pytest.mark.parametrize(("height", "people"), [(0, 1), (2, 2)])
def test_fragments_are_joined_only_on_one_level(height, people):
    steps = raw(lambda t: [walker("a", t)] * (t < 3) + [walker("b", t)] * (t > 5), 8)
    unsure = (replace(tracks, covariances=200 * tracks.covariances) for tracks in steps)
    assert len(identities(smooth(lifted(unsure, lambda uid, _: height * (uid == "b"))))) == people
