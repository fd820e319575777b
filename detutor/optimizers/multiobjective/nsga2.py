"""NSGA-II (Deb, Pratap, Agarwal and Meyarivan 2002), the standard genetic algorithm.

It is no DE, but it fits the same loop: every child joins the population, which is then reduced.
"""

from typing import NamedTuple

import numpy as np

from detutor.optimizers.multiobjective.dominance import NEITHER
from detutor.optimizers.multiobjective.gde3 import GDE3
from detutor.optimizers.multiobjective.genetic_operators import (
    apply_polynomial_mutation,
    apply_simulated_binary_crossover,
)
from detutor.optimizers.search import Search
from detutor.problems.problem import Array


class GeneticVariation(NamedTuple):
    crossover_probability: float
    crossover_index: float
    mutation_index: float


class NSGA2(GDE3):
    def mutate(self, i: int, search: Search, mutant: Array) -> None:
        probability, crossover_index, mutation_index = self.extension.selection.variation
        a, b = self.parents[self.hold_tournament()], self.parents[self.hold_tournament()]
        if self.rng.bernoulli(probability):
            apply_simulated_binary_crossover(self.rng, crossover_index, a, b, mutant)
        else:
            mutant[:] = a
        apply_polynomial_mutation(self.rng, mutation_index, mutant, search.lower, search.upper)

    def hold_tournament(self) -> int:
        """Of two random individuals, prefer the earlier front, and then the less crowded."""
        a, b = self.rng.integer(len(self.parents)), self.rng.integer(len(self.parents))
        if self.fitness[a] != self.fitness[b]:
            return a if self.fitness[a] < self.fitness[b] else b
        distances = self.extension.selection.pruner.row_distances
        return a if distances[a] >= distances[b] else b

    def cross(self, i: int, mutant: Array, trial: Array) -> None:
        trial[:] = mutant

    def repair(self, i: int, trial: Array, lower: Array, upper: Array) -> None:
        trial[:] = np.clip(trial, lower, upper)

    def accept_trial(self, i: int, trial: Array, trial_fitness: float) -> bool:
        self.store_trial(i, trial, trial_fitness, NEITHER)
        return False
