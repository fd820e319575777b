"""The objective function on the variables that are not fixed, with distances and hills in it."""

import numpy as np

from detutor.experiments.runs import Runner
from detutor.optimize.evaluator import Evaluator
from detutor.problems.problem import Array

ROUNDING_ERROR = 16 * float(np.finfo(float).eps)  # relative to an objective value


class SearchSpace:
    """Points have one coordinate for each variable whose bounds differ."""

    def __init__(self, runner: Runner) -> None:
        self.runner, self.problem = runner, runner.setup.problem
        self._evaluator = Evaluator(runner, None, lambda: None)
        self.is_free = self.problem.lower < self.problem.upper
        self.lower, self.upper = self.problem.lower[self.is_free], self.problem.upper[self.is_free]
        self.width, self.dimensions = self.upper - self.lower, len(self.lower)

    @property
    def remaining_count(self) -> int:
        return self.runner.setup.budget - self.runner.evaluation_count

    def insert_fixed_variables(self, points: Array) -> Array:
        full_points = np.tile(self.problem.lower, (*points.shape[:-1], 1))
        full_points[..., self.is_free] = points
        return full_points

    def evaluate(self, points: Array) -> Array:
        """Return the value of each point along the last axis, with inf for any non-finite one."""
        rows = self.insert_fixed_variables(points.clip(self.lower, self.upper))
        if not rows.size:
            return np.empty(points.shape[:-1])
        values = self._evaluator.evaluate_points(rows.reshape(-1, rows.shape[-1])).values
        return np.where(np.isfinite(values), values, np.inf).reshape(points.shape[:-1])

    def compute_scale(self, points: Array) -> Array:
        """Return the length to which tolerances in x are relative. Wide bounds do not loosen it."""
        return np.minimum(self.width, np.maximum(abs(points), 1))

    def measure_distances(self, points: Array, others: Array) -> Array:
        """Return shape (len(points), len(others)), in units of the width of the bounds."""
        return measure_scaled_distances(points, others, self.width)

    def measure_hills(
        self, starts: Array, start_values: Array, ends: Array, end_values: Array, fractions: Array
    ) -> Array:
        """Apply the hill-valley test (Ursem 1999) to each segment from a start to an end.

        Returns
        -------
        ndarray of shape (...)
            The height of the highest hill. If it is positive, the ends lie in different basins.
        """
        inner = self.evaluate(sample_segments(starts, ends, fractions))
        profile = np.empty((*inner.shape[:-1], len(fractions) + 2))
        profile[..., 0], profile[..., 1:-1], profile[..., -1] = start_values, inner, end_values
        return compute_hill_heights(profile)


def measure_scaled_distances(points: Array, others: Array, widths: Array) -> Array:
    """Return shape (len(points), len(others)). A coordinate whose width is 0 is ignored."""
    squares = np.zeros((len(points), len(others)))
    for j in np.flatnonzero(widths):
        squares += ((points[:, j, None] - others[:, j]) / widths[j]) ** 2
    return np.sqrt(squares)


def sample_segments(starts: Array, ends: Array, fractions: Array) -> Array:
    """Return shape (..., len(fractions), dimensions). `starts` and `ends` are broadcast."""
    return starts[..., None, :] + fractions[:, None] * (ends - starts)[..., None, :]


def compute_hill_heights(profiles: Array) -> Array:
    """Return the greatest height of a value above the lowest on both sides, less rounding error."""
    left = np.minimum.accumulate(profiles, axis=-1)
    right = np.minimum.accumulate(profiles[..., ::-1], axis=-1)[..., ::-1]
    floor = np.maximum(left, right)
    return (profiles - floor - ROUNDING_ERROR * abs(floor)).max(axis=-1)


def create_fractions(count: int) -> Array:
    """Return ascending positions in (0, 1). They are irregular, so no period can match them."""
    indices = np.arange(count)
    return (indices + 0.3 + 0.4 * ((indices + 1) * 0.618034 % 1)) / count
