"""`success` does not depend on the objective's offset or scale, or on the width of the bounds."""

import math

import numpy as np
import pytest
from scipy.optimize import NonlinearConstraint, rosen

import detutor

BOUNDS = [(-5, 5)] * 2
METHODS = ["lshade-restarts", "rand1", "lshade", "pso", "cmaes"]


def evaluate_rastrigin(x):
    return np.sum(x * x + 10 - 10 * np.cos(2 * np.pi * x))


@pytest.mark.parametrize("method", METHODS)
def test_penalty_plateau_is_left_for_the_valid_region(method):
    result = detutor.minimize(
        lambda x: 1e6 if math.dist(x, (3, 3)) > 0.1 else (x - 3.05) @ (x - 3.05), BOUNDS, method
    )
    assert result.success and result.x == pytest.approx([3.05, 3.05], abs=1e-6)


@pytest.mark.parametrize("penalty", [1e6, 1e300, math.inf, math.nan])
def test_small_valid_region_is_found_in_wide_bounds(penalty):
    result = detutor.minimize(
        lambda x: penalty if abs(x - 2).max() > 1 else rosen(x - 1.2), [(-1e6, 1e6)] * 2
    )
    assert result.success and result.x == pytest.approx([2.2, 2.2], abs=1e-5)


@pytest.mark.parametrize("method", ["lshade-restarts", "best1"])
def test_minimum_on_the_edge_of_a_penalty_is_reached(method):
    result = detutor.minimize(lambda x: 1e6 if x.sum() < 2 else x @ x, BOUNDS, method)
    assert result.success and result.fun == pytest.approx(2, abs=1e-5)


@pytest.mark.parametrize("method", ["lshade-restarts", "rand1"])
def test_constant_objective_is_reported(method):
    result = detutor.minimize(lambda x: 1e6, [(0, 1)], method)
    assert not result.success and "constant at 1e+06 on 100%" in result.message


def test_flat_minimum_is_a_success():
    result = detutor.minimize(lambda x: max(x @ x - 1, 0), BOUNDS)
    assert result.success and result.fun == 0 and "same value" in result.message


@pytest.mark.slow
@pytest.mark.parametrize(("dimensions", "shift"), [(5, 0), (2, 123456.789)])
def test_wide_bounds_do_not_hide_the_global_minimum(dimensions, shift):
    result = detutor.minimize(lambda x: evaluate_rastrigin(x - shift), [(-1e9, 1e9)] * dimensions)
    assert result.success and result.fun < 1e-8


@pytest.mark.parametrize("method", METHODS[1:])
def test_single_run_in_wide_bounds_ends_at_a_local_minimum(method):
    result = detutor.minimize(evaluate_rastrigin, [(-1e9, 1e9)] * 2, method)
    gradient = 2 * result.x + 20 * np.pi * np.sin(2 * np.pi * result.x)
    assert result.success and abs(gradient).max() < 1e-3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("offset", "scale"), [(1e10, 1), (0, 1e-30), (-1e200, 1e190)])
def test_offset_and_scale_leave_only_rounding_error(method, offset, scale):
    result = detutor.minimize(lambda x: offset + scale * ((x - 1) @ (x - 1)), BOUNDS, method)
    assert result.success and result.x == pytest.approx([1, 1], abs=5e-3 if offset else 1e-7)


@pytest.mark.parametrize("method", ["lshade-restarts", "rand1"])
def test_variables_far_smaller_than_their_bounds_are_resolved(method):
    expected = np.array([3e-12, 4e5])
    result = detutor.minimize(lambda x: np.sum((x / expected - 1) ** 2), [(0, 1), (0, 1e9)], method)
    assert result.success and result.x / expected == pytest.approx([1, 1])


@pytest.mark.parametrize("objective", [rosen, lambda x: abs(x - 1).max()])
def test_premature_convergence_is_refined_to_the_minimum(objective):
    result = detutor.minimize(objective, [(-1.5, 5)] * 3, "best1", {"np": 5, "f": 0.3})
    assert result.success and result.fun < 1e-6


def test_noisy_objective_is_reported():
    rng = np.random.default_rng(0)
    result = detutor.minimize(lambda x: x @ x + rng.normal(0, 0.1), [(-5, 5)])
    assert not result.success and "different values at the same x" in result.message


def test_registered_optimizer_is_refined_within_the_limit():
    def sample_center(fitness, lower, upper):
        fitness((lower + upper) / 2)

    try:
        result = detutor.minimize(rosen, BOUNDS, detutor.register(sample_center))
    finally:
        del detutor.METHODS["sample_center"]
    assert not result.success and result.fun < 1e-10 and result.nfev <= 40_000


@pytest.mark.parametrize(
    ("objective", "args"),
    [
        (lambda x, a, b: (x[0] - a) ** 2 + (x[1] - b) ** 2, np.array([1, 2])),
        (lambda x, *center: np.sum((x - center) ** 2), range(1, 3)),
        (lambda x, center: np.sum((x - center) ** 2), np.array([1, 2])),
        (lambda x, a: np.sum((x - (a, 2)) ** 2), 1),
        (lambda x: np.sum((x - (1, 2)) ** 2), None),
    ],
)
def test_args_are_unpacked_as_the_objective_expects(objective, args):
    assert detutor.minimize(objective, BOUNDS, budget=400, args=args).x == pytest.approx([1, 2])


def test_vectorized_objective_may_fail_only_at_infeasible_points():
    def evaluate(x):
        if (x[0] < 0).any():
            raise ValueError("negative x[0]")
        return np.sqrt(x[0]) + x[1] ** 2

    def minimize_above(lower):
        constraint = NonlinearConstraint(lambda x: x[0], lower, np.inf)
        return detutor.minimize(evaluate, BOUNDS, constraints=constraint, vectorized=True)

    assert (result := minimize_above(1)).success and result.fun == pytest.approx(1)
    with pytest.raises(ValueError, match="negative"):
        minimize_above(-1)


@pytest.mark.parametrize("method", ["lshade-restarts", "rand1"])
@pytest.mark.parametrize("vectorized", [False, True])
def test_exception_carries_the_best_point(method, vectorized):
    values = []

    def evaluate(x):
        if len(values) >= 150:
            raise OSError("simulator crashed")
        values.extend(np.atleast_1d(value := rosen(x)))
        return value

    with pytest.raises(OSError, match="simulator crashed") as caught:
        detutor.minimize(evaluate, BOUNDS, method, vectorized=vectorized)
    result = caught.value.partial_result
    assert (result.fun, result.nfev, result.success) == (min(values), len(values), False)
    assert str(result.x.tolist()) in caught.value.__notes__[0]


def test_cmaes_runs_in_one_dimension():
    result = detutor.minimize(lambda x: (x[0] - 1) ** 2, [(-5, 5)], "cmaes")
    assert result.success and result.x == pytest.approx([1])
