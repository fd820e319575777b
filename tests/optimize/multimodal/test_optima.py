"""`find_optima` on functions whose minima are known in closed form."""

import itertools
import math
import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import detutor

BOUNDS = [(-6, 6)] * 2
MINIMA = detutor.problem("himmelblau").optima
CORNERS = np.array(list(itertools.product((-1, 1), repeat=2)))


def himmelblau(x):
    return (x[0] ** 2 + x[1] - 11) ** 2 + (x[0] + x[1] ** 2 - 7) ** 2


def assert_same_points(points, expected, tolerance=1e-4):
    assert len(points) == len(expected)
    assert cdist(expected, points).min(axis=1).max() < tolerance


@pytest.mark.parametrize("seed", range(4))
def test_find_optima_finds_generated_wells_in_any_units(seed):
    rng, dimensions = np.random.default_rng(seed), seed + 1
    centers = rng.permuted(np.tile(np.linspace(-0.8, 0.8, 4), (dimensions, 1)), axis=1).T
    depths, unit = np.sort(rng.uniform(0, 0.05, 4)), 10 ** rng.uniform(-8, 8)
    scale = 10 ** rng.uniform(-6, 6, dimensions)
    origin = scale * rng.uniform(-10, 10, dimensions)

    def wells(x):
        squares = (((x.T - origin) / scale)[:, None] - centers) ** 2
        return unit * (100 + squares.sum(axis=2) + depths).min(axis=1)

    bounds = np.column_stack([origin - scale, origin + scale])
    result = detutor.find_optima(wells, bounds, 1000 * dimensions, seed, vectorized=True)
    assert (result.x - origin) / scale == pytest.approx(centers, abs=1e-4)
    assert result.is_global.tolist() == [True, False, False, False]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fun", "bounds", "expected"),
    [
        (himmelblau, [(-1000, 1000)] * 2, MINIMA),
        (lambda x: -x @ x, [(-1, 1)] * 2, CORNERS),
        (lambda x: x[0] ** 2 - x[1] ** 2, BOUNDS, [(0, -6), (0, 6)]),
        (lambda x: x[0] ** 3, [(-1, 1)], [(-1,)]),
        (lambda x: sum(abs(x * x - 1)), BOUNDS, CORNERS),
        (lambda x: abs(x[0] ** 2 + x[1] - 11) + abs(x[0] + x[1] ** 2 - 7), BOUNDS, MINIMA),
        (lambda x: math.nan if x[0] < 0 else himmelblau(x), BOUNDS, MINIMA[[0, 3]]),
        (lambda x: math.nan if x @ x > 2 else x[0] + x[1], [(-2, 2)] * 2, [(-1, -1)]),
        (lambda x: min(himmelblau(x), 10), BOUNDS, MINIMA),
        (lambda x: (x[0] ** 2 - x[1]) ** 2, [(-3, 3), (4, 4)], [(-2, 4), (2, 4)]),
    ],
    ids=[
        "wide",
        "corners",
        "saddle",
        "inflection",
        "kinks",
        "ridges",
        "nan",
        "nan-edge",
        "plateau",
        "fixed",
    ],
)
def test_find_optima_returns_exactly_the_local_minima(fun, bounds, expected):
    result = detutor.find_optima(fun, bounds, budget=8000)
    assert_same_points(result.x, expected)
    assert result.fun.tolist() == sorted(map(fun, result.x))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fun", "values"),
    [
        (lambda x: 1.0, [1]),
        (lambda x: max(himmelblau(x), 5), [5] * 4),
        (lambda x: sum(np.round(x) ** 2), [0]),
        (lambda x: (x[0] ** 2 - 1) ** 2, [0, 0]),
        (lambda x: (x @ x - 4) ** 2, [0]),
    ],
    ids=["constant", "flat-minima", "steps", "lines", "ring"],
)
def test_connected_set_of_minima_counts_once(fun, values):
    assert detutor.find_optima(fun, BOUNDS, budget=5000).fun == pytest.approx(values)


@pytest.mark.parametrize("budget", [1, 7, 60, 333])
def test_find_optima_respects_budget_and_bounds(budget):
    points = []
    result = detutor.find_optima(lambda x: points.append(x) or himmelblau(x), BOUNDS, budget)
    assert len(points) == result.nfev <= budget and np.abs(points).max() <= 6
    assert result.x.shape == (len(result.fun), 2) and (result.fun < 1e-9).all()


def test_find_optima_stops_without_budget_and_is_reproducible():
    result = pickle.loads(pickle.dumps(detutor.find_optima(himmelblau, BOUNDS)))
    assert_same_points(result.x, MINIMA)
    assert result.nfev < 10_000
    assert np.array_equal(result.x, detutor.find_optima(himmelblau, BOUNDS, vectorized=True).x)


def test_interrupt_returns_minima_found_so_far():
    counter = itertools.count()

    def interrupt_later(x):
        if next(counter) == 1000:
            raise KeyboardInterrupt
        return himmelblau(x)

    result = detutor.find_optima(interrupt_later, BOUNDS, budget=5000)
    assert len(result.x) == 4 and result.message.startswith("Interrupted.")


def test_find_optima_accepts_named_real_variables():
    bounds = {"rate": detutor.Real(1e-6, 1, log=True)}
    result = detutor.find_optima(lambda x: math.cos(math.pi * math.log10(x["rate"])), bounds, 500)
    assert sorted(x["rate"] for x in result.x) == pytest.approx([1e-5, 1e-3, 0.1], rel=1e-4)


def test_frame_keeps_the_values_beside_a_variable_named_fun():
    frame = detutor.find_optima(lambda p: (p["fun"] - 1) ** 2 + 3, {"fun": (-2, 2)}, 200).to_frame()
    assert frame.loc[0, ["fun", "objective_fun"]].tolist() == pytest.approx([1, 3])


def test_noisy_objective_gives_no_minimum():
    rng = np.random.default_rng(0)
    result = detutor.find_optima(lambda x: x @ x + rng.random(), BOUNDS, budget=1000)
    assert result.x.shape == (0, 2) and "different values at the same x" in result.message


@pytest.mark.parametrize(
    ("fun", "bounds", "budget", "message"),
    [
        (lambda x: math.nan, BOUNDS, 100, "NaN or infinite at all 100 points"),
        (himmelblau, BOUNDS, 0, "budget must be an integer"),
        (lambda x: 0, {"count": detutor.Integer(1, 5)}, 100, "expected real ones"),
    ],
)
def test_find_optima_rejects_invalid_arguments(fun, bounds, budget, message):
    with pytest.raises(detutor.InputError, match=message):
        detutor.find_optima(fun, bounds, budget)
