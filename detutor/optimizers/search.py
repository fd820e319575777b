"""The state that all methods share: bounds, budget, best point and convergence curve."""

import math
from typing import NamedTuple

import numpy as np

from detutor.compiler import not_inlined
from detutor.compiler.linking import link_objective
from detutor.optimizers.constraint_handling import Conditions, compute_deb_rank, create_conditions
from detutor.problems.expressions.bytecode import execute_program
from detutor.problems.problem import Array, Objective, Problem
from detutor.rng.stream import RandomStream

__all__ = ["Array", "RandomStream", "Search", "create_search"]

MAX_CURVE_POINT_COUNT = 250


class Search(NamedTuple):
    """A NamedTuple is immutable, so a scalar that changes is an array of shape (1,)."""

    objective: Objective  # linked, so that compiled code can call only its `fitness`
    rng: RandomStream
    lower: Array
    upper: Array
    budget: int
    evaluation_count: Array
    pause_at: Array  # a run advances in slices, so that it can be recorded and cancelled
    best_x: Array
    best_fitness: Array
    curve: Array  # the best fitness after every `stride` evaluations
    stride: int
    conditions: Conditions

    def has_evaluations_left(self) -> bool:
        return self.evaluation_count[0] < self.pause_at[0]

    def count_evaluations_left(self) -> int:
        """Return the number of evaluations before the next pause."""
        return int(self.pause_at[0] - self.evaluation_count[0])

    def evaluate(self, x: Array, cutoff: float = math.inf) -> float:
        """Return the fitness of `x`, with NaN replaced by infinity, and count one evaluation.

        If the fitness exceeds `cutoff`, any value above `cutoff` may be returned.
        """
        if self.conditions.is_active:
            return self.evaluate_with_conditions(x)
        fitness = self.objective.fitness(x, float(cutoff))
        if fitness <= self.best_fitness[0]:
            self.best_fitness[0] = fitness
            self.best_x[:] = x
        self.count_evaluation()
        return math.inf if math.isnan(fitness) else fitness

    @not_inlined
    def evaluate_with_conditions(self, x: Array) -> float:
        """Return the observed fitness, with noise, and ranked or penalized for constraints.

        The best point is chosen by Deb's rules, even under a penalty. The curve gets its true
        fitness.
        """
        conditions, point = self.conditions, self.conditions.point
        point[:] = np.where(conditions.is_integer, np.floor(x + 0.5), x)
        equalities = conditions.equalities
        if len(equalities.distances) and equalities.project(point, self.lower, self.upper):
            point[:] = equalities.point
            x[:] = np.where(conditions.is_integer, x, point)  # the method keeps the repaired point
        fitness = self.objective.fitness(point, math.inf)
        if conditions.is_repaired_by_objective:
            x[:] = np.where(conditions.is_integer, x, point)
        fitness = math.inf if math.isnan(fitness) else fitness
        observed = self.rng.normal(fitness, conditions.noise) if conditions.noise else fitness
        violation = execute_program(conditions.violation, point) + conditions.callback_violation[0]
        violation = math.inf if math.isnan(violation) else violation
        rank = compute_deb_rank(observed, violation)
        if rank <= conditions.best_rank[0]:
            conditions.best_rank[0] = rank
            self.best_fitness[0] = fitness if violation == 0 else math.inf
            self.best_x[:] = point
        self.count_evaluation()
        return observed + conditions.penalty * violation if conditions.penalty else rank

    def count_evaluation(self) -> None:
        self.curve[self.evaluation_count[0] // self.stride] = self.best_fitness[0]
        self.evaluation_count[0] += 1

    def slice_pending(self, points: Array, index: int, end: int) -> Array:
        """Return the rows after `index` and before `end` that precede the pause. Not compiled."""
        pause_index = index + self.pause_at.item() - self.evaluation_count.item()
        return points[index + 1 : min(end, pause_index)]


def create_search(
    problem: Problem, objective: Objective, budget: int, rng: RandomStream, penalty: float
) -> Search:
    stride = math.ceil(budget / MAX_CURVE_POINT_COUNT)
    return Search(
        link_objective(objective),
        rng,
        problem.lower,
        problem.upper,
        budget,
        evaluation_count=np.zeros(1, np.int64),
        pause_at=np.zeros(1, np.int64),
        best_x=(problem.lower + problem.upper) / 2,
        best_fitness=np.full(1, np.inf),
        curve=np.full(math.ceil(budget / stride), np.inf),
        stride=stride,
        conditions=create_conditions(problem, objective, penalty),
    )
