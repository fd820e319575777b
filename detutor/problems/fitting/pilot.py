"""The pilot search: a multistart fit that locates the optimum's region in any units."""

import numpy as np

from detutor.problems.fitting.least_squares import LeastSquares
from detutor.problems.fitting.sampling import Sampler
from detutor.problems.fitting.structure import find_components
from detutor.problems.problem import Array
from detutor.rng.seeds import derive_pilot_search_seed

SAMPLE_COUNT = 1500  # per restart
START_COUNT, FINALIST_COUNT = 40, 6
MAX_RESTART_COUNT = 16
MAX_SUBSET_SIZE = 200  # of the points on which samples are compared
SIGNIFICANT_GAIN = 1e-4
NEGATIVE_VALUE_PENALTY = 1e-5


@np.errstate(all="ignore")
def find_pilot_fit(problem: LeastSquares) -> Array | None:
    """Return the best parameters found, or None if no sample is defined at every point.

    Each restart samples whole models, and also single components of the best model so far, guided
    by its residuals. The search ends after several restarts without an improvement.
    """
    rng = np.random.default_rng(derive_pilot_search_seed())
    best, best_score, stalled_restart_count = None, np.inf, 0
    data_weights, data_cycles = _find_features(problem.x, problem.y - np.median(problem.y))
    weights, cycles = data_weights, data_cycles
    for _ in range(MAX_RESTART_COUNT if problem.nonlinear else 1):
        if best is not None:
            weights, cycles = _find_features(problem.x, problem.compute_residuals(best))
        parameters, score = _search_once(
            problem, rng, best, (data_weights + weights) / 2, np.union1d(data_cycles, cycles)
        )
        has_gained = score < (1 - SIGNIFICANT_GAIN) * best_score
        stalled_restart_count = 0 if has_gained or best is None else stalled_restart_count + 1
        if score < best_score:
            best, best_score = parameters, score
        if stalled_restart_count > len(problem.nonlinear) // 2:
            break
    return best


def _find_features(x: Array, deviations: Array) -> tuple[Array, Array]:
    return _compute_weights(deviations), _detect_cycles(x, deviations)


def _search_once(
    problem: LeastSquares,
    rng: np.random.Generator,
    best: Array | None,
    weights: Array,
    cycles: Array,
) -> tuple[Array, float]:
    subset = problem.select_rows(_choose_rows(rng, weights))

    groups, starts = _choose_known_values(problem, rng, best), []
    for known, fraction in groups:
        sampler = Sampler(problem, rng, round(fraction * SAMPLE_COUNT), known, weights, cycles)
        samples, sums = subset.solve_linear(sampler.draw())
        # The best samples tend to share one basin, so the ranks grow geometrically.
        count = max(round(fraction * START_COUNT), 2)
        ranks = np.arange(count) + np.geomspace(1, len(sums) / 4 + 1, count).astype(int) - 1
        starts.append(samples[np.argsort(sums)[ranks]])
    candidates, sums = subset.minimize(np.concatenate(starts), 15, 1e-5)
    candidates, sums = subset.minimize(_select_distinct(problem, candidates, sums), 60, 1e-8)
    if len(subset.x) < len(problem.x):
        candidates, sums = problem.solve_linear(_select_distinct(problem, candidates, sums))
        candidates, sums = problem.minimize(
            _select_distinct(problem, candidates, sums)[:1], 30, 1e-6
        )
    scores = _compute_scores(problem, candidates, sums)
    return candidates[scores.argmin()], float(scores.min())


def _compute_scores(problem: LeastSquares, candidates: Array, sums: Array) -> Array:
    """Of two parameter vectors that give one curve, the one with fewer negative values wins."""
    penalty = 1 + NEGATIVE_VALUE_PENALTY * (candidates < 0).sum(axis=1)
    return (sums + problem.rounding_floor) * penalty


def _choose_known_values(
    problem: LeastSquares, rng: np.random.Generator, best: Array | None
) -> list[tuple[dict[int, float], float]]:
    """For each group of samples: the parameters that it keeps, and its fraction of SAMPLE_COUNT."""
    fixed = {int(k): problem.lower[k] for k in np.flatnonzero(problem.lower == problem.upper)}
    if best is None or len(problem.nonlinear) < 2:
        return [(fixed, 1)]
    redrawn = [set(component.parameters) for component in find_components(problem.model)]
    redrawn = [group for group in redrawn if len(group & {*problem.nonlinear}) > 0]
    redrawn = [group for group in redrawn if not group >= {*problem.nonlinear}]
    redrawn = [redrawn[k] for k in rng.permutation(len(redrawn))]
    sizes = 1, max(len(problem.nonlinear) // 2, 2)
    redrawn[6:] = [set(rng.choice(problem.nonlinear, size, replace=False)) for size in sizes]
    kept = [fixed | {k: best[k] for k in problem.nonlinear if k not in group} for group in redrawn]
    return [(fixed, 0.4), *((known, 0.6 / len(kept)) for known in kept)]


def _select_distinct(problem: LeastSquares, candidates: Array, sums: Array) -> Array:
    scores = _compute_scores(problem, candidates, sums)
    order = np.argsort(scores)
    is_new = np.append(True, scores[order][1:] > (1 + 1e-6) * scores[order][:-1])
    return candidates[order[is_new][:FINALIST_COUNT]]


def _compute_weights(deviations: Array) -> Array:
    """Half uniform, and half proportional to the fourth power of the local deviation.

    Moving sums of several widths bring out a peak that is lower than the noise of one point.
    """
    strength, width = np.abs(deviations), 4
    while width < len(deviations) / 50:
        sums = np.cumsum(np.pad(deviations, width // 2))
        strength = np.maximum(strength, np.abs(sums[width:] - sums[:-width]) / width**0.5)
        width *= 4
    strength = np.nan_to_num(strength / strength.max(), nan=1.0) ** 4
    return (strength / strength.sum() + 1 / len(strength)) / 2


def _choose_rows(rng: np.random.Generator, weights: Array) -> Array | slice:
    """A stratified sample. Both ends are kept, since a model is most often undefined there."""
    if len(weights) <= MAX_SUBSET_SIZE:
        return slice(None)
    quantiles = (np.arange(MAX_SUBSET_SIZE) + rng.random(MAX_SUBSET_SIZE)) / MAX_SUBSET_SIZE
    return np.union1d(np.searchsorted(np.cumsum(weights)[:-1], quantiles), [0, len(weights) - 1])


def _detect_cycles(x: Array, values: Array) -> Array:
    """The periodogram's highest peaks, in cycles across the data. x may be unevenly spaced."""
    position = (x - x[0]) / (x[-1] - x[0] or 1)
    centred = position - position.mean()
    detrended = values - values.mean() - centred * (centred @ values) / (centred @ centred or 1)
    gaps = np.diff(np.unique(position), append=2)
    # Uneven spacing resolves frequencies above the mean Nyquist frequency.
    max_cycles = min(0.5 / gaps.min(), max(4 * len(x), 2000) if len(x) < 5000 else len(x))
    bin_count, padding = int(4 * max_cycles) + 4, 4
    binned = np.bincount(np.rint(position * bin_count).astype(int), detrended)
    size = 1 << (padding * bin_count).bit_length()
    power = np.abs(np.fft.rfft(binned, size))[: int(max_cycles * size / bin_count) + 3]
    peaks = 1 + np.flatnonzero((power[1:-1] >= power[:-2]) & (power[1:-1] >= power[2:]))
    return np.append(peaks[np.argsort(-power[peaks])[:4]] * bin_count / size, 1)
