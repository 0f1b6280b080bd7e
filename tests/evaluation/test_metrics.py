from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy.spatial.distance import cdist
from shapely import affinity
from trackeval.metrics import CLEAR, HOTA, Identity

from floortrack.calibration.ground import Surface
from floortrack.common.errors import InputError
from floortrack.evaluation.metrics import pair, score
from floortrack.evaluation.metrics.overlap import overlaps
from floortrack.evaluation.metrics.standard import standard_scores
from floortrack.evaluation.metrics.table import tabulate_truth
from floortrack.evaluation.scores import trusted
from floortrack.evaluation.snapshots import Snapshot
from tests.evaluation.made import START, recording, snapshots, walkers


def shifted(x=0.0, y=0.0, z=0.0):
    return lambda t: walkers(t) + np.array([x, y, z])


def test_truth_against_itself_is_perfect():
    truth = snapshots(sizes=[(0.4, 0.5, 1.7)] * 2, headings=[0.3, -2])
    scores = score(recording(truth), truth)
    for key in ("HOTA", "DetA", "AssA", "LocA", "MOTA", "IDF1", "HOTA_3D", "jitter_coverage"):
        assert scores[key] == 100
    for key in ("switches", "false", "missed", "error_m", "first_report_s", "heading_error_deg"):
        assert scores[key] == 0


def test_an_offset_fails_the_thresholds_above_its_similarity():
    # 0.45 m gives similarity 0.775, which passes 15 of the 19 thresholds.
    scores = score(recording(), snapshots(shifted(0.27, 0.36, 0.2)))
    assert scores["HOTA"] == scores["DetA"] == round(100 * 15 / 19, 1)
    assert (scores["MOTA"], scores["MOTP"], scores["IDF1"]) == (100, 77.5, 100)
    assert (scores["error_m"], scores["error_p95_m"], scores["z_error_m"]) == (0.45, 0.45, 0.2)


def test_a_swap_half_way():
    # Each pair of IDs shares 50 of 150 detections; 2 switches in 200 detections.
    scores = score(recording(), snapshots(ids=lambda k: "ab" if k < 50 else "ba"))
    assert (scores["DetA"], scores["AssA"], scores["HOTA"]) == (100, 33.3, 57.7)
    assert (scores["switches"], scores["MOTA"], scores["IDF1"]) == (2, 99, 50)
    assert scores["split_objects"] == 2


def test_a_sine_wobble():
    # Each finite difference multiplies a sine by 2 sin(w dt / 2) / dt.
    amplitude, omega = 0.05, 2 * np.pi * 1.1
    gain = 2 * np.sin(omega * 0.1 / 2) / 0.1

    def wobble(size):
        return snapshots(lambda t: shifted(y=size * np.sin(omega * t))(t), count=503)

    scores = score(recording(wobble(amplitude / 4)), wobble(amplitude))
    assert scores["rms_jerk"] == pytest.approx(amplitude * gain**3 / np.sqrt(2), abs=0.01)
    variance = (amplitude * gain**2) ** 2 * (1 / 2 - 4 / np.pi**2)
    assert scores["acceleration_variance"] == pytest.approx(variance, rel=0.01)
    assert (scores["rms_jerk_ratio"], scores["acceleration_variance_ratio"]) == (4, 16)


def test_heading_jitter_is_measured_the_short_way_round():
    def nodding(degrees):
        headings = np.radians([[180 - degrees] * 2, [degrees - 180] * 2])
        return [replace(s, headings=headings[k % 2]) for k, s in enumerate(snapshots())]

    scores = score(recording(nodding(1)), nodding(3))
    assert (scores["heading_jitter"], scores["heading_jitter_ratio"]) == (6, 3)


@pytest.mark.parametrize("length", [1, 4, 5])
def test_shredded_tracks_do_not_look_smooth(length):
    truth = snapshots(lambda t: shifted(y=0.1 * np.sin(t))(t))
    steps = [shifted(y=0.2 * (k // length % 2))(k / 10) for k in range(100)]
    pieces = snapshots(lambda t: steps[round(t * 10)], lambda k: (k // length, -1 - k // length))
    scores = score(recording(truth), pieces)
    assert trusted(scores, "rms_jerk") is scores["rms_jerk_ratio"] is None
    assert scores["rms_jerk_across_switches"] > 100


def test_an_output_of_empty_messages_scores_zero_and_has_no_jitter():
    scores = score(recording(), snapshots(lambda t: np.empty((0, 3)), lambda k: ()))
    assert (scores["HOTA"], scores["missed"], scores["never_reported"]) == (0, 200, 2)
    assert scores["rms_jerk"] is scores["error_m"] is None


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [([], "no message"), ([replace(s, time=s.time + 3600) for s in snapshots()], "share no time")],
)
def test_tracks_that_cannot_be_scored_get_a_message(outputs, cause):
    with pytest.raises(InputError, match=cause):
        score(recording(), outputs)


def test_late_start_and_gap():
    outputs = snapshots()
    scores = score(recording(), [*outputs[7:40], replace(outputs[40], ids=(1, 3)), *outputs[41:]])
    assert (scores["first_report_s"], scores["missed"], scores["switches"]) == (0.7, 14, 2)
    outputs[40] = Snapshot(outputs[40].time, [1], ["person"], outputs[40].positions[:1])
    assert score(recording(), outputs)["fragmentations"] == 1


def test_categories_arrive_apart_in_any_order_and_any_case():
    truth = snapshots(categories=["Person", "cart"])
    outputs = [
        Snapshot(s.time + 0.01 * i, [s.ids[i]], [label], s.positions[[i]] + 0.45 * i * np.eye(3)[0])
        for s in truth
        for i, label in enumerate(["person", "CART"])
    ]
    scores = score(recording(truth), reversed(outputs))
    assert {k: v["HOTA"] for k, v in scores["categories"].items()} == {"cart": 78.9, "person": 100}
    assert scores["missed"] == 0


def test_tracks_with_other_labels_get_no_zeros_by_category(caplog):
    scores = score(recording(), snapshots(categories=["pedestrian"] * 2))
    assert (scores["HOTA"], scores["categories"]) == (100, {})
    assert "No scores by category" in caplog.text


def test_a_track_of_a_person_outside_the_scored_area_is_not_false():
    scores = score(recording(scored_area=(-1, 9, -1, 3.8)), snapshots(shifted(y=-0.5)))
    assert (scores["matched"], scores["false"], scores["missed"]) == (100, 0, 0)


def test_gaussian_errors_fill_their_ellipse():
    covariance = np.array([[0.02, 0.015], [0.015, 0.02]])
    rng = np.random.default_rng(0)

    def noisy(t):
        return walkers(t) + np.c_[rng.multivariate_normal([0, 0], covariance, 2), [0, 0]]

    made = recording(snapshots(count=1000))
    # A quarter of the covariance holds 1 - 0.05^(1/4) of the errors.
    for scale, share in [(1, 95), (0.25, 52.7)]:
        outputs = snapshots(noisy, count=1000, covariances=[scale * covariance] * 2)
        assert score(made, outputs)["inside_95_ellipse"] == pytest.approx(share, abs=2)


def test_box_hota_averages_the_classes_unweighted():
    def three(t):
        return [*walkers(t), (20, 20, 0)]

    columns = {"ids": lambda k: "abc", "categories": ["person", "person", "truck"]}
    truth = snapshots(three, sizes=[(1, 1, 2), (1, 1, 2), (10, 2, 3)], headings=[0] * 3, **columns)
    outputs = snapshots(
        three, sizes=[(1, 1, 2), (1, 1, 2), (5.2, 2, 3)], headings=[0, 0, np.pi], **columns
    )
    scores = score(recording(truth), outputs)
    truck = scores["categories"]["truck"]  # an overlap of 0.52 passes 10 thresholds
    assert (truck["HOTA_3D"], scores["HOTA_3D"], scores["HOTA"]) == (52.6, 76.3, 100)
    assert (truck["length_error_m"], truck["length_error_percent"]) == (4.8, 48)
    assert (truck["heading_error_deg"], truck["axis_error_deg"]) == (180, 0)


@pytest.mark.parametrize(("spare", "split"), [((0, 6, 0), 1), ((6, 0, 0), 0)])
def test_a_second_track_inside_a_lorry_is_a_split(spare, split):
    lorry = snapshots(lambda t: [(0, 0, 0)], lambda k: "a", sizes=[(18, 2, 4)], headings=[1.57])
    outputs = snapshots(lambda t: [(0, 0, 0), spare])
    assert score(recording(lorry), outputs)["split_objects"] == split


def test_overlap_agrees_with_shapely():
    def footprint(x, y, _, length, width, __, heading):
        outline = shapely.box(x - length / 2, y - width / 2, x + length / 2, y + width / 2)
        return affinity.rotate(outline, heading, use_radians=True)

    boxes = np.random.default_rng(1).uniform(
        [-2, -2, 0, 0.2, 0.2, 0.2, -7], [2, 2, 2, 6, 3, 3, 7], (30, 7)
    )
    every_pair = overlaps(boxes.repeat(30, axis=0), np.tile(boxes, (30, 1))).reshape(30, 30)
    for (i, j), overlap in np.ndenumerate(every_pair):
        a, b = boxes[i], boxes[j]
        height = max(0, min(a[2] + a[5], b[2] + b[5]) - max(a[2], b[2]))
        shared = footprint(*a).intersection(footprint(*b)).area * height
        assert overlap == pytest.approx(shared / (a[3:6].prod() + b[3:6].prod() - shared), abs=1e-9)


def trackeval_scores(truth, outputs, similarity):
    data = {"num_timesteps": len(truth), "similarity_scores": list(map(similarity, truth, outputs))}
    for side, frames in (("gt", truth), ("tracker", outputs)):
        ids = sorted({key for frame in frames for key in frame.ids})
        data[f"{side}_ids"] = [np.searchsorted(ids, frame.ids) for frame in frames]
        data[f"num_{side}_ids"] = len(ids)
        data[f"num_{side}_dets"] = sum(len(frame.ids) for frame in frames)
    result = HOTA().eval_sequence(data)
    for metric in (CLEAR, Identity):
        result |= metric({"PRINT_CONFIG": False}).eval_sequence(data)
    counts = {"switches": "IDSW", "false": "CLR_FP", "missed": "CLR_FN", "matched": "CLR_TP"}
    counts |= {"fragmentations": "Frag", "mostly_tracked": "MT", "partly_tracked": "PT"}
    shares = "HOTA DetA AssA LocA DetRe DetPr AssRe AssPr MOTA MOTP IDF1 IDP IDR"
    return {
        **{name: 100 * np.mean(result[name]) for name in shares.split()},
        **{name: result[field] for name, field in (counts | {"mostly_lost": "ML"}).items()},
        "true_ids": data["num_gt_ids"],
        "track_ids": data["num_tracker_ids"],
    }


def mess(rng, ids, place):
    """Up to five of the IDs in each step, and in some steps none."""
    for k in range(60):
        chosen = rng.permutation(ids)[: rng.integers(6)].tolist()
        sizes, headings = rng.uniform(0.5, 4, (len(chosen), 3)), rng.uniform(-3, 3, len(chosen))
        labels = ["person"] * len(chosen)
        yield Snapshot(START + k, chosen, labels, place((len(chosen), 3)), sizes, headings)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    "spread", [1, 3, 8, "on a grid, with ties and distances at the thresholds"]
)
def test_every_standard_score_equals_trackevals_in_a_mess(seed, spread):
    rng = np.random.default_rng(seed)

    def place(shape):
        if isinstance(spread, str):
            return rng.integers(5, size=shape) * [0.5, 0, 0]
        return rng.uniform(0, spread, shape)

    def on_floor(ours, theirs):
        return np.maximum(0, 1 - cdist(ours.positions[:, :2], theirs.positions[:, :2]) / 2)

    truth, outputs = list(mess(rng, 6, place)), list(mess(rng, 3 + 3 * seed, place))
    pairing = pair(recording(truth, fps=1), tabulate_truth(truth), outputs)
    assert standard_scores(pairing) == pytest.approx(trackeval_scores(truth, outputs, on_floor))


def test_box_hota_equals_trackevals_on_the_overlap_of_every_pair():
    def overlap(*sides):
        a, b = (np.column_stack([s.positions, s.sizes, s.headings]) for s in sides)
        return overlaps(a.repeat(len(b), axis=0), np.tile(b, (len(a), 1))).reshape(len(a), len(b))

    rng = np.random.default_rng(0)
    truth, outputs = (list(mess(rng, n, lambda s: rng.uniform(0, 2, s))) for n in (5, 7))
    ours, theirs = (
        score(recording(truth, fps=1), outputs),
        trackeval_scores(truth, outputs, overlap),
    )
    for key in ("HOTA", "DetA", "AssA", "LocA"):
        assert ours[f"{key}_3D"] == pytest.approx(theirs[key], abs=0.051)


def test_very_many_identities_are_scored():
    def fleeting(offset):
        return snapshots(ids=lambda k: (k + offset, -1 - k), count=5000)

    scores = score(recording(fleeting(0)), fleeting(7))
    assert (scores["true_ids"], scores["HOTA"], scores["IDF1"]) == (10_000, 100, 100)


def upstairs(t):
    """One walks on a deck, 2.5 m up, and the other on the floor straight below."""
    return [(0.2 * t, 0, 2.5), (0.2 * t, 0, 0)]


def on_two_levels():
    made = recording(snapshots(upstairs))
    deck = Surface("deck", "Deck", ((-1, -1, 2.5), (5, -1, 2.5), (5, 1, 2.5), (-1, 1, 2.5)))
    return replace(made, scene=replace(made.scene, surfaces=(deck,)))


@pytest.mark.parametrize(
    ("astray", "wrong", "seconds"),
    [
        (lambda x, y, z: (x, y, z), 0, 0),
        (lambda x, y, z: (x, y, 0), 15, 1.5),
        (
            lambda x, y, z: (2 * x + 4, 4, 0),
            15,
            1.5,
        ),  # where the first camera's ray meets the floor
        (lambda x, y, z: (x, -9, 0), 0, 0),  # a miss and a ghost that have nothing in common
    ],
)
def test_a_track_on_the_wrong_level_shows(astray, wrong, seconds):
    def tracked(t):
        above, below = upstairs(t)
        return [astray(*above) if 1.95 < t < 3.45 else above, below]

    scores = score(on_two_levels(), snapshots(tracked))
    assert (scores["wrong_level"], scores["wrong_level_s"]) == (wrong, seconds)


def test_errors_in_height_count_only_where_there_are_surfaces():
    outputs = snapshots(lambda t: np.add(upstairs(t), (0.3, 0, 0.4)))
    scores = score(on_two_levels(), outputs)
    assert (scores["error_m"], scores["error_3d_m"], scores["MOTA"]) == (0.3, 0.5, 100)
    flat = score(recording(snapshots(upstairs)), outputs)
    assert flat["error_3d_m"] is flat["wrong_level_s"] is None
