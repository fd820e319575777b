"""BFGS with its line search and finite differences, against problems with known minima."""

import numpy as np
import pytest
from scipy import optimize, stats

import detutor
from detutor.optimizers.local_search.bfgs import create_bfgs
from detutor.optimizers.local_search.finite_differences import FiniteDifferences
from detutor.optimizers.search import create_search
from detutor.rng.stream import create_stream

BUDGET = 5000


def run_bfgs(fun, x, bounds, is_central=True, pause_interval=BUDGET, deadline=BUDGET):
    """Return the finished search, and the points that it evaluated."""
    points = []
    problem = detutor.function(lambda x: points.append(x) or fun(x), bounds)
    lower, upper = problem.lower, problem.upper
    search = create_search(problem, problem.build_objective(), BUDGET, create_stream(0), 0.0)
    step = (upper - lower) / 100
    differences = FiniteDifferences(
        is_central, np.flatnonzero(step), step, upper - lower, lower, upper
    )
    bfgs = create_bfgs(np.array([x], float), np.array([fun(x)], float), step, differences, deadline)
    while not bfgs.is_done:
        assert search.pause_at[0] < BUDGET
        search.pause_at[0] = min(search.pause_at[0] + pause_interval, BUDGET)
        bfgs.advance(search)
    return bfgs, np.array(points)


@pytest.mark.parametrize("is_central", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_bfgs_matches_bounded_least_squares(seed, is_central):
    rng = np.random.default_rng(seed)
    matrix = np.logspace(0, 1.5, 6)[:, None] * stats.ortho_group.rvs(6, random_state=seed)
    target = matrix @ rng.uniform(-2, 2, 6)
    expected = optimize.lsq_linear(matrix, target, (-1, 1), method="bvls")
    bfgs, points = run_bfgs(
        lambda x: ((matrix @ x - target) ** 2).sum() / 2, np.zeros(6), [(-1, 1)] * 6, is_central
    )
    assert bfgs.fitness[0] == pytest.approx(expected.cost, rel=1e-6)
    assert (abs(points) <= 1).all()


def test_bfgs_is_independent_of_pauses():
    arguments = optimize.rosen, np.array([-1.2, 1, 0]), [(-5, 5)] * 3
    bfgs, points = run_bfgs(*arguments)
    assert bfgs.fitness[0] < 1e-14
    assert np.array_equal(run_bfgs(*arguments, pause_interval=5)[1], points)


def test_bfgs_finishes_its_batch_at_the_deadline():
    _, points = run_bfgs(optimize.rosen, np.zeros(4), [(-5, 5)] * 4, deadline=50)
    assert 50 <= len(points) < 50 + 2 * 4


@pytest.mark.parametrize("outside_value", [np.nan, np.inf])
def test_bfgs_ends_at_the_edge_of_the_domain(outside_value):
    bfgs, points = run_bfgs(
        lambda x: x.sum() if x[0] > 0 else outside_value, np.ones(2), [(-5, 5)] * 2
    )
    assert np.isfinite(points).all() and bfgs.fitness[0] < 0.1


def test_bfgs_with_only_fixed_coordinates_evaluates_nothing():
    assert not len(run_bfgs(sum, np.ones(2), [(1, 1)] * 2)[1])
