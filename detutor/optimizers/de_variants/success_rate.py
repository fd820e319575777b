"""One restart of the default method: a DE whose scale factor follows the success rate.

It follows L-SRTDE (Stanovov and Semenkin 2024), a descendant of L-SHADE. A trial that is no worse
than its target replaces the oldest individual, so the population keeps moving, and the best points
so far are kept apart as the elite. All trials of a generation are created before the first is
evaluated, so they form one batch.
"""

import math
from typing import NamedTuple

import numpy as np

from detutor.compiler import compiled, not_inlined
from detutor.optimizers.de import draw_binomial_mask
from detutor.optimizers.de_components.boundary_repair import CLAMP, RESAMPLE, repair_bounds
from detutor.optimizers.de_variants.merge_sort import sort_by_fitness
from detutor.optimizers.local_search.scale import compute_search_scale
from detutor.optimizers.protocol import Optimizer
from detutor.optimizers.search import Search
from detutor.problems.problem import Array

FINAL_SIZE = 8
F_RADIUS, CR_RADIUS = 0.09, 0.2  # of the uniform distributions around their means
MIN_RELATIVE_DIAMETER = 1e-10  # of the elite; below it, the restart has converged
ABANDON_DIAMETER = 0.05  # relative to the bounds; a wider elite may still find another basin
# The elements of `SuccessRateDE.counts` and of `SuccessRateDE.rates`:
SIZE, NEXT_TRIAL, OLDEST, EVALUATIONS, GENERATIONS, IS_FINISHED = range(6)
SUCCESS_RATE, MEAN_CR = range(2)


class SuccessRateConfig(NamedTuple):
    """`benchmarks/ablations.py` measures what each of these contributes."""

    min_f: float = 0.43  # the mean of F at a success rate of 0
    f_range: float = 0.25  # and its increase at a high success rate
    elite_decay: float = 3.0  # how fast p of p-best falls with the success rate
    rank_pressure: float = 4.5  # the best individual is exp(this) times as likely a parent
    centroid_weight: float = 0.8  # of the elite's centroid in the attractor, at the end
    cr_learning_rate: float = 0.04
    replaces_oldest: bool = True  # otherwise a trial replaces its target
    # A restart is abandoned once its fitness range is this fraction of its gap to the best one.
    abandon_ratio: float = 0.03


class RestartPlan(NamedTuple):
    length: int  # the evaluations in which the population shrinks to FINAL_SIZE
    deadline: int  # the run's evaluation count by which it must end, if others evaluate too
    boundary_rule: int
    clamp_margin: float  # the distance from a bound at which CLAMP ends, relative to the width
    resampling_fraction: float  # the first part of the restart, in which RESAMPLE is the rule
    best_fitness: float  # of the previous restarts
    fitness_tolerance: float  # the relative fitness range at which it has converged


class Elite(NamedTuple):
    """The best points so far are the rows `ranking[:size]`. The others receive new successes."""

    points: Array
    fitness: Array
    ranking: Array
    centroid: Array


class Trials(NamedTuple):
    points: Array
    fitness: Array
    cr: Array  # the fraction of each point's coordinates that came from its mutant
    is_success: Array
    from_mutant: Array  # scratch buffer


class _SuccessRateFields(NamedTuple):
    config: SuccessRateConfig
    plan: RestartPlan
    population: Array  # only the first counts[SIZE] rows are active, and the others are NaN
    fitness: Array
    ranking: Array  # the population indices, best first
    sort_buffer: Array
    elite: Elite
    trials: Trials
    counts: Array
    rates: Array


class SuccessRateDE(_SuccessRateFields, Optimizer):
    @compiled
    def advance(self, search: Search) -> None:
        counts, trials = self.counts, self.trials
        while search.has_evaluations_left() and not counts[IS_FINISHED]:
            i = counts[NEXT_TRIAL]
            trials.fitness[i] = search.evaluate(trials.points[i], self.fitness[i])
            if counts[EVALUATIONS] == 0:  # the initial population
                self.fitness[i] = trials.fitness[i]
            counts[NEXT_TRIAL] += 1
            if counts[NEXT_TRIAL] == counts[SIZE]:
                self.finish_generation(search)

    @not_inlined
    def finish_generation(self, search: Search) -> None:
        counts, plan = self.counts, self.plan
        counts[NEXT_TRIAL] = 0
        counts[EVALUATIONS] += counts[SIZE]
        self.adapt_parameters()
        self.select_trials()
        left_count = min(
            plan.length - counts[EVALUATIONS], plan.deadline - search.evaluation_count[0]
        )
        if left_count <= 0 or self.has_converged(search):
            counts[IS_FINISHED] = 1
            return
        progress = counts[EVALUATIONS] / (counts[EVALUATIONS] + left_count)
        self.reduce_population(progress)
        self.create_trials(search, progress)
        counts[GENERATIONS] += 1

    def create_trials(self, search: Search, progress: float) -> None:
        """current-to-pbest/1/bin. The attractor g moves towards the centroid near the end."""
        config, elite, trials, rng = self.config, self.elite, self.trials, search.rng
        size, success_rate = self.counts[SIZE], self.rates[SUCCESS_RATE]
        # Many successes mean that the steps are too short, and that the search can be greedier.
        mean_f = config.min_f + config.f_range * math.tanh(4 * success_rate)
        best_count = max(2, int(0.55 * size * math.exp(-config.elite_decay * success_rate)))
        centroid, weight = elite.centroid, config.centroid_weight * (progress * progress) ** 2
        centroid[:] = 0.0
        for row in elite.ranking[:size]:
            centroid[:] = centroid + elite.points[row]
        centroid[:] = centroid / size
        rule = RESAMPLE if progress < self.plan.resampling_fraction else self.plan.boundary_rule
        lower, upper, margin = search.lower, search.upper, self.plan.clamp_margin
        rank_mass = 1 - math.exp(-config.rank_pressure)

        for i in range(size):
            parent = i
            while parent == i:  # the ranks have a truncated exponential distribution
                quantile = -math.log(1 - rng.uniform(0.0, rank_mass)) / config.rank_pressure
                parent = self.ranking[min(int(quantile * size), size - 1)]
            x, a = self.population[i], self.population[parent]
            g = elite.points[elite.ranking[rng.integer(best_count)]]
            b = elite.points[elite.ranking[rng.integer(size)]]
            f = mean_f + rng.uniform(-F_RADIUS, F_RADIUS)
            cr = self.rates[MEAN_CR] + rng.uniform(-CR_RADIUS, CR_RADIUS)
            trial, from_mutant = trials.points[i], trials.from_mutant
            draw_binomial_mask(rng, cr, from_mutant)
            trial[:] = np.where(from_mutant, x + f * (g + weight * (centroid - g) - x + a - b), x)
            if rule != CLAMP:
                repair_bounds(rule, trial, x, lower, upper, rng)
            trial[:] = np.where(trial < lower, lower + margin * (upper - lower), trial)
            trial[:] = np.where(trial > upper, upper - margin * (upper - lower), trial)
            mutated_count = 0
            for j in range(len(trial)):
                mutated_count += int(from_mutant[j])
            trials.cr[i] = mutated_count / len(trial)

    def adapt_parameters(self) -> None:
        """Measure the success rate, and move CR towards the Lehmer mean of the successes."""
        trials, rates, size = self.trials, self.rates, self.counts[SIZE]
        success_count, cr_sum, cr_squared_sum = 0, 0.0, 0.0
        for i in range(size):
            trials.is_success[i] = trials.fitness[i] <= self.fitness[i]
            if trials.is_success[i]:
                success_count += 1
                cr_sum += trials.cr[i]
                cr_squared_sum += trials.cr[i] * trials.cr[i]
        rates[SUCCESS_RATE] = success_count / size
        if success_count:
            rates[MEAN_CR] += self.config.cr_learning_rate * (
                cr_squared_sum / cr_sum - rates[MEAN_CR]
            )

    def select_trials(self) -> None:
        """Each success replaces the oldest individual, and is a candidate for the elite."""
        counts, elite, trials = self.counts, self.elite, self.trials
        size = candidate_count = counts[SIZE]
        for i in range(size):
            if trials.is_success[i]:
                j = counts[OLDEST] % size if self.config.replaces_oldest else i
                counts[OLDEST] = j + 1
                row = elite.ranking[candidate_count]
                candidate_count += 1
                self.population[j, :] = trials.points[i]
                elite.points[row, :] = trials.points[i]
                self.fitness[j] = elite.fitness[row] = trials.fitness[i]
        sort_by_fitness(elite.ranking[:candidate_count], elite.fitness, self.sort_buffer)
        sort_by_fitness(self.ranking[:size], self.fitness, self.sort_buffer)

    def reduce_population(self, progress: float) -> None:
        """Remove the worst individuals. The size stays even, so that no worker of two is idle."""
        counts, ranking, initial_size = self.counts, self.ranking, len(self.population)
        size = 2 * int((initial_size + (FINAL_SIZE - initial_size) * progress) / 2 + 0.5)
        while counts[SIZE] > max(size, FINAL_SIZE):
            counts[SIZE] -= 1
            last = counts[SIZE]
            worst = ranking[last]
            self.population[worst, :] = self.population[last]
            self.fitness[worst] = self.fitness[last]
            self.population[last, :] = math.nan
            self.fitness[last] = math.nan
            ranking[:] = np.where(ranking == last, worst, ranking)

    def has_converged(self, search: Search) -> bool:
        """Return whether the elite has converged, or cannot catch up with a previous restart."""
        elite, plan = self.elite, self.plan
        best, worst = elite.ranking[0], elite.ranking[self.counts[SIZE] - 1]
        fitness, fitness_range = elite.fitness[best], elite.fitness[worst] - elite.fitness[best]
        is_small = is_negligible = True
        for j in range(len(search.lower)):
            x, lower, upper = elite.points[best, j], search.lower[j], search.upper[j]
            distance = max(abs(elite.points[worst, j] - x), abs(elite.centroid[j] - x))
            is_small &= distance <= ABANDON_DIAMETER * (upper - lower)
            is_negligible &= distance <= MIN_RELATIVE_DIAMETER * compute_search_scale(
                x, lower, upper
            )
        is_behind = fitness_range < self.config.abandon_ratio * (fitness - plan.best_fitness)
        is_level = fitness_range <= plan.fitness_tolerance * abs(fitness)
        return is_level or is_negligible or (is_small and is_behind)

    # The methods below are not compiled.

    @property
    def is_done(self) -> bool:
        return bool(self.counts[IS_FINISHED])

    @property
    def generation_count(self) -> int:
        return int(self.counts[GENERATIONS])

    def get_best(self) -> tuple[Array, float]:
        row = self.elite.ranking[0]
        return self.elite.points[row].copy(), float(self.elite.fitness[row])

    def get_pending_points(self, search: Search) -> Array:
        return search.slice_pending(
            self.trials.points, self.counts.item(NEXT_TRIAL), self.counts.item(SIZE)
        )


def create_success_rate_de(
    config: SuccessRateConfig, plan: RestartPlan, population: Array, fitness: Array
) -> SuccessRateDE:
    """Return a DE that updates `population` and `fitness` in place.

    The initial population is its first batch of trials, which all count as successes.
    """
    size, dimensions = population.shape
    fitness[:] = np.inf
    counts = np.zeros(IS_FINISHED + 1, np.int64)
    counts[SIZE] = size
    return SuccessRateDE(
        config,
        plan,
        population,
        fitness,
        ranking=np.arange(size, dtype=np.int64),
        sort_buffer=np.empty(2 * size, np.int64),
        elite=Elite(
            np.tile(population, (2, 1)),
            np.full(2 * size, np.inf),
            np.arange(2 * size, dtype=np.int64),
            centroid=population.mean(axis=0),
        ),
        trials=Trials(
            population.copy(),
            np.empty(size),
            cr=np.ones(size),
            is_success=np.empty(size, bool),
            from_mutant=np.empty(dimensions, bool),
        ),
        counts=counts,
        rates=np.ones(MEAN_CR + 1),
    )
