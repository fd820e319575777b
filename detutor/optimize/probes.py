"""Probes each coordinate of a point at every scale, from the bounds down to rounding error.

This finds any lower neighbor, and measures which differences in x and in the objective are
negligible there. Those tolerances come from the objective's local variation, so they do not
depend on its offset, its unit, its penalty values or the width of the bounds.
"""

import math
from typing import NamedTuple

import numpy as np

from detutor.optimize.evaluator import Candidate, Evaluator
from detutor.problems.problem import Array

RESOLUTION = 1e-6  # the negligible fraction of a coordinate's scale
STEP_RATIO = 4
LEVELS_PER_BATCH = 20
MIN_STEP = 1e-30  # relative to the width of the bounds or to 1, whichever is less
MAX_RELATIVE_NOISE = 1e-8  # a larger jump in the objective is a discontinuity, not rounding error
GRID_SIZE, MAX_GRID_COUNT = 16, 10
SIDES = np.array([-1.0, 1.0])


class Neighborhood(NamedTuple):
    """What the probes measured around a point."""

    x_tolerance: Array
    value_tolerance: float
    smooth_scale: Array  # the distance to the nearest local maximum along each coordinate, or inf
    is_flat: bool  # the point lies on a plateau
    has_kink: bool  # the objective grows linearly on both sides of some coordinate

    def is_negligible(self, reference: Candidate, other: Candidate) -> bool:
        """Return whether two points differ by no more than the tolerance, in value or in x."""
        return bool(
            abs(other.rank - reference.rank) <= self.value_tolerance
            or (abs(other.x - reference.x) <= self.x_tolerance).all()
        )


class Profile(NamedTuple):
    """The objective along one coordinate."""

    origin: float
    steps: Array  # ascending
    changes: Array  # (level, side): in the objective; NaN outside the bounds


def probe_coordinates(evaluator: Evaluator) -> Neighborhood:
    """Probe around the evaluator's incumbent, and move it to any lower point on the way.

    Returns
    -------
    Neighborhood
        Valid for the new incumbent only if the move was negligible.
    """
    problem = evaluator.problem
    width = problem.upper - problem.lower
    x_tolerance, smooth_scale = np.zeros(len(width)), np.full(len(width), np.inf)
    variations, noises, is_flat, has_kink = [], [], True, False
    for j in np.flatnonzero(width):
        start = evaluator.incumbent
        origin, steps, changes = _measure_profile(evaluator, j)
        noise = 4 * np.spacing(abs(start.rank))
        sizes = np.where(np.isnan(changes), np.inf, abs(changes))
        smaller_side = sizes.min(axis=1)
        flat_step = steps[np.logical_and.accumulate(smaller_side <= noise)].max(initial=0)
        is_flat &= bool(flat_step >= width[j] / 100)
        if evaluator.is_integer[j]:
            continue
        smooth_scale[j] = min(_find_saturation(steps, side, noise) for side in changes.T)
        scale = min(width[j], max(abs(origin), 1), smooth_scale[j])
        resolution = max(RESOLUTION * scale, 16 * np.spacing(abs(origin)))
        x_tolerance[j] = max(resolution, flat_step)
        noises.append(smaller_side[:3].min(initial=np.inf) * 4)
        level = np.searchsorted(steps, resolution) - 1
        if level >= 1 and noise < smaller_side[level] < np.inf:
            growth = smaller_side[level] / max(smaller_side[level - 1], noise)
            if growth > 1.5:  # it vanishes with the step, so it is no discontinuity
                variations.append(smaller_side[level])
            has_kink |= bool(1.5 < growth < 8 and (changes[level] > 0).all())
        if evaluator.incumbent.rank < start.rank - noise and not _try_zero(
            evaluator, j, resolution
        ):
            _search_section(evaluator, j, origin)
            _try_zero(evaluator, j, resolution)
    value = abs(evaluator.incumbent.rank)
    noise = max([4 * np.spacing(value), *(n for n in noises if n <= MAX_RELATIVE_NOISE * value)])
    # The least sensitive coordinate can be almost flat, and then the typical one sets a floor.
    floor = min(100 * np.median(variations or [0]), MAX_RELATIVE_NOISE * value)
    value_tolerance = float(max(noise, min(variations, default=0), floor))
    return Neighborhood(x_tolerance, value_tolerance, smooth_scale, is_flat, has_kink)


def _measure_profile(evaluator: Evaluator, j: int) -> Profile:
    """Go from long steps to short ones, until the objective no longer changes."""
    (x, value), problem = evaluator.incumbent, evaluator.problem
    lower, upper = problem.lower[j], problem.upper[j]
    if evaluator.is_integer[j]:
        steps = 2.0 ** np.arange(math.floor(math.log2(upper - lower)), -1, -1)
    else:
        shortest = max(np.spacing(abs(x[j])), MIN_STEP * min(upper - lower, 1), 1e-300)
        first, last = (math.floor(math.log(s, STEP_RATIO)) for s in (upper - lower, shortest))
        steps = 0.7 * float(STEP_RATIO) ** np.arange(first, min(last, first - 1), -1)
    targets = x[j] + steps[:, None] * SIDES
    margin = 0.5 if evaluator.is_integer[j] else 0
    is_inside = (lower - margin < targets) & (targets < upper + margin)
    changes = np.full(targets.shape, np.nan)
    for start in range(0, len(steps), LEVELS_PER_BATCH):
        levels = slice(start, end := start + LEVELS_PER_BATCH)
        if not (mask := is_inside[levels]).any():
            continue
        points = x[None].repeat(np.count_nonzero(mask), axis=0)
        points[:, j] = targets[levels][mask]
        changes[levels][mask] = evaluator.evaluate_points(points).values - value
        if not (abs(changes[levels][-3:]) > 0).any():
            break
    return Profile(x[j], steps[:end][::-1], changes[:end][::-1])


def _find_saturation(steps: Array, changes: Array, noise: float) -> float:
    """Return the first step at which a steady rise levels off, as it does between two minima."""
    is_growing = (changes[1:] > 1.5 * changes[:-1]) & (changes[:-1] > 100 * noise)
    is_saturated = (
        is_growing[:-3] & is_growing[1:-2] & is_growing[2:-1] & (changes[4:] <= 1.5 * changes[3:-1])
    )
    return float(steps[3:-1][is_saturated].min(initial=np.inf))


def _search_section(evaluator: Evaluator, j: int, origin: float) -> None:
    """Search ever finer grids around the probe that improved on `origin`, one batch for each."""
    problem = evaluator.problem
    radius = (STEP_RATIO - 1) * abs(evaluator.incumbent.x[j] - origin)
    for _ in range(MAX_GRID_COUNT):
        best, value = evaluator.incumbent
        low, high = max(best[j] - radius, problem.lower[j]), min(best[j] + radius, problem.upper[j])
        if radius < np.spacing(abs(best[j])):
            return
        points, radius = best[None].repeat(GRID_SIZE, axis=0), (high - low) / (GRID_SIZE + 1)
        points[:, j] = np.arange(1, GRID_SIZE + 1) * radius + low
        if np.count_nonzero(evaluator.evaluate_points(points).ranks == value) > 1:
            return


def _try_zero(evaluator: Evaluator, j: int, resolution: float) -> bool:
    """Floats are dense around 0, so a search only ever approaches a minimum there.

    Return whether coordinate `j` of the incumbent is now 0.
    """
    point, problem = evaluator.incumbent.x.copy(), evaluator.problem
    if 0 < abs(point[j]) < RESOLUTION * resolution and problem.lower[j] <= 0 <= problem.upper[j]:
        point[j] = 0
        evaluator.evaluate_points(point[None])
    return bool(evaluator.incumbent.x[j] == 0)
