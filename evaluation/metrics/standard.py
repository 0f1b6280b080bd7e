"""HOTA, CLEAR and Identity, over all steps at once. The tests hold them equal to TrackEval's."""

import numpy as np
from scipy.sparse import csr_matrix, hstack, identity
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from floortrack.common.arrays import Floats, Ints
from floortrack.evaluation.metrics.matching import ALIKE, EPSILON, UNLIKE_M, Pairing
from floortrack.evaluation.metrics.pairs import Pairs

ALPHAS = np.arange(0.05, 0.99, 0.05)  # HOTA's thresholds of similarity
MOSTLY, PARTLY = 0.8, 0.2  # of a true object's rows are matched


def standard_scores(pairing: Pairing) -> dict[str, float]:
    return hota_scores(pairing, *pairing.similar) | _clear(pairing) | _identity(pairing)


def hota_scores(pairing: Pairing, pairs: Pairs, similarity: Floats) -> dict[str, float]:
    """HOTA and its parts, for any similarity of the pairs. All other pairs have none."""
    true_ids, track_ids, link = _links(pairing, pairs)
    true_lengths = np.bincount(pairing.truth.rows["id"])[true_ids]
    track_lengths = np.bincount(pairing.tracks.rows["id"])[track_ids]
    lengths = true_lengths + track_lengths

    # Where a row has a choice, it goes by how well the two identities agree throughout.
    rivals = sum(np.bincount(rows, similarity)[rows] for rows in (pairs.theirs, pairs.ours))
    shared = np.bincount(link, similarity / (rivals - similarity))
    chosen = pairs.best((shared / (lengths - shared))[link] * similarity)
    link, similarity = link[chosen], similarity[chosen]

    parts = []
    for alpha in ALPHAS:
        passes = similarity >= alpha - EPSILON
        counts = np.bincount(link[passes], minlength=len(lengths))
        hits, squares = counts.sum(), counts**2
        true, tracked = len(pairing.truth.rows), len(pairing.tracks.rows)
        part = {
            "DetA": _share(hits, true + tracked - hits),
            "AssA": _share(np.sum(squares / (lengths - counts)), hits),
            "LocA": _share(similarity[passes].sum(), hits) if hits else 100,
            "DetRe": _share(hits, true),
            "DetPr": _share(hits, tracked),
            "AssRe": _share(np.sum(squares / true_lengths), hits),
            "AssPr": _share(np.sum(squares / track_lengths), hits),
        }
        parts.append({"HOTA": (part["DetA"] * part["AssA"]) ** 0.5} | part)
    return {name: sum(part[name] for part in parts) / len(parts) for name in parts[0]}


def _clear(pairing: Pairing) -> dict[str, float]:
    ids, matched = pairing.truth.rows["id"], pairing.partners >= 0
    hits, false, switches = int(matched.sum()), int(pairing.false.sum()), len(pairing.switches)
    lengths = np.bincount(ids)
    shares = np.bincount(ids, matched)[lengths > 0] / lengths[lengths > 0]
    begins = matched & ~np.append(matched, False)[pairing.earlier]
    return {
        "MOTA": _share(hits - false - switches, len(ids)),
        "MOTP": _share(np.sum(1 - pairing.errors / UNLIKE_M), hits),
        "matched": hits,
        "missed": len(ids) - hits,
        "false": false,
        "switches": switches,
        "fragmentations": int(begins.sum() - np.count_nonzero(shares)),
        "mostly_tracked": int(np.sum(shares > MOSTLY)),
        "partly_tracked": int(np.sum((shares >= PARTLY) & (shares <= MOSTLY))),
        "mostly_lost": int(np.sum(shares < PARTLY)),
        "true_ids": len(shares),
        "track_ids": int(np.count_nonzero(np.bincount(pairing.tracks.rows["id"]))),
    }


def _identity(pairing: Pairing) -> dict[str, float]:
    """Each true identity takes the one track with which, all told, the most rows agree."""
    pairs, similarity = pairing.similar
    true_ids, track_ids, link = _links(pairing, pairs.where(similarity >= ALIKE))
    count = len(pairing.truth.ids)
    # The solver leaves nobody out and takes no 0, so each has a blank, and all weights gain 1.
    shape = count, len(pairing.tracks.ids)
    together = csr_matrix((np.bincount(link) + 1, (true_ids, track_ids)), shape)
    choices = hstack([together, identity(count)], format="csr")
    hits = choices[min_weight_full_bipartite_matching(choices, maximize=True)].sum() - count
    true, tracked = len(pairing.truth.rows), len(pairing.tracks.rows)
    return {
        "IDF1": _share(2 * hits, true + tracked),
        "IDP": _share(hits, tracked),
        "IDR": _share(hits, true),
    }


def _links(pairing: Pairing, pairs: Pairs) -> tuple[Ints, Ints, Ints]:
    """The true and the track identity of each link between two, and each pair's link."""
    width = max(1, len(pairing.tracks.ids))
    keys = pairing.truth.rows["id"][pairs.ours] * width + pairing.tracks.rows["id"][pairs.theirs]
    keys, link = np.unique(keys, return_inverse=True)
    return keys // width, keys % width, link


def _share(part: float | np.number, whole: float | np.number) -> float:
    """In per cent; 0 of nothing."""
    return 100 * (float(part) / max(1, float(whole)))
