"""HOTA, CLEAR and Identity, by TrackEval."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from trackeval.metrics import CLEAR, HOTA, Identity

from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError
from floortrack.evaluation.metrics.matching import MATCH_M, UNLIKE_M, Pairing

MAX_ID_PAIRS = 20_000_000  # TrackEval's HOTA takes 200 bytes for each
HOTA_FAMILY = ("HOTA", "DetA", "AssA", "LocA", "DetRe", "DetPr", "AssRe", "AssPr")
COUNTS = {
    "switches": "IDSW",
    "false": "CLR_FP",
    "missed": "CLR_FN",
    "matched": "CLR_TP",
    "fragmentations": "Frag",
    "mostly_tracked": "MT",
    "partly_tracked": "PT",
    "mostly_lost": "ML",
}
_CONFIG = {"THRESHOLD": 1 - MATCH_M / UNLIKE_M, "PRINT_CONFIG": False}


def standard_scores(pairing: Pairing) -> dict[str, float]:
    data = _sequence(pairing, pairing.similarity)
    result = HOTA().eval_sequence(data) | CLEAR(_CONFIG).eval_sequence(data) | _identity(pairing)
    percentages = (*HOTA_FAMILY, "MOTA", "MOTP", "IDF1", "IDP", "IDR")
    return {
        **{name: _percent(result[name]) for name in percentages},
        **{name: int(result[field]) for name, field in COUNTS.items()},
        "true_ids": data["num_gt_ids"],
        "track_ids": data["num_tracker_ids"],
    }


def hota_scores(pairing: Pairing, similarity: Callable[[int], Floats]) -> dict[str, float]:
    """HOTA and its parts for any similarity: a function from a step to (true objects, tracks)."""
    result = HOTA().eval_sequence(_sequence(pairing, similarity))
    return {name: _percent(result[name]) for name in HOTA_FAMILY[:4]}


def _percent(fractions: Any) -> float:
    return 100 * float(np.mean(fractions))


@dataclass
class _OnDemand:
    """Stands in for TrackEval's list of matrices, which for a crowd would fill the memory."""

    similarity: Callable[[int], Floats]

    def __getitem__(self, step: int) -> Floats:
        return self.similarity(step)


def _sequence(pairing: Pairing, similarity: Callable[[int], Floats]) -> dict[str, Any]:
    data: dict[str, Any] = {
        "num_timesteps": len(pairing.truth.times),
        "similarity_scores": _OnDemand(similarity),
    }
    for side, table in (("gt", pairing.truth), ("tracker", pairing.tracks)):
        present, numbers = np.unique(table.rows["id"], return_inverse=True)
        data[f"{side}_ids"] = [numbers[span] for span in table.spans]
        data[f"num_{side}_ids"] = len(present)
        data[f"num_{side}_dets"] = len(numbers)
    if data["num_gt_ids"] * data["num_tracker_ids"] > MAX_ID_PAIRS:
        raise InputError(
            f"{data['num_gt_ids']:,} true IDs and {data['num_tracker_ids']:,} track IDs make more "
            f"than {MAX_ID_PAIRS:,} pairs, too many to score at once. Choose a part with --frames"
        )
    return data


def _identity(pairing: Pairing) -> dict[str, Any]:
    """TrackEval's memory grows here with the square of the track IDs. So it gets only those that
    win a true identity; every row of the others is a false one, as it would have found itself.
    """
    truth, tracks = pairing.truth, pairing.tracks
    true_ids, rows = np.unique(truth.rows["id"], return_inverse=True)
    track_ids, columns = np.unique(tracks.rows["id"], return_inverse=True)
    together = np.zeros((len(true_ids), len(track_ids)))
    for step, (ours, theirs) in enumerate(zip(truth.spans, tracks.spans, strict=True)):
        near = np.nonzero(pairing.similarity(step) >= _CONFIG["THRESHOLD"])
        together[rows[ours][near[0]], columns[theirs][near[1]]] += 1
    wins = np.isin(columns, linear_sum_assignment(-together)[1])
    winners, metric = Pairing(truth, tracks.where(wins)), Identity(_CONFIG)
    return metric.combine_sequences(
        {
            "winners": metric.eval_sequence(_sequence(winners, winners.similarity)),
            "others": {"IDTP": 0, "IDFN": 0, "IDFP": int((~wins).sum())},
        }
    )
