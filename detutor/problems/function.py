"""A Python function as a problem."""

import math
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from detutor.core.cancellation import check_cancelled
from detutor.core.parameters import format_value
from detutor.errors import InputError
from detutor.problems.callback_objective import (
    QUEUE_CAPACITY,
    CallbackObjective,
    ValueQueue,
    create_objective,
    create_value_queue,
    stack_batch,
)
from detutor.problems.problem import Array, Problem

EVALUATIONS_PER_COORDINATE = 1000
MAX_BOUND_MAGNITUDE = 1e150  # beyond it, arithmetic on difference vectors could overflow
# Ignored at an infeasible point, since a constraint may exist to exclude such points.
DOMAIN_ERRORS = (ArithmeticError, ValueError)
REAL_TYPES = (int, np.integer, np.floating)


def convert_to_real(value: Any) -> float:
    try:
        if not isinstance(value, REAL_TYPES) and np.iscomplexobj(value):
            raise TypeError
        return float(value.item() if isinstance(value, np.ndarray) else value)
    except (TypeError, ValueError):
        raise InputError(
            f"fun must return one number that is not complex, not {format_value(value)}"
        ) from None


class ConstraintHandler(Protocol):
    """Constraints written in Python."""

    @property
    def has_equalities(self) -> bool: ...

    def measure_violation(self, x: Array) -> float:
        """Return the sum of the amounts by which `x` violates the constraints."""

    def prepare_point(self, x: Array) -> float:
        """Move `x` onto the equalities, in place, and return the remaining violation."""

    def record_evaluation(self, value: float, violation: float) -> None:
        """Receive the objective value of the point that the search has just evaluated."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FunctionProblem(Problem):
    """The problem that `function` returns."""

    fun: Callable[[Array], Any]
    constraint_handler: ConstraintHandler | None = None
    vectorized: bool = False  # `fun` takes a batch of points, one in each column
    # Receives the points that `fun` gets next, one per row, so that workers can start on them.
    prefetch: Callable[[Array], None] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Store a lambda or a local function by value, so that results can be pickled."""
        import cloudpickle  # a browser lacks it

        return vars(self) | {"fun": cloudpickle.dumps(self.fun)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, fun=pickle.loads(state["fun"]))

    @property
    def is_vectorized(self) -> bool:
        return self.vectorized or self.prefetch is not None

    def build_objective(self) -> CallbackObjective:
        return self.build_batch_objective(lambda: ())

    def build_batch_objective(
        self, get_upcoming_points: Callable[[], ArrayLike]
    ) -> CallbackObjective:
        """`get_upcoming_points` returns the points that are certain to be evaluated next."""
        queue = create_value_queue(QUEUE_CAPACITY if self.vectorized else 0)
        return self.build_queued_objective(get_upcoming_points, queue)

    def build_queued_objective(
        self, get_upcoming_points: Callable[[], ArrayLike], queue: ValueQueue
    ) -> CallbackObjective:
        """The objective's `callback` returns every value that does not fit in `queue`."""
        exchange, handler = np.zeros(self.dimensions + 1), self.constraint_handler
        repairs_points = handler is not None and handler.has_equalities
        if not self.is_vectorized:
            callback = self._build_point_evaluator(exchange)
            return create_objective(callback, exchange, queue, repairs_points)
        values = self._generate_batched_values(exchange, queue, get_upcoming_points)
        return create_objective(values.__next__, exchange, queue, repairs_points)

    def _build_point_evaluator(self, exchange: Array) -> Callable[[], float]:
        fun, handler, x = self.fun, self.constraint_handler, exchange[:-1]
        copy_point = x.copy

        def evaluate_point() -> float:
            value = fun(copy_point())  # `fun` may keep or modify its argument
            return value if isinstance(value, float) else convert_to_real(value)

        if handler is None:
            return evaluate_point

        def evaluate_constrained_point() -> float:
            exchange[-1] = violation = handler.prepare_point(x)
            value = self._evaluate_point(x, violation)
            handler.record_evaluation(value, violation)
            return value

        return evaluate_constrained_point

    def _evaluate_point(self, x: Array, violation: float) -> Any:
        try:
            value = self.fun(x.copy())
        except DOMAIN_ERRORS as error:
            if violation == 0 or isinstance(error, InputError):
                raise
            return math.nan
        return value if isinstance(value, float) else convert_to_real(value)

    def _generate_batched_values(
        self, exchange: Array, queue: ValueQueue, get_upcoming_points: Callable[[], ArrayLike]
    ) -> Iterator[float]:
        x, handler = exchange[:-1], self.constraint_handler
        while True:
            check_cancelled()
            points = stack_batch(self, x, get_upcoming_points())
            if handler is None and self.vectorized:
                yield from queue.defer(self._evaluate_batch(points))
                continue
            if handler is None:
                yield from self._iterate_values(points, np.zeros(len(points)))
                continue
            violations = np.array([handler.prepare_point(point) for point in points])
            values = self._iterate_values(points, violations)
            for point, value, violation in zip(points, values, violations, strict=True):
                x[:], exchange[-1] = point, violation
                handler.record_evaluation(value, violation)
                yield value

    def _iterate_values(self, points: Array, violations: Array) -> Iterable[Any]:
        if self.prefetch and not self.vectorized:
            self.prefetch(points)
            return map(self._evaluate_point, points, violations)
        return self._evaluate_constrained_batch(points, violations == 0).tolist()

    def _evaluate_batch(self, points: Array) -> Array:
        values = np.asarray(self.fun(points.T))
        if values.dtype.kind not in "biuf" or values.size != len(points):
            raise InputError(
                f"a vectorized fun must return one real number for each column of x. For the "
                f"shape {points.T.shape}, it returned {values.dtype} of shape {values.shape}"
            )
        return values.astype(float, copy=False).ravel()

    def _evaluate_constrained_batch(self, points: Array, is_feasible: Array) -> Array:
        """After a domain error, retry the feasible points together and each other point alone."""
        try:
            return self._evaluate_batch(points.copy())
        except DOMAIN_ERRORS as error:
            if is_feasible.all() or isinstance(error, InputError):
                raise
        values = np.full(len(points), math.nan)
        if is_feasible.any():
            values[is_feasible] = self._evaluate_batch(points[is_feasible])
        for index in np.flatnonzero(~is_feasible) if len(points) > 1 else ():
            with suppress(*DOMAIN_ERRORS):
                [values[index]] = self._evaluate_batch(points[[index]])
        return values

    @property
    def is_constrained(self) -> bool:
        return super().is_constrained or self.constraint_handler is not None

    def compute_violation(self, x: ArrayLike) -> Any:
        if self.constraint_handler is None:
            return super().compute_violation(x)
        measure_violation = self.constraint_handler.measure_violation
        handler_violation = np.apply_along_axis(measure_violation, -1, self.round_integers(x))
        return super().compute_violation(x) + handler_violation


def function(fun: Callable[[Array], Any], bounds: Any, name: str = "function") -> FunctionProblem:
    """Return the problem of minimizing a Python function within bounds.

    Parameters
    ----------
    fun : callable
        The objective function. It takes an array of shape (dimensions,) and returns a real number.
    bounds : sequence of (float, float), or scipy.optimize.Bounds
        One finite (lower, upper) pair for each coordinate.
    name : str
        The problem's name in titles and summaries.

    Returns
    -------
    FunctionProblem

    Examples
    --------
    >>> problem = detutor.function(lambda x: x @ x, [(-1, 1)] * 3)
    >>> float(problem.fitness([1, 0, 1]))
    2.0
    """
    if not callable(fun):
        raise InputError(f"fun must be a function, not {format_value(fun)}")
    lower, upper = validate_bounds(bounds)
    budget = EVALUATIONS_PER_COORDINATE * len(lower)
    return FunctionProblem(name=name, lower=lower, upper=upper, budget=budget, fun=fun)


def validate_bounds(
    bounds: Any, format_label: Callable[[int], str] = "bounds[{}]".format
) -> tuple[Array, Array]:
    """Return (lower, upper) as arrays. Error messages refer to pair j as `format_label(j)`."""
    try:
        if hasattr(bounds, "lb"):  # SciPy's Bounds
            bounds = np.column_stack([bounds.lb, bounds.ub])
        pairs = np.array(bounds, dtype=float)
    except (TypeError, ValueError, OverflowError):
        pairs = np.empty(0)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise InputError(
            "bounds must be a list of (lower, upper) pairs, one for each coordinate, "
            f"not {format_value(bounds)}"
        )
    for j, (lower, upper) in enumerate(pairs):
        if not (abs(lower) <= MAX_BOUND_MAGNITUDE and abs(upper) <= MAX_BOUND_MAGNITUDE):
            raise InputError(
                f"{format_label(j)} must be finite and within ±{MAX_BOUND_MAGNITUDE}, "
                f"not ({lower:g}, {upper:g})"
            )
        if lower > upper:
            raise InputError(
                f"in {format_label(j)}, the lower bound {lower:g} is above the upper, {upper:g}"
            )
    return pairs[:, 0].copy(), pairs[:, 1].copy()
