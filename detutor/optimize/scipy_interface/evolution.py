"""Advances a run of `differential_evolution`, and reports its state in SciPy's fields."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from detutor.core.cancellation import check_cancelled
from detutor.experiments.runs import Runner
from detutor.optimize.differences import EPSILON
from detutor.optimize.scipy_interface.live_problem import LiveProblem
from detutor.optimize.scipy_interface.polish import PolishResult
from detutor.optimize.scipy_interface.result import OptimizeResult, RunSummary, create_result
from detutor.optimize.scipy_interface.run_setup import build_setup
from detutor.optimizers.de_variants.scipy_rules import DEVIATION, HAS_CONVERGED, MEAN, ScipyDE

# The values of the field `message`. Programs compare them, so they equal SciPy's.
CONVERGED = "Optimization terminated successfully."
MAXITER_REACHED = "Maximum number of iterations has been exceeded."
CALLBACK_STOP = "callback function requested stop early"
IN_PROGRESS = "in progress"
SLICE_LENGTH = 20_000  # evaluations between two checks of cancellation and of memory


class Evolution:
    """One run. The compiled loop itself tests for convergence after each generation."""

    def __init__(self, problem: LiveProblem) -> None:
        self._problem, self._settings = problem, problem.recording.settings
        self._runner = runner = Runner(build_setup(self._settings, problem), self._settings.seed)
        assert isinstance(runner.optimizer, ScipyDE)
        self._de = runner.optimizer
        runner.search = runner.search._replace(pause_at=self._de.extension.pause_at)

    @property
    def _generation_count(self) -> int:
        return self._runner.evaluation_count // len(self._de.population) - 1

    @property
    def _has_converged(self) -> bool:
        return bool(self._de.extension.statistics[HAS_CONVERGED])

    def run(self, should_stop: Callable[[Any, float], bool] | None, disp: bool) -> str:
        """Evolve until a criterion holds, and return the message."""
        search, size = self._runner.search, len(self._de.population)
        step = 1 if should_stop or disp else math.ceil(SLICE_LENGTH / size)
        while not self._has_converged and self._runner.evaluation_count < search.budget:
            check_cancelled()
            last_generation = max(self._generation_count, 0) + step
            search.pause_at[0] = min((last_generation + 1) * size, search.budget)
            self._de.advance(search)
            self._problem.recording.limit_memory()
            if not (self._generation_count and (should_stop or disp)):
                continue
            result = self.build_result(IN_PROGRESS)
            if disp:
                print(f"differential_evolution step {result.nit}: f(x)= {result.fun}")
            result.convergence = self._measure_convergence()
            if should_stop and should_stop(result, result.convergence):
                return CALLBACK_STOP
        return CONVERGED if self._has_converged else MAXITER_REACHED

    def _measure_convergence(self) -> float:
        """Return `tol` over the relative standard deviation of the fitness, or 0 without one."""
        statistics = self._de.extension.statistics.tolist()
        relative_deviation = statistics[DEVIATION] / (abs(statistics[MEAN]) + EPSILON)
        is_defined = math.isfinite(relative_deviation)
        return self._settings.tol / (relative_deviation + EPSILON) if is_defined else 0.0

    def build_result(self, message: str, polished: PolishResult | None = None) -> OptimizeResult:
        problem, de = self._problem, self._de
        population, violations = problem.round_integers(de.population), de.extension.violations
        total_violations = violations.sum(axis=1)
        energies = np.where(total_violations > 0, np.inf, de.fitness)
        best = np.lexsort((energies, total_violations))[0]
        for array in (population, energies):
            array[[0, best]] = array[[best, 0]]
        fields = {
            "message": message,
            "success": message in (CONVERGED, IN_PROGRESS),
            "fun": polished.fun if polished else energies[0],
            "x": polished.x if polished else population[0].copy(),
            "nit": self._generation_count,
            "nfev": problem.objective_caller.call_count,
            "population": population,
            "population_energies": energies,
        }
        if polished:
            population[0], energies[0], fields["jac"] = polished
        if problem.is_constrained:
            limits = problem.constraint_caller.limits
            excesses = [np.array(each.measure_excess(population[0])) for each in limits]
            maxcv = np.concatenate(excesses).max()
            fields |= {"constr": excesses, "constr_violation": maxcv, "maxcv": maxcv}
            if maxcv > 0:
                fields["success"] = False
            if maxcv > 0 and message != IN_PROGRESS:
                fields["message"] = f"x does not satisfy the constraints: MAXCV = {maxcv}"
        polished_value = float(energies[0]) if polished else None
        count = self._runner.evaluation_count
        summary = RunSummary(problem.recording, count, self._has_converged, polished_value)
        return create_result(fields, summary)
