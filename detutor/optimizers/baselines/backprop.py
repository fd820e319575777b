"""Backpropagation, as in Table 5 of Pedersen and Chipperfield (2008).

One evaluation is one step along the gradient of a single random row, and then the loss on all rows.
The step has a fixed length, whatever the norm of the gradient, and the result is the best network
evaluated. The paper states neither, but its table replicates only with both.
"""

from typing import NamedTuple

import numpy as np

from detutor.compiler import compiled
from detutor.core.parameters import Number, Values
from detutor.optimizers.initialization import START_OPTIONS, create_initial_population
from detutor.optimizers.protocol import METHODS, Method, Optimizer
from detutor.optimizers.search import Search
from detutor.problems.neural.backpropagation import take_gradient_step
from detutor.problems.problem import Array, Objective, Problem
from detutor.rng.stream import RandomStream

STEP_LENGTH = Number("step", "Step", 0, 1, 0.05, "The length of each step downhill")


class _BackpropFields(NamedTuple):
    objective: Objective
    step_length: float
    population: Array  # one row
    fitness: Array
    gradient: Array  # scratch buffer


class Backprop(_BackpropFields, Optimizer):
    @compiled
    def advance(self, search: Search) -> None:
        x, gradient = self.population[0], self.gradient
        while search.has_evaluations_left():
            if search.evaluation_count[0] > 0:
                gradient[:] = 0.0
                row = search.rng.integer(len(self.objective.input_rows))
                self.objective.add_gradient(x, row, gradient)
                take_gradient_step(x, gradient, self.step_length)
                x[:] = np.clip(x, search.lower, search.upper)
            self.fitness[0] = search.evaluate(x)


def create_backprop(problem: Problem, values: Values, rng: RandomStream) -> Backprop:
    problem.require_gradient("backprop")
    population = create_initial_population(problem, values, rng)
    return Backprop(
        problem.build_objective(),
        values["step"],
        population,
        np.full(1, np.inf),
        np.empty(problem.dimensions),
    )


METHODS.add(
    Method(
        "backprop",
        "Backprop",
        (STEP_LENGTH,),
        create_backprop,
        START_OPTIONS,
        aliases=("backpropagation",),
        follows_gradient=True,
        precompile_problem="cancer",
    )
)
