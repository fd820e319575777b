"""PSO against a NumPy version of the published algorithm."""

import numpy as np
import pytest
from scipy import stats

import detutor

DIMENSIONS, BOUND = 6, 5


def sphere(x):
    return np.sum(x**2, axis=-1)


def run_reference_pso(rng, size, generation_count):
    x = rng.uniform(-BOUND, BOUND, (size, DIMENSIONS))
    v, personal_best = np.zeros_like(x), x.copy()
    for i in np.tile(np.arange(size), generation_count):
        best = personal_best[sphere(personal_best).argmin()]
        v[i] = (
            0.7 * v[i]
            + 1.5 * rng.random(DIMENSIONS) * (personal_best[i] - x[i])
            + 0.9 * rng.random(DIMENSIONS) * (best - x[i])
        )
        x[i] = (x[i] + v[i]).clip(-BOUND, BOUND)
        personal_best[i] = min(personal_best[i], x[i], key=sphere)
    return sphere(personal_best).min()


def run_method(method, **parameters):
    setup = detutor.setup(detutor.problem("sphere", dimensions=DIMENSIONS), method, parameters)
    return [run.fitness for run in detutor.repeat(setup.for_generations(30), 200)]


@pytest.mark.slow
def test_pso_matches_reference_in_distribution():
    expected = [run_reference_pso(np.random.default_rng(seed), 20, 30) for seed in range(50)]
    assert stats.ks_2samp(run_method("pso", np=20), expected).pvalue > 0.01
