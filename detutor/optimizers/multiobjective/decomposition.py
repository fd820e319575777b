"""DE on one scalar subproblem per individual: MOEA/D-DE (Li and Zhang 2009), and weighted sums.

Each subproblem has a weight vector. A weighted sum reaches only the convex part of a front, and
MOEA/D's Tchebycheff distance reaches all of it.
"""

import math
from typing import NamedTuple

import numpy as np

from detutor.compiler import inlined
from detutor.core.parameters import Values
from detutor.optimizers.de_components.state import DEFields
from detutor.optimizers.de_variants.extensible import ExtensibleDE
from detutor.optimizers.multiobjective.genetic_operators import (
    MUTATION_INDEX,
    apply_polynomial_mutation,
)
from detutor.optimizers.multiobjective.state import MultiobjectiveDE, add_multiobjective_state
from detutor.optimizers.strategies import FIRST_PARENT
from detutor.problems.multiobjective.simplex import create_weight_vectors
from detutor.problems.problem import Array

MIN_WEIGHT = 1e-6  # with a weight of 0, the best point could be dominated
MIN_GROUP_SIZE = 6  # the target, and the most parents of any strategy

# Compiled code has no super().
_base_draw_parents, _base_repair = inlined(ExtensibleDE.draw_parents), inlined(ExtensibleDE.repair)
_base_finish_trial = inlined(MultiobjectiveDE.finish_trial)


class Decomposition(NamedTuple):
    weights: Array  # (individual, objective)
    is_weighted_sum: bool  # otherwise the Tchebycheff distance from `ideal_point`
    ideal_point: Array  # the lowest value of each objective so far
    scales: Array  # the unit of each objective
    neighbourhoods: Array  # rows of individuals
    neighbourhood_indices: Array  # the row of each individual
    local_probability: float  # of mating within the neighbourhood, and not the whole population
    is_local: Array  # for each target in this generation
    max_replacement_count: int
    uses_paper_variation: bool  # the target is the base vector, and polynomial mutation follows


class DecompositionDE(MultiobjectiveDE):
    def begin_generation(self) -> None:
        self.start_with_random_best()
        state = self.extension.selection
        self.extension.rng.fill_bernoulli(state.local_probability, state.is_local)
        if not state.is_weighted_sum:
            self.update_scales()

    def update_scales(self) -> None:
        """Normalize by the range of the population, so that no objective's unit matters."""
        state, candidates = self.extension.selection, self.extension.candidates
        for k in range(len(state.scales)):
            highest = -math.inf
            for i in range(len(self.population)):
                if candidates.violations[i] == 0:
                    highest = max(highest, candidates.objectives[i, k])
                    state.ideal_point[k] = min(state.ideal_point[k], candidates.objectives[i, k])
            if highest > state.ideal_point[k]:
                state.scales[k] = highest - state.ideal_point[k]

    def get_pool_size(self, target: int) -> int:
        state = self.extension.selection
        return state.neighbourhoods.shape[1] if state.is_local[target] else len(self.population)

    def get_pool_member(self, target: int, position: int) -> int:
        state = self.extension.selection
        if state.is_local[target]:
            return state.neighbourhoods[state.neighbourhood_indices[target], position]
        return position

    def draw_parent_index(self, target: int) -> int:
        return self.get_pool_member(target, self.rng.integer(self.get_pool_size(target)))

    def draw_parents(self, target: int) -> tuple[Array, ...]:
        x, g, a, b, c, d, e = _base_draw_parents(self, target)
        if self.extension.selection.uses_paper_variation:
            self.workspace.indices[FIRST_PARENT], a = target, x
        return x, g, a, b, c, d, e

    def repair(self, i: int, trial: Array, lower: Array, upper: Array) -> None:
        if self.extension.selection.uses_paper_variation:
            apply_polynomial_mutation(self.rng, MUTATION_INDEX, trial, lower, upper)
        _base_repair(self, i, trial, lower, upper)

    def scalarize_objectives(self, objectives: Array, j: int) -> float:
        """Return the value of an objective vector in the subproblem of individual j."""
        state, value = self.extension.selection, 0.0
        for k in range(len(objectives)):
            weight = state.weights[j, k] / state.scales[k]
            if state.is_weighted_sum:
                value += weight * objectives[k]
            else:
                value = max(value, weight * (objectives[k] - state.ideal_point[k]))
        return value

    def is_improvement(self, j: int, violation: float) -> bool:
        """Return whether the latest trial is better than individual j in its subproblem."""
        candidates = self.extension.candidates
        if violation > 0 or candidates.violations[j] > 0:
            return violation < candidates.violations[j]
        trial_value = self.scalarize_objectives(self.extension.latest_objectives, j)
        return trial_value < self.scalarize_objectives(candidates.objectives[j], j)

    def choose_competitor(self, target: int, trial: Array, trial_fitness: float) -> int:
        """Return a random member of the mating pool that the trial improves, or the target."""
        state = self.extension.selection
        if state.is_weighted_sum:
            return target
        if trial_fitness == 0:
            state.ideal_point[:] = np.minimum(state.ideal_point, self.extension.latest_objectives)
        size = self.get_pool_size(target)
        start = self.extension.rng.integer(size)
        for offset in range(size):
            j = self.get_pool_member(target, (start + offset) % size)
            if self.is_improvement(j, trial_fitness):
                return j
        return target

    def accept_trial(self, j: int, trial: Array, trial_fitness: float) -> bool:
        if not self.is_improvement(j, trial_fitness):
            return False
        self.store_evaluation(j, trial_fitness)
        return True

    def finish_trial(self, target: int, competitor: int, fitness: float, accepted: bool) -> None:
        """A trial may replace further individuals. The log has only the first."""
        trial = self.workspace.trial
        for _ in range(self.extension.selection.max_replacement_count - 1 if accepted else 0):
            j = self.choose_competitor(target, trial, fitness)
            if not self.accept_trial(j, trial, fitness):
                break
            self.population[j, :] = trial
        _base_finish_trial(self, target, competitor, fitness, accepted)


def create_moead(de: DEFields, values: Values, uses_paper_variation: bool) -> DecompositionDE:
    size, objective_count = len(de.population), len(values["latest_objectives"])
    weights = create_weight_vectors(size, objective_count)
    neighbour_count = min(max(values["neighbours"], MIN_GROUP_SIZE), size)
    neighbourhoods = [
        np.argsort(((weights - weight) ** 2).sum(axis=1).round(12), kind="stable")[
            :neighbour_count
        ].tolist()
        for weight in weights
    ]
    state = Decomposition(
        np.maximum(weights, MIN_WEIGHT),
        is_weighted_sum=False,
        ideal_point=np.full(objective_count, np.inf),
        scales=np.ones(objective_count),
        neighbourhoods=np.array(neighbourhoods, np.int64),
        neighbourhood_indices=np.arange(size, dtype=np.int64),
        local_probability=float(values["delta"]),
        is_local=np.zeros(size, bool),
        max_replacement_count=values["replacements"],
        uses_paper_variation=uses_paper_variation,
    )
    return DecompositionDE(*add_multiobjective_state(de, values, state))


def create_weighted_sums(
    de: DEFields, values: Values, weights: Array, scales: Array
) -> DecompositionDE:
    """Each row of `weights` gets a subpopulation, which is an independent run of DE."""
    size, group_count = len(de.population), len(weights)
    groups = np.arange(size, dtype=np.int64) % group_count
    members = np.arange(size - size % group_count, dtype=np.int64).reshape(-1, group_count)
    state = Decomposition(
        np.maximum(weights[groups], MIN_WEIGHT),
        is_weighted_sum=True,
        ideal_point=np.zeros(len(scales)),
        scales=scales,
        neighbourhoods=members.T.copy(),
        neighbourhood_indices=groups,
        local_probability=1.0,
        is_local=np.ones(size, bool),
        max_replacement_count=1,
        uses_paper_variation=False,
    )
    return DecompositionDE(*add_multiobjective_state(de, values, state))
