"""Local least-squares fits by the Levenberg-Marquardt method, as a baseline for DE."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from detutor.core.cancellation import check_cancelled
from detutor.core.formatting import format_count, format_significant
from detutor.experiments.history import History
from detutor.experiments.results import Result
from detutor.problems.fitting import FitProblem, FitResult
from detutor.problems.fitting.least_squares import compute_damped_step
from detutor.problems.problem import Array

MAX_STEP_COUNT = 200


@dataclass(frozen=True, eq=False, repr=False)
class LocalFit(Result):
    """A local fit's trajectory. Each array has a row for the start and for each accepted step."""

    problem: FitProblem
    path: Array
    sums_of_squares: Array
    evaluations: Array
    has_converged: bool  # False if it reached MAX_STEP_COUNT

    @property
    def fitness(self) -> float:
        return float(self.sums_of_squares[-1])

    def _format_summary(self) -> str:
        evaluations = format_count(int(self.evaluations[-1]), "evaluation")
        return f"{format_significant(self.fitness, 6)} after {evaluations}"


@np.errstate(all="ignore")
def local_fit(problem: FitProblem, start: ArrayLike) -> LocalFit:
    """Fit a curve by the Levenberg-Marquardt method, within the problem's bounds.

    Each step solves the linearized problem. A rejected step increases the damping.

    Parameters
    ----------
    problem : FitProblem
    start : array_like of shape (dimensions,)

    Returns
    -------
    LocalFit
        Its `fitness` is the final sum of squares.

    Examples
    --------
    >>> problem = detutor.problem("boxbod")
    >>> fit = local_fit(problem, (problem.lower + problem.upper) / 2)
    >>> bool(fit.fitness <= fit.sums_of_squares[0])
    True
    """
    x, damping, evaluation_count = problem.validate_points(start), 1e-3, 1
    residuals = problem.compute_residuals(x)
    initial_sum = float(np.nan_to_num(residuals @ residuals, nan=np.inf, posinf=np.inf))
    steps = [(x, initial_sum, evaluation_count)]
    for _ in range(MAX_STEP_COUNT):
        check_cancelled()
        offsets = 1e-7 * np.maximum(abs(x), 1e-4 * (problem.upper - problem.lower)).clip(1e-300)
        jacobian = (residuals - problem.compute_residuals(x + np.diag(offsets))) / offsets[:, None]
        evaluation_count += len(x)
        is_on_bound = x <= problem.lower, x >= problem.upper
        while np.isfinite(jacobian).all() and damping < 1e12:
            step = compute_damped_step(jacobian, residuals, np.array(damping), *is_on_bound)
            new_x = np.clip(x + step, problem.lower, problem.upper)
            new_residuals, evaluation_count = problem.compute_residuals(new_x), evaluation_count + 1
            if new_residuals @ new_residuals < (1 - 1e-10) * steps[-1][1]:
                x, residuals, damping = new_x, new_residuals, max(damping / 5, 1e-14)
                steps.append((x, float(residuals @ residuals), evaluation_count))
                break
            damping *= 5
        else:
            break
    path, sums, evaluations = map(np.array, zip(*steps, strict=True))
    return LocalFit(problem, path, sums, evaluations, has_converged=len(steps) <= MAX_STEP_COUNT)


@dataclass(frozen=True, eq=False, repr=False)
class FinishedFit(Result):
    """The least-squares result that a page shows and exports."""

    fit: FitResult

    def _format_summary(self) -> str:
        return repr(self.fit)


def finish_fit(history: History, local_fits: Sequence[LocalFit]) -> FinishedFit:
    """Refine the best point of the search and of all local fits by least squares."""
    local_results = [(fit.fitness, fit.path[-1]) for fit in local_fits]
    search_result = history.best_fitness[-1], history.best_x[-1]
    _, x = min([search_result, *local_results], key=lambda result: result[0])
    return FinishedFit(local_fits[0].problem.refine_fit(x))
