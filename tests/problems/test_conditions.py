"""Constraints, integer variables and noise, against their definitions."""

import numpy as np
import pytest
from scipy.optimize import minimize

import detutor

METHOD_NAMES = ["rand1", "joker-jde", "jade", "shade", "lshade", "lshade-restarts", "pso", "cmaes"]
CONSTRAINED_SPHERE = detutor.problem("sphere", constraints="x + y >= 2")


@pytest.mark.slow
@pytest.mark.parametrize("method", [*METHOD_NAMES, "nelder-mead"])
def test_every_method_satisfies_constraints_and_integers(method):
    problem = detutor.formula("x^2 + (y - 0.4)^2", "-5.5, 5.5", "x + y >= 2.6", integers="x")
    run = detutor.run(detutor.setup(problem, method, budget=4000))
    assert run.x[0] == 1 and run.x.sum() >= 2.6 and run.scores["violation"] == 0
    assert run.fitness == pytest.approx(1 + 1.2**2, rel=1e-3)


def test_constrained_minimum_matches_slsqp():
    problem = detutor.problem("rosenbrock", constraints="x^2 + y^2 ≤ 1; y > 0.1")
    disc = {"type": "ineq", "fun": lambda x: 1 - x @ x}
    expected = minimize(problem.fitness, [0.5, 0.5], constraints=disc, tol=1e-12)
    assert detutor.run(detutor.setup(problem)).fitness == pytest.approx(expected.fun, rel=1e-6)


@pytest.mark.parametrize(("penalty", "coordinate"), [(1, 0.5), (1.5, 0.75), (5, 1)])
def test_penalty_below_the_lagrange_multiplier_converges_outside_the_feasible_region(
    penalty, coordinate
):
    history = detutor.record(
        detutor.setup(CONSTRAINED_SPHERE, "rand1", {"penalty": penalty}, budget=10_000)
    )
    assert history.leaders[-1] == pytest.approx([coordinate, coordinate], abs=1e-4)
    assert (
        CONSTRAINED_SPHERE.compute_violation(history.best_x[-1]) == 0
        and history.best_fitness[-1] > 2 - 1e-12
    )


def test_run_without_a_feasible_point_has_infinite_fitness():
    run = detutor.run(detutor.setup(detutor.formula("x", "0, 1", "x >= 3"), budget=2000))
    assert run.fitness == np.inf and run.scores["violation"] == pytest.approx(2)


def test_integer_variables_are_rounded_before_evaluation():
    points = detutor.points_tried(
        detutor.setup(detutor.problem("rastrigin", integers="x2"), budget=300)
    )
    assert (
        (points[:, 1] % 1 == 0).all() and abs(points[:, 1]).max() == 5 and (points[:, 0] % 1).any()
    )


def test_noise_has_its_deviation_and_run_reports_the_true_fitness():
    problem = detutor.problem("sphere", noise=2)
    setup = detutor.setup(problem, "rand1", {"np": 2000}, budget=6000)
    history, run = detutor.record(setup), detutor.run(setup)
    errors = history.fitness[0] - problem.fitness(history.agents[0])
    assert abs(errors.mean()) < 0.15 and errors.std() == pytest.approx(2, rel=0.06)
    assert run.scores["believed_fitness"] == history.fitness[-1].min() < 0
    assert run.fitness == problem.fitness(run.x) > 0


def test_custom_operators_support_constraints_integers_and_noise(restore_methods):
    def mutate(population, target, f, rng):
        a, b, c = population[rng.choice(len(population), 3, replace=False)]
        return a + f * (b - c)

    def select(target, trial, fitness):
        return min(target, trial, key=fitness)

    custom_method = detutor.variant("mine", mutate=mutate, select=select)
    problem = detutor.problem("sphere", constraints="x + y >= 2.5", integers="x", noise=1e-9)
    for options in ({"boundary": "midpoint"}, {"boundary": "resample", "penalty": 50}):
        run = detutor.run(detutor.setup(problem, custom_method, {"np": 15, **options}, budget=900))
        assert run.x == pytest.approx([1, 1.5], abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"constraints": "x + y"}, "one of <="),
        ({"constraints": "0 < x < 1"}, "; between"),
        ({"constraints": "z < 1"}, "x1 to x2"),
        ({"constraints": "x <"}, "formula needs"),
        ({"integers": "q"}, "'q'"),
        ({"noise": -1}, "noise"),
    ],
)
def test_problem_rejects_invalid_conditions(options, message):
    with pytest.raises(detutor.InputError, match=message):
        detutor.problem("sphere", **options)
