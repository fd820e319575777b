"""`minimize_multiobjective` on functions as users write them."""

from itertools import count

import moocore
import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

import detutor
from detutor import minimize_multiobjective
from detutor.optimize import front_archive

pytestmark = pytest.mark.slow  # they compile each method

BOUNDS = [(-3, 3)] * 3
METHODS = ["gde3-adaptive", "gde3", "moead", "nsga2", "weighted-sums"]


def compute_distances(x):
    """The front is sqrt(f1) + sqrt(f2) = 1. It works for one point or for columns."""
    rest = x[1] * x[1] + x[2] * x[2]
    return np.array([x[0] * x[0] + rest, (x[0] - 1) * (x[0] - 1) + rest])


def measure_error(objectives):
    return np.median(np.sqrt(objectives).sum(axis=1)) - 1


@pytest.mark.parametrize("budget", [1, 2, 5, 37, 101, 3000])
def test_front_is_the_best_of_exactly_budget_evaluations(budget):
    vectors = []

    def fun(x):
        vectors.append(compute_distances(x))
        return tuple(vectors[-1])

    front = minimize_multiobjective(fun, BOUNDS, budget=budget)
    expected = sorted(moocore.filter_dominated(np.array(vectors)).tolist())
    assert front.nfev == len(vectors) == budget and front.success
    assert len(front.fun) == min(len(expected), 100)
    assert front.fun.tolist() == [row for row in expected if row in front.fun.tolist()]
    assert front.fun[[0, -1]].tolist() == [expected[0], expected[-1]]
    assert np.array_equal(front.fun.T, compute_distances(front.x.T))


@pytest.mark.parametrize("method", METHODS[:4])
@pytest.mark.parametrize("objective_count", [2, 3])
def test_units_of_the_objectives_do_not_change_the_points(method, objective_count):
    def solve(units):
        return minimize_multiobjective(
            lambda x: ([*compute_distances(x), abs(x[1] - 1)] * units)[:objective_count],
            BOUNDS,
            method,
            budget=1500,
        )

    assert np.array_equal(solve(np.ones(3)).x, solve(np.array([2.0**200, 2.0**-200, 2.0**40])).x)


@pytest.mark.parametrize("method", METHODS)
def test_vectorized_call_gets_whole_generations_and_the_same_result(method):
    sizes, parameters = (
        [],
        {"np": 30}
        | ({} if "gde3" in method or method == "nsga2" else {"updating": "generational"}),
    )

    def fun(x):
        sizes.append(x.shape[1])
        return compute_distances(x)

    front = minimize_multiobjective(fun, BOUNDS, method, {"np": 30}, 301, vectorized=True)
    expected = minimize_multiobjective(compute_distances, BOUNDS, method, parameters, 301)
    assert sizes == [1] + [30] * 10 and np.array_equal(front.x, expected.x)


@pytest.mark.parametrize("method", METHODS[:4])
@pytest.mark.parametrize("failure", [np.nan, (np.nan, -9), (-np.inf, 0), (np.inf, -9)])
def test_points_that_are_not_finite_never_enter_the_front(method, failure):
    front = minimize_multiobjective(
        lambda x: compute_distances(x) if -1 < x[0] < 0.5 else failure, BOUNDS, method, budget=4000
    )
    assert np.isfinite(front.fun).all() and 0.45 < front.x[:, 0].max() < 0.5
    assert measure_error(front.fun) < 0.03


@pytest.mark.parametrize("vectorized", [False, True])
def test_constraints_and_integers_hold_on_the_front(vectorized):
    constraints = [
        NonlinearConstraint(lambda x: x[0] ** 2, 0.04, np.inf),
        LinearConstraint([[1, 0, -1]], 0, 0),
        Bounds([-3, 0.5, -3], [3, 3, 3]),
    ]
    front = minimize_multiobjective(
        compute_distances,
        BOUNDS,
        budget=1500,
        constraints=constraints,
        integrality=[False, True, False],
        vectorized=vectorized,
    )
    assert (front.x[:, 1] == 1).all() and front.x[:, 0] == pytest.approx(front.x[:, 2])
    assert front.x[[0, -1], 0] == pytest.approx([0.2, 0.5], abs=0.01) and front.x.min() >= 0.2


def test_small_feasible_region_is_found_although_fun_raises_outside_it():
    def fun(x):
        if x @ x > 1e-4:
            raise ValueError("math domain error")
        return x

    ball = NonlinearConstraint(lambda x: x @ x, 0, 1e-4)
    front = minimize_multiobjective(fun, BOUNDS, budget=6000, constraints=ball)
    assert front.fun.shape == (100, 3) and np.median(np.linalg.norm(front.fun, axis=1)) > 0.009


def test_infeasible_problem_gives_an_empty_front():
    constraint = LinearConstraint([[1, 0, 0]], 5, np.inf)
    front = minimize_multiobjective(compute_distances, BOUNDS, budget=900, constraints=constraint)
    assert front.x.shape == (0, 3) and front.fun.shape == (0, 2) and not front.success
    assert "lowest total violation was 2." in front.message and front.to_frame().empty


def test_six_objectives_approach_their_front():
    def fun(x):
        return (1 + x[6:] @ x[6:]) * x[:6] / np.linalg.norm(x[:6])

    front = minimize_multiobjective(fun, [(1e-9, 1)] * 6 + [(-1, 2)] * 5, budget=8000)
    assert front.fun.shape == (100, 6) and np.median(np.linalg.norm(front.fun, axis=1)) < 1.05
    assert front.fun.max(axis=0).min() > 0.9


def test_long_run_thins_its_archive(monkeypatch):
    monkeypatch.setattr(front_archive, "MAX_ARCHIVE_SIZE", 200)
    monkeypatch.setattr(front_archive, "THINNED_SIZE", 50)
    front = minimize_multiobjective(
        lambda x: (x[0], 1 - x[0]), [(0, 1)], budget=2000, max_points=11
    )
    assert front.x[:, 0] == pytest.approx(np.linspace(0, 1, 11), abs=0.1)


@pytest.mark.parametrize("error", [KeyboardInterrupt, KeyError])
def test_exception_keeps_the_front_so_far(error):
    calls = count()

    def fun(x):
        if next(calls) == 250:
            raise error
        return compute_distances(x)

    try:
        front = minimize_multiobjective(fun, BOUNDS)
    except KeyError as raised:
        front = raised.partial_result
    assert front.nfev == 250 and len(front.x) and not front.success


def test_callback_sees_each_generation_and_can_stop():
    def stop_at_third(intermediate_result):
        return intermediate_result.nit == 3

    front = minimize_multiobjective(compute_distances, BOUNDS, callback=stop_at_third)
    assert front.nfev == 401 and front.message == "The callback asked to stop."


def test_checkpoint_resumes_without_repeating_evaluations(tmp_path):
    options = {"parameters": {"np": 10}, "budget": 300, "checkpoint": tmp_path / "run.checkpoint"}
    stopped = minimize_multiobjective(compute_distances, BOUNDS, callback=lambda x: True, **options)
    resumed = minimize_multiobjective(compute_distances, BOUNDS, **options)
    expected = minimize_multiobjective(compute_distances, BOUNDS, **options | {"checkpoint": None})
    assert stopped.nfev == 11 and np.array_equal(resumed.x, expected.x)


def test_named_variables_are_columns_of_the_frame():
    front = minimize_multiobjective(
        lambda v: (v["f1"] + v["width"], -v["width"]), {"f1": (0, 1), "width": (0, 2)}, budget=200
    )
    assert list(front.to_frame()) == ["objective_f1", "objective_f2", "f1", "width"]


@pytest.mark.parametrize("objective_count", [2, 3, 5])
def test_front_has_a_frame_and_a_plot(objective_count):
    front = minimize_multiobjective(lambda x: x / x.sum(), [(1, 2)] * objective_count, budget=30)
    assert np.array_equal(front.to_frame(), np.hstack([front.fun, front.x]))
    assert (
        f"{len(front.x)} non-dominated points"
        in front.plot().get_title("left") + front.plot().get_title()
    )


@pytest.mark.parametrize(
    ("fun", "options", "message"),
    [
        (lambda x: x[: 2 + (x[0] > 2)], {}, "the number of objectives changed"),
        (lambda x: x[: 2 + (x.shape[1] > 1)], {"vectorized": True}, "3 objectives after 2"),
        (lambda x: x @ x, {}, "For one, use detutor.minimize"),
        (lambda x: None, {}, "fun returned None"),
        (lambda x: (1j, 2), {}, "expected real numbers"),
        (lambda x: np.eye(2), {}, r"the shape \(2, 2\)"),
        (lambda x: x.T, {"vectorized": True}, r"shape \(objectives, points\)"),
        (lambda x: (np.nan, 1), {}, "NaN or infinite at all 300 points"),
        (lambda x: np.nan, {}, "NaN or infinite at all 300 points"),
        (compute_distances, {"max_points": 0}, "max_points"),
    ],
)
def test_invalid_function_gets_a_clear_error(fun, options, message):
    with pytest.raises(detutor.InputError, match=message):
        minimize_multiobjective(fun, BOUNDS, budget=300, **options)


def test_knapsack_front_nearly_equals_that_of_all_subsets():
    weights, *values = np.random.default_rng(5).integers(1, 50, (3, 17))
    subsets = np.arange(2**17) >> np.arange(17)[:, None] & 1
    exact = -(values @ subsets[:, weights @ subsets <= 200]).T
    front = minimize_multiobjective(
        lambda x: -(values @ x),
        [(0, 1)] * 17,
        budget=8000,
        integrality=True,
        constraints=LinearConstraint([weights], 0, 200),
    )
    assert front.hypervolume([0, 0]) > 0.99 * moocore.hypervolume(exact, [0, 0])
