"""Estimates a gradient from one batch of points, all within the bounds."""

from typing import NamedTuple

from detutor.problems.problem import Array

RELATIVE_STEP = 1e-8  # of a coordinate's magnitude


class FiniteDifferences(NamedTuple):
    """Row k of a batch moves coordinate `free_indices[k]`. Central differences add the opposite."""

    is_central: bool  # otherwise they are forward differences, at half the cost
    free_indices: Array
    min_magnitudes: Array
    max_magnitudes: Array
    lower: Array
    upper: Array

    def create_points(self, x: Array, points: Array) -> int:
        """Fill the first rows of `points`, and return their number."""
        free_count = len(self.free_indices)
        for k in range(free_count):
            j = self.free_indices[k]
            magnitude = min(max(abs(x[j]), self.min_magnitudes[j]), self.max_magnitudes[j])
            right, left = x[j] + RELATIVE_STEP * magnitude, x[j] - RELATIVE_STEP * magnitude
            points[k, :] = x
            if self.is_central:
                points[free_count + k, :] = x
                points[k, j] = min(right, self.upper[j])
                points[free_count + k, j] = max(left, self.lower[j])
            else:
                points[k, j] = right if right <= self.upper[j] else left
        return 2 * free_count if self.is_central else free_count

    def compute_gradient(
        self, x: Array, fitness: float, points: Array, values: Array, gradient: Array
    ) -> None:
        free_count = len(self.free_indices)
        for k in range(free_count):
            j = self.free_indices[k]
            run = points[k, j] - (points[free_count + k, j] if self.is_central else x[j])
            rise = values[k] - (values[free_count + k] if self.is_central else fitness)
            gradient[j] = rise / run if run != 0 else 0.0
