"""What the user's functions returned during a run. With it the run is replayed without them."""

import itertools
import math
from array import array
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from detutor.errors import InputError
from detutor.experiments.history import History, record
from detutor.experiments.runs import Runner
from detutor.optimize.scipy_interface.run_setup import (
    ScipyProblem,
    TrialSource,
    build_setup,
)
from detutor.optimize.scipy_interface.settings import RunSettings
from detutor.problems.callback_objective import CallbackObjective, create_objective
from detutor.problems.problem import Array

MAX_RECORDED_VALUE_COUNT = 30_000_000  # 240 MB
INTERPOLATION_CELL_COUNT = 20  # along each axis; one evaluated point per cell is used
INTERPOLATION_CHUNK_SIZE = 2000  # points


@dataclass(eq=False)
class Recording:
    """Flat logs, in the order of the calls. An infeasible point has the value NaN."""

    settings: RunSettings
    function_name: str
    constraint_count: int  # of components
    values: array = field(default_factory=lambda: array("d"))
    violations: array = field(default_factory=lambda: array("d"))
    trials: array = field(default_factory=lambda: array("d"))  # of a callable strategy
    is_discarded: bool = False

    def limit_memory(self) -> None:
        logs = (self.values, self.violations, self.trials)
        self.is_discarded |= sum(map(len, logs)) > MAX_RECORDED_VALUE_COUNT
        for log in logs if self.is_discarded else ():
            del log[:]

    def get_problem_fields(self, evaluation_count: int) -> dict[str, Any]:
        settings = self.settings
        return {
            "name": self.function_name,
            "lower": settings.lower,
            "upper": settings.upper,
            "budget": evaluation_count,
            "integer_indices": settings.integer_indices,
            "trial_violations": np.zeros(self.constraint_count),
            "recording": self,
        }

    def replay_history(self, evaluation_count: int) -> History:
        """Return the history of the first `evaluation_count` points, with their trials."""
        if self.is_discarded:
            raise InputError(
                f"the run was not kept, since it has over {MAX_RECORDED_VALUE_COUNT:,} values; "
                "lower maxiter or popsize to show it"
            )
        problem = ReplayedProblem(**self.get_problem_fields(evaluation_count))
        return record(build_setup(self.settings, problem), self.settings.seed, trials=True)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ReplayedProblem(ScipyProblem):
    """Returns the recorded values in order. `fitness` knows only the points of the run."""

    recording: Recording

    @property
    def title(self) -> str:
        suffix = ", interpolated from the evaluated points" if self.dimensions == 2 else ""
        return self.name + suffix

    def build_batch_objective(
        self, get_upcoming_points: Callable[[], ArrayLike]
    ) -> CallbackObjective:
        exchange, counter = np.zeros(self.dimensions + 1), itertools.count()
        values, violations = self.recording.values, self._violations

        def replay_value() -> float:
            index = next(counter)
            if self.is_constrained:
                self.trial_violations[:] = violations[index]
                exchange[-1] = sum(violations[index].tolist())
            return values[index]

        return create_objective(replay_value, exchange)

    def create_trial_source(self) -> TrialSource:
        trials = iter(np.array(self.recording.trials).reshape(-1, self.dimensions))
        return lambda target, population: next(trials)

    @cached_property
    def _violations(self) -> Array:
        shape = len(self.recording.values), self.recording.constraint_count
        return np.array(self.recording.violations).reshape(shape)

    @cached_property
    def _points(self) -> Array:
        """Every evaluated point. A replay recovers them, so the run need not store them."""
        settings = self.recording.settings
        runner = Runner(build_setup(settings, self), settings.seed)
        runner.optimizer = optimizer = runner.optimizer.with_trial_log()
        generations = [settings.population]
        for end in range(2 * len(settings.population), self.budget + 1, len(settings.population)):
            runner.advance(end)
            generations.append(optimizer.get_trial_arrays()["vectors"].copy())
        return self.round_integers(np.concatenate(generations))

    @cached_property
    def _index_by_point(self) -> dict[bytes, int]:
        return {point.tobytes(): index for index, point in enumerate(self._points)}

    def _get_recorded_values(self, table: Array, x: ArrayLike) -> Any:
        """Return the entry of `table` for each evaluated point in `x`, and NaN for any other."""
        points = self.round_integers(x)
        rows = points.reshape(-1, self.dimensions)
        indices = np.array([self._index_by_point.get(row.tobytes(), -1) for row in rows])
        return np.where(indices < 0, np.nan, table[indices]).reshape(points.shape[:-1])[()]

    def compute_violation(self, x: ArrayLike) -> Any:
        if not self.is_constrained:
            return super().compute_violation(x)
        return self._get_recorded_values(self._violations.sum(axis=1), x)

    def fitness(self, x: ArrayLike) -> Any:
        """Return the recorded value of each point, or an interpolation for a contour map's grid."""
        values, points = np.array(self.recording.values[: self.budget]), self.round_integers(x)
        if points.ndim < 3 or self.dimensions != 2:
            return self._get_recorded_values(values, points)
        return interpolate_values(self._points, values, points.reshape(-1, 2)).reshape(
            points.shape[:-1]
        )


def interpolate_values(points: Array, values: Array, grid: Array) -> Array:
    """Interpolate ranks by inverse distance (Shepard 1968), so that no outlier dominates.

    Parameters
    ----------
    points, grid : ndarray of shape (point_count, 2) and (grid_size, 2)
    values : ndarray of shape (point_count,)

    Returns
    -------
    ndarray of shape (grid_size,)
        NaN where the points without a finite value have most of the weight.
    """
    origin, size = grid.min(axis=0), np.ptp(grid, axis=0)
    points, grid = ((each - origin) / np.where(size > 0, size, 1) for each in (points, grid))
    # Keep the latest point of each cell. The cells around the grid extend to infinity.
    cells = np.floor(points * INTERPOLATION_CELL_COUNT).clip(-1, INTERPOLATION_CELL_COUNT)
    kept = -1 - np.unique(cells[::-1] @ [1, 2 * INTERPOLATION_CELL_COUNT], return_index=True)[1]
    points, values = points[kept].clip(-1e3, 1e3).astype(np.float32), values[kept]
    is_finite = np.isfinite(values)
    if not is_finite.any():
        return np.full(len(grid), math.nan)
    levels, ranks = np.unique(values[is_finite], return_inverse=True)
    estimates = []
    for chunk in np.array_split(grid.astype(np.float32), 1 + len(grid) // INTERPOLATION_CHUNK_SIZE):
        distances = (chunk[:, :1] - points[:, 0]) ** 2 + (chunk[:, 1:] - points[:, 1]) ** 2
        weights = 1 / (distances + INTERPOLATION_CELL_COUNT**-2) ** 2
        finite_weight = weights[:, is_finite].sum(axis=1)
        mean_ranks = weights[:, is_finite] @ ranks / finite_weight
        estimate = np.interp(mean_ranks, np.arange(len(levels)), levels)
        estimates.append(np.where(2 * finite_weight >= weights.sum(axis=1), estimate, np.nan))
    return np.concatenate(estimates)
