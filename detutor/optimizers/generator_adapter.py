"""Runs a method written as a Python generator, in which `values = yield points` evaluates rows."""

from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np

from detutor.compiler import compiled
from detutor.optimizers.protocol import Optimizer
from detutor.optimizers.search import Search
from detutor.problems.problem import Array

PointGenerator = Generator[Array, Array, Any]


class _BatchFields(NamedTuple):
    points: Array
    values: Array
    evaluated_count: Array  # of shape (1,)


class Batch(_BatchFields, Optimizer):
    """Evaluates a fixed list of points in order."""

    @compiled
    def advance(self, search: Search) -> None:
        while search.has_evaluations_left() and self.evaluated_count[0] < len(self.points):
            i = self.evaluated_count[0]
            self.values[i] = search.evaluate(self.points[i])
            self.evaluated_count[0] += 1

    @property
    def population(self) -> Array:
        return self.points

    @property
    def fitness(self) -> Array:
        return self.values

    @property
    def is_done(self) -> bool:
        return self.evaluated_count[0] == len(self.points)

    def get_pending_points(self, search: Search) -> Array:
        return search.slice_pending(self.points, self.evaluated_count.item(), len(self.points))


def create_batch(points: Array) -> Batch:
    rows = np.array(points, float, order="C", ndmin=2)
    return Batch(rows, np.empty(len(rows)), np.zeros(1, np.int64))


class GeneratorOptimizer(Optimizer):
    """The generator must be infinite, and must update `population` and `fitness` in place."""

    population: Array
    fitness: Array

    def __init__(self, population: Array, fitness: Array, generator: PointGenerator) -> None:
        self.population, self.fitness, self._generator = population, fitness, generator
        self._batch = create_batch(next(generator))

    def advance(self, search: Search) -> None:
        with np.errstate(all="ignore"):
            while search.has_evaluations_left():
                self._batch.advance(search)
                if self._batch.is_done:
                    self._batch = create_batch(self._generator.send(self._batch.values))

    def get_pending_points(self, search: Search) -> Array:
        return self._batch.get_pending_points(search)
