"""The theory of population variance, against runs without selection."""

import numpy as np
import pytest
from scipy import stats

import detutor
from detutor.diagnosis import variance


@pytest.mark.slow
@pytest.mark.parametrize(("population_size", "cr", "f"), [(4, 1, 0.3), (5, 0, 0.9), (7, 0.5, 0.1)])
def test_compute_growth_factor_predicts_the_measured_variance(population_size, cr, f):
    p = cr + (1 - cr) / 100
    expected = (
        1
        + 2 * p * f**2
        - 2 * p / (population_size - 1)
        + p**2 * population_size / (population_size - 1) ** 2
    )
    assert variance.compute_growth_factor(population_size, cr, f, 100) == pytest.approx(expected)
    parameters = {
        "np": population_size,
        "cr": cr,
        "f": f,
        "selection": False,
        "updating": "generational",
    }
    problem = detutor.problem("sphere", dimensions=100)
    setup = detutor.setup(problem, "rand1", parameters | {"epsilon": 0.1}).for_generations(1)
    before, after = np.transpose(
        [detutor.record(setup, seed).agents.var(axis=1).mean(axis=1) for seed in range(1500)]
    )
    error = stats.sem(after - expected * before)
    assert abs(np.mean(after - expected * before)) < 4 * error < 0.02 * before.mean()
    assert variance.compute_growth_factor(
        population_size, cr, variance.compute_critical_f(population_size, cr, 9), 9
    ) == pytest.approx(1)
