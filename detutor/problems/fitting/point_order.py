"""The order in which a sum of squares visits the data points."""

import numpy as np

from detutor.problems.problem import Array

MIN_HALF_WINDOW, MAX_HALF_WINDOW = 2, 64  # in points


def order_points(y: Array) -> Array:
    """Return indices into `y`, which is sorted by x, by descending distance from a moving average.

    Those points have the largest residuals under any good fit, so the sum of a worse trial exceeds
    its target's sooner. The order is otherwise random in x, so each block samples the whole curve.
    """
    indices = np.arange(len(y))
    half_window = min(max(len(y) // 100, MIN_HALF_WINDOW), MAX_HALF_WINDOW)
    reach = np.minimum(half_window, np.minimum(indices, indices[::-1]))  # keeps windows centred
    sums = np.append(0, np.cumsum(y))
    average = (sums[indices + reach + 1] - sums[indices - reach]) / (2 * reach + 1)
    distances = np.where(reach > 0, np.abs(y - average), np.inf)
    return np.argsort(-distances, kind="stable")
