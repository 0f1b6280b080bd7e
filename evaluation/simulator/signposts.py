"""Which way to go from each node to each goal. It is worked out as far as walkers ask."""

import math
from typing import NamedTuple

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.common.compiled import compiled

_HALF = [(0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (2, 1), (2, -1), (1, -2)]
STEPS = np.array(_HALF + [(-di, -dj) for di, dj in _HALF])  # from a cell to its neighbours
LENGTHS = np.array([math.hypot(*step) for step in STEPS])
LEAST_TOLL, GREATEST_TOLL = 1, 1000
_BUCKETS = 4096  # in a ring, which the dearest step does not go round
_FURTHER = 15  # buckets, for companions and detours


class Signposts(NamedTuple):
    """A step costs its length times the tolls at both its ends."""

    neighbours: np.ndarray  # (nodes, STEPS) uint32; the node itself where there is none
    tolls: Floats  # (nodes,)
    goals: np.ndarray  # (goals,) nodes
    known: np.ndarray  # (goals, nodes) int32: the next node on the way, or -1 until it is asked for


@compiled
def next_node(signposts: Signposts, goal: int, node: int) -> int:
    """The node itself at the goal, and where no way leads there."""
    known = signposts.known[goal]
    if known[node] < 0:
        known[node] = node
        _search(signposts.neighbours, signposts.tolls, signposts.goals[goal], node, known)
    return known[node]


@compiled
def _search(
    neighbours: np.ndarray, tolls: Floats, goal: int, asked: int, known: np.ndarray
) -> None:
    """Dijkstra's algorithm from the goal until past the node that is asked for, with Dial's queue.

    A bucket is as wide as the cheapest step, so the order within it does not matter.
    """
    costs, onward = np.full(len(tolls), np.inf), np.empty(len(tolls), np.int32)
    settled = np.zeros(len(tolls), np.bool_)
    heads = np.full(_BUCKETS, -1, np.int32)
    entries = np.empty((neighbours.size + 1, 2), np.int32)  # a node, and the bucket's next entry
    costs[goal], onward[goal], heads[0], entries[0, 0], entries[0, 1] = 0, goal, 0, goal, -1
    made, taken, bucket, last = 1, 0, 0, math.inf
    while taken < made and bucket <= last:
        entry, heads[bucket % _BUCKETS] = heads[bucket % _BUCKETS], -1
        while entry >= 0:
            node, entry, taken = entries[entry, 0], entries[entry, 1], taken + 1
            if settled[node]:
                continue
            settled[node], known[node] = True, onward[node]
            last = bucket + _FURTHER if node == asked else last
            here, toll = costs[node], tolls[node]
            for k in range(len(LENGTHS)):
                other = neighbours[node, k]
                cost = here + LENGTHS[k] * (toll + tolls[other])
                if cost < costs[other]:
                    costs[other], onward[other] = cost, node
                    later = int(cost / (2 * LEAST_TOLL)) % _BUCKETS
                    entries[made, 0], entries[made, 1] = other, heads[later]
                    heads[later], made = made, made + 1
                elif cost == costs[other]:  # of equal ways, the one with the longest stride
                    rival = onward[other]
                    if here < costs[rival] or (here == costs[rival] and node > rival):
                        onward[other] = node
        bucket += 1
