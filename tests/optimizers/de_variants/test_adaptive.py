"""JADE and L-SHADE against NumPy versions of their papers' pseudocode."""

import numpy as np
import pytest
from scipy import stats

import detutor

DIMENSIONS = 6
SPHERE = detutor.problem("sphere", dimensions=DIMENSIONS)


def sphere(x):
    return np.sum(x**2, axis=-1)


def generate_trials(rng, x, archive, memory_cells, elite_size):
    """Return the trial vectors of one generation, with their F and CR."""
    pool, generated, order = np.array([*x, *archive]), [], sphere(x).argsort()
    for i in range(len(x)):
        mean_f, mean_cr = memory_cells[rng.integers(len(memory_cells))]
        cr, f = np.clip(rng.normal(mean_cr, 0.1), 0, 1), 0
        while f <= 0:
            f = min(mean_f + 0.1 * rng.standard_cauchy(), 1)
        a = b = i
        while a == i:
            a = rng.integers(len(x))
        while b in (i, a):
            b = rng.integers(len(pool))
        v = x[i] + f * (x[order[rng.integers(elite_size)]] - x[i]) + f * (x[a] - pool[b])
        v = np.where(abs(v) > 5, (5 * np.sign(v) + x[i]) / 2, v)
        mask = (rng.random(DIMENSIONS) < cr) | (np.arange(DIMENSIONS) == rng.integers(DIMENSIONS))
        generated.append((np.where(mask, v, x[i]), f, cr))
    return map(np.array, zip(*generated, strict=True))


def run_reference_jade(rng, size, budget):
    x, archive, mu = rng.uniform(-5, 5, (size, DIMENSIONS)), [], np.array([0.5, 0.5])
    for _ in range(budget // size - 1):
        trials, f, cr = generate_trials(rng, x, archive, [mu], max(2, round(0.05 * size)))
        accepted = sphere(trials) < sphere(x)
        archive = list(rng.permutation([*archive, *x[accepted]])[:size])
        x[accepted] = trials[accepted]
        if accepted.any():
            mu = 0.9 * mu + 0.1 * np.array(
                [f[accepted] @ f[accepted] / f[accepted].sum(), cr[accepted].mean()]
            )
    return sphere(x).min(), *mu


def run_reference_lshade(rng, initial, budget):
    x, archive, memory = rng.uniform(-5, 5, (initial, DIMENSIONS)), [], np.full((6, 2), 0.5)
    evaluation_count, memory_index = initial, 0
    while evaluation_count < budget:
        trials, f, cr = generate_trials(rng, x, archive, memory, max(2, round(0.11 * len(x))))
        improvement, evaluation_count = (
            (sphere(x) - sphere(trials)).clip(0),
            evaluation_count + len(x),
        )
        archive += list(x[improvement > 0])
        x[improvement > 0] = trials[improvement > 0]
        if improvement.any():
            memory[memory_index] = (
                improvement @ f**2 / (improvement @ f),
                improvement @ cr**2 / (improvement @ cr or 1),
            )
            memory_index = (memory_index + 1) % 6
        x = x[
            sphere(x).argsort()[
                : max(4, round((4 - initial) / budget * evaluation_count + initial))
            ]
        ]
        archive = list(rng.permutation(archive)[: round(2.6 * len(x))])
    return sphere(x).min(), *memory.mean(axis=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "run_reference"), [("jade", run_reference_jade), ("lshade", run_reference_lshade)]
)
def test_adaptive_de_matches_reference_in_distribution(method, run_reference):
    expected = [run_reference(np.random.default_rng(seed), 20, 600) for seed in range(40)]
    setup, actual = detutor.setup(SPHERE, method, {"np": 20}, budget=600), []
    for seed in range(150):
        history = detutor.record(setup, seed, 2, trials=True)
        adaptation = history.adaptation
        actual.append((history.best_fitness[-1], adaptation.f[-1].mean(), adaptation.cr[-1].mean()))
    assert stats.ks_2samp(actual, expected).pvalue.min() > 0.003


def test_lshade_reduces_population_linearly_by_removing_worst():
    history = detutor.record(detutor.setup(SPHERE, "lshade", budget=5000), trials=True)
    sizes, evaluation_count = history.is_active.sum(axis=1), history.evaluations
    assert sizes[0] == 18 * DIMENSIONS and sizes[-1] == 4
    assert (sizes[1:] == np.floor((4 - 108) / 5000 * evaluation_count[:-1] + 108 + 0.5)).all()
    archived = np.isfinite(history.adaptation.archive[..., 0]).sum(axis=1)
    assert (archived <= np.round(2.6 * sizes)).all() and archived[-1] == 10
    remaining_fitness = detutor.replay(history.setup, 0, 5).fitness
    assert sorted(remaining_fitness) == sorted(history.fitness[4][history.is_active[4]])[: sizes[5]]
    assert history.setup.for_generations(77).generation_count == 77


@pytest.mark.parametrize("method", ["jade", "shade", "lshade"])
def test_adaptive_de_mutates_by_current_to_pbest_with_archive(method):
    setup = detutor.setup(SPHERE, method, {"np": 30}, budget=900)
    generated = detutor.replay(setup, 1, 8)
    x, g, a, b = generated.parents[generated.trials.indices.T]
    assert generated.trials.mutant == pytest.approx(x + generated.trials.f * (g - x + a - b))
    assert set(generated.trials.indices[:, 1]) <= set(generated.fitness.argsort()[:6])
    previous_individuals = detutor.record(setup, 1).agents[:8].reshape(-1, DIMENSIONS)
    from_archive = b[generated.trials.indices[:, 3] >= 30]
    assert len(from_archive) > 5 and all(
        (previous_individuals == each).all(axis=1).any() for each in from_archive
    )
