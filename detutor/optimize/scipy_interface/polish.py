"""The local search that ends `differential_evolution`: BFGS, SQP or the user's own."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from detutor.core.parameters import format_value
from detutor.errors import InputError
from detutor.experiments.runs import Runner
from detutor.experiments.setups import setup
from detutor.optimize.constraints import ConstraintSet, Limits
from detutor.optimize.evaluator import BudgetExhausted, Evaluator
from detutor.optimize.scipy_interface.user_functions import ObjectiveCaller
from detutor.optimize.sqp import SQP
from detutor.optimizers.local_search.bfgs import BATCH_SIZE, GRADIENT, PHASE, create_bfgs
from detutor.optimizers.local_search.finite_differences import RELATIVE_STEP, FiniteDifferences
from detutor.optimizers.local_search.scale import compute_search_scale
from detutor.problems.function import FunctionProblem
from detutor.problems.problem import Array

MAX_EVALUATION_COUNT = 15_000  # the default limit of SciPy's L-BFGS-B
MAX_SQP_ITERATION_COUNT = 1000  # and that of its trust-constr
MIN_RELATIVE_DECREASE = 2.2e-9  # in one iteration of BFGS; that of L-BFGS-B too
MIN_MOVE = 10  # in gradient steps; a forward difference cannot direct a shorter move


class PolishResult(NamedTuple):
    x: Array
    fun: float
    jac: Any


class BoundPairs(list[tuple[float, float]]):
    """Stands for `scipy.optimize.Bounds` in a program that has not imported SciPy."""

    def __init__(self, lb: Array, ub: Array) -> None:
        super().__init__(zip(lb.tolist(), ub.tolist(), strict=True))
        self.lb, self.ub = lb, ub


def polish_with_bfgs(
    caller: ObjectiveCaller, x: Array, value: float, lower: Array, upper: Array
) -> PolishResult | None:
    """Return a point below `value`, or None."""
    step = compute_search_scale(x, lower, upper) / 100
    free_indices = np.flatnonzero(step).astype(np.int64)
    magnitude_range = np.minimum(step, 1), (upper - lower) / (2 * RELATIVE_STEP)
    differences = FiniteDifferences(False, free_indices, *magnitude_range, lower, upper)
    bfgs = create_bfgs(
        x[None].copy(), np.full(1, value, float), step, differences, MAX_EVALUATION_COUNT
    )
    bfgs.create_next_batch()
    latest, count = PolishResult(x + math.inf, math.inf, None), 0
    while not bfgs.is_done and count < MAX_EVALUATION_COUNT:
        size, is_gradient = bfgs.counts[BATCH_SIZE], bfgs.counts[PHASE] == GRADIENT
        values = caller.evaluate_points(bfgs.points[:size].copy())
        bfgs.values[:size] = np.fmin(values, np.inf)  # NaN is worst
        bfgs.create_next_batch()
        count += size
        if is_gradient:
            line, previous = bfgs.line, latest
            latest = PolishResult(line.x.copy(), line.fitness.item(), line.gradient.copy())
            if _has_converged(previous, latest, differences):
                break
    return latest if latest.fun < value else None


def _has_converged(
    previous: PolishResult, latest: PolishResult, differences: FiniteDifferences
) -> bool:
    magnitudes = np.maximum(abs(latest.x), differences.min_magnitudes)
    min_move = MIN_MOVE * RELATIVE_STEP * np.minimum(magnitudes, differences.max_magnitudes)
    is_level = previous.fun - latest.fun <= MIN_RELATIVE_DECREASE * abs(latest.fun)
    return is_level or bool((abs(latest.x - previous.x) <= min_move).all())


def polish_with_sqp(
    caller: ObjectiveCaller,
    limits: Sequence[Limits],
    x: Array,
    value: float,
    lower: Array,
    upper: Array,
) -> PolishResult | None:
    """Return a feasible point below `value`, or None. Like trust-constr, it crosses constraints."""
    problem = FunctionProblem(
        name="polish",
        lower=lower,
        upper=upper,
        budget=MAX_EVALUATION_COUNT,
        fun=lambda columns: caller.evaluate_points(columns.T),
        vectorized=True,
    )
    constraint_set = ConstraintSet(limits, problem)
    runner = Runner(setup(replace(problem, constraint_handler=constraint_set), "random"), 0)
    evaluator = Evaluator(runner, constraint_set, lambda: None)
    with np.errstate(all="ignore"):
        sqp = SQP(evaluator, x)
        with suppress(BudgetExhausted):
            sqp.run(MAX_SQP_ITERATION_COUNT)
    best_x, rank = evaluator.incumbent
    is_better = evaluator.is_valid(rank) and rank < value
    return PolishResult(best_x, rank, sqp.gradient) if is_better else None


def polish_with_callable(
    polish: Callable[..., Any],
    function: Callable[..., Any],
    constraints: Any,
    x: Array,
    value: float,
    lower: Array,
    upper: Array,
) -> tuple[PolishResult | None, int]:
    """Return the user's point if it is a success below `value`, and the calls that it reports."""
    bounds_class = getattr(sys.modules.get("scipy.optimize"), "Bounds", BoundPairs)
    bounds = bounds_class(lower.copy(), upper.copy())
    result = polish(function, x.copy(), bounds=bounds, constraints=constraints)
    if not (isinstance(result, Mapping) and {"x", "fun", "success"} <= result.keys()):
        raise InputError(
            f"The result from a user defined polishing step is {format_value(result)}; expected "
            "polish to return an OptimizeResult or a dict with x, fun and success"
        )
    new_x = np.array(result["x"], dtype=float)
    is_within_bounds = ((lower <= new_x) & (new_x <= upper)).all()
    is_better = result["success"] and result["fun"] < value and is_within_bounds
    polished = PolishResult(new_x, result["fun"], result.get("jac")) if is_better else None
    return polished, result.get("nfev", 0)
