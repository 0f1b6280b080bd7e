"""The Rauch-Tung-Striebel smoother, for constant velocity."""

import math

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.common.compiled import kernel

RATE_VARIANCE = 100.0  # before the first sample


@kernel
def rts(
    times: Floats, values: Floats, variances: Floats, first_rates: Floats, q: float
) -> tuple[Floats, Floats, Floats]:
    """Smooth (n, k) values, k axes alike, under white acceleration of density q.

    A sample of infinite variance is unmeasured; the first must be measured.
    Returns the (n, k) values, their (n, k) rates and their (n,) variances.
    """
    n, k = values.shape
    x, v, P = np.empty((n, k)), np.empty((n, k)), np.empty((n, 3))  # P holds xx, xv, vv
    ahead = np.empty((n, 3))  # P as predicted
    P[0, 0], P[0, 1], P[0, 2] = variances[0], 0.0, RATE_VARIANCE
    for j in range(k):
        x[0, j], v[0, j] = values[0, j], first_rates[j]

    for i in range(1, n):
        dt = times[i] - times[i - 1]
        xx = P[i - 1, 0] + dt * (2 * P[i - 1, 1] + dt * P[i - 1, 2]) + q * dt**3 / 3
        xv = P[i - 1, 1] + dt * P[i - 1, 2] + q * dt**2 / 2
        vv = P[i - 1, 2] + q * dt
        ahead[i, 0], ahead[i, 1], ahead[i, 2] = xx, xv, vv
        weight = 1 / (xx + variances[i]) if variances[i] < math.inf else 0.0
        for j in range(k):
            predicted = x[i - 1, j] + dt * v[i - 1, j]
            pull = weight * (values[i, j] - predicted)
            x[i, j], v[i, j] = predicted + xx * pull, v[i - 1, j] + xv * pull
        P[i, 0], P[i, 1] = xx - xx * xx * weight, xv - xx * xv * weight
        P[i, 2] = vv - xv * xv * weight

    for i in range(n - 2, -1, -1):
        dt = times[i + 1] - times[i]
        xx, xv, vv = ahead[i + 1, 0], ahead[i + 1, 1], ahead[i + 1, 2]
        # C = P F' inv(F P F' + Q) = [[a, b], [c, d]]
        det, top, bottom = xx * vv - xv * xv, P[i, 0] + dt * P[i, 1], P[i, 1] + dt * P[i, 2]
        a, b = (top * vv - P[i, 1] * xv) / det, (P[i, 1] * xx - top * xv) / det
        c, d = (bottom * vv - P[i, 2] * xv) / det, (P[i, 2] * xx - bottom * xv) / det
        for j in range(k):
            dx, dv = x[i + 1, j] - x[i, j] - dt * v[i, j], v[i + 1, j] - v[i, j]
            x[i, j] += a * dx + b * dv
            v[i, j] += c * dx + d * dv
        xx, xv, vv = P[i + 1, 0] - xx, P[i + 1, 1] - xv, P[i + 1, 2] - vv
        P[i, 0] += a * a * xx + 2 * a * b * xv + b * b * vv
        P[i, 1] += a * c * xx + (a * d + b * c) * xv + b * d * vv
        P[i, 2] += c * c * xx + 2 * c * d * xv + d * d * vv
    return x, v, P[:, 0].copy()
