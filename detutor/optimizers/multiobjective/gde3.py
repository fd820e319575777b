"""GDE3 (Kukkonen and Lampinen 2005): DE whose selection uses Pareto dominance.

If neither the trial nor its target dominates, both stay, so the population grows to at most 2 NP.
At the end of the generation it is sorted into fronts, and pruned to NP.
"""

from typing import Any, NamedTuple

import numpy as np

from detutor.core.parameters import Values
from detutor.optimizers.de_components.state import DEFields
from detutor.optimizers.multiobjective.dominance import DOMINATES, NEITHER, compare_with_target
from detutor.optimizers.multiobjective.pruning import Pruner, create_pruner
from detutor.optimizers.multiobjective.state import MultiobjectiveDE, add_multiobjective_state
from detutor.optimizers.multiobjective.survival_log import SurvivalLog, explain_survival
from detutor.problems.problem import Array


class ParetoSelection(NamedTuple):
    """Row i of each array belongs to the latest trial of individual i."""

    trials: Array
    trial_f: Array
    trial_cr: Array
    outcomes: Array
    pruner: Pruner
    variation: Any  # the state of a subclass that generates trials differently


class GDE3(MultiobjectiveDE):
    def accept_trial(self, i: int, trial: Array, trial_fitness: float) -> bool:
        candidates = self.extension.candidates
        outcome = compare_with_target(
            self.extension.latest_objectives,
            trial_fitness,
            candidates.objectives[i],
            candidates.violations[i],
        )
        self.store_trial(i, trial, trial_fitness, outcome)
        if outcome == DOMINATES:
            self.store_evaluation(i, trial_fitness)
        return outcome == DOMINATES

    def store_trial(self, i: int, trial: Array, violation: float, outcome: int) -> None:
        selection, row = self.extension.selection, len(self.population) + i
        self.store_evaluation(row, violation)
        self.extension.candidates.is_alive[row] = outcome == NEITHER
        selection.trials[i, :] = trial
        selection.trial_f[i], selection.trial_cr[i] = self.workspace.f[0], self.workspace.cr[0]
        selection.outcomes[i] = outcome

    def end_generation(self) -> None:
        pruner = self.extension.selection.pruner
        pruner.select_survivors(self.extension.candidates, len(self.population))
        self.move_surviving_trials()

    def move_surviving_trials(self) -> None:
        """Each takes the row of a removed individual."""
        candidates, selection = self.extension.candidates, self.extension.selection
        size, vacancy = len(self.population), 0
        for i in range(size):
            if candidates.is_alive[size + i]:
                while candidates.is_alive[vacancy]:
                    vacancy += 1
                self.population[vacancy, :] = selection.trials[i]
                self.inherited.f[vacancy] = selection.trial_f[i]
                self.inherited.cr[vacancy] = selection.trial_cr[i]
                selection.pruner.row_distances[vacancy] = selection.pruner.row_distances[size + i]
                candidates.move_row(size + i, vacancy)
        self.set_fitness_to_fronts()

    def get_survival_log(self, population: Array, objectives: Array, fitness: Array) -> SurvivalLog:
        candidates, selection = self.extension.candidates, self.extension.selection
        trial_count = len(self.get_generation_log(population, fitness).trials.accepted)
        rows = len(population) + np.arange(trial_count)
        return explain_survival(
            (population, objectives, fitness),
            (
                selection.trials[:trial_count],
                candidates.objectives[rows],
                candidates.violations[rows],
            ),
            selection.outcomes[:trial_count].copy(),
            selection.pruner.measure,
            candidates.separates_duplicates,
        )


def add_pareto_selection(
    de: DEFields,
    values: Values,
    measure: int,
    variation: Any = (),
    separates_duplicates: bool = False,
) -> DEFields:
    size = len(de.population)
    selection = ParetoSelection(
        trials=np.zeros_like(de.population),
        trial_f=np.zeros(size),
        trial_cr=np.zeros(size),
        outcomes=np.zeros(size, np.int64),
        pruner=create_pruner(measure, 2 * size, len(values["latest_objectives"])),
        variation=variation,
    )
    return add_multiobjective_state(de, values, selection, separates_duplicates)
