"""Sequential quadratic programming (Han 1977, Powell 1978), with finite differences.

Without constraints it is BFGS within the bounds. Variables and functions are rescaled by their
sensitivities at the start, so their units and the width of the bounds do not affect the steps.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from detutor.optimize.constraints import StackedLimits
from detutor.optimize.differences import EPSILON, Differentiator
from detutor.optimize.evaluator import Evaluator
from detutor.optimize.quadratic import solve_quadratic_program
from detutor.problems.problem import Array

INTERPOLATED_TRIAL_COUNT = 2  # of a line search; shorter steps are then evaluated in batches
BACKTRACK_FACTORS = 0.2 ** np.arange(16).reshape(2, 8)
RELAXATIONS = (1, 0.5, 0.1, 0.01, 0)  # fractions of the violation to remove, if all is inconsistent


class Iterate(NamedTuple):
    x: Array
    value: float
    constraint_values: Array


class SQP:
    """One local search. Its result is the evaluator's incumbent."""

    def __init__(self, evaluator: Evaluator, x: Array, max_scale: Array | float = np.inf) -> None:
        self._evaluator, self._max_scale = evaluator, max_scale
        self._is_free = evaluator.is_continuous
        self._lower = np.where(self._is_free, evaluator.problem.lower, x)
        self._upper = np.where(self._is_free, evaluator.problem.upper, x)
        self._stack = StackedLimits(
            evaluator.constraints.limits if evaluator.constraints else (), x
        )
        self._objective_differentiator = Differentiator(
            lambda points: evaluator.evaluate_points(points, repair=False).values[:, None],
            *(self._lower, self._upper, 1e3, 10),
        )
        self._constraint_differentiator = Differentiator(
            self._stack.evaluate_points, self._lower, self._upper, 1e7, 100
        )
        self._point, self._gradient = self._evaluate(x), np.full(len(x), np.nan)

    @property
    def gradient(self) -> Array:
        """Of the objective, at the latest iterate. NaN before the first estimate."""
        return self._gradient

    def run(self, max_iteration_count: int) -> bool:
        """Return whether it ended because no significant decrease was predicted."""
        point = self._point
        if not (self._is_free.any() and np.isfinite([point.value, *point.constraint_values]).all()):
            return False
        self._differentiate()
        self._rescale()
        has_converged = self._iterate(max_iteration_count)
        self._evaluate_final_point()
        return has_converged

    def _iterate(self, max_iteration_count: int) -> bool:
        hessian, is_fresh = self._initial_hessian, True
        penalties = np.zeros(len(self._stack.lower))
        for _ in range(max_iteration_count):
            point = self._point
            if not (np.isfinite(hessian).all() and np.isfinite(self._gradient).all()):
                return False
            root = _invert_root(hessian)
            if (solution := self._solve_relaxed(root)) is None:
                return False
            step, multipliers = solution
            penalties = np.maximum(1.5 * abs(multipliers), (penalties + abs(multipliers)) / 2)
            excess = self._stack.measure_excess(point.constraint_values)
            # A violation must count even where the objective is indifferent to it.
            penalties = np.maximum(penalties, 1e-6 * self._value_scale / self._row_scale)
            remaining = self._stack.measure_excess(point.constraint_values + self._jacobian @ step)
            predicted = penalties @ (excess - remaining) - self._gradient @ step
            noise = EPSILON * abs(point.value) + penalties @ self._estimate_constraint_noise()
            if (abs(step) <= 1e-14 * self._scale).all() or (predicted <= noise and not is_fresh):
                return True
            new_point = self._search_line(root, step, penalties, predicted)
            if new_point is None:
                if is_fresh or predicted <= 1e3 * noise:
                    return bool(predicted <= 1e3 * noise)
                hessian, is_fresh = self._initial_hessian, True
                continue
            old_gradient = self._gradient - multipliers @ self._jacobian
            self._point = new_point
            self._differentiate()
            change = self._gradient - multipliers @ self._jacobian - old_gradient
            scale = self._scale[self._is_free]
            hessian = _update_hessian(
                hessian,
                (new_point.x - point.x)[self._is_free] / scale,
                change[self._is_free] * scale / self._value_scale,
            )
            is_fresh = False
        return False

    def _evaluate(self, x: Array) -> Iterate:
        [value] = self._evaluator.evaluate_points(x[None], repair=False).values
        return Iterate(x, value, self._stack.evaluate(x))

    def _differentiate(self) -> None:
        x, value, constraint_values = self._point
        [self._gradient], [self._curvature] = self._objective_differentiator.estimate_derivatives(
            x, np.array([value]), self._max_scale
        )
        self._jacobian = np.empty((0, len(x)))
        if len(constraint_values):
            self._jacobian, _ = self._constraint_differentiator.estimate_derivatives(
                x, constraint_values, self._max_scale
            )

    def _rescale(self) -> None:
        """A variable's scale is its size, or the step at which it matters as much as the rest."""
        x, width = self._point.x, self._upper - self._lower
        rows = abs(np.vstack([self._gradient, self._jacobian]))
        totals = rows @ abs(x) + [0, *self._stack.measure_excess(self._point.constraint_values)]
        reach = np.where(rows * totals[:, None] > 0, totals[:, None] / rows, np.inf).min(axis=0)
        scale = np.maximum(abs(x), np.where(reach < np.inf, reach, np.minimum(width, 1)))
        self._scale = scale = np.minimum(np.minimum(scale, width), 1e3 * self._max_scale)
        gradient_size = float(abs(self._gradient * scale).max())
        curvature = abs(self._curvature) * scale**2
        self._value_scale = max(gradient_size, 1e-8 * curvature.max()) or 1.0
        self._row_scale = np.where(rows[1:] @ scale > 0, rows[1:] @ scale, 1)
        self._initial_hessian = np.diag(1 + curvature[self._is_free] / self._value_scale)

    def _estimate_constraint_noise(self) -> Array:
        x, _, values = self._point
        return EPSILON * (abs(values) + abs(self._jacobian) @ abs(x))

    def _solve_relaxed(self, root: Array) -> tuple[Array, Array] | None:
        values = self._point.constraint_values
        if not len(values):
            return self._solve_subproblem(root, self._gradient, self._point.x, values)
        nearest = np.clip(values, self._stack.lower, self._stack.upper)
        for fraction in RELAXATIONS:
            relaxed = nearest + fraction * (values - nearest)
            if solution := self._solve_subproblem(root, self._gradient, self._point.x, relaxed):
                return solution
        return None

    def _solve_subproblem(
        self, root: Array, gradient: Array, x: Array, values: Array, margin: Array | float = 0
    ) -> tuple[Array, Array] | None:
        """Return the step from `x`, and a multiplier for each constraint, in the user's units."""
        stack, is_free, scale = self._stack, self._is_free, self._scale[self._is_free]
        rows = np.concatenate([self._jacobian[:, is_free] * scale, np.diag(scale)])
        margin = np.minimum(margin, (stack.upper - stack.lower) / 2)
        lower = np.concatenate([stack.lower - values + margin, (self._lower - x)[is_free]])
        upper = np.concatenate([stack.upper - values - margin, (self._upper - x)[is_free]])
        is_equality = np.concatenate([stack.is_equality, np.zeros(len(scale), bool)])
        has_gradient = rows.any(axis=1)
        has_lower = np.isfinite(lower) & has_gradient
        has_upper = np.isfinite(upper) & has_gradient & ~is_equality
        solution = solve_quadratic_program(
            root,
            gradient[is_free] * scale / self._value_scale,
            np.concatenate([rows[has_lower], -rows[has_upper]]),
            np.concatenate([lower[has_lower], -upper[has_upper]]),
            np.concatenate([is_equality[has_lower], is_equality[has_upper]]),
        )
        if solution is None or not np.isfinite(solution[0]).all():
            return None
        step, multipliers = np.zeros(len(x)), np.zeros(len(rows))
        step[is_free] = solution[0] * scale
        multipliers[has_lower] = solution[1][: has_lower.sum()]
        multipliers[has_upper] -= solution[1][has_lower.sum() :]
        return step, self._value_scale * multipliers[: len(values)]

    def _apply_step(self, step: Array) -> Array:
        """Stay strictly inside the bounds, on which a logarithm or a quotient may be undefined."""
        x, (lower, upper) = self._point.x, self._interior_bounds
        return (x + step).clip(np.minimum(lower, x), np.maximum(upper, x))

    @cached_property
    def _interior_bounds(self) -> tuple[Array, Array]:
        width = self._upper - self._lower
        gap = np.where(self._is_free, np.minimum(1e-15 * self._scale, width / 4), 0)
        lower = np.maximum(self._lower + gap, np.nextafter(self._lower, self._upper))
        return lower, np.minimum(self._upper - gap, np.nextafter(self._upper, self._lower))

    def _search_line(
        self, root: Array, step: Array, penalties: Array, predicted: float
    ) -> Iterate | None:
        """Backtrack on the L1 merit function, with a second-order correction for curved limits."""
        point, measure_excess = self._point, self._stack.measure_excess
        excess = measure_excess(point.constraint_values)

        def measure_increase(trial: Iterate) -> float:
            change = measure_excess(trial.constraint_values) - excess
            return trial.value - point.value + penalties @ change

        length = 1.0
        for _ in range(INTERPOLATED_TRIAL_COUNT):
            if np.array_equal(x := self._apply_step(length * step), point.x):
                return None
            increase = measure_increase(trial := self._evaluate(x))
            required = -1e-4 * length * max(predicted, 0)
            if increase < required:
                return trial
            if measure_excess(trial.constraint_values).any() and np.isfinite(increase):
                values = trial.constraint_values
                if correction := self._solve_subproblem(root, 0 * x, x, values):
                    corrected = self._evaluate(self._apply_step(x - point.x + correction[0]))
                    if measure_increase(corrected) < required:
                        return corrected
            factor = length * predicted / (2 * (increase + length * predicted))
            length *= min(factor, 0.5) if factor > 0.1 else 0.1
        for lengths in length * BACKTRACK_FACTORS:
            points = np.array([self._apply_step(trial_length * step) for trial_length in lengths])
            objective_values = self._evaluator.evaluate_points(points, repair=False).values
            for x, value, trial_length in zip(points, objective_values, lengths, strict=True):
                trial = Iterate(x, value, self._stack.evaluate(x))
                if measure_increase(trial) < -1e-4 * trial_length * max(predicted, 0):
                    return trial
        return None

    def _evaluate_final_point(self) -> None:
        """Evaluate a point that satisfies the inequalities exactly, and lies on its bounds."""
        evaluator, stack = self._evaluator, self._stack
        x, _, values = self._point
        root, noise = np.eye(self._is_free.sum()), self._estimate_constraint_noise()
        for margin in (0, *4.0 ** np.arange(14)) if len(values) else ():
            if margin:
                correction = self._solve_subproblem(root, 0 * x, x, values, margin * noise)
                if correction is None:
                    break
                x = self._apply_step(x - self._point.x + correction[0])
                if not np.isfinite(values := stack.evaluate(x)).all():
                    break
            if not stack.measure_excess(values)[~stack.is_equality].any():
                points, _, [rank] = evaluator.evaluate_points(x[None])
                if evaluator.is_valid(rank):
                    x = points[0]
                    break
        gap = 1e-14 * self._scale + 2 * np.spacing(abs(x))
        on_bounds = np.where(x - self._lower <= gap, self._lower, x)
        on_bounds = np.where(self._upper - x <= gap, self._upper, on_bounds)
        if not np.array_equal(on_bounds, x) and not len(values):
            evaluator.evaluate_points(on_bounds[None])


def _invert_root(hessian: Array) -> Array:
    """Return R with `R @ R.T` equal to the inverse of `hessian`, made positive definite."""
    scale = 1 / np.sqrt(np.maximum(np.diag(hessian), 1e-300))
    eigenvalues, eigenvectors = np.linalg.eigh(hessian * scale * scale[:, None])
    return scale[:, None] * eigenvectors / np.sqrt(np.maximum(eigenvalues, 1e-15))


def _update_hessian(hessian: Array, step: Array, change: Array) -> Array:
    """Apply the BFGS update, with Powell's damping where the curvature is not positive."""
    expected = hessian @ step
    if not (curvature := step @ expected) > 0:
        return hessian
    if step @ change < 0.2 * curvature:
        weight = 0.8 * curvature / (curvature - step @ change)
        change = weight * change + (1 - weight) * expected
    rank_one_update = np.outer(change, change / (step @ change))
    return hessian + rank_one_update - np.outer(expected, expected / curvature)
