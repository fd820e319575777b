"""The main loop of `minimize`, which advances a run until it terminates, and its result."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from detutor.core.formatting import format_count, format_point_tuple, format_significant
from detutor.core.parameters import format_value
from detutor.errors import InputError
from detutor.experiments.results import Result
from detutor.experiments.runs import Run, Runner
from detutor.optimize.constraints import ConstraintSet
from detutor.optimize.evaluator import BudgetExhausted, Evaluator
from detutor.optimize.termination import Criterion, PopulationCriterion, RestartCriterion
from detutor.optimizers.constraint_handling import MIN_INFEASIBLE_RANK
from detutor.problems.problem import Array

RUNNING = "Still running."
# The evaluations between two convergence checks, as a fraction of those made so far:
CHECK_INTERVAL, CHECK_INTERVAL_WITH_BUDGET = 0.05, 0.3
REFINEMENT_RESERVE = 0.1  # the fraction of the evaluations kept to refine a run that is unfinished
REPORT_INTERVAL = 100  # evaluations of local refinement between two calls of the callback


@dataclass(frozen=True, eq=False, repr=False)
class Minimum(Result):
    """The result of `minimize`, with the attribute names of SciPy's `OptimizeResult`.

    Attributes
    ----------
    x : ndarray of shape (n,), or dict
        The best point. With named variables, their values by name.
    fun : float
        The objective value at `x`.
    nfev, nit : int
        The numbers of evaluated points and of generations.
    success : bool
        Whether the search converged to a feasible local minimum.
    message : str
        The cause of termination.
    maxcv : float
        The largest constraint violation at `x`.
    run : Run
        The underlying run, with its fitness curve.
    """

    x: Any
    fun: float
    nfev: int
    nit: int
    success: bool
    message: str
    maxcv: float
    run: Run

    def _format_summary(self) -> str:
        texts = (
            (f"{name}={_format_variable(value)}" for name, value in self.x.items())
            if isinstance(self.x, dict)
            else map(_format_variable, self.x)
        )
        x = format_point_tuple(texts, max_count=5)
        status = "converged" if self.success else "not converged"
        evaluations = format_count(self.nfev, "evaluation")
        return f"{format_significant(self.fun, 6)} at {x}, {status} after {evaluations}"


def _format_variable(value: Any) -> str:
    return format_significant(value, 6) if isinstance(value, float) else format_value(value)


class _CallbackStop(Exception):
    """The callback asked to stop."""


class Driver:
    """Runs one call of `minimize`. With `has_budget`, the whole budget is spent."""

    def __init__(
        self,
        runner: Runner,
        constraints: ConstraintSet | None,
        has_budget: bool,
        should_stop: Callable[[Minimum, float], bool] | None,
        decode: Callable[[Array], Any] = np.asarray,
    ) -> None:
        self._decode = decode
        self._runner, self._constraints = runner, constraints
        self._has_budget, self._should_stop = has_budget, should_stop
        if should_stop and not runner.optimizer.can_pause:
            raise InputError(
                f"callback was passed, but method {runner.setup.method.name} cannot be paused"
            )
        self._evaluator = Evaluator(runner, constraints, self._report_refinement)
        self._has_restarts = runner.optimizer.restart_control is not None
        rng = np.random.default_rng(runner.search.rng.counter)  # a copy: the run is not affected
        self._criterion: Criterion = (
            RestartCriterion(runner, self._evaluator, rng, has_budget)
            if self._has_restarts
            else PopulationCriterion(runner, self._evaluator, rng)
        )
        self._curve_evaluations: list[int] = []
        self._curve: list[float] = []
        self._reserve_start = 0  # the evaluation count at which an unfinished run is refined
        if runner.optimizer.restart_control and getattr(runner.setup.problem, "prefetch", None):
            runner.optimizer.restart_control.get_lookahead_limit = self._get_lookahead_limit

    def run(self) -> Minimum:
        try:
            with suppress(BudgetExhausted):
                self._advance_to_end()
        except _CallbackStop:
            return self.build_result("The callback asked to stop.")
        return self.build_result()

    def _advance_to_end(self) -> None:
        runner, criterion, budget = self._runner, self._criterion, self._runner.setup.budget
        # An exact budget belongs to the method, unless only SQP can finish its work.
        needs_sqp = self._constraints and (self._constraints.has_equalities or self._has_restarts)
        has_reserve = needs_sqp or not self._has_budget
        reserve_start = budget - int(REFINEMENT_RESERVE * budget) if has_reserve else budget
        if not runner.optimizer.can_pause:
            runner.search.pause_at[0] = reserve_start
            runner.optimizer.advance(runner.search._replace(budget=reserve_start))
            with np.errstate(all="ignore"):
                criterion.update()
                if not criterion.has_converged:
                    criterion.refine_run_best()
            # The optimizer cannot resume, so the remaining budget is counted as used.
            while self._has_budget and runner.evaluation_count < budget:
                runner.search.count_evaluation()
            return
        while runner.evaluation_count < budget:
            self._reserve_start = reserve_start
            runner.advance(runner.evaluation_count + self._compute_interval(reserve_start))
            self._report_progress()
            with np.errstate(all="ignore"):
                criterion.update()
                if runner.evaluation_count >= reserve_start and not criterion.has_converged:
                    reserve_start = budget
                    criterion.refine_run_best()
            if not self._has_budget and (criterion.has_converged or criterion.is_futile):
                return

    def _get_lookahead_limit(self) -> int:
        """Let workers evaluate past the checks that will change nothing, in larger batches."""
        may_converge = not self._has_budget and self._criterion.measure_progress() >= 1
        may_intervene = self._should_stop or may_converge or self._criterion.may_evaluate
        return 0 if may_intervene else self._reserve_start

    def _compute_interval(self, reserve_start: int) -> int:
        """Return the evaluations until the next check. Checks take time, so they grow rarer."""
        runner = self._runner
        if not self._curve_evaluations:  # a restart's population size is not yet known
            return 1 if self._has_restarts else runner.setup.population_size
        population_size = int(np.count_nonzero(~np.isnan(runner.optimizer.fitness)))
        if self._should_stop:
            return population_size
        fraction = CHECK_INTERVAL_WITH_BUDGET if self._has_budget else CHECK_INTERVAL
        # Checks grow frequent again near the end, while evaluations remain for refinement.
        end = reserve_start if runner.evaluation_count < reserve_start else runner.setup.budget
        interval = min(fraction * runner.evaluation_count, (end - runner.evaluation_count) / 2)
        return population_size * (1 + int(interval / population_size))

    def _report_refinement(self) -> None:
        if (
            self._runner.evaluation_count
            >= max(self._curve_evaluations[-1:], default=0) + REPORT_INTERVAL
        ):
            self._report_progress()

    def _report_progress(self) -> None:
        self._curve_evaluations.append(self._runner.evaluation_count)
        self._curve.append(float(self._runner.search.best_fitness[0]))
        if not self._should_stop or len(self._curve) == 1:
            return
        if self._should_stop(self.build_result(RUNNING), self._criterion.measure_progress()):
            raise _CallbackStop

    def build_partial_result(self, error: Exception) -> Minimum:
        """Return the best point before `error`, even if the constraints can no longer be called."""
        message = f"Stopped by {type(error).__name__}. This is the best point so far."
        try:
            return self.build_result(message)
        except Exception:
            if not self._constraints:
                raise
            self._constraints.limits = ()
            return replace(self.build_result(message), maxcv=math.nan)

    def build_result(self, interruption: str = "") -> Minimum:
        """Return the best point so far. `interruption` says why the run did not finish."""
        runner = self._runner
        run = runner.build_result()
        if interruption != RUNNING and not self._has_budget:
            # The run's curve is sampled for the evaluation limit, which it may not have reached.
            count = int(np.searchsorted(self._curve_evaluations, runner.evaluation_count))
            evaluations = np.array([*self._curve_evaluations[:count], runner.evaluation_count])
            run = replace(
                run,
                curve=np.array([*self._curve[:count], run.fitness]),
                curve_evaluations=evaluations,
            )
        limits = self._constraints.limits if self._constraints else ()
        excesses = [max(constraint.measure_excess(run.x), default=0.0) for constraint in limits]
        maxcv = max(excesses, default=0.0)
        is_feasible = not maxcv or not (
            MIN_INFEASIBLE_RANK <= runner.search.conditions.best_rank[0] < math.inf
        )
        if limits and is_feasible:  # an equality's rounding error is no violation
            run = replace(run, scores=run.scores | {"violation": 0.0})
        success = not interruption and self._criterion.has_converged
        message = interruption or (
            self._describe_success() if success else self._describe_failure()
        )
        if not is_feasible:
            message = (
                f"{interruption} No point satisfied the constraints. x comes nearest, and violates "
                f"constraints[{excesses.index(maxcv)}] by {maxcv:.3g}."
            ).strip()
        method_evaluation_count = runner.evaluation_count - self._evaluator.evaluation_count
        nit = runner.optimizer.generation_count
        if nit is None:  # the population size is constant
            nit = math.ceil(method_evaluation_count / runner.setup.population_size) - 1
        x = self._decode(run.x)
        return Minimum(x, run.fitness, run.evaluations, nit, success, message, maxcv, run)

    def _describe_success(self) -> str:
        criterion = self._criterion
        note = " Other points near x have the same value." if criterion.plateau else ""
        if isinstance(criterion, RestartCriterion):
            return (
                f"Converged: {criterion.agreeing_count} restarts ended at this lowest value.{note}"
            )
        return f"Converged: x was verified as a minimum, which may be a local one.{note}"

    def _describe_failure(self) -> str:
        criterion, plateau = self._criterion, self._criterion.plateau
        evaluations = format_count(self._runner.evaluation_count, "evaluation")
        if plateau and plateau.is_dominant:
            return (
                f"The objective is constant at {plateau.rank:g} on {plateau.coverage:.0%} of the "
                f"samples, and {evaluations} found no lower value. If that is a penalty, give a "
                "valid x0, narrower bounds or constraints."
            )
        if self._runner.search.best_fitness[0] == -math.inf:
            return "The objective is -inf at x, so it has no finite minimum."
        if criterion.best and criterion.best.is_noisy:
            return (
                "The objective returned different values at the same x, so no minimum could be "
                f"verified in {evaluations}. The value of fun is the lowest single sample."
            )
        limit = "budget" if self._has_budget else "limit"
        return (
            f"The {limit} of {evaluations} was spent before the search was seen to converge. "
            "A larger budget may find a lower value."
        )
