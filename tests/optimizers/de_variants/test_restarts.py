"""The default method of `minimize`: its schedule, its batches and its invariances."""

import numpy as np
import pytest
from scipy import stats

import detutor
from detutor.experiments.runs import Runner


@pytest.mark.parametrize("method", ["cmaes", "nelder-mead", "lshade-restarts"])
def test_rotation_invariant_method_solves_rotated_rosenbrock(method):
    problem = detutor.problem("rosenbrock", dimensions=4, rotation=30, shift=0.5)
    assert detutor.run(detutor.setup(problem, method, budget=4000)).fitness < 1e-10


@pytest.mark.parametrize("seed", range(3))
def test_minimize_solves_nonsmooth_rotated_valley_in_any_units(seed):
    rng = np.random.default_rng(seed)
    rotation, units = stats.ortho_group.rvs(4, random_state=rng), 10.0 ** rng.integers(-6, 7, 4)
    optimum = rng.uniform(-4, 4, 4)

    def evaluate_valley(columns):
        return abs((columns.T / units - optimum) @ rotation) @ [1, 3, 10, 30]

    bounds = np.outer(units, [-5, 5])
    result = detutor.minimize(evaluate_valley, bounds, budget=12_000, seed=seed, vectorized=True)
    assert result.x / units == pytest.approx(optimum, abs=1e-4)


def test_restarts_give_most_of_the_budget_to_the_main_restart():
    problem = detutor.problem("rastrigin", dimensions=10, rotation=30, shift=0.5)
    runner = Runner(detutor.setup(problem, "lshade-restarts", budget=20_000), 0)
    runner.advance(6000)
    end_point_count = len(runner.optimizer.end_points)
    runner.advance(15_000)
    assert 1 <= end_point_count == len(runner.optimizer.end_points)


@pytest.mark.parametrize("budget", [4, 5, 9, 37, 200, 1001])
@pytest.mark.parametrize("boundary", ["usual", "clamp", "reflect"])
def test_minimize_spends_exact_budget_within_bounds(budget, boundary):
    points, bounds = [], np.array([(0, 1), (2, 2), (-1e3, 5)])
    result = detutor.minimize(
        lambda x: points.append(x) or x.sum(),
        bounds,
        parameters={"boundary": boundary, "np": min(budget, 11)},
        budget=budget,
    )
    assert len(points) == budget and result.fun == min(map(np.sum, points))
    assert ((bounds[:, 0] <= points) & (points <= bounds[:, 1])).all()


def test_vectorized_minimize_evaluates_whole_generations():
    sizes = []

    def evaluate_sphere(columns):
        sizes.append(columns.shape[1])
        return (columns * columns).sum(axis=0)

    result = detutor.minimize(evaluate_sphere, [(-4, 5)] * 10, budget=20_000, vectorized=True)
    assert result.success and np.mean(sizes) > 25
