"""Tables of numbers with millions of rows."""

import warnings
from array import array
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError
from floortrack.common.tables import read_table


def read_numbers(path: Path, columns: Sequence[str], whole: int, more: bool = False) -> Floats:
    """(rows, columns), of which the first `whole` hold integers. The header is optional.

    `more` columns may follow, and are dropped.
    """
    for delimiter in (None, ","):
        # A file as a program wrote it is read ten times faster by NumPy.
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            rows = np.loadtxt(path, delimiter=delimiter, ndmin=2, comments=None, encoding="ascii")
            rows = rows[:, : len(columns)] if more else rows
            fits = rows.shape[1] == len(columns) and np.isfinite(rows).all()
            if fits and not any((column % 1).any() for column in rows.T[:whole]):
                return rows
    values = array("d")
    for row in read_table(path, dict.fromkeys(columns, ()), headerless=True):
        if not values:
            width = len(row.cells)
        if "".join(row.cells[width:]).strip():
            raise InputError(f"{row.where} has more cells than the first row")
        values.extend([*map(row.integer, columns[:whole]), *map(row.number, columns[whole:])])
    if not values:
        raise InputError(f"{path} has no rows")
    return np.frombuffer(values).reshape(-1, len(columns))
