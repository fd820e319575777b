"""Runs a complete optimizer function, which is observable only through its calls."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from detutor.core.cancellation import check_cancelled
from detutor.core.formatting import format_count
from detutor.core.parameters import Values, format_value
from detutor.errors import InputError
from detutor.optimizers.initialization import create_initial_population
from detutor.optimizers.protocol import Optimizer
from detutor.optimizers.search import Search
from detutor.optimizers.user_function import UserFunction
from detutor.problems.problem import Array, Problem, wrap_for_python
from detutor.rng.operator_generator import create_operator_generator
from detutor.rng.stream import RandomStream

BLACK_BOX_ARGUMENTS = ("fitness", "lower", "upper", "budget", "rng")
OPTIONAL_BLACK_BOX_ARGUMENTS = ("start", "report")
MAX_REPORTED_COORDINATES = 25_000_000  # in all snapshots together: 200 MB


class BudgetExhaustedSignal(BaseException):
    """Not an Exception, so that an `except Exception` in the optimizer cannot catch it."""


class Snapshot(NamedTuple):
    population: Array
    fitness: Array
    best_x: Array
    best_fitness: Array


class BlackBoxOptimizer(Optimizer):
    """The population is the latest one that the function has reported.

    Until its first report, it is the latest evaluated points: NP of them, if it declares `np`.
    The function cannot be paused. So it runs to its end at once and saves the scheduled snapshots,
    which `advance` then restores.
    """

    can_pause = False
    population: Array
    fitness: Array

    def __init__(
        self, function: UserFunction, problem: Problem, values: Values, rng: RandomStream
    ) -> None:
        self._function, self._problem, self._values, self._rng = function, problem, values, rng
        size = int(values.get("np", 1))
        self.population = np.tile((problem.lower + problem.upper) / 2, (size, 1))
        self.fitness = np.full(size, np.inf)
        self._snapshot_counts: set[int] = set()
        self._snapshots: dict[int, Snapshot] = {}  # by evaluation count
        self._has_reported = False
        # Of the latest reported population and the points evaluated since, by their bytes.
        self._known_fitness: dict[bytes, float] = {}

    def schedule_snapshots(self, evaluation_counts: Collection[int]) -> None:
        self._snapshot_counts = set(evaluation_counts)

    def advance(self, search: Search) -> None:
        if not self._snapshots:
            self._run_function(search)
            size = max(len(snapshot.fitness) for snapshot in self._snapshots.values())
            self.population = np.empty((size, self._problem.dimensions))
            self.fitness = np.empty(size)
        search.evaluation_count[0] = count = int(search.pause_at[0])
        snapshot = self._snapshots.get(count, self._snapshots[search.budget])
        size = len(snapshot.fitness)
        self.population[:size], self.fitness[:size] = snapshot.population, snapshot.fitness
        self.population[size:] = self.fitness[size:] = np.nan
        search.best_x[:], search.best_fitness[:] = snapshot.best_x, snapshot.best_fitness

    def _run_function(self, search: Search) -> None:
        search = search._replace(objective=wrap_for_python(search.objective))
        takes_report = "report" in self._function.names

        def save_scheduled_snapshot() -> None:
            """Called just before the next evaluation, so that it follows the latest selection."""
            count = int(search.evaluation_count[0])
            if count in self._snapshot_counts or count == search.budget:
                arrays = (self.population, self.fitness, search.best_x, search.best_fitness)
                self._snapshots[count] = Snapshot(*(array.copy() for array in arrays))

        def fitness(x: Any) -> float:
            check_cancelled()
            if search.evaluation_count[0] == search.budget:
                raise BudgetExhaustedSignal
            point = self._problem.validate_points(x)
            if point.ndim > 1 or not ((search.lower <= point) & (point <= search.upper)).all():
                raise InputError(
                    f"It asked for the fitness of {point}; expected one point within the bounds"
                )
            save_scheduled_snapshot()
            row, requested_point = search.evaluation_count[0] % len(self.population), point.copy()
            value = float(search.evaluate(point))
            if takes_report:
                self._known_fitness[requested_point.tobytes()] = value
            if not self._has_reported:
                self.population[row], self.fitness[row] = requested_point, value
            return value

        def start(count: int) -> Array:
            values = {**self._values, "np": count}
            return create_initial_population(self._problem, values, self._rng)

        arguments = {
            "fitness": fitness,
            "lower": search.lower.copy(),
            "upper": search.upper.copy(),
            "budget": search.budget,
            "rng": create_operator_generator(np.random.default_rng(self._rng.counter)),
            "start": start,
            "report": self._store_report,
        }
        with suppress(BudgetExhaustedSignal):
            self._function({**arguments, **self._values})
        if not search.evaluation_count[0]:
            raise InputError(
                f"{self._function.name} never called fitness; expected at least one call"
            )
        save_scheduled_snapshot()
        while search.evaluation_count[0] < search.budget:  # unused evaluations count as spent
            search.count_evaluation()
            save_scheduled_snapshot()

    def _store_report(self, population: Any, scores: Any = None) -> None:
        points = self._problem.validate_points(population)
        if points.ndim != 2 or not len(points):
            raise InputError(
                f"the reported population has the shape {points.shape}; "
                f"expected (individuals, {self._problem.dimensions})"
            )
        if points.size * len(self._snapshot_counts) > MAX_REPORTED_COORDINATES:
            raise InputError(
                f"{len(self._snapshot_counts):,} snapshots of a population of shape {points.shape} "
                f"exceed {MAX_REPORTED_COORDINATES:,} coordinates; lower `snapshots`"
            )
        keys = [point.tobytes() for point in points]
        if scores is None and not all(key in self._known_fitness for key in keys):
            raise InputError(
                "the reported population has a point that was neither evaluated since the previous "
                "report nor part of it; expected its fitness too, as in report(population, scores)"
            )
        values = np.array([self._known_fitness[key] for key in keys] if scores is None else scores)
        if values.shape != (len(points),) or values.dtype.kind not in "iuf":
            raise InputError(
                f"the reported scores are {format_value(scores)}; "
                f"expected {format_count(len(points), 'number')}, one for each individual"
            )
        self.population, self.fitness = points, np.where(np.isnan(values), np.inf, values)
        self._known_fitness = dict(zip(keys, self.fitness.tolist(), strict=True))
        self._has_reported = True
