"""Arrays that compiled code takes as one pointer."""

import numpy as np
import pytest
from numba import njit

from floortrack.common.bundle import Bundle

PAIR = np.dtype([("a", "i8"), ("b", "f8", 2)], align=True)


@njit
def copy_over(bundle):
    for k in range(len(bundle.pairs)):
        bundle.grid[k, 1, 2] = bundle.pairs[k].a + bundle.pairs[k].b[1]
    return len(bundle.pairs)


def test_compiled_code_sees_the_arrays_as_they_are_replaced_and_limited():
    bundle = Bundle(pairs=np.zeros(0, PAIR), grid=np.zeros((3, 2, 4), np.float32))
    assert copy_over(bundle) == 0
    bundle.put(pairs=np.array([(k, (0, 0.5)) for k in range(9)], PAIR))
    bundle.limit("pairs", 2)
    assert copy_over(bundle) == len(bundle.pairs) == 2
    assert bundle.grid[:, 1, 2].tolist() == [0.5, 1.5, 0] and bundle.grid.sum() == 2


def test_what_would_let_compiled_code_overrun_is_refused():
    bundle = Bundle(grid=np.zeros((3, 4)))
    for other in (np.zeros((3, 5)), np.zeros((3, 4), "f4"), np.zeros((3, 8))[:, ::2]):
        with pytest.raises(TypeError):
            bundle.put(grid=other)
    with pytest.raises(IndexError):
        bundle.limit("grid", 4)
