"""Early termination of an evaluation never changes a run."""

import numpy as np
import pytest

import detutor
from detutor.problems.landscapes import compute_rastrigin_lower_bound


@pytest.mark.slow
@pytest.mark.parametrize("problem", ["cancer", "soybean", "spirals", "rastrigin", "enso"])
@pytest.mark.parametrize("method", ["rand1", "joker-jde", "lshade"])
def test_early_termination_does_not_change_run(problem, method):
    setup = detutor.setup(problem, method, {"np": 12}, budget=3000)
    with_cutoff, without_cutoff = (detutor.record(setup, 2, 20, trials) for trials in (False, True))
    for name in ("agents", "fitness", "best_fitness"):
        assert np.array_equal(
            getattr(with_cutoff, name), getattr(without_cutoff, name), equal_nan=True
        )


def test_replay_logs_exact_fitness_of_rejected_trial():
    setup = detutor.setup("spirals")
    trials = detutor.replay(setup, 0, 300).trials
    assert not trials.accepted.all() and (trials.fitness == setup.problem.fitness(trials.x)).all()


@pytest.mark.parametrize("n", [2, 100])
def test_rastrigin_lower_bound_is_valid_and_tight(n):
    rng = np.random.default_rng(0)
    near_minima = rng.normal(size=(300, n)) * np.logspace(-12, 0, 300)[:, None]
    for points in (near_minima, near_minima + rng.integers(-5, 6, (300, n)), near_minima + 0.5):
        fitness = detutor.problem("rastrigin", dimensions=n).fitness(points)
        lower_bound = np.array([compute_rastrigin_lower_bound(x) for x in points])
        assert (lower_bound <= fitness).all() and lower_bound == pytest.approx(
            fitness, rel=1e-3, abs=1e-9
        )
