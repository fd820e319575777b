"""Benchmark functions, against their published formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

import detutor
from detutor.problems.landscapes import BENCHMARK_FUNCTIONS

FORMULAS = {
    "sphere": lambda x: x @ x,
    "ellipsoid": lambda x: np.logspace(0, 2, len(x)) @ x**2,
    "rosenbrock": optimize.rosen,
    "rastrigin": lambda x: 10 * len(x) + np.sum(x**2 - 10 * np.cos(2 * np.pi * x)),
    "ackley": lambda x: (
        20 + np.e - 20 * np.exp(-0.2 * np.mean(x**2) ** 0.5) - np.exp(np.cos(2 * np.pi * x).mean())
    ),
    "himmelblau": lambda x: np.sum(
        (x[::2] ** 2 + x[1::2] - 11) ** 2 + (x[::2] + x[1::2] ** 2 - 7) ** 2
    ),
    "griewank": lambda x: 1 + x @ x / 4000 - np.prod(np.cos(x / np.arange(1, len(x) + 1) ** 0.5)),
    "schwefel": lambda x: 418.98288727 * len(x) - x @ np.sin(np.abs(x) ** 0.5),
}


@pytest.mark.parametrize("dimensions", [2, 10, 100])
@pytest.mark.parametrize("name", BENCHMARK_FUNCTIONS)
def test_fitness_matches_the_published_formula(name, dimensions):
    problem = detutor.problem(name, dimensions=dimensions)
    points = np.random.default_rng(0).uniform(problem.lower, problem.upper, (20, dimensions))
    assert problem.fitness(points) == pytest.approx([FORMULAS[name](x) for x in points])


@given(
    st.sampled_from(list(BENCHMARK_FUNCTIONS)),
    st.sampled_from([2, 2, 3, 7, 100]),
    st.floats(0, 360),
)
def test_optima_are_the_minimizers_at_any_rotation(name, dimensions, rotation):
    problem = detutor.problem(name, dimensions=dimensions, rotation=rotation)
    assert len(problem.optima) and problem.fitness(problem.optima) == pytest.approx(0, abs=1e-8)
    points = np.random.default_rng(0).uniform(problem.lower, problem.upper, (500, dimensions))
    assert problem.fitness(points).min() > 1e-8


def test_rotation_is_anticlockwise_and_preserves_length():
    valley_direction = np.cos(np.radians(30)), np.sin(np.radians(30))
    assert detutor.problem("ellipsoid", rotation=30).fitness(valley_direction) == pytest.approx(1)
    x = np.linspace(-1, 2, 9)
    assert detutor.problem("sphere", dimensions=9, rotation=71).fitness(x) == pytest.approx(x @ x)


@pytest.mark.slow
@pytest.mark.parametrize("dimensions", [2, 10])
@pytest.mark.parametrize("name", BENCHMARK_FUNCTIONS)
def test_de_solves_each_function_with_a_low_cr_where_it_is_separable(name, dimensions):
    parameters = {"cr": 0.05} if name in ("rastrigin", "griewank", "schwefel") else {}
    problem = detutor.problem(name, dimensions=dimensions)
    runs = detutor.repeat(detutor.setup(problem, "rand1", parameters), 10, 500)
    assert sum(run.fitness < 1e-6 for run in runs) >= 9


@pytest.mark.parametrize("name", list(BENCHMARK_FUNCTIONS)[:8])
@pytest.mark.parametrize("dimensions", [2, 9])
def test_shift_moves_the_optimum_off_the_centre(name, dimensions):
    problem = detutor.problem(name, dimensions=dimensions, shift=1, rotation=20)
    assert problem.fitness(np.zeros(dimensions)) > 0.03
    assert (
        problem.fitness(problem.optima).max() < 1e-8 and (abs(problem.optima) < problem.upper).all()
    )
