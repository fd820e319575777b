"""The loop of `de.py`, in which a Python callback may replace each operator.

Classic DE is this class without callbacks. So one compiled loop serves the built-in methods and
users' methods, and only a user's own operators run as Python.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from detutor.compiler import inlined
from detutor.optimizers.de import DE
from detutor.optimizers.de_components.state import DEState
from detutor.optimizers.search import Search
from detutor.problems.problem import Array

# Compiled code has no super().
_base_mutate, _base_cross = inlined(DE.mutate), inlined(DE.cross)
_base_repair, _base_accept_trial = inlined(DE.repair), inlined(DE.accept_trial)
_base_get_cutoff = inlined(DEState.get_cutoff)
_base_begin_generation = inlined(DEState.begin_generation)
_base_finish_trial = inlined(DEState.finish_trial)


class ExtensibleDE(DE):
    def mutate(self, i: int, search: Search, mutant: Array) -> None:
        if self.callbacks.mutate:
            self.draw_parents(i)
            self.draw_scale_factor(i)
            self.callbacks.call_operator(self.callbacks.mutate, i, 0.0, self.is_logging())
        else:
            _base_mutate(self, i, search, mutant)

    def cross(self, i: int, mutant: Array, trial: Array) -> None:
        if self.callbacks.cross:
            self.draw_crossover_rate(i)
            self.callbacks.call_operator(self.callbacks.cross, i, 0.0, False)
            self.workspace.from_mutant[:] = trial == mutant
        else:
            _base_cross(self, i, mutant, trial)

    def repair(self, i: int, trial: Array, lower: Array, upper: Array) -> None:
        if self.callbacks.repair:
            self.log_unrepaired(i, trial)
            self.callbacks.call_operator(self.callbacks.repair, i, 0.0, False)
        else:
            _base_repair(self, i, trial, lower, upper)

    def get_cutoff(self, target: int) -> float:
        if self.callbacks.replace or self.callbacks.select or self.callbacks.finish_trial:
            return np.inf  # these receive the exact fitness of the trial
        return _base_get_cutoff(self, target)

    def choose_competitor(self, target: int, trial: Array, trial_fitness: float) -> int:
        if self.callbacks.replace:
            return int(
                self.callbacks.call_operator(self.callbacks.replace, target, trial_fitness, False)
            )
        return target

    def accept_trial(self, j: int, trial: Array, trial_fitness: float) -> bool:
        if self.callbacks.select:
            return self.callbacks.call_operator(self.callbacks.select, j, trial_fitness, False) > 0
        return _base_accept_trial(self, j, trial, trial_fitness)

    def begin_generation(self) -> None:
        self.notify_generation()
        _base_begin_generation(self)

    def finish_trial(self, target: int, competitor: int, fitness: float, accepted: bool) -> None:
        _base_finish_trial(self, target, competitor, fitness, accepted)
        self.notify_trial(target, competitor, fitness, accepted)

    def notify_generation(self) -> None:
        if self.callbacks.begin_generation:
            self.callbacks.call_operator(self.callbacks.begin_generation, 0, 0.0, False)

    def notify_trial(self, target: int, competitor: int, fitness: float, accepted: bool) -> None:
        if self.callbacks.finish_trial:
            self.callbacks.call_operator(self.callbacks.finish_trial, target, fitness, accepted)

    # The methods below are not compiled.

    @property
    def user_state(self) -> Mapping[Any, Any]:
        return self.callbacks.handler.state

    def get_pending_points(self, search: Search) -> Array:
        if self.config.is_generational and self.callbacks.handler.enable_prefetch():
            return super().get_pending_points(search)
        return np.empty(0)
