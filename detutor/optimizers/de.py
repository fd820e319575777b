"""Differential Evolution (Storn and Price 1997), as in Pedersen and Chipperfield (2008), section 3.

`population` has NP individuals, one per row, and `fitness` one value for each. Lower is better.
The scale factor F multiplies a difference vector. The crossover rate CR is the probability that a
coordinate of the trial vector comes from the mutant.
"""

import numpy as np

from detutor.compiler import compiled, inlined
from detutor.optimizers.de_components.boundary_repair import CLAMP, repair_bounds
from detutor.optimizers.de_components.state import DEState
from detutor.optimizers.search import Array, RandomStream, Search
from detutor.optimizers.strategies import apply_strategy, strategy


class DE(DEState):
    @compiled
    def advance(self, search: Search) -> None:
        mutant, trial = self.workspace.mutant, self.workspace.trial
        self.evaluate_initial_population(search)  # it is random; this fills `fitness`, once
        while search.has_evaluations_left():
            i = self.next_target()  # each individual in order; NP trials are one generation
            self.mutate(i, search, mutant)
            self.cross(i, mutant, trial)
            self.repair(i, trial, search.lower, search.upper)
            trial_fitness = search.evaluate(trial, self.get_cutoff(i))  # may end early if worse
            j = self.choose_competitor(i, trial, trial_fitness)  # j = i, except in crowding
            accepted = self.accept_trial(j, trial, trial_fitness)
            if accepted:
                self.population[j, :] = trial
                self.fitness[j] = trial_fitness
            self.finish_trial(i, j, trial_fitness, accepted)  # tracks the best, and logs the trial

    def mutate(self, i: int, search: Search, mutant: Array) -> None:
        """x is the target, g is the best individual, and a to e are random parents."""
        x, g, a, b, c, d, e = self.draw_parents(i)
        self.draw_scale_factor(i)  # constant in basic DE, and random in other schemes
        f = self.workspace.f  # F for each coordinate
        # One of the formulas below, such as rand1. It receives only the letters that it names.
        mutant[:] = apply_strategy(self.config.strategy_index, f, x, g, a, b, c, d, e)

    def cross(self, i: int, mutant: Array, trial: Array) -> None:
        """Take each coordinate of the trial vector from the mutant or from the target."""
        cr, from_mutant = self.draw_crossover_rate(i), self.workspace.from_mutant
        if self.config.is_exponential:
            draw_exponential_mask(self.rng, cr, from_mutant)
        else:  # each element is True with probability CR, and at least one is
            draw_binomial_mask(self.rng, cr, from_mutant)
        trial[:] = np.where(from_mutant, mutant, self.parents[i])

    def repair(self, i: int, trial: Array, lower: Array, upper: Array) -> None:
        self.log_unrepaired(i, trial)
        rule = self.config.boundary_rule
        if rule != CLAMP:  # reflect, midpoint or resample
            repair_bounds(rule, trial, self.parents[i], lower, upper, self.rng)
        trial[:] = np.clip(trial, lower, upper)  # a coordinate outside the bounds moves onto them

    def accept_trial(self, j: int, trial: Array, trial_fitness: float) -> bool:
        """The trial competes with one individual only. By default a tie keeps that individual."""
        return trial_fitness < self.fitness[j] or self.accepts_non_improving(j, trial_fitness)


@strategy("rand/1")
def rand1(f: Array, a: Array, b: Array, c: Array) -> Array:
    return a + f * (b - c)  # Eq. (3)


@strategy("Joker", allows_target_as_parent=True)  # unlike in best/1, a or b may be the target
def joker(f: Array, g: Array, a: Array, b: Array) -> Array:
    return g + f * (a - b)  # Eq. (4)


@strategy("best/1")
def best1(f: Array, g: Array, a: Array, b: Array) -> Array:
    return g + f * (a - b)


@strategy("rand/2")
def rand2(f: Array, a: Array, b: Array, c: Array, d: Array, e: Array) -> Array:
    return a + f * (b - c) + f * (d - e)


@strategy("current-to-best/1")
def current_to_best1(f: Array, x: Array, g: Array, a: Array, b: Array) -> Array:
    return x + f * (g - x) + f * (a - b)


@strategy("best/2")
def best2(f: Array, g: Array, a: Array, b: Array, c: Array, d: Array) -> Array:
    return g + f * (a - b) + f * (c - d)


@strategy("rand-to-best/1")
def rand_to_best1(f: Array, g: Array, a: Array, b: Array, c: Array) -> Array:
    return a + f * (g - a) + f * (b - c)


@strategy("current-to-rand/1")
def current_to_rand1(f: Array, x: Array, a: Array, b: Array, c: Array) -> Array:
    return x + f * (a - x) + f * (b - c)


@strategy("current-to-best/2")
def current_to_best2(f: Array, x: Array, g: Array, a: Array, b: Array, c: Array, d: Array) -> Array:
    return x + f * (g - x) + f * (a - b) + f * (c - d)


@strategy("rand-to-best/2")
def rand_to_best2(f: Array, g: Array, a: Array, b: Array, c: Array, d: Array, e: Array) -> Array:
    return a + f * (g - a) + f * (b - c) + f * (d - e)


@inlined
def draw_binomial_mask(rng: RandomStream, cr: float, from_mutant: Array) -> None:
    """Eq. (3): select each coordinate with probability CR, and one random coordinate always."""
    rng.fill_bernoulli(cr, from_mutant)
    from_mutant[rng.integer(len(from_mutant))] = True


@inlined
def draw_exponential_mask(rng: RandomStream, cr: float, from_mutant: Array) -> None:
    """Select one contiguous segment, which continues with probability CR and wraps around."""
    n = len(from_mutant)
    start, length = rng.integer(n), 1
    while length < n and rng.bernoulli(cr):
        length += 1
    for j in range(n):
        from_mutant[j] = start <= j < start + length or j < start + length - n
