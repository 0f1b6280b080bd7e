"""The least that any program on Numba and SciPy spends on starting."""

import numba
import scipy.optimize  # noqa: F401


@numba.njit(cache=True)
def double(value: float) -> float:
    return 2 * value


double(1.0)
