"""Calls the objective function, the constraints and a callable strategy as SciPy does."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from detutor.core.parameters import format_value
from detutor.errors import InputError
from detutor.optimize.constraints import Limits
from detutor.optimize.workers import Failure, ParallelMap, ReturnValueError
from detutor.problems.function import convert_to_real
from detutor.problems.problem import Array

FLOAT_TYPES = {float, np.float64}


class ObjectiveCaller:
    """Evaluates points, and counts the calls as SciPy's `nfev` does: a vectorized call is one."""

    def __init__(
        self, function: Callable[[Array], Any], vectorized: bool, parallel_map: ParallelMap | None
    ) -> None:
        self.function, self.vectorized, self._parallel_map = function, vectorized, parallel_map
        self.call_count = 0

    def evaluate_points(self, points: Array) -> list[float]:
        """Return the value of each row."""
        if not len(points):
            return []
        points = points.copy()  # the function may keep or modify its argument
        self.call_count += 1 if self.vectorized else len(points)
        if self.vectorized:
            values = np.asarray(self.function(points.T))
            if values.dtype.kind not in "biuf" or values.size != len(points):
                raise ReturnValueError(
                    f"The vectorized function returned {values.dtype} of shape {values.shape} for "
                    f"x of shape {points.T.shape}; expected one real number for each column"
                )
            return values.astype(float).ravel().tolist()
        if not self._parallel_map:
            results = list(map(self.function, points))
            is_converted = FLOAT_TYPES.issuperset(map(type, results))
            return results if is_converted else list(map(convert_value, results))
        outcomes = dict(self._parallel_map(points))
        return [convert_value(outcomes[index]) for index in range(len(points))]


def convert_value(value: Any) -> float:
    """Return the float in a number, or in a sequence of one number."""
    if isinstance(value, float):
        return value
    if isinstance(value, Failure):
        raise value.error
    try:
        return convert_to_real(np.array(value) if isinstance(value, list | tuple) else value)
    except (InputError, ValueError):
        raise ReturnValueError(
            f"func(x, *args) must return a scalar value that is real, not {format_value(value)}"
        ) from None


class ConstraintCaller:
    """Measures the violation of each component of the constraints."""

    def __init__(self, limits: Sequence[Limits], x: Array) -> None:
        self.limits = limits
        self._sizes = [each.evaluate(x).size for each in limits]
        self.component_count = sum(self._sizes)
        self.is_vectorized = any(each.is_vectorized for each in limits)

    def measure_point(self, x: Array) -> list[float]:
        violations = []
        for constraint in self.limits:
            violations += constraint.measure_excess(x)
        if len(violations) != self.component_count:
            raise ReturnValueError(
                f"the constraints returned {len(violations)} values at one point and "
                f"{self.component_count} at another; expected the same number at every point"
            )
        return violations

    def measure_points(self, points: Array) -> Array:
        """Return the violations, of shape (point_count, component_count)."""
        if not self.is_vectorized:
            return np.array([self.measure_point(point) for point in points], dtype=float)
        blocks = []
        for constraint, size in zip(self.limits, self._sizes, strict=True):
            values = np.atleast_2d(np.asarray(constraint.function(points.T.copy()), dtype=float)).T
            if values.shape != (len(points), size):
                raise ReturnValueError(
                    f"a vectorized constraint returned the shape {values.T.shape} for x of shape "
                    f"{points.T.shape}; expected {(size, len(points))}"
                )
            nearest = np.clip(values, constraint.lower, constraint.upper)
            with np.errstate(invalid="ignore"):
                excess = np.where(values == nearest, 0, abs(values - nearest))
            blocks.append(np.where(np.isnan(excess), np.inf, excess))
        return np.hstack(blocks)


def call_strategy(strategy: Callable[..., Any], rng: Any, target: int, population: Array) -> Array:
    """Return the trial vector that a callable strategy builds for the row `target`."""
    trial = np.asarray(strategy(target, population, rng=rng))
    if trial.shape != population.shape[1:] or trial.dtype.kind not in "biuf":
        raise ReturnValueError(
            f"strategy returned {format_value(trial.tolist())}; expected a trial vector of real "
            f"numbers, of shape {population.shape[1:]}"
        )
    return np.asarray(trial, float)
