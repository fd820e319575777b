"""Counts the minima that a population holds, and the verdict on a run that should keep several.

An individual holds a minimum if it is in that basin, and its fitness is within a tolerance of the
minimum's. The tolerance is a fraction of the lowest hill between two global minima, so neither the
unit of the fitness, a constant term nor the width of the bounds affects the count.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from detutor.core.formatting import format_significant
from detutor.diagnosis.convergence import MIN_EXTRA_GENERATIONS, Verdict, classify_run
from detutor.diagnosis.reference_optimum import find_reference_optimum
from detutor.experiments.history import History
from detutor.optimize.evaluator import BudgetExhausted
from detutor.optimize.multimodal.archive import MinimaArchive
from detutor.optimize.multimodal.search import create_search
from detutor.optimize.multimodal.space import (
    compute_hill_heights,
    create_fractions,
    measure_scaled_distances,
    sample_segments,
)
from detutor.problems.problem import Array, Problem
from detutor.rng.seeds import derive_reference_search_seed

HILL_FRACTION = 1e-3
MAX_DIMENSIONS = 6  # beyond it, a search of a few seconds cannot count the minima
REFERENCE_BUDGET, POPULATION_BUDGET = 40_000, 10_000
FRACTIONS = np.array([0, *create_fractions(16), 1])
MAX_CANDIDATE_COUNT = 6  # the nearest minima that are tested as the basin of an individual
ALL_FOUND, ALL_APPROACHED = "all minima found", "all minima located"


@dataclass(frozen=True)
class Minima:
    """Points with one label are a connected set, which counts as one minimum."""

    x: Array
    values: Array
    labels: Array


@dataclass(frozen=True)
class MinimaCount:
    global_count: int
    is_complete: bool  # otherwise there may be more global minima
    held_count: int  # of the global minima
    approached_count: int  # of the others, those with an individual in their basin
    local_count: int  # the higher minima that are held; counted only for a niching method
    tolerance: float  # of the fitness


def classify_niches(history: History) -> Verdict:
    """Classify a run as `classify_run` does, and also count the minima that it holds."""
    is_niching = bool(history.setup.method.niching)
    count = count_minima(history) if is_niching else None
    if count and count.global_count > 1:
        return _describe_niching(history, count)
    verdict = classify_run(history)
    if count and count.local_count:
        return replace(verdict, evidence=f"{verdict.evidence} {_describe_local_minima(count)}")
    if not is_niching and verdict.name in ("solved", "still improving"):
        count = count_minima(history)
        if count and count.global_count > 1 and count.held_count:
            sentence = _describe_count(count, has_tolerance=verdict.name != "solved")
            return replace(verdict, evidence=f"{verdict.evidence} {sentence}")
    return verdict


@np.errstate(all="ignore")
def count_minima(history: History) -> MinimaCount | None:
    """Count the minima that the final population holds.

    Returns
    -------
    MinimaCount or None
        None with constraints, integers, noise or no selection, above MAX_DIMENSIONS, and if the
        function has only one minimum.
    """
    setup, problem = history.setup, history.setup.problem
    is_countable = problem.dimensions <= MAX_DIMENSIONS and (problem.lower < problem.upper).any()
    if problem.has_conditions or not (setup.has_selection and is_countable):
        return None
    is_valid = np.isfinite(history.fitness[-1])
    population, fitness = history.agents[-1][is_valid], history.fitness[-1][is_valid]
    if not len(population) or (collected := _collect_minima(history, population)) is None:
        return None
    minima, is_complete = collected
    optimum = find_reference_optimum(problem)
    if len(set(minima.labels)) < 2 or not optimum.is_reached_by(minima.values.min()):
        return None  # in the second case the lowest point is no regular minimum, as at a pole
    lowest, precision = minima.values.min(), optimum.tolerance
    is_global = minima.values <= lowest + precision
    hill = _measure_lowest_hill(problem, minima, is_global)
    tolerance = max(10 ** math.floor(math.log10(HILL_FRACTION * hill)) if hill else 0, precision)
    basins, is_assigned = _assign_basins(problem, minima, population, fitness, tolerance)
    errors = fitness - minima.values[basins]
    held = set(minima.labels[basins[errors <= tolerance]])
    approached = set(minima.labels[basins[is_assigned & (errors < hill)]]) - held
    global_labels = set(minima.labels[is_global])
    return MinimaCount(
        len(global_labels),
        is_complete,
        len(held & global_labels),
        len(approached & global_labels),
        len(held - global_labels) if setup.method.niching else 0,
        tolerance,
    )


def _collect_minima(history: History, population: Array) -> tuple[Minima, bool] | None:
    """Return the minima, and whether they include all global ones. None if it is not worthwhile."""
    problem, is_niching = history.setup.problem, bool(history.setup.method.niching)
    is_listed = problem.dimensions == 2 and len(problem.optima) > 0
    if not is_niching and len(problem.optima):  # no search may delay the first page
        optima = problem.optima
        minima = Minima(optima, problem.fitness(optima), np.arange(len(optima)))
        return (minima, True) if is_listed else None
    if not is_niching and not problem.formula_steps:
        return None  # a Python function may be expensive
    archive, is_complete = _search_reference_minima(problem, is_listed)
    # The population may hold local minima, and even global ones, that the search has missed.
    search = create_search(problem, POPULATION_BUDGET, derive_reference_search_seed(0))
    search.archive.copy_members(archive)
    with suppress(BudgetExhausted):
        search.descend_from(population[:, search.space.is_free])
    x = search.space.insert_fixed_variables(search.archive.x)
    return Minima(x, search.archive.values, search.archive.labels), is_complete


@lru_cache(maxsize=4)
def _search_reference_minima(problem: Problem, is_listed: bool) -> tuple[MinimaArchive, bool]:
    search = create_search(problem, REFERENCE_BUDGET, derive_reference_search_seed(0))
    archive, is_free = search.archive, search.space.is_free
    if is_listed:
        with suppress(BudgetExhausted):
            search.descend_from(problem.optima[:, is_free])
        return archive, True
    optimum = find_reference_optimum(problem)
    with suppress(BudgetExhausted):
        search.run(optimum.x[None, is_free], stops_when_stalled=True)
    is_global = archive.values <= archive.values.min(initial=np.inf) + optimum.tolerance
    last_discovery = archive.discoveries[is_global].max(initial=0)
    return archive, search.has_stalled or 2 * last_discovery < REFERENCE_BUDGET


def _measure_distances(problem: Problem, points: Array, others: Array) -> Array:
    return measure_scaled_distances(points, others, problem.upper - problem.lower)


def _sample_profiles(problem: Problem, starts: Array, ends: Array) -> Array:
    values = problem.fitness(sample_segments(starts, ends, FRACTIONS))
    return np.where(np.isfinite(values), values, np.inf)


def _measure_lowest_hill(problem: Problem, minima: Minima, is_global: Array) -> float:
    """Return the lowest rise on the way from a global minimum to the nearest other one.

    If there is no other global minimum, the way leads to the nearest local one.
    """
    is_end = is_global if len(set(minima.labels[is_global])) > 1 else ~is_global
    starts, ends = minima.x[is_global], minima.x[is_end]
    distances = _measure_distances(problem, starts, ends)
    distances[minima.labels[is_global, None] == minima.labels[is_end]] = np.inf
    ends = ends[distances.argmin(axis=1)]
    profiles = _sample_profiles(problem, starts, ends)
    is_blocked = np.isinf(profiles).any(axis=1)  # by an undefined region, so go the opposite way
    opposite_ends = (2 * starts - ends).clip(problem.lower, problem.upper)
    profiles[is_blocked] = _sample_profiles(problem, starts, opposite_ends)[is_blocked]
    rises = np.where(profiles < np.inf, profiles - profiles[:, :1], 0).max(axis=1)
    return float(rises[rises > 0].min()) if rises.any() else 0.0


def _assign_basins(
    problem: Problem, minima: Minima, population: Array, fitness: Array, tolerance: float
) -> tuple[Array, Array]:
    """Return each individual's nearest minimum with no hill between, and whether it has one."""
    distances = _measure_distances(problem, population, minima.x)
    distances[minima.values > fitness[:, None] + tolerance] = np.inf
    candidates = distances.argsort(axis=1)[:, :MAX_CANDIDATE_COUNT]
    hills = compute_hill_heights(
        _sample_profiles(problem, population[:, None], minima.x[candidates])
    )
    is_reachable: Any = (hills <= tolerance) & (
        np.take_along_axis(distances, candidates, 1) < np.inf
    )
    return candidates[np.arange(len(population)), is_reachable.argmax(axis=1)], is_reachable.any(1)


def _describe_count(count: MinimaCount, has_tolerance: bool) -> str:
    total = f"{'the' if count.is_complete else 'at least'} {count.global_count:,} global minima"
    accuracy = f"to within {format_significant(count.tolerance, 2)} in fitness"
    if count.approached_count:
        return (
            f"The final population is in the basins of {count.held_count + count.approached_count} "
            f"of {total}, and has reached {count.held_count or 'none'} {accuracy}."
        )
    if not has_tolerance:
        return f"It ends on {count.held_count} of {total}."
    return f"The final population holds {count.held_count} of {total}, {accuracy}."


def _describe_local_minima(count: MinimaCount) -> str:
    noun = "local minimum" if count.local_count == 1 else "local minima"
    return f"It holds {count.local_count} {noun} of higher fitness."


def _describe_niching(history: History, count: MinimaCount) -> Verdict:
    evidence = _describe_count(count, has_tolerance=True)
    if count.local_count:
        evidence += f" {_describe_local_minima(count)}"
    if count.held_count + count.approached_count < count.global_count or not count.is_complete:
        advice = "A basin without an individual is seldom found again. Raise NP."
        if count.global_count > history.setup.population_size or not count.is_complete:
            advice = "Each minimum needs an individual. Raise NP, or narrow the bounds."
        elif history.setup.generation_count < MIN_EXTRA_GENERATIONS:
            advice = "Try more generations, or raise NP."
        return Verdict("minima missed", evidence, advice)
    if count.approached_count:
        advice = "Try more generations. If that does not help, change F."
        return Verdict(ALL_APPROACHED, evidence, advice)
    if history.setup.problem.minimum is None:
        return Verdict(ALL_FOUND, evidence, "A far longer search finds no other global minimum.")
    return Verdict(ALL_FOUND, evidence, "Can you keep them all with a smaller NP?")
