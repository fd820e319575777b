"""Local search by BFGS. It alternates a gradient's batch of points with those of a line search.

DE locates a basin, but converges slowly within it. BFGS estimates the curvature there.
"""

import math
from typing import NamedTuple

import numpy as np

from detutor.compiler import compiled, inlined, not_inlined
from detutor.optimizers.local_search.finite_differences import FiniteDifferences
from detutor.optimizers.local_search.line_search import POINT_COUNT, LineSearch, create_line_search
from detutor.optimizers.protocol import Optimizer
from detutor.optimizers.search import Search
from detutor.problems.problem import Array

# BFGS corrects an inverse Hessian that is too large quickly, but one that is too small slowly.
INVERSE_HESSIAN_INFLATION = 1e4
# The elements of `BFGS.counts`, and the values of its PHASE:
BATCH_SIZE, NEXT_POINT, PHASE, IS_RESET = range(4)
START, GRADIENT, LINE_SEARCH, FINISHED = range(4)


@inlined
def compute_dot_product(a: Array, b: Array) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


class _BFGSFields(NamedTuple):
    population: Array  # one row: the best point so far
    fitness: Array
    deadline: int  # the run's evaluation count after which no batch starts
    initial_step: Array
    differences: FiniteDifferences
    line: LineSearch  # its origin is the current iterate
    inverse: Array  # H, the estimate of the inverse Hessian
    is_at_bound: Array  # and the gradient points outwards
    scratch: Array  # three vectors
    points: Array  # the first counts[BATCH_SIZE] rows are the current batch
    values: Array
    counts: Array


class BFGS(_BFGSFields, Optimizer):
    @compiled
    def advance(self, search: Search) -> None:
        counts = self.counts
        while search.has_evaluations_left() and counts[PHASE] != FINISHED:
            i = counts[NEXT_POINT]
            if i < counts[BATCH_SIZE]:  # the first batch is empty
                self.values[i] = search.evaluate(self.points[i])
                if self.values[i] < self.fitness[0]:
                    self.population[0, :] = self.points[i]
                    self.fitness[0] = self.values[i]
                counts[NEXT_POINT] += 1
            if counts[NEXT_POINT] == counts[BATCH_SIZE]:
                self.create_next_batch()
                if search.evaluation_count[0] >= self.deadline:
                    counts[PHASE] = FINISHED

    @not_inlined
    @compiled
    def create_next_batch(self) -> None:
        """Process the `values` of the current batch, and replace its `points`."""
        counts, line = self.counts, self.line
        counts[NEXT_POINT] = 0
        if counts[PHASE] == GRADIENT:
            self.update_iterate()
            self.start_line_search()
        elif counts[PHASE] == LINE_SEARCH:
            line.process_values(self.points, self.values)
        while counts[PHASE] == START or not line.create_points(self.points):
            if counts[PHASE] == START or line.best_fitness[0] < line.fitness[0]:
                counts[BATCH_SIZE] = self.differences.create_points(line.best_x, self.points)
                counts[PHASE] = GRADIENT
                return
            if counts[IS_RESET]:
                counts[PHASE] = FINISHED
                return
            self.reset_inverse(1.0)
            counts[IS_RESET] = 1
            self.start_line_search()
        counts[BATCH_SIZE], counts[PHASE] = POINT_COUNT, LINE_SEARCH

    def update_iterate(self) -> None:
        """Move to the line's best point, whose gradient has just been sampled, and update H."""
        line, inverse = self.line, self.inverse
        s, y, t = self.scratch[0], self.scratch[1], self.scratch[2]
        s[:] = line.best_x - line.x
        y[:] = line.gradient
        line.x[:] = line.best_x
        fitness = line.fitness[0] = line.best_fitness[0]
        self.differences.compute_gradient(line.x, fitness, self.points, self.values, line.gradient)
        y[:] = np.where(self.is_at_bound, 0.0, line.gradient - y)
        curvature = compute_dot_product(s, y)
        if not curvature > 0:
            return
        if self.counts[IS_RESET]:
            t[:] = self.initial_step * y
            self.reset_inverse(INVERSE_HESSIAN_INFLATION * curvature / compute_dot_product(t, t))
            self.counts[IS_RESET] = 0
        # With t = H y / s·y, the update is H += s (s (1 + y·t) / s·y - t)ᵀ - t sᵀ.
        for i in range(len(s)):
            t[i] = compute_dot_product(inverse[i], y) / curvature
        weight = (1 + compute_dot_product(y, t)) / curvature
        for i in range(len(s)):
            inverse[i, :] = inverse[i] + s[i] * (weight * s - t) - t[i] * s

    @not_inlined
    def reset_inverse(self, factor: float) -> None:
        for j in range(len(self.inverse)):
            self.inverse[j, :] = 0.0
            self.inverse[j, j] = factor * self.initial_step[j] ** 2

    @not_inlined
    def start_line_search(self) -> None:
        """The direction is -H g, over the coordinates that can move. A NaN in it ends the line."""
        line, gradient, direction = self.line, self.scratch[0], self.line.direction
        self.is_at_bound[:] = np.where(
            line.gradient > 0, line.x <= line.lower, (line.gradient < 0) & (line.x >= line.upper)
        )
        gradient[:] = np.where(self.is_at_bound, 0.0, line.gradient)
        for i in range(len(direction)):
            is_free = not self.is_at_bound[i]
            direction[i] = -compute_dot_product(self.inverse[i], gradient) if is_free else 0.0
        if self.counts[IS_RESET]:
            norm = math.sqrt(-compute_dot_product(direction, gradient))
            direction[:] = direction / norm
        line.start()

    # The methods below are not compiled.

    @property
    def is_done(self) -> bool:
        return self.counts.item(PHASE) == FINISHED

    def get_pending_points(self, search: Search) -> Array:
        counts = self.counts
        return search.slice_pending(self.points, counts.item(NEXT_POINT), counts.item(BATCH_SIZE))


def create_bfgs(
    population: Array,
    fitness: Array,
    initial_step: Array,
    differences: FiniteDifferences,
    deadline: int,
) -> BFGS:
    """Return a search that starts at the one row of `population`, and updates it in place."""
    [x], dimensions = population, len(initial_step)
    return BFGS(
        population,
        fitness,
        deadline,
        initial_step,
        differences,
        create_line_search(x, fitness[0], differences.lower, differences.upper),
        inverse=np.diag(initial_step**2),
        is_at_bound=np.zeros(dimensions, bool),
        scratch=np.empty((3, dimensions)),
        points=np.empty((2 * dimensions, dimensions)),
        values=np.empty(2 * dimensions),
        counts=np.array([0, 0, START, True], np.int64),
    )
