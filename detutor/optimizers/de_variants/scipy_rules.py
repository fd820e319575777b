"""The loop of `de.py` with the rules of SciPy's DE, for `detutor.differential_evolution`.

F is dithered once per generation, and a tie replaces the target. Two infeasible points are compared
constraint by constraint (Lampinen 2002). The run ends when the fitness values agree.
"""

import math
from typing import NamedTuple

from detutor.compiler import inlined, not_inlined
from detutor.optimizers.de import DE
from detutor.optimizers.de_components.state import CURRENT_BEST, DEState
from detutor.optimizers.search import Search
from detutor.optimizers.strategies import STRATEGIES
from detutor.problems.problem import Array

# By SciPy's name. They are looked up on import, since a user may replace some of them later.
SCIPY_STRATEGIES = {
    name.replace("-", ""): STRATEGIES[name]
    for name in ("best1", "best2", "rand1", "rand2", "rand-to-best1", "current-to-best1")
}
MEAN, DEVIATION, HAS_CONVERGED = range(3)  # the elements of `ScipyRules.statistics`

# Compiled code has no super().
_base_mutate, _base_cross, _base_repair = inlined(DE.mutate), inlined(DE.cross), inlined(DE.repair)
_base_begin_generation = inlined(DEState.begin_generation)
_base_finish_trial = inlined(DEState.finish_trial)


class ScipyRules(NamedTuple):
    min_f: float
    max_f: float
    relative_tolerance: float
    absolute_tolerance: float
    center: Array  # of the bounds
    width: Array  # of the bounds, or 1 for a fixed variable
    violations: Array  # of shape (population_size, constraint_count)
    trial_violations: Array  # the objective function writes those of its latest point here
    trials: Array  # of this generation, if it is evaluated as a batch; otherwise it has no rows
    statistics: Array  # of the fitness, after the latest generation
    pause_at: Array  # set to 0 on convergence; it ends a search that shares this array


class ScipyDE(DE):
    """With `callbacks.mutate`, Python fills the mutant, and each generation starts best first."""

    extension: ScipyRules

    def evaluate_initial_population(self, search: Search) -> None:
        while search.has_evaluations_left() and search.evaluation_count[0] < len(self.population):
            i = search.evaluation_count[0]
            self.fitness[i] = search.evaluate(self.population[i])
            self.extension.violations[i, :] = self.extension.trial_violations
            if i == len(self.population) - 1:
                self.move_best_to_front()

    def begin_generation(self) -> None:
        _base_begin_generation(self)
        self.inherited.f[:] = self.rng.uniform(self.extension.min_f, self.extension.max_f)

    def mutate(self, i: int, search: Search, mutant: Array) -> None:
        """Build the trial of target i. A batch needs those of all targets before the first."""
        trials = self.extension.trials
        if not len(trials):
            self.build_trial(i, search, self.workspace.trial)
        elif i == 0:
            for target in range(len(trials)):
                self.build_trial(target, search, trials[target])

    def cross(self, i: int, mutant: Array, trial: Array) -> None:
        if len(self.extension.trials):
            trial[:] = self.extension.trials[i]

    def repair(self, i: int, trial: Array, lower: Array, upper: Array) -> None:
        """`build_trial` has done so."""

    @not_inlined
    def build_trial(self, i: int, search: Search, trial: Array) -> None:
        mutant = self.workspace.mutant
        if self.callbacks.mutate:
            self.callbacks.call_operator(self.callbacks.mutate, i, 0.0, False)
        else:
            _base_mutate(self, i, search, mutant)
        # SciPy searches the unit cube, which limits the resolution to 1e-16 of the width. Only so
        # does a population reach a minimum of 0 exactly, as a relative tolerance requires.
        center, width = self.extension.center, self.extension.width
        mutant[:] = center + (((mutant - center) / width + 0.5) - 0.5) * width
        _base_cross(self, i, mutant, trial)
        _base_repair(self, i, trial, search.lower, search.upper)

    def accept_trial(self, j: int, trial: Array, trial_fitness: float) -> bool:
        violations, trial_violations = self.extension.violations[j], self.extension.trial_violations
        is_target_feasible = True
        for k in range(len(violations)):
            if trial_violations[k] > violations[k]:
                return False
            is_target_feasible &= violations[k] == 0
        return trial_fitness <= self.fitness[j] or not is_target_feasible

    def finish_trial(self, target: int, competitor: int, fitness: float, accepted: bool) -> None:
        _base_finish_trial(self, target, competitor, fitness, accepted)
        if accepted:
            self.extension.violations[competitor, :] = self.extension.trial_violations
        if target == len(self.population) - 1:
            self.move_best_to_front()
            self.check_convergence()

    def move_best_to_front(self) -> None:
        if not self.callbacks.mutate:
            return
        fitness, best = self.fitness, 0
        for i in range(len(fitness)):
            best = i if fitness[i] < fitness[best] else best
        fitness[0], fitness[best] = fitness[best], fitness[0]
        swap_rows(self.population, 0, best)
        swap_rows(self.extension.violations, 0, best)
        self.cursor[CURRENT_BEST] = 0

    def check_convergence(self) -> None:
        rules, fitness = self.extension, self.fitness
        offset = variance = 0.0  # relative to fitness[0], so that equal values give exactly 0
        for i in range(len(fitness)):
            offset += (fitness[i] - fitness[0]) / len(fitness)
            for k in range(len(rules.trial_violations)):
                offset = math.nan if rules.violations[i, k] > 0 else offset
        for i in range(len(fitness)):
            variance += (fitness[i] - fitness[0] - offset) ** 2 / len(fitness)
        mean, deviation = fitness[0] + offset, math.sqrt(variance)
        rules.statistics[MEAN], rules.statistics[DEVIATION] = mean, deviation
        if deviation <= rules.absolute_tolerance + rules.relative_tolerance * abs(mean):
            rules.statistics[HAS_CONVERGED], rules.pause_at[0] = 1.0, 0

    def get_pending_points(self, search: Search) -> Array:
        """Not compiled. A pause ends a generation, so every batch starts with target 0."""
        is_initial = search.evaluation_count[0] == 0
        return (self.population if is_initial else self.extension.trials)[1:]


@inlined
def swap_rows(table: Array, first: int, second: int) -> None:
    for k in range(table.shape[1]):
        table[first, k], table[second, k] = table[second, k], table[first, k]
