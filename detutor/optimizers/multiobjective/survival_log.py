"""One generation of GDE3's selection, step by step, computed by the code that the run used."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detutor.optimizers.constraint_handling import INFEASIBLE_RANK_SCALE, MIN_INFEASIBLE_RANK
from detutor.optimizers.multiobjective.dominance import (
    DOMINATES,
    NEITHER,
    NO_ROW,
    create_candidates,
)
from detutor.optimizers.multiobjective.pruning import Pruner, create_pruner, select_survivors
from detutor.problems.problem import Array

Points = tuple[Array, Array, Array]  # vectors, objective vectors and fitness


@dataclass(frozen=True, eq=False, repr=False)
class SurvivalLog:
    """The trials against their targets, and the reduction of the enlarged population to NP.

    A candidate is a row of that population. The first NP rows are the individuals after any
    replacement, and the rest are the trials that neither dominate nor are dominated.

    Attributes
    ----------
    trial_objectives : ndarray of shape (trial_count, objective_count)
    trial_violations, target_violations : ndarray of shape (trial_count,)
        0 if feasible, and infinite if feasible with an objective that is not finite.
    outcomes : ndarray of shape (trial_count,)
        DOMINATES, DOMINATED or NEITHER.
    x, objectives, violations : ndarray with one row per candidate
    is_trial, target_indices : ndarray of shape (candidate_count,)
        Whether a candidate is a trial of this generation, and its individual or target.
    fronts : ndarray of shape (candidate_count,)
        0 is the non-dominated front.
    removals : ndarray of shape (removal_count,)
        The candidates that were pruned from `pruned_front`, in order. Later fronts are dropped.
    survives : ndarray of bool, of shape (candidate_count,)

    Examples
    --------
    >>> setup = detutor.setup("zdt1", "gde3", {"np": 10})
    >>> int(detutor.replay(setup, 0, generation=3).survival.survives.sum())
    10
    """

    trial_objectives: Array
    trial_violations: Array
    target_violations: Array
    outcomes: Array
    x: Array
    objectives: Array
    violations: Array
    is_trial: Array
    target_indices: Array
    fronts: Array
    removals: Array
    survives: Array
    measure: int

    @property
    def pruned_front(self) -> int:
        """The feasible front that did not fit whole, or -1."""
        return int(self.fronts[self.removals[0]]) if len(self.removals) else NO_ROW

    @cached_property
    def distances(self) -> Array:
        """The measure of each candidate before each removal, and after the last.

        Its shape is (removal_count + 1, candidate_count). It is NaN outside `pruned_front`.
        """
        distances = np.full((len(self.removals) + 1, len(self.fronts)), np.nan)
        for removal_count in range(len(distances) if len(self.removals) else 0):
            distances[removal_count] = self._repeat_pruning(removal_count).row_distances
            distances[removal_count, self.removals[:removal_count]] = np.nan
        return distances

    @cached_property
    def neighbour_objectives(self) -> Array:
        """The previous and the next value along each objective, when a candidate was removed.

        Its shape is (removal_count, 2, objective_count). At an end, it has the candidate's own.
        """
        objective_count = self.objectives.shape[1]
        if not len(self.removals):
            return np.empty((0, 2, objective_count))
        rows, pruner = self._repeat_pruning(0).rows, self._repeat_pruning(len(self.removals))
        members = (rows == self.removals[:, None]).argmax(axis=1)
        links = np.stack([pruner.previous[:, members].T, pruner.following[:, members].T], axis=1)
        neighbours = np.where(links == NO_ROW, self.removals[:, None, None], rows[links])
        return self.objectives[neighbours, np.arange(objective_count)]

    def _repeat_pruning(self, removal_count: int) -> Pruner:
        candidates = create_candidates(self.objectives, self.violations)
        candidates.is_alive[:] = self.fronts == self.pruned_front
        row_count, objective_count = self.objectives.shape
        pruner = create_pruner(self.measure, row_count, objective_count, reports_all=True)
        select_survivors(pruner, candidates, int(candidates.is_alive.sum()) - removal_count)
        return pruner


def convert_to_violations(fitness: Array) -> Array:
    """Invert `compute_deb_rank` for an infeasible point, and return 0 for any other."""
    return np.where(fitness >= MIN_INFEASIBLE_RANK, fitness / INFEASIBLE_RANK_SCALE, 0.0)


def explain_survival(
    targets: Points, trials: Points, outcomes: Array, measure: int, separates_duplicates: bool
) -> SurvivalLog:
    size = len(targets[0])
    kept_indices = np.flatnonzero(outcomes == NEITHER)
    sources = np.concatenate([np.arange(size), size + kept_indices])
    sources[np.flatnonzero(outcomes == DOMINATES)] += size
    x, objectives, fitness = (
        np.concatenate(pair)[sources] for pair in zip(targets, trials, strict=True)
    )
    candidates = create_candidates(objectives, convert_to_violations(fitness), separates_duplicates)
    pruner = create_pruner(measure, *objectives.shape)
    select_survivors(pruner, candidates, size)
    return SurvivalLog(
        trial_objectives=trials[1],
        trial_violations=convert_to_violations(trials[2]),
        target_violations=convert_to_violations(targets[2][: len(outcomes)]),
        outcomes=outcomes,
        x=x,
        objectives=objectives,
        violations=candidates.violations,
        is_trial=sources >= size,
        target_indices=sources % size,
        fronts=candidates.fronts,
        removals=pruner.removed_rows[pruner.removed_rows != NO_ROW],
        survives=candidates.is_alive,
        measure=measure,
    )
