"""DE with a gradient step on each mutant, as proposed at the end of Miranda (2017).

The gradient of a row costs about three times its loss. So the gradient is estimated from a random
minibatch of a third of the rows, which keeps it stochastic, and counts as one evaluation.
"""

from typing import NamedTuple, cast

import numpy as np

from detutor.compiler import inlined
from detutor.core.parameters import Number
from detutor.optimizers.de import DE
from detutor.optimizers.de_components.state import DEFields
from detutor.optimizers.search import Search
from detutor.problems.neural.backpropagation import take_gradient_step
from detutor.problems.neural.minibatches import Minibatches
from detutor.problems.neural.network import TrainingProblem
from detutor.problems.problem import Array, Objective, Problem

GRADIENT_STEP = Number(
    "nudge", "Gradient step", 0, 1, 0, "Against the gradient; it costs an evaluation"
)

_base_mutate = inlined(DE.mutate)  # compiled code has no super()


class GradientStep(NamedTuple):
    objective: Objective
    length: float
    batches: Minibatches
    gradient: Array  # scratch buffer


class GradientStepDE(DE):
    can_prefetch = False

    def mutate(self, i: int, search: Search, mutant: Array) -> None:
        _base_mutate(self, i, search, mutant)
        if search.evaluation_count[0] + 1 < search.budget:  # the trial needs the last evaluation
            objective, length, batches, gradient = self.extension
            batch = self.rng.integer(len(batches.rows))
            if objective.callback_address:
                gradient[:] = 0.0
                for row in batches.rows[batch]:
                    objective.add_python_gradient(mutant, row, gradient)
            else:
                batches.compute_gradient(mutant, batch, gradient)
            take_gradient_step(mutant, gradient, length)
            search.count_evaluation()


def create_gradient_step_de(fields: DEFields, problem: Problem, length: float) -> GradientStepDE:
    batch_size = max(1, problem.require_gradient(GRADIENT_STEP.name) // 3)
    batches = cast(TrainingProblem, problem).build_minibatches(batch_size)
    step = GradientStep(
        problem.build_objective(), float(length), batches, np.empty(problem.dimensions)
    )
    return GradientStepDE(*fields._replace(extension=step))
