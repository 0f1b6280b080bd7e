"""The Hungarian method on sparse pairs, and the search for pairs that are near each other."""

import math

import numpy as np

from floortrack.common.arrays import Floats, Ints
from floortrack.common.compiled import allocating, routine

MAX_RIVALS = 10  # pairs kept for one row, which bounds the work however boxes pile up


@allocating
def assign(starts: Ints, columns: Ints, gains: Floats, rows: int, column_count: int) -> Ints:
    """For each row its chosen pair, or -1, so that the total gain is greatest.

    Row r's pairs are starts[r]:starts[r + 1] of `columns` and `gains`. Staying unmatched gains 0.
    Each row is added by a shortest augmenting path, which visits only its actual rivals.
    """
    chosen, holder = np.full(rows, -1), np.full(column_count, -1)
    price, distance = np.full(column_count, 0.0), np.full(column_count, math.inf)
    via_pair, via_row = np.full(column_count, -1), np.full(column_count, -1)
    reached = np.full(column_count, -1)  # columns, of which the first `settled` are final
    for newcomer in range(rows):
        row, base, count, settled = newcomer, 0.0, 0, 0
        # The path ends at a free column, or with some row giving up its column for none.
        shortest, quitter, end, level = math.inf, -1, -1, -math.inf
        while True:
            if base < shortest:
                shortest, quitter = base, row
            for pair in range(starts[row], starts[row + 1]):
                column = columns[pair]
                length = max(base - gains[pair] + price[column], level)
                if length < distance[column]:
                    if distance[column] == math.inf:
                        reached[count] = column
                        count += 1
                    distance[column], via_pair[column], via_row[column] = length, pair, row
            nearest = settled
            for k in range(settled + 1, count):
                if distance[reached[k]] < distance[reached[nearest]]:
                    nearest = k
            if nearest == count or distance[reached[nearest]] >= shortest:
                break
            column = reached[nearest]
            reached[nearest], reached[settled] = reached[settled], column
            settled += 1
            level, row = distance[column], holder[column]
            if row < 0:
                shortest, end = level, column
                break
            base = level + gains[chosen[row]] - price[column]
        for k in range(count):
            if k < settled:
                price[reached[k]] += shortest - distance[reached[k]]
            distance[reached[k]] = math.inf
        if end < 0 and quitter != newcomer:
            end, chosen[quitter] = columns[chosen[quitter]], -1
        while end >= 0:
            row = via_row[end]
            freed = columns[chosen[row]] if chosen[row] >= 0 else -1
            holder[end], chosen[row] = row, via_pair[end]
            end = freed
    return chosen


@routine
def keep_nearest(
    columns: Ints, costs: Floats, first: int, last: int, column: int, cost: float
) -> int:
    """Add a pair to a row's first:last, keeping its MAX_RIVALS cheapest. Returns the new last."""
    place = last
    if last - first < MAX_RIVALS:
        last += 1
    else:
        place = first
        for k in range(first + 1, last):
            if costs[k] > costs[place]:
                place = k
        if cost >= costs[place]:
            return last
    columns[place], costs[place] = column, cost
    return last


@allocating
def near_pairs(rows: Floats, columns: Floats) -> tuple[Ints, Ints, Floats]:
    """The pairs of (n, 3) circles x, y, radius that overlap: starts, columns, squared distances."""
    xs, widest = np.full(len(columns), 0.0), 0.0
    for j in range(len(columns)):
        xs[j], widest = columns[j, 0], max(widest, columns[j, 2])
    order = np.argsort(xs, kind="mergesort")
    starts = np.full(len(rows) + 1, 0)
    found, apart = np.full(len(rows) * MAX_RIVALS, -1), np.full(len(rows) * MAX_RIVALS, 0.0)
    for i in range(len(rows)):
        x, y, radius, last = rows[i, 0], rows[i, 1], rows[i, 2], starts[i]
        low, high = 0, len(order)
        while low < high:
            middle = (low + high) // 2
            if xs[order[middle]] < x - radius - widest:
                low = middle + 1
            else:
                high = middle
        for k in range(low, len(order)):
            j = order[k]
            if xs[j] > x + radius + widest:
                break
            squared = (xs[j] - x) ** 2 + (columns[j, 1] - y) ** 2
            if squared < (radius + columns[j, 2]) ** 2:
                last = keep_nearest(found, apart, starts[i], last, j, squared)
        starts[i + 1] = last
    return starts, found, apart
