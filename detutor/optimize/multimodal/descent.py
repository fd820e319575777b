"""Newton's method with a trust region, from many start points at once.

Each iteration fits a quadratic to a stencil of points around each iterate, so all descents share
two batches of evaluations. The stencil starts small, which keeps a descent in its own basin. It
then turns and stretches to follow the curvature, so units and conditioning do not matter.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from detutor.optimize.multimodal.space import ROUNDING_ERROR, SearchSpace
from detutor.problems.problem import Array

MAX_STEP = 4  # in units of the stencil
RESOLUTION = 1e-5  # the size of the last stencil at a smooth minimum, relative to the scale of x
# Relative to RESOLUTION. Only a descent to another kind of minimum gets there.
MIN_STENCIL_SIZE, MIN_STENCIL_THICKNESS = 1e-2, 1e-5
MAX_CURVATURE_CHANGE = 0.1  # between two stencils, at a smooth minimum
TYPICAL_ITERATION_COUNT = 10


class EndPoint(NamedTuple):
    """Where one descent ended."""

    x: Array
    value: float
    x_tolerance: Array
    value_tolerance: float  # the variation of the objective within `x_tolerance`
    is_verified: bool  # two stencils of different sizes gave one positive definite Hessian
    is_flat: bool  # the objective was constant on the last stencil
    elongation: float  # of the last stencil; infinite at the edge of an undefined region

    @property
    def min_significant_difference(self) -> float:
        """A smaller difference from `value` may be only the error of the descent."""
        return 4 * self.value_tolerance


def count_iteration_evaluations(dimensions: int) -> int:
    return dimensions * (dimensions + 3) // 2 + 1


def iterate_descents(
    space: SearchSpace, starts: Array, values: Array, radii: Array
) -> Iterator[EndPoint]:
    """Descend from each start, and yield the end points as they are reached.

    Parameters
    ----------
    space : SearchSpace
    starts : ndarray of shape (start_count, dimensions)
        In order of priority. Later ones wait if the budget may not suffice for all.
    values : ndarray of shape (start_count,)
    radii : ndarray of shape (start_count, dimensions)
        The size of each first stencil.
    """
    descents = _Descents(space, starts, values, radii)
    typical_cost = TYPICAL_ITERATION_COUNT * count_iteration_evaluations(space.dimensions)
    is_running = np.ones(len(starts), bool)
    while is_running.any():
        rows = np.flatnonzero(is_running)[: max(1, space.remaining_count // typical_cost)]
        for row, end_point in descents.advance(rows):
            is_running[row] = False
            yield end_point


class _Descents:
    """An iterate u is unbounded. `_fold_into_bounds` maps it to a point x within the bounds."""

    def __init__(self, space: SearchSpace, starts: Array, values: Array, radii: Array) -> None:
        self._space, self._values, n = space, values.copy(), space.dimensions
        self._margins = np.minimum(radii, space.width / 4)
        self._iterates = _unfold_from_bounds(starts, space.lower, space.upper, self._margins)
        self._axes = self._margins[:, None, :] * np.eye(n)  # the rows span the stencil
        self._expected_curvatures = np.full(starts.shape, np.nan)
        self._iteration_counts = np.zeros(len(starts), int)
        self._pairs = first, second = np.triu_indices(n, 1)
        self._stencil = np.vstack([np.eye(n), -np.eye(n), np.eye(n)[first] + np.eye(n)[second]])

    def advance(self, rows: Array) -> list[tuple[int, EndPoint]]:
        """Make one iteration of the descents in `rows`. Return those that have ended."""
        space, axes, values = self._space, self._axes[rows], self._values[rows]
        iterates = self._iterates[rows, None] + self._stencil @ axes
        points = self._fold_into_bounds(iterates, rows)
        stencil_values = space.evaluate(points)
        changes = stencil_values - values[:, None]
        is_finite = np.isfinite(changes)
        variations = np.where(is_finite, abs(changes), 0).max(axis=1)
        # Where the objective is undefined, the model gets a steep rise.
        gradients, hessians = self._fit_models(
            np.where(is_finite, changes, 2 * variations[:, None])
        )
        curvatures, directions = np.linalg.eigh(hessians)
        derivatives = (gradients[:, None] @ directions)[:, 0]
        steps = np.nan_to_num(-derivatives / np.maximum(curvatures, abs(derivatives) / MAX_STEP))
        axes = directions.mT @ axes
        newton = self._iterates[rows, None] + steps[:, None] @ axes
        newton_values = space.evaluate(self._fold_into_bounds(newton, rows))

        candidates = np.hstack([self._iterates[rows, None], newton, iterates])
        candidate_values = np.hstack([values[:, None], newton_values, stencil_values])
        choices, indices = candidate_values.argmin(axis=1), np.arange(len(rows))
        self._iterates[rows] = candidates[indices, choices]
        self._values[rows] = candidate_values[indices, choices]
        self._iteration_counts[rows] += 1

        x = self._fold_into_bounds(self._iterates[rows, None], rows)[:, 0]
        x_tolerances = RESOLUTION * space.compute_scale(x) + 1e4 * np.spacing(abs(x))
        extents, noise = np.ptp(points, axis=1) / 2, ROUNDING_ERROR * abs(values)
        # A size of 1 is the resolution: in x, or in the objective if rounding limits that first.
        sizes = np.fmin((extents / x_tolerances).max(axis=1), np.sqrt(variations / noise / 1e3))
        is_verified = (
            self._is_curvature_expected(hessians, rows)
            & is_finite.all(axis=1)
            & (curvatures[:, 0] > 0)
            & (abs(steps).max(axis=1) < 0.5)
            & (sizes <= 1)
        )
        is_flat = variations <= noise
        is_at_limit = self._iteration_counts[rows] >= 100 + 10 * space.dimensions
        thicknesses = np.linalg.norm(axes / x_tolerances[:, None], axis=2).min(axis=1)
        is_degenerate = (sizes <= MIN_STENCIL_SIZE) | (thicknesses <= MIN_STENCIL_THICKNESS)
        has_ended = is_verified | is_flat | is_at_limit | is_degenerate

        factors = _compute_axis_factors(choices, steps, abs(curvatures) + abs(derivatives), sizes)
        self._axes[rows] = axes * factors[..., None]
        has_shrunk = factors.max(axis=1, keepdims=True) <= 0.3  # else a kink would pass too
        self._expected_curvatures[rows] = np.where(has_shrunk, curvatures * factors**2, np.nan)
        ended = []
        for k in np.flatnonzero(has_ended):
            # Extrapolate the variation to a stencil whose shortest axis has MIN_STENCIL_SIZE.
            ratio = np.clip(MIN_STENCIL_SIZE / thicknesses[k], 0, 1e4)
            tolerance = variations[k] * (0.01 if is_verified[k] else min(ratio, ratio**2))
            point = EndPoint(
                *self._snap_to_bounds(x[k], self._values[rows[k]], x_tolerances[k]),
                np.maximum(x_tolerances[k], extents[k] * is_verified[k]),
                max(tolerance, noise[k]),
                is_verified[k],
                is_flat[k] and is_finite[k].all(),
                np.linalg.cond(axes[k] / x_tolerances[k]) if is_finite[k].all() else np.inf,
            )
            ended.append((rows[k], point))
        return ended

    def _fit_models(self, changes: Array) -> tuple[Array, Array]:
        """Return the gradients and Hessians in units of the stencil, by finite differences."""
        n, (first, second) = self._space.dimensions, self._pairs
        forward, backward, diagonal = np.split(changes.clip(-1e300, 1e300), [n, 2 * n], axis=1)
        hessians = (forward + backward)[:, None, :] * np.eye(n)
        mixed = diagonal - forward[:, first] - forward[:, second]
        hessians[:, first, second] = hessians[:, second, first] = mixed
        return (forward - backward) / 2, hessians

    def _is_curvature_expected(self, hessians: Array, rows: Array) -> Array:
        roots = np.sqrt(self._expected_curvatures[rows])  # NaN unless it was positive
        errors = hessians / roots[:, None, :] / roots[:, :, None] - np.eye(roots.shape[1])
        return abs(errors).max(axis=(1, 2)) < MAX_CURVATURE_CHANGE

    def _fold_into_bounds(self, iterates: Array, rows: Array) -> Array:
        """Mirror at the bounds, with a parabola near each. A minimum on a bound becomes smooth."""
        lower, upper, margins = self._space.lower, self._space.upper, self._margins[rows, None]
        low, high = lower - margins, upper + margins
        u = np.where(iterates < low, 2 * low - iterates, iterates)
        u = np.where(u > high, 2 * high - u, u).clip(low, high)
        x = np.where(u < lower + margins, lower + (u - low) * ((u - low) / (4 * margins)), u)
        return np.where(u > upper - margins, upper - (high - u) * ((high - u) / (4 * margins)), x)

    def _snap_to_bounds(self, x: Array, value: float, tolerance: Array) -> tuple[Array, float]:
        space = self._space
        snapped = np.where(x - space.lower <= tolerance, space.lower, x)
        snapped = np.where(space.upper - x <= tolerance, space.upper, snapped)
        if (snapped != x).any() and space.remaining_count:
            snapped_value = float(space.evaluate(snapped))
            if snapped_value <= value + ROUNDING_ERROR * abs(value):
                return snapped, snapped_value
        return x, float(value)


def _unfold_from_bounds(x: Array, lower: Array, upper: Array, margins: Array) -> Array:
    near_lower = lower - margins + 2 * np.sqrt(margins) * np.sqrt(x - lower)
    near_upper = upper + margins - 2 * np.sqrt(margins) * np.sqrt(upper - x)
    return np.where(x < lower + margins, near_lower, np.where(x > upper - margins, near_upper, x))


def _compute_axis_factors(choices: Array, steps: Array, variations: Array, sizes: Array) -> Array:
    """Return the factor for each axis of the next stencil.

    `choices` is 0 if the iterate stayed, 1 if it took Newton's step, and more for a stencil point.
    """
    lengths = abs(steps).max(axis=1)
    is_model_accurate = (choices == 1) | ((choices == 0) & (lengths < 0.5))
    # A stencil far below RESOLUTION would measure rounding error.
    model_factors = (lengths / 2).clip((0.3 / sizes).clip(0.02, 0.25), 2)
    factors = np.where(is_model_accurate, model_factors, np.where(choices == 0, 0.25, 0.7))
    # Shorten the steep axes, so that the objective varies equally along all of them.
    ratios = np.nan_to_num(variations.min(axis=1, keepdims=True) / variations, nan=1)
    factors = factors[:, None] * np.sqrt(ratios).clip(0.25, 1)
    return np.where((choices == 1)[:, None], np.maximum(factors, abs(steps) / 2), factors)
