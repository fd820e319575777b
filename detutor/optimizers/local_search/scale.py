"""The length against which a search measures its steps and tolerances."""

import numpy as np

from detutor.compiler import inlined
from detutor.problems.problem import Array

MAX_RELATIVE_WIDTH = 1e4  # of the bounds, relative to max(|x|, 1)


@inlined
def compute_search_scale(x: Array, lower: Array, upper: Array) -> Array:
    """Return the length that steps and tolerances at `x` are relative to, for each coordinate.

    It is the width of the bounds, limited to MAX_RELATIVE_WIDTH times max(|x|, 1).
    """
    return np.minimum(upper - lower, MAX_RELATIVE_WIDTH * np.maximum(abs(x), 1))
