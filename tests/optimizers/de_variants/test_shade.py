"""SHADE against a NumPy version of the published algorithm."""

import numpy as np
import pytest
from scipy import stats

import detutor

DIMENSIONS, BOUND = 6, 5


def sphere(x):
    return np.sum(x**2, axis=-1)


def run_reference_shade(rng, size, generation_count, memory_size):
    x, archive, memory, memory_index = (
        rng.uniform(-BOUND, BOUND, (size, DIMENSIONS)),
        [],
        np.full((memory_size, 2), 0.5),
        0,
    )
    for _ in range(generation_count):
        parents, pool, successes = x.copy(), np.array([*x, *archive]), []
        for i in range(size):
            mean_f, mean_cr = memory[rng.integers(memory_size)]
            cr, f = np.clip(rng.normal(mean_cr, 0.1), 0, 1), 0
            while f <= 0:
                f = min(mean_f + 0.1 * rng.standard_cauchy(), 1)
            pbest = rng.choice(sphere(parents).argsort()[: round(rng.uniform(2, 0.2 * size))])
            a = rng.choice([k for k in range(size) if k != i])
            b = rng.choice([k for k in range(len(pool)) if k not in (i, a)])
            v = parents[i] + f * (parents[pbest] - parents[i]) + f * (parents[a] - pool[b])
            v = np.where(np.abs(v) > BOUND, (np.sign(v) * BOUND + parents[i]) / 2, v)
            trial = np.where(
                (rng.random(DIMENSIONS) < cr) | (np.arange(DIMENSIONS) == rng.integers(DIMENSIONS)),
                v,
                parents[i],
            )
            if (improvement := sphere(parents[i]) - sphere(trial)) > 0:
                x[i] = trial
                successes.append((improvement, f, cr))
                archive.append(parents[i])
        archive = list(rng.permutation(archive)[:size])
        if successes:
            w, f, cr = np.transpose(successes)
            memory[memory_index], memory_index = (
                (w @ f**2 / (w @ f), w @ cr / w.sum()),
                (memory_index + 1) % memory_size,
            )
    return sphere(x).min()


def run_method(method, **parameters):
    setup = detutor.setup(detutor.problem("sphere", dimensions=DIMENSIONS), method, parameters)
    return [run.fitness for run in detutor.repeat(setup.for_generations(30), 200)]


@pytest.mark.slow
def test_shade_matches_reference_in_distribution():
    expected = [run_reference_shade(np.random.default_rng(seed), 20, 30, 5) for seed in range(50)]
    assert stats.ks_2samp(run_method("shade", np=20, memory=5), expected).pvalue > 0.01


def test_shade_reproduces_released_run_with_ties():
    problem = detutor.problem("formula", formula="floor(abs(x)) + floor(abs(y))", bounds="-9, 9")
    run = detutor.run(detutor.setup(problem, "shade", {"np": 100}, budget=3000), seed=3)
    assert run.x == pytest.approx([0.35160377157233313, -0.32516876154144264])
