"""The global search along each coordinate."""

import numpy as np
import pytest
from scipy import stats

from detutor.optimizers.local_search.coordinate_search import (
    EVALUATIONS_PER_DIMENSION,
    iterate_coordinate_search,
)
from detutor.rng.stream import create_stream

LOWER, UPPER = np.full(6, -5.0), np.full(6, 5.0)


def evaluate_rastrigin(z):
    return (z * z + 10 - 10 * np.cos(2 * np.pi * z)).sum(axis=-1)


def run_search(evaluate, x, seed):
    """Return the evaluated points, and the generator's result."""
    generator = iterate_coordinate_search(x, evaluate(x), LOWER, UPPER, create_stream(seed))
    with np.errstate(all="ignore"), pytest.raises(StopIteration) as stop:
        batches = [next(generator)]
        while True:
            batches.append(generator.send(evaluate(batches[-1])))
    return np.vstack(batches), stop.value.value


@pytest.mark.parametrize("seed", range(5))
def test_coordinate_search_reaches_global_basin_of_separable_function(seed):
    optimum, x = np.random.default_rng(seed).uniform(-4, 4, (2, 6))
    points, is_useful = run_search(lambda x: evaluate_rastrigin(x - optimum), x, seed)
    assert is_useful and abs(points - optimum).max(axis=1).min() < 0.2
    assert (abs(points) <= 5).all()


def test_coordinate_search_makes_one_pass_on_rotated_function():
    rotation = stats.ortho_group.rvs(6, random_state=0)
    points, is_useful = run_search(lambda x: evaluate_rastrigin(x @ rotation), np.ones(6), 0)
    assert not is_useful and len(points) <= 6 * EVALUATIONS_PER_DIMENSION + 2
