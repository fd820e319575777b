"""Takes a point to the nearest local minimum, and verifies that it is one."""

from typing import NamedTuple

import numpy as np

from detutor.optimize.evaluator import Candidate, Evaluator
from detutor.optimize.probes import Neighborhood, probe_coordinates
from detutor.optimize.sqp import SQP
from detutor.optimizers.de_variants.restarts import MAX_MATRIX_DIMENSIONS
from detutor.problems.problem import Array

MAX_PASS_COUNT = 6
MAX_RIDGE_DIMENSIONS = 50  # CMA-ES needs evaluations in proportion to their square
RIDGE_POPULATION_SIZE = 24
MAX_RIDGE_DISTANCE = 1e12  # in units of the x tolerance; beyond it, CMA-ES has diverged


class Refinement(NamedTuple):
    candidate: Candidate
    neighborhood: Neighborhood | None = None  # None for an infeasible or non-finite point
    is_verified: bool = False  # a complete pass gained nothing significant
    is_noisy: bool = False  # the objective gave two different values at the point


def run_sqp(
    evaluator: Evaluator,
    x: Array,
    max_scale: Array | float = np.inf,
    base_iteration_count: int = 60,
) -> bool:
    """Run SQP from `x`, if the problem is small enough. Return whether it converged."""
    variable_count = int(evaluator.is_continuous.sum())
    if not 0 < variable_count <= MAX_MATRIX_DIMENSIONS:
        return False
    return SQP(evaluator, x, max_scale).run(base_iteration_count + 5 * variable_count)


def refine_incumbent(
    evaluator: Evaluator, rng: np.random.Generator | None = None, is_stationary: bool = False
) -> Refinement:
    """Alternate SQP and coordinate probes until neither improves the evaluator's incumbent.

    Parameters
    ----------
    evaluator : Evaluator
    rng : Generator, optional
        If given, a ridge of a non-smooth problem, on which both can stall, is followed by CMA-ES.
    is_stationary : bool
        Whether a gradient method has already converged there, so that the first SQP is skipped.

    Returns
    -------
    Refinement
    """
    neighborhood = None
    for _ in range(MAX_PASS_COUNT):
        start = evaluator.incumbent
        scale = neighborhood.smooth_scale if neighborhood else np.inf
        if neighborhood or not is_stationary:
            is_stationary = run_sqp(evaluator, start.x, scale)
        if not evaluator.is_valid(evaluator.incumbent.rank):
            return Refinement(evaluator.incumbent)
        neighborhood = probe_coordinates(evaluator)
        if rng and (neighborhood.has_kink or (evaluator.constraints and not is_stationary)):
            _follow_ridge(evaluator, neighborhood, rng)
        end = evaluator.incumbent
        [repeated] = evaluator.evaluate_points(end.x[None]).values
        if abs(repeated - end.rank) > 10 * neighborhood.value_tolerance:
            return Refinement(end, neighborhood, is_noisy=True)
        if neighborhood.is_negligible(end, start):
            return Refinement(end, neighborhood, is_verified=True)
    return Refinement(evaluator.incumbent, neighborhood)


def _follow_ridge(
    evaluator: Evaluator, neighborhood: Neighborhood, rng: np.random.Generator
) -> None:
    from detutor.optimizers.baselines.lazy_cma import LazyCMA  # slow to import

    is_free, problem, origin = evaluator.is_continuous, evaluator.problem, evaluator.incumbent.x
    if not 2 <= (variable_count := int(is_free.sum())) <= MAX_RIDGE_DIMENSIONS:
        return
    unit = neighborhood.x_tolerance[is_free]
    lower, upper = problem.lower[is_free], problem.upper[is_free]
    strategy = LazyCMA(
        np.zeros(variable_count),
        1e3,
        seed=int(rng.integers(2**31)),
        population_size=RIDGE_POPULATION_SIZE,
    )
    for _ in range(50 + 30 * variable_count):
        samples = np.array([strategy.ask() for _ in range(strategy.population_size)])
        targets = origin[is_free] + unit * samples
        if not abs(samples).max() < MAX_RIDGE_DISTANCE:
            return
        points = np.tile(origin, (len(samples), 1))
        reflected = 2 * np.clip(targets, lower, upper) - targets
        points[:, is_free] = np.clip(reflected, lower, upper)
        ranks = evaluator.evaluate_points(points).ranks
        strategy.tell(list(zip(samples, ranks.argsort().argsort().astype(float), strict=True)))
        best, _, third = np.sort(ranks)[:3]
        is_level = third - best <= 4 * np.spacing(abs(best))
        if is_level or np.ptp(samples, axis=0).max() < 1e-3:
            return
