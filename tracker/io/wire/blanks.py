"""Writes the numbers of a JSON text that was encoded with blanks in their place.

A Python float for each number, and finding its shortest digits, cost most of a message's time.
"""

import numpy as np

from floortrack.common.arrays import Floats, Ints
from floortrack.common.compiled import inlined, kernel

BLANK = b"\0"  # which JSON never holds unescaped

_LONGEST = 21  # bytes of a number
_NULL = tuple(b"null")
_MINUS, _POINT, _ZERO = b"-.0"
_TEN = np.uint64(10)  # unsigned numbers divide faster


def fill(text: bytes, units: Floats, decimals: Ints) -> bytes:
    """`text` has a BLANK for each of (n, m) whole `units`, row after row.

    A unit of column j is 10 ** -decimals[j], and there is at least one decimal.
    """
    return _fill(np.frombuffer(text, np.uint8), units, decimals).tobytes()


@kernel
def _fill(text: np.ndarray, units: Floats, decimals: Ints) -> np.ndarray:
    out, end = np.empty(len(text) + _LONGEST * units.size, np.uint8), np.uint64(0)
    row = column = 0
    for byte in text:
        if byte or row == len(units):
            out[end] = byte
            end += np.uint64(1)
        else:
            end = np.uint64(_write(out, int(np.int64(end)), units[row, column], decimals[column]))
            row, column = (row, column + 1) if column + 1 < len(decimals) else (row + 1, 0)
    return out[:end]


@inlined
def _write(out: np.ndarray, at: int, units: float, decimals: int) -> int:
    """Without trailing zeros, but for one after the point. Returns where it ends."""
    if not abs(units) < 1e18:
        for index, byte in enumerate(_NULL):
            out[at + index] = byte
        return at + len(_NULL)
    if np.signbit(units):
        out[at], at = _MINUS, at + 1
    rest = np.uint64(abs(units))
    while decimals > 1 and not rest % _TEN:
        rest, decimals = rest // _TEN, decimals - 1
    digits, bound = 1, _TEN
    while bound <= rest:
        digits, bound = digits + 1, bound * _TEN
    end = at + max(digits, decimals + 1) + 1
    for index in range(end - 1, at - 1, -1):
        if index == end - 1 - decimals:
            out[index] = _POINT
        else:
            out[index], rest = np.uint64(_ZERO) + rest % _TEN, rest // _TEN
    return end
