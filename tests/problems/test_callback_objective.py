"""The queue that passes a batch's values to compiled code."""

from dataclasses import replace

import numpy as np
import pytest

import detutor
from detutor.optimizers.generator_adapter import create_batch
from detutor.optimizers.search import create_search
from detutor.problems.callback_objective import QUEUE_CAPACITY
from detutor.rng.stream import create_stream


@pytest.mark.parametrize("batch_size", [1, 7, QUEUE_CAPACITY, QUEUE_CAPACITY + 1])
def test_batch_of_any_size_gives_each_point_its_own_value(batch_size):
    batch_sizes, buffer = [], np.empty(batch_size)

    def evaluate_into_buffer(columns):
        batch_sizes.append(columns.shape[1])
        return np.negative(columns[0], out=buffer)

    points = np.arange(batch_size, dtype=float)[:, None]
    problem = detutor.function(sum, [(0, batch_size)])
    problem = replace(problem, fun=evaluate_into_buffer, vectorized=True)
    optimizer = create_batch(np.vstack([points, points + 0.5]))
    objective = problem.build_batch_objective(
        lambda: optimizer.get_pending_points(search)[: batch_size - 1]
    )
    search = create_search(problem, objective, 2 * batch_size, create_stream(0), 0.0)
    search.pause_at[0] = search.budget
    optimizer.advance(search)
    assert batch_sizes == [batch_size] * 2
    assert np.array_equal(optimizer.values, -optimizer.points[:, 0])
