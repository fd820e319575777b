"""DE that adapts F and CR from its successful trials: the part that JADE and the SHADEs share.

It runs the loop of `de.py` with the strategy current-to-pbest/1, whose last parent may come from an
archive of replaced individuals. `shade.py` configures the three methods.
"""

import math
from typing import NamedTuple

import numpy as np

from detutor.compiler import inlined
from detutor.optimizers.de import DE, draw_binomial_mask
from detutor.optimizers.de_components.state import NEXT_TARGET
from detutor.optimizers.de_variants.merge_sort import sort_by_fitness
from detutor.optimizers.protocol import GenerationLog
from detutor.optimizers.search import Search
from detutor.optimizers.strategies import BEST, FIRST_PARENT, TARGET
from detutor.problems.problem import Array

# The elements of `Adaptation.counts`:
SIZE, INITIAL_SIZE, FINAL_SIZE, ARCHIVE_SIZE, MEMORY_INDEX = range(5)
EVALUATIONS, PLANNED_EVALUATIONS, GENERATIONS = range(5, 8)
# The elements of `SuccessHistory.sums`:
WEIGHT, CR, CR_SQUARED, F, F_SQUARED = range(5)
TERMINAL_CR = -1.0  # L-SHADE's ⊥: once all successes of a memory cell had CR 0, it always gives 0


class AdaptationConfig(NamedTuple):
    elite_fraction: float = 0.0  # p of p-best; 0 draws it for each trial
    archive_ratio: float = 1.0  # the capacity of the archive, relative to the population size
    weights_by_improvement: bool = True  # SHADE's weighted means; it also accepts ties
    learning_rate: float = 1.0  # the weight of the mean of the successes in a memory update
    uses_lehmer_cr: bool = False  # the Lehmer mean for CR, as for F


class SuccessHistory(NamedTuple):
    """The memories of F and CR, and weighted sums over the successes of this generation."""

    f: Array
    cr: Array
    sums: Array


class Adaptation(NamedTuple):
    config: AdaptationConfig
    counts: Array
    memory: SuccessHistory
    parent_fitness: Array  # at the start of the generation
    ranking: Array  # the population indices, best first
    sort_buffer: Array


def create_adaptation(
    config: AdaptationConfig, population_size: int, memory_size: int
) -> Adaptation:
    """Return the initial state, with a constant population size."""
    counts = np.zeros(GENERATIONS + 1, np.int64)
    counts[[SIZE, INITIAL_SIZE, FINAL_SIZE]], counts[PLANNED_EVALUATIONS] = population_size, 1
    return Adaptation(
        config,
        counts,
        memory=SuccessHistory(
            np.full(memory_size, 0.5), np.full(memory_size, 0.5), np.zeros(F_SQUARED + 1)
        ),
        parent_fitness=np.full(population_size, -math.inf),
        ranking=np.arange(population_size, dtype=np.int64),
        sort_buffer=np.empty(population_size, np.int64),
    )


@inlined
def compute_population_size(
    initial_size: int, final_size: int, planned_count: int, evaluation_count: int
) -> int:
    """L-SHADE's population size, which is linear in the evaluation count."""
    progress = min(evaluation_count / planned_count, 1.0)
    return int(initial_size + (final_size - initial_size) * progress + 0.5)


class AdaptiveDE(DE):
    """`parents` holds the population at the start of the generation, followed by the archive.

    Only the first counts[SIZE] individuals are active. The other rows are NaN.
    """

    extension: Adaptation

    def mutate(self, i: int, search: Search, mutant: Array) -> None:
        f = self.draw_f_and_cr()
        x, g, a, b = self.draw_parents_with_archive(i)
        mutant[:] = x + f * (g - x) + f * (a - b)

    def cross(self, i: int, mutant: Array, trial: Array) -> None:
        x, from_mutant = self.population[i], self.workspace.from_mutant
        draw_binomial_mask(self.rng, self.workspace.cr[0], from_mutant)
        trial[:] = np.where(from_mutant, mutant, x)

    def accepts_non_improving(self, target: int, trial_fitness: float) -> bool:
        """In SHADE a tie replaces the target, but does not count as a success."""
        is_tie = trial_fitness == self.fitness[target]
        return self.extension.config.weights_by_improvement and is_tie

    def draw_f_and_cr(self) -> float:
        """Draw around a random memory cell: CR from a normal distribution, and F from Cauchy's."""
        rng, memory = self.rng, self.extension.memory
        k = rng.integer(len(memory.f))
        mean_f, mean_cr = memory.f[k], memory.cr[k]
        self.workspace.cr[0] = min(max(rng.normal(mean_cr, 0.1), 0.0), 1.0)  # 0 for TERMINAL_CR
        f = 0.0
        while f <= 0.0:
            f = min(mean_f + 0.1 * math.tan(rng.uniform(-math.pi / 2, math.pi / 2)), 1.0)
        self.workspace.f[:] = f
        return f

    def draw_parents_with_archive(self, i: int) -> tuple[Array, ...]:
        """g is one of the p best, a is any other individual, and b may be from the archive."""
        rng, counts = self.rng, self.extension.counts
        size, p = counts[SIZE], self.extension.config.elite_fraction
        elite_size = p * size if p else rng.uniform(2.0, 0.2 * size)
        a = b = i
        while a == i:
            a = rng.integer(size)
        while b in (i, a):
            b = rng.integer(size + counts[ARCHIVE_SIZE])
        if b >= size:
            b += len(self.population) - size
        g = self.extension.ranking[rng.integer(max(2, int(elite_size + 0.5)))]
        indices = self.workspace.indices
        indices[TARGET], indices[BEST] = i, g
        indices[FIRST_PARENT], indices[FIRST_PARENT + 1] = a, b
        return self.parents[i], self.parents[g], self.parents[a], self.parents[b]

    def finish_trial(self, target: int, competitor: int, fitness: float, accepted: bool) -> None:
        adaptation, sums = self.extension, self.extension.memory.sums
        target_fitness = adaptation.parent_fitness[target]
        if fitness < target_fitness:
            improvement = min(target_fitness - fitness, 1e100)
            weight = improvement if adaptation.config.weights_by_improvement else 1.0
            f, cr = self.workspace.f[0], self.workspace.cr[0]
            sums[WEIGHT] += weight
            sums[CR] += weight * cr
            sums[CR_SQUARED] += weight * cr * cr
            sums[F] += weight * f
            sums[F_SQUARED] += weight * f * f
        adaptation.counts[EVALUATIONS] += 1
        if self.is_logging():
            self.log_trial(target, competitor, fitness, accepted)

    def update_memory(self) -> None:
        """Move one cell to the mean of the successes. The Lehmer mean Σf²/Σf favors large F."""
        config, counts, memory = self.extension.config, self.extension.counts, self.extension.memory
        sums = memory.sums
        if sums[F_SQUARED] > 0.0:
            k, c, cr = counts[MEMORY_INDEX], config.learning_rate, sums[CR] / sums[WEIGHT]
            if config.uses_lehmer_cr:
                is_terminal = memory.cr[k] == TERMINAL_CR or sums[CR] == 0.0
                cr = TERMINAL_CR if is_terminal else sums[CR_SQUARED] / sums[CR]
            memory.cr[k] = (1 - c) * memory.cr[k] + c * cr
            memory.f[k] = (1 - c) * memory.f[k] + c * (sums[F_SQUARED] / sums[F])
            counts[MEMORY_INDEX] = (k + 1) % len(memory.f)
        sums[:] = 0.0

    def archive_replaced_parents(self) -> None:
        """Once the archive is full, each new entry overwrites a random one."""
        counts = self.extension.counts
        capacity = int(self.extension.config.archive_ratio * counts[SIZE] + 0.5)
        for i in range(counts[SIZE]):
            if self.fitness[i] < self.extension.parent_fitness[i]:
                archive_size = counts[ARCHIVE_SIZE]
                index = archive_size if archive_size < capacity else self.rng.integer(capacity)
                self.parents[len(self.population) + index, :] = self.parents[i]
                counts[ARCHIVE_SIZE] = min(archive_size + 1, capacity)

    def remove_worst(self) -> None:
        """Overwrite the worst individual with the last, and shrink the archive at random."""
        counts, ranking = self.extension.counts, self.extension.ranking
        archive_start = len(self.population)
        counts[SIZE] -= 1
        last = counts[SIZE]
        worst = ranking[last]
        self.population[worst, :] = self.population[last]
        self.fitness[worst] = self.fitness[last]
        self.population[last, :] = math.nan
        self.fitness[last] = math.nan
        ranking[:] = np.where(ranking == last, worst, ranking)
        while counts[ARCHIVE_SIZE] > int(self.extension.config.archive_ratio * last + 0.5):
            removed_row = archive_start + self.rng.integer(counts[ARCHIVE_SIZE])
            counts[ARCHIVE_SIZE] -= 1
            last_row = archive_start + counts[ARCHIVE_SIZE]
            self.parents[removed_row, :] = self.parents[last_row]
            self.parents[last_row, :] = math.nan

    def begin_generation(self) -> None:
        adaptation, counts = self.extension, self.extension.counts
        counts[GENERATIONS] += 1
        self.update_memory()
        self.archive_replaced_parents()
        sort_by_fitness(adaptation.ranking[: counts[SIZE]], self.fitness, adaptation.sort_buffer)
        evaluation_count = counts[EVALUATIONS]
        size = compute_population_size(
            counts[INITIAL_SIZE], counts[FINAL_SIZE], counts[PLANNED_EVALUATIONS], evaluation_count
        )
        while counts[SIZE] > size:
            self.remove_worst()
        for i in range(size):
            self.parents[i, :] = self.population[i]
            adaptation.parent_fitness[i] = self.fitness[i]

    def next_target(self) -> int:
        i = self.cursor[NEXT_TARGET]
        if i == 0:
            self.begin_generation()
        self.cursor[NEXT_TARGET] = i + 1 if i + 1 < self.extension.counts[SIZE] else 0
        return i

    def evaluate_initial_population(self, search: Search) -> None:
        counts = self.extension.counts
        while search.has_evaluations_left() and counts[EVALUATIONS] < counts[INITIAL_SIZE]:
            i = counts[EVALUATIONS]
            self.fitness[i] = search.evaluate(self.population[i])
            counts[EVALUATIONS] += 1

    # The methods below are not compiled.

    def schedule_reduction(self, final_size: int, planned_count: int) -> None:
        """Reduce the population to `final_size` in `planned_count` evaluations."""
        counts = self.extension.counts
        counts[FINAL_SIZE], counts[PLANNED_EVALUATIONS] = final_size, planned_count

    @property
    def active_size(self) -> int:
        return int(self.extension.counts[SIZE])

    @property
    def generation_count(self) -> int:
        return int(self.extension.counts[GENERATIONS])

    def get_progress(self, search: Search) -> tuple[int, int, int]:
        counts = self.extension.counts
        return counts[EVALUATIONS], counts[INITIAL_SIZE], counts[SIZE]

    def get_trial_arrays(self) -> dict[str, Array]:
        return super().get_trial_arrays() | {
            "archive": self.parents[len(self.population) :],
            "memory_f": self.extension.memory.f,
            "memory_cr": self.extension.memory.cr,
        }

    def get_generation_log(self, population: Array, fitness: Array) -> GenerationLog:
        # The arguments predate the population reduction at the start of the generation.
        size = self.active_size
        log = super().get_generation_log(self.parents[:size], self.extension.parent_fitness[:size])
        return log._replace(parents=self.parents)
