"""The default method of `minimize`: restarts of the DE in `success_rate.py`, with local searches.

1. Short restarts of growing length come first, so an easy problem is solved early.
2. The main restart is planned for all of the remaining budget. So is any later one, if it converges
   early. A longer restart has a larger population.
3. BFGS refines the best point of each restart.
4. A search along each coordinate follows the first restart, and any long one that finds a new best
   point. If the function is separable, it follows every restart.

`minimize` compares the results of the restarts to detect convergence.
"""

import math
from collections.abc import Callable, Generator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from detutor.core.parameters import Values
from detutor.optimizers.constraint_handling import MIN_INFEASIBLE_RANK
from detutor.optimizers.de_components.boundary_repair import (
    BOUNDARY,
    CLAMP,
    MIDPOINT,
    get_boundary_rule,
)
from detutor.optimizers.de_variants.shade import OPTIONS
from detutor.optimizers.de_variants.success_rate import (
    FINAL_SIZE,
    RestartPlan,
    SuccessRateConfig,
    SuccessRateDE,
    create_success_rate_de,
)
from detutor.optimizers.generator_adapter import Batch, PointGenerator, create_batch
from detutor.optimizers.initialization import create_initial_population
from detutor.optimizers.local_search import coordinate_search
from detutor.optimizers.local_search.bfgs import BFGS, create_bfgs
from detutor.optimizers.local_search.finite_differences import FiniteDifferences
from detutor.optimizers.local_search.scale import compute_search_scale
from detutor.optimizers.presets import scale_population_size
from detutor.optimizers.protocol import (
    METHODS,
    Method,
    Optimizer,
    RestartControl,
    RestartSchedule,
    declare_population_size,
)
from detutor.optimizers.search import Search
from detutor.problems.problem import Array, Problem
from detutor.rng.stream import RandomStream

LOCAL_SEARCH_RESERVE_PER_DIMENSION = 40  # evaluations in each restart
SIZE_PER_ROOT_LENGTH = 1.25  # the initial population size, over the square root of the length
DEFAULT_MAX_SIZE, MAX_SIZE_PER_DIMENSION = 200, 20
CLAMP_MARGIN = 1e-9  # an objective such as log(x) may be undefined on a bound
MAX_MATRIX_DIMENSIONS = 200  # above it, the local searches cost more than they gain
MAX_COORDINATE_SEARCH_FRACTION = 0.1  # of the budget or of a restart, for one pass

Coroutine = Generator[None, None, Any]  # yields whenever the search is paused


class RestartConfig(NamedTuple):
    """`benchmarks/ablations.py` measures what each of these contributes."""

    de: SuccessRateConfig = SuccessRateConfig()
    schedule: RestartSchedule = RestartSchedule(first_length=50, growth=2, short_fraction=0.2)
    resampling_fraction: float = 0.7  # of the main restart; later trials can approach the bounds
    boundary_rules: tuple[int, ...] = (MIDPOINT, CLAMP)  # in turn, so that the restarts differ
    uses_bfgs: bool = True
    uses_coordinate_search: bool = True


DEFAULT_CONFIG = RestartConfig()


class RestartingDE(Optimizer):
    """NP is the maximum population size of a restart. Unused rows are NaN."""

    population: Array
    fitness: Array

    def __init__(
        self,
        problem: Problem,
        values: Values,
        rng: RandomStream,
        config: RestartConfig = DEFAULT_CONFIG,
    ) -> None:
        self._problem, self._values, self._config = problem, values, config
        self.population = np.full((values["np"], problem.dimensions), np.nan)
        self.fitness = np.full(values["np"], np.nan)
        self._coroutine: Coroutine | None = None
        self._active_optimizer: Optimizer = Optimizer()
        self._sample_population: Callable[[int], Array] | None = None
        self._may_be_separable = True
        self._de: SuccessRateDE | None = None
        self._past_generation_count = 0  # in the restarts before that of `_de`
        # The attributes of RestartControl:
        self.get_lookahead_limit: Callable[[], int] = lambda: 0
        self.end_points: list[tuple[Array, float]] = []
        self.fitness_tolerance = 1e-12
        self.uses_local_search = problem.dimensions <= MAX_MATRIX_DIMENSIONS
        self.schedule = config.schedule

    @property
    def generation_count(self) -> int:
        return self._past_generation_count + (self._de.generation_count if self._de else 0)

    @property
    def restart_control(self) -> RestartControl:
        return self

    def advance(self, search: Search) -> None:
        self._coroutine = self._coroutine or self._run_restarts(search)
        with np.errstate(all="ignore"):
            next(self._coroutine)

    def get_pending_points(self, search: Search) -> Array:
        if (limit := self.get_lookahead_limit()) > search.pause_at.item():
            search = search._replace(pause_at=np.array([limit]))
        return self._active_optimizer.get_pending_points(search)

    def restart_from(self, sample_population: Callable[[int], Array]) -> None:
        self._sample_population, self._coroutine = sample_population, None

    def _run_restarts(self, search: Search) -> Coroutine:
        first_length, growth, short_fraction = self.schedule
        length = first_length * self._problem.dimensions
        short_end = search.budget - (1 - short_fraction) * _count_remaining(search)
        while length < _count_remaining(search) / 2:
            yield from self._run_restart(search, length)
            length *= growth
            if search.evaluation_count[0] + length > short_end:
                break
        yield from self._run_restart(search, _count_remaining(search), is_main=True)
        while True:
            yield from self._run_restart(search, _count_remaining(search))

    def _run_restart(self, search: Search, length: int, is_main: bool = False) -> Coroutine:
        reserve = LOCAL_SEARCH_RESERVE_PER_DIMENSION * self._problem.dimensions
        is_remainder = length <= reserve and self.end_points  # too short to reach a new minimum
        reserve = min(reserve, length // 2) if self.uses_local_search and not is_remainder else 0
        de = self._create_de(search, length, reserve, is_main)
        self._past_generation_count, self._de = self.generation_count, de
        yield from self._run_optimizer(search, de)
        self.population[0], self.fitness[0] = de.get_best()  # the local searches improve this row
        if reserve and -math.inf < self.fitness[0] < MIN_INFEASIBLE_RANK:
            yield from self._run_bfgs(search, length)
            yield from self._run_coordinate_search(search, length)
        self.end_points.append((self.population[0].copy(), float(self.fitness[0])))
        yield from _wait_until_resumed(search)

    def _create_de(self, search: Search, length: int, reserve: int, is_main: bool) -> SuccessRateDE:
        problem, values = self._problem, self._values
        size = 2 * round(SIZE_PER_ROOT_LENGTH * math.sqrt(length - reserve) / 2)
        size = min(max(size, FINAL_SIZE), values["np"])
        self.population[:], self.fitness[:] = np.nan, np.nan
        if self._sample_population:
            self.population[:size] = self._sample_population(size)
        else:
            if self.end_points:  # fixed start points would make the restarts agree
                problem = replace(problem, start_points=())
            initial_values = {**values, "np": size}
            self.population[:size] = create_initial_population(problem, initial_values, search.rng)
        is_default_rule = values[BOUNDARY.name] == BOUNDARY.default
        resamples = is_main and is_default_rule
        rules = self._config.boundary_rules
        default_rule = MIDPOINT if is_main else rules[len(self.end_points) % len(rules)]
        plan = RestartPlan(
            length=length - reserve,
            deadline=search.budget - reserve,
            boundary_rule=get_boundary_rule(values, default_rule),
            clamp_margin=CLAMP_MARGIN if is_default_rule else 0.0,
            resampling_fraction=self._config.resampling_fraction if resamples else 0.0,
            best_fitness=self._get_best_end_fitness(),
            fitness_tolerance=self.fitness_tolerance,
        )
        return create_success_rate_de(
            self._config.de, plan, self.population[:size], self.fitness[:size]
        )

    def _get_best_end_fitness(self) -> float:
        return min((fitness for _, fitness in self.end_points), default=math.inf)

    def _run_bfgs(self, search: Search, restart_length: int) -> Coroutine:
        if not self._config.uses_bfgs:
            return
        x, lower, upper = self.population[0], self._problem.lower, self._problem.upper
        step = compute_search_scale(x, lower, upper) / 100
        step[list(self._problem.integer_indices)] = 0
        free_indices = np.flatnonzero(step).astype(np.int64)
        differences = FiniteDifferences(True, free_indices, step, upper - lower, lower, upper)
        max_count = max(restart_length, 300 * len(x) + 10 * len(x) ** 2, search.budget // 10)
        deadline = search.evaluation_count.item() + max_count
        bfgs = create_bfgs(self.population[:1], self.fitness[:1], step, differences, deadline)
        yield from self._run_optimizer(search, bfgs)

    def _run_coordinate_search(self, search: Search, restart_length: int) -> Coroutine:
        x, fitness = self.population[0].copy(), self.fitness[0]
        pass_length = coordinate_search.EVALUATIONS_PER_DIMENSION * len(x)
        min_length = pass_length / MAX_COORDINATE_SEARCH_FRACTION
        is_new_best = restart_length >= min_length and fitness < self._get_best_end_fitness()
        is_useful = is_new_best or (self._may_be_separable and search.budget >= min_length)
        if not (is_useful and self._config.uses_coordinate_search) or self._problem.is_constrained:
            return
        generator = coordinate_search.iterate_coordinate_search(
            x, fitness, self._problem.lower, self._problem.upper, search.rng
        )
        self._may_be_separable = yield from self._run_generator(search, generator)
        if -math.inf < self.fitness[0] < fitness:
            yield from self._run_bfgs(search, restart_length)

    def _run_generator(self, search: Search, generator: PointGenerator) -> Coroutine:
        """Keep the best point in row 0 of the population, and return the generator's result."""
        try:
            points = next(generator)
            while True:
                yield from self._run_optimizer(search, batch := create_batch(points))
                if batch.values[best := batch.values.argmin()] < self.fitness[0]:
                    self.population[0], self.fitness[0] = batch.points[best], batch.values[best]
                points = generator.send(batch.values)
        except StopIteration as stop:
            return stop.value

    def _run_optimizer(self, search: Search, optimizer: SuccessRateDE | BFGS | Batch) -> Coroutine:
        self._active_optimizer = optimizer
        while not optimizer.is_done:
            yield from _wait_until_resumed(search)
            optimizer.advance(search)


def _count_remaining(search: Search) -> int:
    return search.budget - int(search.evaluation_count[0])


def _wait_until_resumed(search: Search) -> Coroutine:
    while not search.has_evaluations_left():
        yield


def suggest_parameters(problem: Problem) -> Values:
    size = scale_population_size(problem, MAX_SIZE_PER_DIMENSION)
    return {
        "np": max(size, DEFAULT_MAX_SIZE)
        if problem.dimensions <= MAX_MATRIX_DIMENSIONS
        else DEFAULT_MAX_SIZE
    }


METHODS.add(
    Method(
        "lshade-restarts",
        "Adaptive DE with restarts",
        (declare_population_size(4, default=DEFAULT_MAX_SIZE),),
        RestartingDE,
        OPTIONS,
        aliases=("lshadewithrestarts",),
        suggest_parameters=suggest_parameters,
        depends_on_budget=True,
    )
)
