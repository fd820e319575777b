"""A Python function with several objectives as a problem."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from detutor.compiler import get_callback_address
from detutor.core.formatting import format_count
from detutor.core.parameters import format_value
from detutor.errors import InputError
from detutor.problems.callback_objective import create_value_queue
from detutor.problems.function import FunctionProblem, function
from detutor.problems.multiobjective.objective import (
    CALLBACK_INDEX,
    VectorObjective,
    create_vector_objective,
)
from detutor.problems.multiobjective.problem import (
    MultiobjectiveProblem,
    create_numbered_names,
    estimate_extent,
    sample_search_space,
)
from detutor.problems.problem import Array, Problem

SAMPLE_COUNT = 1000

# Receives each evaluation: the point followed by its violation, in a buffer that is reused, and the
# objective vector, or None if `fun` gave none.
EvaluationListener = Callable[[Array, Array | None], None]


class VectorEvaluator:
    """Evaluates a `FunctionProblem` whose `fun` returns vectors.

    That problem batches the points, repairs them and handles errors, but passes on only one number
    per point. So it receives a key, under which the vector is kept.
    """

    def __init__(
        self,
        source: FunctionProblem,
        objective_count: int | None = None,
        get_upcoming_points: Callable[[], ArrayLike] = tuple,
    ) -> None:
        self.objective_count, self._fun = objective_count, source.fun
        self._keys = count()
        self._vectors: dict[float, Array] = {}
        keyed_source = replace(
            source, fun=self._call_on_batch if source.vectorized else self._call_on_point
        )
        queue = create_value_queue(0)  # every value must come through the callback
        self.scalar_objective = keyed_source.build_queued_objective(get_upcoming_points, queue)
        self.exchange = self.scalar_objective.exchange

    def evaluate_exchange(self) -> Array | None:
        """Return the vector of the point in `exchange`, or None if `fun` gave none."""
        return self._vectors.pop(self.scalar_objective.callback(), None)

    def evaluate_point(self, x: Array) -> Array | None:
        self.exchange[:-1] = x
        return self.evaluate_exchange()

    def _call_on_point(self, x: Array) -> float:
        result = self._fun(x)
        vector = _convert_to_reals(result)
        if vector.size == 1 and not math.isfinite(vector.item()):
            return math.nan  # a common way to report a failure
        if vector.ndim != 1:
            if max(vector.shape, default=1) != vector.size:
                raise InputError(
                    f"fun returned the shape {vector.shape}; expected one number per objective"
                )
            vector = vector.ravel()
        self._check_objective_count(len(vector))
        return self._store_vector(vector)

    def _call_on_batch(self, x: Array) -> Array:
        point_count = x.shape[1]
        values = _convert_to_reals(self._fun(x))
        if values.ndim == 1 and point_count == 1:
            values = values[:, None]
        if values.ndim != 2 or values.shape[1] != point_count or len(values) < 2:
            raise InputError(
                f"a vectorized fun must return the shape (objectives, points), with two or more "
                f"objectives. For x of shape {x.shape}, with {format_count(point_count, 'point')}, "
                f"it returned the shape {values.shape}"
            )
        self._check_objective_count(len(values))
        return np.array(list(map(self._store_vector, values.T)))

    def _store_vector(self, vector: Array) -> float:
        key = float(next(self._keys))
        self._vectors[key] = vector
        return key

    def _check_objective_count(self, objective_count: int) -> None:
        if objective_count == self.objective_count:
            return
        received = format_count(objective_count, "objective")
        if self.objective_count is not None:
            raise InputError(
                f"the number of objectives changed: fun returned {received} after "
                f"{self.objective_count} at an earlier point; expected the same number at every "
                "point. Return NaN where the objectives are undefined"
            )
        if objective_count < 2:
            raise InputError(
                f"fun returned {received}; expected two or more. For one, use detutor.minimize"
            )
        self.objective_count = objective_count


def _convert_to_reals(result: Any) -> Array:
    """Return a copy, since `fun` may reuse its array."""
    try:
        values = np.array(result)
        if values.dtype.kind == "O" and not any(value is None for value in values.flat):
            return values.astype(float)  # such as Fraction, or an integer beyond 64 bits
        if values.dtype.kind in "biuf":
            return values.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(
        f"fun returned {format_value(result)}; expected real numbers, the same count for each "
        "objective, in a list, a tuple or an array"
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VectorFunctionProblem(MultiobjectiveProblem):
    """The problem that `multiobjective_function` returns."""

    source: FunctionProblem
    on_evaluation: EvaluationListener | None = None

    @property
    def is_vectorized(self) -> bool:
        return self.source.is_vectorized

    @property
    def calls_python(self) -> bool:
        return True

    @property
    def is_constrained(self) -> bool:
        return self.source.is_constrained

    def compute_violation(self, x: ArrayLike) -> Any:
        return self.source.compute_violation(x)

    def build_objective(self) -> VectorObjective:
        return self.build_batch_objective(tuple)

    def build_batch_objective(
        self, get_upcoming_points: Callable[[], ArrayLike]
    ) -> VectorObjective:
        evaluator = VectorEvaluator(self.source, self.objective_count, get_upcoming_points)
        objective = create_vector_objective(CALLBACK_INDEX, self.objective_count)
        values, exchange, on_evaluation = objective.values, evaluator.exchange, self.on_evaluation

        def evaluate_exchange() -> float:
            vector = evaluator.evaluate_exchange()
            values[:] = math.nan if vector is None else vector
            if on_evaluation:
                on_evaluation(exchange, vector)
            return 0.0

        address = get_callback_address(evaluate_exchange)
        objective = objective._replace(address=address, exchange=exchange)
        objective.callback = evaluate_exchange
        objective.repairs_points = evaluator.scalar_objective.repairs_points
        return objective


def wrap_function_problem(
    source: FunctionProblem, objective_count: int, on_evaluation: EvaluationListener | None = None
) -> VectorFunctionProblem:
    """Return a problem without a reference point."""
    names = {field.name for field in fields(Problem)} - {"budget", "family"}
    return VectorFunctionProblem(
        **{name: getattr(source, name) for name in names},
        objective_names=create_numbered_names("f", objective_count),
        ideal_point=np.empty(0),
        reference_point=np.empty(0),
        source=source,
        on_evaluation=on_evaluation,
    )


def multiobjective_function(
    fun: Callable[[Array], Any],
    bounds: Any,
    reference_point: ArrayLike | None = None,
    name: str = "function",
) -> VectorFunctionProblem:
    """Return the problem of minimizing several objectives, for `setup`, `race` or `record`.

    It evaluates `fun` at 1,000 fixed random points, to estimate the extent of the front.
    `minimize_multiobjective` needs no such evaluations.

    Parameters
    ----------
    fun : callable
        It takes an array of shape (dimensions,) and returns one real number per objective.
    bounds : sequence of (float, float), or scipy.optimize.Bounds
    reference_point : array_like of shape (objective_count,), optional
        The limit of the hypervolume. By default, 10% beyond the front of those points.
    name : str
        The problem's name in titles and summaries.

    Returns
    -------
    MultiobjectiveProblem

    Examples
    --------
    >>> problem = detutor.multiobjective_function(lambda x: (x[0], 1 - x[0]), [(0, 1)], (1, 1))
    >>> round(detutor.run(detutor.setup(problem, budget=2000)).scores["hypervolume"], 1)
    0.5
    """
    source = function(fun, bounds, name)
    evaluator = VectorEvaluator(source)
    vectors = list(map(evaluator.evaluate_point, sample_search_space(source, SAMPLE_COUNT)))
    problem = wrap_function_problem(source, evaluator.objective_count or 2)
    undefined = np.full(problem.objective_count, math.nan)
    sample = np.array([undefined if vector is None else vector for vector in vectors])
    return estimate_extent(problem, sample, reference_point)
