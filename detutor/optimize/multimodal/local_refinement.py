"""The refinement of `minimize`, confined to the neighborhood of one minimum."""

from dataclasses import replace

import numpy as np

from detutor.optimize.evaluator import Candidate, Evaluator
from detutor.optimize.multimodal.descent import EndPoint
from detutor.optimize.multimodal.space import SearchSpace
from detutor.optimize.refinement import refine_incumbent

MAX_STALLED_EVALUATIONS_PER_DIMENSION = 500


class _EarlyTermination(Exception):
    """The refinement has stalled at a minimum, or has reached the narrowed bounds."""


def refine_locally(
    space: SearchSpace, point: EndPoint, radius: float, rng: np.random.Generator | None
) -> tuple[EndPoint, bool] | None:
    """Refine `point` within narrowed bounds, since the refinement takes any lower point in them.

    Parameters
    ----------
    space : SearchSpace
    point : EndPoint
    radius : float
        Of the narrowed bounds, relative to the scale of x.
    rng : Generator or None
        As in `refine_incumbent`.

    Returns
    -------
    (EndPoint, bool) or None
        The new point, and whether it is a local minimum. None at a pole, or if there is noise.
    """
    radii, tolerance = radius * space.compute_scale(point.x), point.value_tolerance
    last_gain_value, last_gain_count = point.value, 0

    def has_left_neighborhood() -> bool:
        x, value = evaluator.incumbent
        is_far = (abs(x[space.is_free] - point.x) >= 0.5 * radii).any()
        return bool(is_far and value < point.value - 4 * tolerance)

    def check_progress() -> None:
        nonlocal last_gain_value, last_gain_count
        if evaluator.incumbent.rank < last_gain_value - point.value_tolerance:
            last_gain_value, last_gain_count = evaluator.incumbent.rank, evaluator.evaluation_count
        stalled_count = evaluator.evaluation_count - last_gain_count
        if (
            stalled_count > MAX_STALLED_EVALUATIONS_PER_DIMENSION * space.dimensions
            or has_left_neighborhood()
        ):
            raise _EarlyTermination

    evaluator = Evaluator(space.runner, None, check_progress)
    lower, upper = (
        space.insert_fixed_variables((point.x + offset).clip(space.lower, space.upper))
        for offset in (-radii, radii)
    )
    evaluator.problem = replace(space.problem, lower=lower, upper=upper)
    evaluator.incumbent = Candidate(space.insert_fixed_variables(point.x), point.value)
    try:
        _, neighborhood, is_verified, is_noisy = refine_incumbent(evaluator, rng)
        if neighborhood is None or is_noisy:
            return None
        tolerance = max(tolerance, neighborhood.value_tolerance)
    except _EarlyTermination:
        is_verified = True
    x, value = evaluator.incumbent.x[space.is_free], evaluator.incumbent.rank
    if value == -np.inf:
        return None
    refined = point._replace(x=x, value=value, value_tolerance=tolerance)
    return refined, is_verified and not has_left_neighborhood()
