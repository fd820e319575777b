"""Classification of a run as solved, improving, prematurely converged or stagnant.

The fitness curve alone cannot distinguish these. The run is compared with the reference optimum,
and if it has not reached that, it is extended to measure whether it still makes progress.
"""

import math
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Context

import numpy as np

from detutor.core.formatting import (
    format_count,
    format_distinct,
    format_list,
    format_point_tuple,
    format_significant,
)
from detutor.diagnosis.reference_optimum import (
    ReferenceOptimum,
    find_reference_optimum,
    improve_reference_optimum,
)
from detutor.experiments.history import History, record
from detutor.problems.constraints import is_on_excluded_boundary
from detutor.problems.point_format import MAX_DIGIT_COUNT, format_coordinates
from detutor.problems.problem import Array, Problem

MIN_EXTRA_GENERATIONS = 50
LONG_EXTENSION_FACTOR = 5
MAX_LONG_EXTENSION_EVALUATIONS = 300_000
FAST_PROGRESS, SLOW_PROGRESS = 1 / 3, 0.1  # fractions of the gap to the minimum
MIN_DIVERSITY = 1e-3  # below it, the population counts as one point
MIN_ACCEPTANCE_RATE = 0.1  # of a population that is not stagnant
MAX_INLINE_POINT_LENGTH = 60  # characters


@dataclass(frozen=True)
class Verdict:
    name: str  # such as solved, still improving, premature convergence or stagnant
    evidence: str
    advice: str
    details: str = ""  # the best point, if it is too long for `evidence`


@np.errstate(over="ignore", invalid="ignore")
def classify_run(history: History) -> Verdict:
    """Classify a run, with the numbers that show why.

    Parameters
    ----------
    history : History
        For DE, recorded with `trials=True`.

    Returns
    -------
    Verdict
    """
    setup, best = history.setup, float(history.best_fitness[-1])
    if not setup.has_selection:
        return _describe_drift(history)
    optimum = _update_optimum(find_reference_optimum(setup.problem), history)
    if setup.penalty and _is_penalty_too_low(history, optimum):
        return _describe_low_penalty(history)
    if best == math.inf and setup.problem.compute_violation(history.best_x[-1]) > 0:
        return _describe_infeasible(history, optimum)
    if best == math.inf:
        return _describe_undefined(history, optimum)
    if setup.problem.noise:
        return _describe_noise(history, optimum)
    if optimum.is_known and optimum.is_reached_by(best):
        return _describe_solved(history, optimum)
    extended = _extend_run(history)
    optimum = _update_optimum(optimum, extended)
    if optimum.is_reached_by(best):
        return _describe_solved(history, optimum)
    return _classify_unsolved(history, extended, optimum)


def _update_optimum(optimum: ReferenceOptimum, history: History) -> ReferenceOptimum:
    x, fitness = history.best_x[-1], float(history.best_fitness[-1])
    return improve_reference_optimum(history.setup.problem, optimum, x, fitness)


def _extend_run(history: History, factor: int = 1) -> History:
    setup = history.setup
    extra_count = factor * max(setup.generation_count, MIN_EXTRA_GENERATIONS)
    extended_setup = setup.for_generations(setup.generation_count + extra_count)
    return record(extended_setup, history.seed, snapshots=2)


def _compute_progress(before: float, after: float, optimum: ReferenceOptimum) -> float:
    """Return the fraction of the gap to the minimum that closes from `before` to `after`."""
    if not after < before:
        return 0.0
    if optimum.is_reached_by(after) or before == math.inf:
        return 1.0
    return float((before - after) / (before - optimum.fitness))


def _get_final_population(history: History) -> Array:
    """Return the points as they are evaluated, so with integer variables rounded."""
    return history.setup.problem.round_integers(history.agents[-1][history.is_active[-1]])


def _has_lost_diversity(history: History, optimum: ReferenceOptimum) -> bool:
    """Return whether diversity is negligible beside the bounds and the distance to `optimum`."""
    problem, population = history.setup.problem, _get_final_population(history)
    distance = abs(history.best_x[-1] - optimum.x).max()
    scales = np.minimum(problem.upper - problem.lower, 10 * np.maximum(optimum.radii, distance))
    deviations = (population - population[0]).std(axis=0) / np.where(scales > 0, scales, 1)
    return bool(np.sqrt(np.mean(deviations**2)) < MIN_DIVERSITY)


def _classify_unsolved(history: History, extended: History, optimum: ReferenceOptimum) -> Verdict:
    setup, best = history.setup, float(history.best_fitness[-1])
    if history.trials is None:
        advice = "No point learns from another. Pin this, and try DE."
        return _build_unsolved_verdict(history, optimum, "guessing", "", advice)
    late_count = max(1, len(history) // 4)
    acceptance_rate = float(np.mean(np.nan_to_num(history.acceptance_rate[-late_count:])))
    progress = _compute_progress(best, extended.best_fitness[-1], optimum)
    median_progress = _compute_progress(
        history.median_fitness[-1], extended.median_fitness[-1], optimum
    )
    is_active = median_progress >= FAST_PROGRESS or acceptance_rate >= MIN_ACCEPTANCE_RATE
    will_lose_diversity = _has_lost_diversity(extended, optimum)

    if progress < SLOW_PROGRESS and is_active and not will_lose_diversity:
        # The best individual may be an outlier that the others have yet to overtake.
        factor = min(LONG_EXTENSION_FACTOR, MAX_LONG_EXTENSION_EVALUATIONS // extended.setup.budget)
        if factor > 1:
            extended = _extend_run(history, factor)
            optimum = _update_optimum(optimum, extended)
            progress = _compute_progress(best, extended.best_fitness[-1], optimum)
            will_lose_diversity = _has_lost_diversity(extended, optimum)
    is_population_improving = is_active or median_progress >= SLOW_PROGRESS
    is_improving = (
        progress == 1
        or min(progress, median_progress) >= FAST_PROGRESS
        or (progress >= SLOW_PROGRESS and is_population_improving and not will_lose_diversity)
    )
    if setup.method.depends_on_budget and _has_lost_diversity(history, optimum):
        # Its schedule depends on the budget, so `extended` is a different run.
        earlier_best = history.best_fitness[-1 - late_count]
        is_improving &= _compute_progress(earlier_best, best, optimum) >= SLOW_PROGRESS
        will_lose_diversity = True

    extension = _describe_extension(history, extended)
    if is_improving:
        extended_best = float(extended.best_fitness[-1])
        digit_count = _count_digits(best, extended_best, optimum.fitness)
        advice = f"{extension} would reach {format_significant(extended_best, digit_count)}."
        return _build_unsolved_verdict(history, optimum, "still improving", "", advice, digit_count)
    has_f = setup.method.scheme is not None
    width = float(np.ptp(_get_final_population(history), axis=0).max())
    if will_lose_diversity:
        diversity = "The population is about to lose its diversity."
        if _has_lost_diversity(history, optimum):
            size = f"a width of {format_significant(width, 2)}" if width else "one point"
            diversity = f"The population has shrunk to {size}."
        advice = f"Without differences there are no steps. Raise {'F or NP' if has_f else 'NP'}."
        return _build_unsolved_verdict(history, optimum, "premature convergence", diversity, advice)
    diversity = (
        f"The population is {format_significant(width, 2)} wide, and {acceptance_rate:.0%} of "
        "the late trials succeeded."
    )
    gain = f"close {'under 1%' if progress < 0.01 else f'{progress:.0%}'} of the gap"
    if progress >= SLOW_PROGRESS:
        gain += f", but under {SLOW_PROGRESS:.0%} of the median's"
    advice = f"{extension} would {gain if progress else 'not beat it'}. "
    advice += "Change F or CR, or raise NP." if has_f else "Raise NP."
    return _build_unsolved_verdict(history, optimum, "stagnant", diversity, advice)


def _describe_extension(history: History, extended: History) -> str:
    generation_count = extended.setup.generation_count
    if history.setup.method.depends_on_budget:
        return f"A run of {generation_count:,} generations"
    return f"Another {generation_count - history.setup.generation_count:,} generations"


def _build_unsolved_verdict(
    history: History,
    optimum: ReferenceOptimum,
    name: str,
    diversity: str,
    advice: str,
    digit_count: int = 0,
) -> Verdict:
    best = float(history.best_fitness[-1])
    digit_count = digit_count or _count_digits(best, optimum.fitness)
    tolerance = 0.5 * 10.0**-digit_count * max(abs(best), optimum.tolerance)
    location = _format_best_point(history, optimum, tolerance)
    is_inline = len(location) <= MAX_INLINE_POINT_LENGTH
    source = "the minimum is" if optimum.is_known else "a far longer search finds"
    best_text = format_significant(best, digit_count) + (f" at {location}" if is_inline else "")
    minimum_text = format_significant(_round_minimum(optimum), digit_count)
    evidence = f"The best is {best_text}, and {source} {minimum_text}. {diversity}"
    details = "" if is_inline else f"The best point is {location}."
    return Verdict(name, evidence.strip(), advice, details)


def _describe_solved(history: History, optimum: ReferenceOptimum) -> Verdict:
    first_index = int(np.argmax(history.best_fitness <= optimum.fitness + optimum.tolerance))
    minimum = _round_minimum(optimum)
    error = float(abs(history.best_fitness[first_index:] - minimum).max())
    text = f"{minimum + 0:,.15g}" if float(f"{minimum:.15g}") == minimum else repr(minimum)
    generation = history.generation[first_index]
    evidence = (
        f"It reached {f'the minimum, {text},' if optimum.is_known else text} by generation "
        f"{generation:,}{f', to within {_round_up(error):g}' if error else ''}."
    )
    advice = "A far longer search finds nothing lower."
    if optimum.is_known:
        advice = "Can you get there in fewer evaluations?"
    elif (
        history.setup.problem.has_equalities
        and history.best_fitness[-1] < optimum.fitness - optimum.tolerance
    ):
        equalities = [c.description for c in history.setup.problem.constraints if c.is_equality]
        advice = f"It gains a little from the tolerance of {format_list(equalities)}."
    location = _format_best_point(history, optimum, optimum.tolerance)
    verdict, sentence = Verdict("solved", evidence, advice), f"The best point is {location}."
    if len(location) > MAX_INLINE_POINT_LENGTH:
        return replace(verdict, details=sentence)
    return replace(verdict, evidence=f"{evidence} {sentence}")


def _is_penalty_too_low(history: History, optimum: ReferenceOptimum) -> bool:
    """Return whether the best individual is infeasible, and beats `optimum` with its penalty."""
    problem, leader = history.setup.problem, history.leaders[-1]
    violation = float(problem.compute_violation(leader))
    penalized_fitness = float(problem.fitness(leader)) + history.setup.penalty * violation
    return penalized_fitness < optimum.fitness - optimum.tolerance < math.inf and violation > 0


def _describe_violation(problem: Problem, x: Array) -> str:
    if is_on_excluded_boundary(problem, x):
        return "lies on a boundary that < or > excludes"
    if (violation := float(problem.compute_violation(x))) == math.inf:
        return "makes a constraint undefined"
    return f"breaks the constraints by {format_significant(violation)}"


def _describe_low_penalty(history: History) -> Verdict:
    problem, leader, best = history.setup.problem, history.leaders[-1], history.best_fitness[-1]
    evidence = f"The leading individual {_describe_violation(problem, leader)}, "
    if is_on_excluded_boundary(problem, leader):
        evidence, advice = evidence + "where a penalty costs nothing.", "Set the penalty to 0"
    else:
        evidence, advice = evidence + "and pays the penalty.", "Raise the penalty, or set it to 0"
    if best < math.inf:
        digit_count = _count_digits(float(best), float(problem.fitness(leader)))
        evidence += f" The best feasible point seen scores {format_significant(best, digit_count)}."
    return Verdict("ends outside", evidence, f"{advice} for Deb's rules.")


def _describe_infeasible(history: History, optimum: ReferenceOptimum) -> Verdict:
    advice = "A far longer search finds none either. Check that the constraints can all hold."
    if optimum.fitness < math.inf:
        extended = _extend_run(history)
        advice = "A far longer search finds one. "
        if extended.best_fitness[-1] < math.inf:
            advice += f"{_describe_extension(history, extended)} would too."
        else:
            advice += "Set the penalty to 0." if history.setup.penalty else "Raise NP."
    location = _format_best_point(history, optimum, math.inf)
    violation = _describe_violation(history.setup.problem, history.best_x[-1])
    evidence = "No feasible solution was found. The nearest point"
    if len(location) > MAX_INLINE_POINT_LENGTH:
        return Verdict("infeasible", f"{evidence} {violation}.", advice, f"It is {location}.")
    return Verdict("infeasible", f"{evidence}, {location}, {violation}.", advice)


def _describe_noise(history: History, optimum: ReferenceOptimum) -> Verdict:
    true_fitness = float(history.best_fitness[-1])
    lowest = format_significant(
        _round_minimum(optimum), _count_digits(true_fitness, optimum.fitness)
    )
    reference = f"Without noise, the lowest is {lowest}."
    if history.setup.penalty or history.trials is None:  # the best may not be in the population
        true_text = format_distinct(true_fitness, optimum.fitness)[0]
        evidence = f"The point that seemed best truly scores {true_text}."
        return Verdict("noisy", f"{evidence} {reference}", "A lucky score is never measured again.")
    measured_fitness = float(np.nanmin(history.fitness[-1]))
    digit_count = _count_digits(true_fitness, measured_fitness, optimum.fitness)
    return Verdict(
        "misled by noise" if measured_fitness < true_fitness else "noisy",
        f"The best individual seems to score {format_significant(measured_fitness, digit_count)}, "
        f"and truly scores {format_significant(true_fitness, digit_count)}. {reference}",
        "A lucky score is never measured again, so better trials lose to it.",
    )


def _describe_drift(history: History) -> Verdict:
    first, last = history.variance[[0, -1]]
    change = (
        f"ended at {format_significant(last / first, 2)} times its first value"
        if first
        else "stayed 0"
    )
    return Verdict(
        "drifting",
        f"With no selection, the variance {change}.",
        "A small F shrinks it, and a large F makes it grow.",
    )


def _describe_undefined(history: History, optimum: ReferenceOptimum) -> Verdict:
    advice = "A far longer search finds no value either. Check the formula and its bounds."
    if optimum.fitness < math.inf:
        lowest = format_significant(_round_minimum(optimum), 6)
        advice = f"A far longer search finds {lowest}. Narrow the bounds, or raise NP."
    point_count_text = format_count(int(history.evaluations[-1]), "point")
    return Verdict(
        "no value", f"The fitness is undefined or infinite at all {point_count_text} tried.", advice
    )


def _count_digits(*values: float) -> int:
    """Return the significant digits that show the first value's difference from each other one."""
    ratios = [abs(values[0] / (values[0] - other)) for other in values[1:] if other != values[0]]
    return min(max(3, 2 + math.ceil(math.log10(max([1.0, *ratios])))), MAX_DIGIT_COUNT)


def _round_minimum(optimum: ReferenceOptimum) -> float:
    """Return the shortest decimal that is well within the tolerance, such as 0 for 3e-30."""
    roundings = (float(f"{optimum.fitness:.{digits}e}") for digits in range(MAX_DIGIT_COUNT))
    limit = optimum.tolerance / 2
    return next(value for value in (0.0, *roundings) if abs(value - optimum.fitness) <= limit)


def _round_up(value: float) -> float:
    """Round up to one significant digit."""
    return float(Context(prec=1, rounding=ROUND_CEILING).create_decimal(repr(value)))


def _format_best_point(history: History, optimum: ReferenceOptimum, tolerance: float) -> str:
    problem, x = history.setup.problem, history.best_x[-1]
    if np.nanmin(history.fitness[-1]) == history.best_fitness[-1]:  # of tied points, the marked one
        x = problem.round_integers(history.leaders[-1])
    texts = format_coordinates(problem, x, 5, tolerance, optimum.radii / 1000)
    return format_point_tuple(texts, max_count=len(texts))
