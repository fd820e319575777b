"""`minimize_multiobjective`: one call that finds the trade-offs between a function's objectives."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from detutor.core.formatting import format_count
from detutor.core.parameters import Number, Values
from detutor.errors import InputError
from detutor.experiments.results import Result
from detutor.experiments.runs import Runner
from detutor.experiments.setups import BUDGET, Setup, setup
from detutor.optimize.evaluation_context import (
    INTERRUPTIONS,
    EvaluationContext,
    describe_interruption,
    open_evaluation_context,
)
from detutor.optimize.front_archive import FrontArchive
from detutor.optimize.scipy_arguments import adapt_callback
from detutor.optimizers.multiobjective.methods import DEFAULT_METHOD, POPULATION_SIZE
from detutor.problems.multiobjective.function import VectorEvaluator, wrap_function_problem
from detutor.problems.multiobjective.indicators import hypervolume
from detutor.problems.multiobjective.problem import DEFAULT_BUDGET
from detutor.problems.problem import Array
from detutor.rng.stream import create_stream, draw_array

MAX_POINTS = Number("max_points", "Max points", 1, 10**6, 100, "In the result", is_integer=True)
EVALUATIONS_PER_DIMENSION = 500  # without a budget, if that exceeds DEFAULT_BUDGET
MIN_POPULATION_SIZE, EVALUATIONS_PER_INDIVIDUAL = 7, 150


@dataclass(frozen=True, eq=False, repr=False)
class ParetoFront(Result):
    """The result of `minimize_multiobjective`: feasible points, none of which dominates another.

    Attributes
    ----------
    x : ndarray of shape (k, n)
        With named variables, a list of k dicts.
    fun : ndarray of shape (k, m)
        The objective vector of each point. The rows are finite, distinct and in ascending order.
    nfev, nit : int
        The numbers of evaluated points and of generations.
    success : bool
        Whether the budget was spent and k > 0. No test shows that a front is optimal.
    message : str
        The cause of termination.
    """

    x: Any
    fun: Array
    nfev: int
    nit: int
    success: bool
    message: str

    def hypervolume(self, reference_point: ArrayLike) -> float:
        """Return `detutor.hypervolume(self.fun, reference_point)`.

        Parameters
        ----------
        reference_point : array_like of shape (m,)

        Returns
        -------
        float
        """
        return hypervolume(self.fun, reference_point)

    def _format_summary(self) -> str:
        points = format_count(len(self.fun), "non-dominated point")
        evaluations = format_count(self.nfev, "evaluation")
        summary = f"{points} in {self.fun.shape[1]} objectives, after {evaluations}"
        return summary if self.success else f"{summary}. {self.message}"


def minimize_multiobjective(
    fun: Callable[..., Any],
    bounds: Any,
    method: str = DEFAULT_METHOD,
    parameters: Values | None = None,
    budget: int | None = None,
    seed: Any = 0,
    *,
    max_points: int | None = None,
    args: Any = (),
    x0: Any = None,
    constraints: Any = (),
    integrality: Any = None,
    callback: Callable[..., Any] | None = None,
    vectorized: bool = False,
    workers: Any = None,
    checkpoint: Any = None,
    resume_token: str | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> ParetoFront:
    """Minimize several objectives at once. Ctrl-C returns the front so far.

    Parameters
    ----------
    fun : callable
        It takes x of shape (n,) and returns m ≥ 2 numbers, in any units. A point at which one of
        them is NaN or infinite never enters the front.
    bounds : sequence of n (lower, upper) pairs, scipy.optimize.Bounds, or dict
        As in `minimize`.
    method : str
        "gde3-adaptive", "gde3", "moead", "nsga2", "weighted-sum" or "weighted-sums". A classic DE,
        or your own `variant`, gets GDE3's selection, or MOEA/D's with {"survival": "moead"}.
    parameters : mapping, optional
        The method's parameters, such as {"np": 20}. The default method has NP = 7 + budget / 150,
        rounded up to an even number, and at most 100.
    budget : int, optional
        The exact number of points to evaluate. By default 20,000, or 500 per variable if more.
    seed : int, numpy.random.Generator or None
    max_points : int, optional
        The size limit of the result, which is chosen from all the evaluated points. By default
        100, or NP if that is larger.
    args, x0, constraints, integrality : as in `minimize`
    callback : callable, optional
        `callback(intermediate_result)` receives the front after each generation. It stops the
        search by returning True or raising StopIteration.
    vectorized : bool
        Whether `fun` takes x of shape (n, point_count) and returns shape (m, point_count).
    workers, checkpoint, resume_token, time_limit, progress : as in `minimize`

    Returns
    -------
    ParetoFront
        It has no points if none was feasible.

    Notes
    -----
    An exception from `fun` propagates, with the front so far in its `partial_result`.

    Examples
    --------
    >>> front = detutor.minimize_multiobjective(lambda x: (x[0] ** 2, (x[0] - 2) ** 2), [(-9, 9)])
    >>> front.fun.shape, front.x[[0, -1], 0].round(2).clip(0).tolist()
    ((100, 2), [0.0, 2.0])
    """
    budget = None if budget is None else BUDGET.validate(budget)
    should_stop = None if callback is None else adapt_callback(callback)
    with open_evaluation_context(
        fun,
        bounds,
        seed=seed,
        budget=budget,
        settings={
            "function": "minimize_multiobjective",
            "method": method,
            "parameters": parameters,
        },
        args=args,
        x0=x0,
        constraints=constraints,
        integrality=integrality,
        vectorized=vectorized,
        workers=workers,
        checkpoint=checkpoint,
        resume_token=resume_token,
        time_limit=time_limit,
        progress=progress,
    ) as context:
        search = _FrontSearch(context, method, parameters, budget, max_points)
        try:
            result = search.run(should_stop)
        except INTERRUPTIONS as interruption:
            if not search.archive.evaluation_count:
                raise
            return search.build_result(
                f"{describe_interruption(interruption)} This is the front so far."
            )
        except Exception as error:
            if search.archive.evaluation_count:
                _attach_partial_result(
                    error, search.build_result(f"{type(error).__name__} was raised.")
                )
            raise
    if (
        not len(result.fun)
        and search.archive.lowest_violation == 0
        and result.nfev == search.budget
    ):
        points = "feasible points" if context.problem.is_constrained else f"{result.nfev:,} points"
        raise InputError(f"an objective of fun was NaN or infinite at all {points} tried")
    return result


def _attach_partial_result(error: Exception, result: ParetoFront) -> None:
    vars(error)["partial_result"] = result
    error.add_note(
        f"The exception's attribute `partial_result` holds the front of the first {result.nfev:,} "
        "evaluations."
    )


class _FrontSearch:
    """One call of `minimize_multiobjective`."""

    def __init__(
        self,
        context: EvaluationContext,
        method: str,
        parameters: Values | None,
        budget: int | None,
        max_points: int | None,
    ) -> None:
        self._context, self._source = context, context.problem
        dimensions = self._source.dimensions
        self.budget = budget or max(DEFAULT_BUDGET, EVALUATIONS_PER_DIMENSION * dimensions)
        # The settings are validated before any evaluation, so the objective count is provisional.
        self._setup = self._create_setup(method, parameters)
        default_count = max(int(MAX_POINTS.default), self._setup.population_size)
        self.archive = FrontArchive(
            default_count if max_points is None else MAX_POINTS.validate(max_points)
        )
        self._probe_count = 0

    def _create_setup(self, method: str, parameters: Values | None) -> Setup:
        source, budget = self._source, max(self.budget, int(POPULATION_SIZE.low))
        run_setup = setup(wrap_function_problem(source, 2), method, parameters, budget=budget)
        if run_setup.method.name == DEFAULT_METHOD and "np" not in map(str.lower, parameters or {}):
            # A small budget needs its generations, and the archive fills the front.
            size = MIN_POPULATION_SIZE + budget // EVALUATIONS_PER_INDIVIDUAL
            size += size % 2  # so that two workers get equal shares of a generation
            run_setup = run_setup.using({"np": min(size, run_setup.population_size)})
        if (source.vectorized or source.prefetch) and run_setup.method.has_setting("updating"):
            # With immediate updating, each trial depends on the previous one and cannot be batched.
            return run_setup.using({"updating": "generational", **(parameters or {})})
        return run_setup

    def run(self, should_stop: Callable[[ParetoFront, float], bool] | None) -> ParetoFront:
        if objective_count := self._probe_objective_count():
            source, on_evaluation = self._source, self.archive.record_evaluation
            problem = wrap_function_problem(source, objective_count, on_evaluation)
            self._setup = replace(self._setup, problem=problem)
            runner, end = Runner(self._setup, self._context.seed), self.budget - self._probe_count
            interval = self._setup.population_size if should_stop else end
            while runner.evaluation_count < end:
                runner.advance(min(runner.evaluation_count + interval, end))
                if should_stop and should_stop(self.build_result("Still running."), 0.0):
                    return self.build_result("The callback asked to stop.")
        return self.build_result()

    def _probe_objective_count(self) -> int | None:
        """Evaluate single points, within the budget, until `fun` returns a vector.

        It may be undefined outside a small feasible region, so every second point is a step from
        the one with the lowest violation. The run then starts from the point that was found.
        """
        source, archive = self._source, self.archive
        evaluator, rng = VectorEvaluator(source), create_stream(self._context.seed)
        rng.counter[:] = ~rng.counter  # so that the run does not draw the same points
        center = best_x = (source.lower + source.upper) / 2
        while evaluator.objective_count is None and archive.evaluation_count < self.budget:
            step = draw_array(rng, center.shape) * (source.upper - source.lower) / 2
            is_local = archive.evaluation_count % 2 and 0 < archive.lowest_violation < math.inf
            x = best_x + step * 1e-3 ** abs(draw_array(rng, (1,))) if is_local else center + step
            x = source.round_integers(x.clip(source.lower, source.upper))
            archive.record_evaluation(evaluator.exchange, evaluator.evaluate_point(x))
            best_x = x if evaluator.exchange[-1] <= archive.lowest_violation else best_x
            self._probe_count += 1
        if self._probe_count > 1:
            self._source = replace(source, start_points=(*source.start_points, tuple(x)))
        return evaluator.objective_count

    def build_result(self, interruption: str = "") -> ParetoFront:
        entries = self.archive.get_front()
        problem, size = self._setup.problem, self._setup.population_size
        x = np.reshape([x for x, _ in entries], (-1, problem.dimensions))
        fun = np.reshape([vector for _, vector in entries], (-1, problem.objective_count))
        evaluation_count, message = self.archive.evaluation_count, "The budget was spent."
        if not entries:
            violation = self.archive.lowest_violation
            message = (
                f"No feasible point was found. The lowest total violation was {violation:.3g}."
            )
        generation_count = max(math.ceil((evaluation_count - self._probe_count) / size) - 1, 0)
        success = bool(entries) and not interruption
        return ParetoFront(
            self._context.decode(x),
            fun,
            evaluation_count,
            generation_count,
            success,
            interruption or message,
        )
