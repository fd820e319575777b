"""`minimize`, as a user of SciPy's `differential_evolution` calls it."""

import math

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, rosen

import detutor

BOUNDS = [(-5, 5)] * 2


def evaluate_sphere(x):
    return x @ x


def test_minimize_solves_rosenbrock_with_defaults():
    calls = []
    result = detutor.minimize(lambda x: calls.append(1) or rosen(x), [(-5, 5)] * 10)
    assert result.fun < 1e-10 and result.success and result.message.startswith("Converged")
    assert (
        result.nfev == len(calls) < 200_000 and 0 < result.nit < result.nfev and result.maxcv == 0
    )


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_minimize_terminates_independently_of_objective_scale(scale):
    def evaluate_rastrigin(x):
        return scale * np.sum((x - 1) ** 2 + 10 - 10 * np.cos(2 * np.pi * x))

    result = detutor.minimize(evaluate_rastrigin, BOUNDS)
    assert result.success and result.x == pytest.approx([1, 1], abs=1e-6)


def test_minimize_spends_exact_budget_and_reports_convergence():
    short, long = (detutor.minimize(rosen, BOUNDS, budget=budget) for budget in (60, 9001))
    assert (short.nfev, short.success, long.nfev, long.success) == (60, False, 9001, True)
    assert "budget of 60 evaluations" in short.message and "not converged" in repr(short)


def test_minimize_stops_at_evaluation_limit():
    result = detutor.minimize(evaluate_sphere, BOUNDS, "random", {"np": 500})
    assert (result.nfev, result.success) == (40_000, False) and "limit of 40,000" in result.message


@pytest.mark.parametrize("method", ["best1bin", "DE/rand/1/exp", "shade", "lshade", "cmaes"])
def test_minimize_stops_when_population_converges(method):
    result = detutor.minimize(evaluate_sphere, BOUNDS, method)
    assert result.success and result.fun < 1e-12 and result.nfev < 20_000


def test_minimize_applies_args_x0_and_integrality():
    recorded = []

    def fun(x, a, b):
        recorded.append(x)
        return (x[0] - a) ** 2 + (x[1] - b) ** 2

    bounds = Bounds([-3.5, -5], [5, 5])
    result = detutor.minimize(fun, bounds, args=(-9, 1.3), x0=[2, 2.5], integrality=[True, False])
    assert recorded[0].tolist() == [2, 2.5] and {x[0] for x in recorded} == set(range(-3, 6))
    assert result.x == pytest.approx([-3, 1.3]) and result.success


@pytest.mark.slow
@pytest.mark.parametrize(
    "constraints",
    [
        LinearConstraint([[1, 1]], 2, np.inf),
        LinearConstraint(sparse.csr_array([[1.0, 1.0]]), 2, 7),
        NonlinearConstraint(lambda x: [x[0] * x[1], x[0]], [1, 0], np.inf),
        [Bounds([1, -5], [5, 5]), NonlinearConstraint(lambda x: -x[1], -np.inf, -1)],
    ],
)
def test_minimize_accepts_scipy_constraints(constraints):
    result = detutor.minimize(evaluate_sphere, BOUNDS, constraints=constraints)
    assert result.fun == pytest.approx(2, abs=1e-6) and result.maxcv == 0 and result.success


def test_minimize_satisfies_equality_within_tolerance():
    result = detutor.minimize(evaluate_sphere, BOUNDS, constraints=NonlinearConstraint(sum, 2, 2))
    assert result.fun == pytest.approx(2, abs=1e-3) and result.maxcv <= 1e-4 and result.success


def test_minimize_reports_infeasible_constraints():
    result = detutor.minimize(
        evaluate_sphere, BOUNDS, budget=3000, constraints=LinearConstraint([1, 1], 13)
    )
    assert (
        not result.success and result.maxcv == pytest.approx(3) and "constraints" in result.message
    )


def test_minimize_ignores_objective_errors_at_infeasible_points():
    constraint = NonlinearConstraint(lambda x: x[0], 1, np.inf)
    result = detutor.minimize(lambda x: math.sqrt(x[0]) + x[1] ** 2, BOUNDS, constraints=constraint)
    assert result.fun == pytest.approx(1)


def test_minimize_accepts_both_callback_signatures():
    recorded = []

    def record_result(intermediate_result):
        recorded.append(intermediate_result.fun)
        if len(recorded) == 5:
            raise StopIteration

    result = detutor.minimize(evaluate_sphere, BOUNDS, "rand1", {"np": 10}, callback=record_result)
    assert (result.nit, result.nfev, result.success, result.fun) == (5, 60, False, recorded[-1])
    legacy_result = detutor.minimize(
        evaluate_sphere, BOUNDS, callback=lambda xk, convergence: evaluate_sphere(xk) < 1e-3
    )
    assert (
        legacy_result.fun < 1e-3
        and legacy_result.nfev < 300
        and "callback" in legacy_result.message
    )


@pytest.mark.parametrize("method", ["lshade-restarts", "rand1", "nelder-mead"])
@pytest.mark.parametrize("budget", [None, 5000])
def test_minimize_returns_best_point_on_keyboard_interrupt(method, budget):
    values = []

    def evaluate_until_interrupt(x):
        if len(values) == 150:
            raise KeyboardInterrupt
        values.append(rosen(x))
        return values[-1]

    result = detutor.minimize(evaluate_until_interrupt, BOUNDS, method, budget=budget)
    assert (result.fun, result.nfev, result.success) == (min(values), 150, False)
    assert rosen(result.x) == result.fun and "Interrupted" in result.message


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"fun": lambda x: complex(x[0], 1)}, "complex"),
        ({"fun": lambda x: np.emath.sqrt(x[0])}, "complex"),
        ({"fun": lambda x: np.array([1j])}, "complex"),
        ({"x0": [9, 0]}, "x0 is .* within the bounds"),
        ({"x0": [1]}, "x0 is .* one value per variable"),
        ({"integrality": [1, 0, 1]}, "integrality"),
        ({"bounds": [(0.2, 0.8)], "integrality": True}, "no integer"),
        ({"constraints": {"type": "ineq", "fun": sum}}, "NonlinearConstraint"),
        ({"constraints": LinearConstraint([[1, 1, 1]], 0, 1)}, "3 columns"),
        ({"callback": 3}, "callback"),
        ({"fun": np.sum, "vectorized": True}, "each column"),
        ({"fun": lambda x: x[0] * 1j, "vectorized": True}, "complex128"),
    ],
)
def test_minimize_rejects_invalid_scipy_arguments(arguments, expected_message):
    with pytest.raises(detutor.InputError, match=expected_message):
        detutor.minimize(**{"fun": evaluate_sphere, "bounds": BOUNDS, **arguments})


@pytest.mark.parametrize(
    ("method", "parameters", "min_batch_size"),
    [
        ("lshade-restarts", {}, 4),
        ("jade", {"boundary": "resample"}, 50),
        ("best1-jde", {"updating": "generational"}, 20),
        ("rand2-jitter", {"updating": "generational", "crossover": "exp"}, 20),
        ("cmaes", {}, 5),
        ("rand1", {"updating": "immediate"}, 1),
        ("pso", {}, 1),
    ],
)
@pytest.mark.parametrize("budget", [None, 1234])
@pytest.mark.slow
def test_vectorized_minimize_evaluates_same_points_in_fewer_calls(
    method, parameters, min_batch_size, budget
):
    def evaluate_valley(x):
        return (x[0] - 1) * (x[0] - 1) + 9 * abs(x[1] - x[0]) + abs(x[2] - 0.3)

    def run_minimize(vectorized):
        calls = []
        result = detutor.minimize(
            lambda x: calls.append(x.reshape(3, -1).T.copy()) or evaluate_valley(x),
            [(-5, 5)] * 3,
            method,
            parameters,
            budget,
            integrality=[0, 0, 1],
            constraints=NonlinearConstraint(lambda x: x[0] + x[1], -np.inf, 8),
            vectorized=vectorized,
        )
        return calls, result

    (single_calls, scalar_result), (batches, result) = run_minimize(False), run_minimize(True)
    assert np.array_equal(np.vstack(single_calls), np.vstack(batches))
    assert (result.fun, result.nfev) == (
        scalar_result.fun,
        len(single_calls),
    ) and result.nfev >= min_batch_size * len(batches)


def test_vectorized_classic_de_uses_generational_updating():
    shapes = []
    fun = lambda x: shapes.append(x.shape) or rosen(x)  # noqa: E731
    detutor.minimize(fun, BOUNDS, "rand1", {"np": 10}, budget=35, vectorized=True)
    assert shapes == [(2, 10)] * 3 + [(2, 5)]
