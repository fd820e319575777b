"""The objective through which compiled optimizers call back into Python."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from detutor.compiler import get_callback_address, invoke_callback, not_inlined
from detutor.problems.problem import Array, Problem

QUEUE_CAPACITY = 4096


class ValueQueue(NamedTuple):
    """The remaining values of a batch. Compiled code takes them without calling Python."""

    values: Array  # in reverse order
    length: Array  # of shape (1,)

    def defer(self, values: Array) -> list[float]:
        """Store a batch's values, and return those that the callback must return. Not compiled."""
        if (count := len(values)) > len(self.values):
            return values.tolist()
        self.values[:count] = values[::-1]
        self.length[0] = count - 1
        return [values.item(0)]


def create_value_queue(capacity: int = QUEUE_CAPACITY) -> ValueQueue:
    return ValueQueue(np.empty(capacity), np.zeros(1, np.int64))


class _CallbackFields(NamedTuple):
    address: int
    exchange: Array  # the buffer shared with Python: the point, followed by its violation
    queue: ValueQueue


class CallbackObjective(_CallbackFields):
    """Calls Python from compiled code, which sees only the fields of the base class."""

    callback: Callable[[], float]  # evaluates the point in `exchange`; keeps `address` valid
    repairs_points: bool  # `callback` may move the point in `exchange` onto equality constraints

    @not_inlined
    def fitness(self, x: Array, limit: float) -> float:
        queue, point = self.queue, self.exchange[:-1]
        if queue.length[0] > 0:
            queue.length[0] -= 1
            return queue.values[queue.length[0]]
        point[:] = x
        return invoke_callback(self.address)


def create_objective(
    callback: Callable[[], float],
    exchange: Array,
    queue: ValueQueue | None = None,
    repairs_points: bool = False,
) -> CallbackObjective:
    queue = queue or create_value_queue(0)
    objective = CallbackObjective(get_callback_address(callback), exchange, queue)
    objective.callback, objective.repairs_points = callback, repairs_points
    return objective


def stack_batch(problem: Problem, x: Array, upcoming_points: ArrayLike) -> Array:
    """Return `x` and the upcoming points as the rows of a new array, with integers rounded."""
    points = np.concatenate((x, upcoming_points), axis=None).reshape(-1, len(x))
    return problem.round_integers(points) if problem.integer_indices else points
