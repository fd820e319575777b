"""Constraints written in Python, as one vector function with a lower and an upper limit."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np

from detutor.errors import InputError
from detutor.optimize.repair import EqualityRepair
from detutor.problems.problem import Array, Problem


@dataclass(frozen=True)
class Limits:
    """The constraint lower ≤ function(x) ≤ upper."""

    function: Callable[[Array], Any]
    lower: list[float]  # one for each value, or one for all
    upper: list[float]
    is_vectorized: bool = False  # `function` takes x of shape (n, 1)

    @cached_property
    def has_equalities(self) -> bool:
        return any(low == high for low, high in zip(self.lower, self.upper, strict=True))

    @cached_property
    def has_inequalities(self) -> bool:
        return self.lower != self.upper

    def evaluate(self, x: Array) -> Array:
        values = np.asarray(self.function(x[:, None].copy() if self.is_vectorized else x.copy()))
        if values.dtype.kind not in "biuf":
            raise InputError(f"a constraint returned {values!r}; expected real numbers")
        if len(self.lower) not in (1, values.size):
            raise InputError(
                f"a constraint returned {values.size} values; expected one per limit "
                f"({len(self.lower)})"
            )
        return values.ravel()

    def measure_excess(self, x: Array) -> list[float]:
        """Return the distance of each value from its limits, or 0 within them."""
        values, distances = self.evaluate(x).tolist(), []
        count = len(values) // len(self.lower)
        # For so few values, floats are faster than NumPy.
        for value, low, high in zip(values, self.lower * count, self.upper * count):  # noqa: B905 (faster)
            if low <= value <= high:
                distances.append(0.0)
            else:
                is_nan = value != value
                distances.append(
                    math.inf if is_nan else low - value if value < low else value - high
                )
        return distances


class StackedLimits:
    """Several `Limits` as one vector function. Their sizes come from an evaluation at `x`."""

    def __init__(self, limits: Sequence[Limits], x: Array) -> None:
        self._limits = limits
        lower: list[float] = []
        upper: list[float] = []
        for constraint in limits:
            repeat_count = constraint.evaluate(x).size // len(constraint.lower)
            lower += constraint.lower * repeat_count
            upper += constraint.upper * repeat_count
        self.lower, self.upper = np.array(lower), np.array(upper)
        self.is_equality = self.lower == self.upper

    def evaluate(self, x: Array) -> Array:
        if not self._limits:
            return np.empty(0)
        values = np.concatenate(
            [constraint.evaluate(x) for constraint in self._limits], dtype=float
        )
        if len(values) != len(self.lower):
            raise InputError(
                f"the constraints returned {len(values)} values at one point and "
                f"{len(self.lower)} at another; expected the same number at every point"
            )
        return values

    def evaluate_points(self, points: Array) -> Array:
        return np.array([self.evaluate(point) for point in points])

    def measure_excess(self, values: Array) -> Array:
        if not self._limits:
            return values
        excess = abs(values - np.clip(values, self.lower, self.upper))
        return np.where(np.isnan(excess), np.inf, excess)


class ConstraintSet:
    """The `ConstraintHandler` of one call of `minimize`."""

    def __init__(self, limits: Sequence[Limits], problem: Problem) -> None:
        self.limits, self._problem = limits, problem
        self.has_equalities = any(constraint.has_equalities for constraint in limits)
        self.is_repair_enabled = True
        self.evaluation_log: list[tuple[float, float]] | None = None  # (value, violation)
        self._inequalities = [constraint for constraint in limits if constraint.has_inequalities]
        self._repair: EqualityRepair | None = None

    def measure_violation(self, x: Array) -> float:
        return sum(sum(constraint.measure_excess(x)) for constraint in self.limits)

    def prepare_point(self, x: Array) -> float:
        if not (self.has_equalities and self.is_repair_enabled):
            return self.measure_violation(x)
        violation = (self._repair or self._create_repair(x)).project_point(x)
        for constraint in self._inequalities:
            rows = zip(
                constraint.measure_excess(x), cycle(constraint.lower), cycle(constraint.upper)
            )
            violation += sum(excess for excess, low, high in rows if low != high)
        return violation

    def record_evaluation(self, value: float, violation: float) -> None:
        if self.evaluation_log is not None:
            self.evaluation_log.append((value, violation))

    def _create_repair(self, x: Array) -> EqualityRepair:
        stack = StackedLimits(
            [constraint for constraint in self.limits if constraint.has_equalities], x
        )
        rows = np.flatnonzero(stack.is_equality)
        self._repair = EqualityRepair(
            lambda point: stack.evaluate(point)[rows], stack.lower[rows], self._problem
        )
        return self._repair
