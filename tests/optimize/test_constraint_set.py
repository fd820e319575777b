"""`minimize` solves constraints in any unit. SciPy's SLSQP is the independent reference."""

import math

import numpy as np
import pytest
from constrained_problems import CEC_2006
from scipy.optimize import LinearConstraint, NonlinearConstraint, minimize

import detutor
from detutor.optimize.quadratic import solve_quadratic_program

BOUNDS = [(-5, 5)] * 2


def evaluate_sphere(x):
    return x @ x


@pytest.mark.slow
@pytest.mark.parametrize("method", ["lshade-restarts", "best1", "cmaes"])
@pytest.mark.parametrize("target", [5e-5, 5e-25])
def test_tiny_equality_is_satisfied(method, target):
    constraint = LinearConstraint([[1, 1]], target, target)
    result = detutor.minimize(evaluate_sphere, BOUNDS, method, constraints=constraint)
    assert result.success and result.x / target == pytest.approx([0.5, 0.5], rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e20, 0), (1, 1e6)])
@pytest.mark.parametrize("is_equality", [True, False])
def test_scale_and_offset_of_a_constraint_do_not_matter(scale, offset, is_equality):
    limit = offset + 2 * scale
    circle = NonlinearConstraint(
        lambda x: offset + scale * (x @ x), limit if is_equality else -np.inf, limit
    )
    result = detutor.minimize(lambda x: 1e6 + x.sum(), BOUNDS, constraints=circle)
    assert result.success and result.x == pytest.approx([-1, -1], abs=1e-3)
    assert result.x @ result.x == pytest.approx(2, abs=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("volume", [3.3e-4, 1e-18, 2e9])
def test_cylinder_of_least_area_in_any_unit(volume):
    result = detutor.minimize(
        lambda x: 2 * math.pi * x[0] * (x[0] + x[1]),
        [(0, 1e4)] * 2,
        constraints=NonlinearConstraint(lambda x: math.pi * x[0] ** 2 * x[1], volume, volume),
    )
    radius = (volume / (2 * math.pi)) ** (1 / 3)
    assert result.success and result.x / radius == pytest.approx([1, 2], rel=1e-5)


def test_maximum_entropy_never_evaluates_a_logarithm_on_the_bound():
    result = detutor.minimize(
        lambda x: sum(p * math.log(p) for p in x),
        [(0, 1)] * 3,
        constraints=LinearConstraint([[1, 1, 1], [2, 2, 2]], [1, 2], [1, 2]),  # one is redundant
    )
    assert result.success and result.x == pytest.approx([1 / 3] * 3)


@pytest.mark.slow
def test_equality_with_an_integer_variable_and_a_kink():
    result = detutor.minimize(
        lambda x: abs(x[0] - 1.4) + abs(x[1] - 0.2) + 3 * abs(x[2]),
        [(-5, 5)] * 3,
        constraints=LinearConstraint([[0.1, 0.1, 0.1]], 0.25, 0.25),
        integrality=[True, False, False],
    )
    assert result.success and result.x == pytest.approx([2, 0.5, 0], abs=1e-5)


@pytest.mark.slow
def test_contradictory_equalities_are_reported_early():
    constraints = [LinearConstraint([[1, 1]], total, total) for total in (5e-5, 6e-5)]
    result = detutor.minimize(evaluate_sphere, BOUNDS, constraints=constraints)
    assert not result.success and "violates constraints[" in result.message
    assert 4e-6 < result.maxcv < 1.1e-5 and result.nfev < 20_000


@pytest.mark.slow
@pytest.mark.parametrize("name", ["g03", "g05", "g06", "g11", "g13", "g15", "g17"])
def test_cec_2006_problem_is_solved(name):
    problem = CEC_2006[name]
    constraints = problem.build_constraints()
    result = detutor.minimize(problem.objective, problem.bounds, constraints=constraints)
    assert result.success and result.maxcv < 1e-9
    assert result.fun == pytest.approx(problem.minimum, rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_convex_problem_in_random_units_matches_slsqp(seed):
    rng = np.random.default_rng(seed)
    center, normal = rng.normal(size=(2, 3))
    units = 10 ** rng.uniform(-9, 9, 6)

    def evaluate(x):
        return np.cosh(x - 2 * center).sum()

    def build_constraints(x_units, plane_unit, ball_unit):
        return [
            NonlinearConstraint(lambda x: plane_unit * (normal @ (x / x_units) - 0.1), 0, 0),
            NonlinearConstraint(lambda x: ball_unit * (np.sum((x / x_units) ** 2) - 1), -np.inf, 0),
        ]

    expected = minimize(evaluate, [0, 0, 0], constraints=build_constraints(1, 1, 1), tol=1e-13)
    result = detutor.minimize(
        lambda x: units[5] * evaluate(x / units[:3]),
        np.outer(units[:3], [-30, 50]),
        constraints=build_constraints(units[:3], units[3], units[4]),
    )
    assert result.success and result.x / units[:3] == pytest.approx(expected.x, abs=1e-5)


def test_quadratic_program_satisfies_the_kkt_conditions():
    rng = np.random.default_rng(0)
    is_equality = np.arange(9) < 2
    for _ in range(30):
        root, normals = rng.normal(size=(5, 5)), rng.normal(size=(9, 5))
        gradient, feasible = rng.normal(size=(2, 5))
        limits = normals @ feasible - np.where(is_equality, 0, rng.random(9))
        step, multipliers = solve_quadratic_program(root, gradient, normals, limits, is_equality)
        slack = normals @ step - limits
        stationary = root @ root.T @ (multipliers @ normals - gradient)
        assert step == pytest.approx(stationary, abs=1e-6)
        assert slack.min() > -1e-9 and abs(slack[is_equality]).max() < 1e-9
        assert multipliers[~is_equality].min() >= 0 and abs(multipliers * slack).max() < 1e-6


def test_exception_from_a_constraint_carries_the_best_point():
    weights = [1.0] * 100
    constraint = NonlinearConstraint(lambda x: weights.pop() * x[0], 1, 5)
    with pytest.raises(IndexError) as caught:
        detutor.minimize(evaluate_sphere, BOUNDS, constraints=constraint)
    result = caught.value.partial_result
    assert result.nfev == 100 and result.x[0] >= 1 and result.fun == evaluate_sphere(result.x)
