"""Which of a neighbour's tracks each of ours is, by the evidence so far, and how sure that is."""

import math

import numpy as np

from floortrack.common.arrays import Bools, Floats, Ints, Table
from floortrack.common.compiled import allocating, kernel
from floortrack.tracker.engine.association.assignment import assign
from floortrack.tracker.site.columns import FIRST_SEEN, TIME, XX, YY


@kernel
def accumulate(
    starts: Ints,
    tags: Ints,
    fits: Floats,
    before: Ints,
    old_starts: Ints,
    old_tags: Ints,
    old_evidence: Floats,
    dt: float,
    record: Table,
) -> Floats:
    """Each pair's log odds: a fading sum of its fits, or its first.

    Pairs are known by the tag of their ID, and by our row, which was row `before` or -1.
    """
    params, evidence = record[0], fits.copy()
    kept, weight = math.exp(-dt / params.evidence_s), min(dt / params.independent_s, 1.0)
    for row, old in enumerate(before):
        for pair in range(starts[row], starts[row + 1] if old >= 0 else 0):
            for earlier in range(old_starts[old], old_starts[old + 1]):
                if old_tags[earlier] == tags[pair]:
                    so_far = max(old_evidence[earlier], -params.most_evidence)
                    total = kept * so_far + weight * max(fits[pair], -params.most_evidence)
                    evidence[pair] = min(total, params.most_evidence)
    return evidence


@allocating
def _gain(starts: Ints, columns: Ints, gains: Floats, row: int, column: int) -> float:
    """Of a pair, or of leaving the row alone if that is better."""
    for pair in range(starts[row], starts[row + 1]):
        if columns[pair] == column:
            return max(gains[pair], 0.0)
    return 0.0


@kernel
def pair_up(starts: Ints, columns: Ints, gains: Floats, count: int) -> tuple[Ints, Floats]:
    """Each row's pair in the best assignment to `count` columns, or -1, and its margin.

    That is what the total would lose if the row stayed alone, or changed places with a rival.
    """
    rows = len(starts) - 1
    chosen, margins = assign(starts, columns, gains, rows, count), np.full(rows, 0.0)
    holders = np.full(count, -1)
    for row, pair in enumerate(chosen):
        if pair >= 0:
            holders[columns[pair]], margins[row] = row, gains[pair]
    for row, own in enumerate(chosen):
        for pair in range(starts[row], starts[row + 1]):
            rival = holders[columns[pair]]
            loss = (gains[own] if own >= 0 else 0.0) - gains[pair]
            if rival >= 0 and rival != row:
                left = columns[own] if own >= 0 else -1
                loss += gains[chosen[rival]] - _gain(starts, columns, gains, rival, left)
                margins[rival] = min(margins[rival], loss)
            if own >= 0 and pair != own:
                margins[row] = min(margins[row], loss)
    return chosen, margins


@kernel
def settle(
    starts: Ints,
    columns: Ints,
    evidence: Floats,
    fits: Floats,
    same: Bools,
    ours: Floats,
    theirs: Floats,
    record: Table,
) -> tuple[Bools, Bools, Ints, Floats]:
    """The makings of a `Verdict`, with offers as (m, 2) row and column.

    `same` marks the pairs that have one ID already.
    """
    params, count, gains = record[0], 0, evidence.copy()
    for pair in range(len(gains)):
        gains[pair] += params.hold * same[pair]
    chosen, margins = pair_up(starts, columns, gains, len(theirs))
    agrees, sharper = np.zeros(len(ours), np.bool_), np.zeros(len(ours), np.bool_)
    sure, odds = np.empty((len(ours), 2), np.int64), np.full(len(ours), 0.0)
    for row, pair in enumerate(chosen):
        if pair < 0:
            continue
        own, other = ours[row], theirs[columns[pair]]
        odds[row] = gains[pair] * (other[FIRST_SEEN] < other[TIME] - params.open_s)
        if same[pair]:
            better = params.better * (own[XX] + own[YY]) < other[XX] + other[YY]
            agrees[row], sharper[row] = True, better and fits[pair] > 0
        elif margins[row] > params.sure:
            sure[count, 0], sure[count, 1] = row, columns[pair]
            count += 1
    return agrees, sharper, sure[:count], odds
