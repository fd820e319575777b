"""A global search along each coordinate. It solves a separable function, whatever its local minima.

DE with a high crossover rate is rotation-invariant, and so gains nothing from separability.
"""

import numpy as np

from detutor.optimizers.generator_adapter import PointGenerator
from detutor.problems.problem import Array
from detutor.rng.stream import RandomStream

GRID_SIZE = 24  # points on each line
INTERPOLATION_COUNT = 3  # rounds of parabolic interpolation
MINIMUM_COUNT = 3  # the local minima on each line that a round improves
EVALUATIONS_PER_DIMENSION = (
    GRID_SIZE + INTERPOLATION_COUNT * MINIMUM_COUNT + 1
)  # at most, in a pass
MAX_PASS_COUNT, MAX_FAILURE_COUNT = 8, 2
SEPARABILITY_TOLERANCE = 1e-3  # relative to the changes of the fitness


def iterate_coordinate_search(
    x: Array, fitness: float, lower: Array, upper: Array, rng: RandomStream
) -> PointGenerator:
    """Yield points to evaluate. Return whether the function is both separable and multimodal.

    Any other function gets one pass over the coordinates.
    """
    failure_count = 0
    for _ in range(MAX_PASS_COUNT):
        # The grid is densest at x, where the lower minima of a funnel are.
        u = 2 * (np.arange(GRID_SIZE) + rng.uniform(0.0, 1.0)) / GRID_SIZE - 1
        origin = x[:, None]
        grid = origin + u**2 * (np.where(u > 0, upper[:, None], lower[:, None]) - origin)
        grid = grid.clip(lower[:, None], upper[:, None])
        changes = yield from _evaluate_lines(x, fitness, grid)
        # The changes of a separable function add up when all coordinates move at once.
        columns = [GRID_SIZE // 3, -GRID_SIZE // 3]
        joint_changes = (yield grid[:, columns].T) - fitness
        errors = abs(joint_changes - np.nansum(changes[:, columns], axis=0))
        is_separable = errors.sum() <= SEPARABILITY_TOLERANCE * np.nansum(abs(changes[:, columns]))

        positions, changes = np.hstack([origin, grid]), np.hstack([0 * origin, changes])
        is_multimodal = False
        for _ in range(INTERPOLATION_COUNT):
            vertices = _interpolate_minima(x, positions, changes)
            if np.isnan(vertices).all():
                break
            is_multimodal = True
            new_changes = yield from _evaluate_lines(x, fitness, vertices)
            positions, changes = np.hstack([positions, vertices]), np.hstack([changes, new_changes])

        points = _accumulate_moves(x, positions, changes)
        values = (yield points) if len(points) else np.array([fitness])
        failure_count += 1
        if values.min() < fitness:
            x, fitness, failure_count = points[values.argmin()], values.min(), 0
        if not (is_separable and is_multimodal) or failure_count == MAX_FAILURE_COUNT:
            break
    return bool(is_separable and is_multimodal)


def _evaluate_lines(x: Array, fitness: float, positions: Array) -> PointGenerator:
    """Return the change of the fitness with x[j] = positions[j, k], or NaN where x is unchanged."""
    is_moved = abs(positions - x[:, None]) > 0
    coordinates = np.nonzero(is_moved)[0]
    points = np.tile(x, (len(coordinates), 1))
    points[np.arange(len(points)), coordinates] = positions[is_moved]
    changes = np.full(positions.shape, np.nan)
    if len(points):
        changes[is_moved] = (yield points) - fitness
    return changes


def _interpolate_minima(x: Array, positions: Array, changes: Array) -> Array:
    """Return the lowest vertices of parabolas through the local minima other than x, or NaN."""
    order = positions.argsort(axis=1, kind="stable")
    t, y = np.take_along_axis(positions, order, 1), np.take_along_axis(changes, order, 1)
    lengths = np.diff(t)
    slopes = np.diff(y) / lengths
    left, right = slopes[:, :-1], slopes[:, 1:]
    curvatures = (right - left) / (lengths[:, :-1] + lengths[:, 1:])
    offsets = -(left / curvatures + lengths[:, :-1]) / 2
    is_minimum = (left < 0) & (right >= 0) & (t[:, 1:-1] != x[:, None]) & np.isfinite(offsets)
    predictions = np.where(is_minimum, y[:, 1:-1] - curvatures * offsets**2, np.inf)
    lowest = predictions.argsort(axis=1, kind="stable")[:, :MINIMUM_COUNT]
    return np.take_along_axis(np.where(is_minimum, t[:, 1:-1] + offsets, np.nan), lowest, 1)


def _accumulate_moves(x: Array, positions: Array, changes: Array) -> Array:
    """Return x after the best move of one coordinate, after the two best moves, and so on."""
    lowest = np.arange(len(x)), np.nanargmin(changes, axis=1)
    ranks = changes[lowest].argsort(kind="stable").argsort()
    move_counts = np.arange(1, np.count_nonzero(changes[lowest] < 0) + 1)
    return np.where(ranks < move_counts[:, None], positions[lowest], x)
