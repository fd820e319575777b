"""Searches along a direction, within the bounds. Step lengths come from quadratic interpolation."""

import math
from typing import NamedTuple

import numpy as np

from detutor.optimizers.local_search.scale import compute_search_scale
from detutor.problems.problem import Array

MAX_STEP_COUNT = 8
MIN_STEP = 1e-14  # relative to the search scale
POINT_COUNT = 2  # in the batch of one step
SECOND_LENGTH = 0.4  # of the second point, relative to the first


class LineSearch(NamedTuple):
    """The scalars are arrays of shape (1,)."""

    x: Array  # the origin
    fitness: Array
    gradient: Array
    direction: Array
    length: Array  # of the next step, in units of `direction`
    steps_left: Array
    best_x: Array
    best_fitness: Array
    lower: Array
    upper: Array

    def start(self) -> None:
        self.best_x[:] = self.x
        self.best_fitness[0] = self.fitness[0]
        self.length[0], self.steps_left[0] = 1.0, MAX_STEP_COUNT

    def create_points(self, points: Array) -> bool:
        """Fill the first two rows of `points`. Return False if the search has ended."""
        x, lower, upper, is_move = self.x, self.lower, self.upper, False
        for j in range(len(x)):
            step = self.length[0] * self.direction[j]
            if math.isnan(step):
                return False
            points[0, j] = min(max(x[j] + step, lower[j]), upper[j])
            points[1, j] = min(max(x[j] + SECOND_LENGTH * step, lower[j]), upper[j])
            min_step = MIN_STEP * compute_search_scale(x[j], lower[j], upper[j])
            is_move |= abs(points[0, j] - self.best_x[j]) > min_step
        return is_move and self.steps_left[0] > 0

    def process_values(self, points: Array, values: Array) -> None:
        """Keep the better of the two points, and choose the next length."""
        k, fitness = int(values[1] < values[0]), self.fitness[0]
        point, value = points[k], values[k]
        self.steps_left[0] -= 1
        if value < self.best_fitness[0]:
            self.best_x[:] = point
            self.best_fitness[0] = value
        elif self.best_fitness[0] < fitness:
            self.steps_left[0] = 0
        predicted_decrease = 0.0
        for j in range(len(point)):
            predicted_decrease -= self.gradient[j] * (point[j] - self.x[j])
        curvature = value - fitness + predicted_decrease
        factor = predicted_decrease / (2 * curvature) if curvature > 0 else math.inf
        if value < fitness and 0.8 < factor < 1.25:  # the point is near the parabola's minimum
            self.steps_left[0] = 0
        factor = min(max(factor, 0.1), 10.0 if value < fitness else 0.5)
        self.length[0] *= factor * (SECOND_LENGTH if k else 1.0)


def create_line_search(x: Array, fitness: float, lower: Array, upper: Array) -> LineSearch:
    return LineSearch(
        x.copy(),
        np.full(1, fitness, float),
        gradient=np.zeros(len(x)),
        direction=np.zeros(len(x)),
        length=np.ones(1),
        steps_left=np.zeros(1, np.int64),
        best_x=x.copy(),
        best_fitness=np.full(1, fitness, float),
        lower=lower,
        upper=upper,
    )
