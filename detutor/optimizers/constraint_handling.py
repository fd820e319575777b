"""The data for evaluating a point under constraints, integer variables or noise."""

import math
from typing import NamedTuple

import numpy as np

from detutor.compiler import inlined
from detutor.core.parameters import Number
from detutor.problems.callback_objective import CallbackObjective
from detutor.problems.equality_projection import Projection, build_projection
from detutor.problems.expressions.bytecode import Program, Step, assemble_program
from detutor.problems.multiobjective.objective import VectorObjective
from detutor.problems.problem import Array, Objective, Problem

PENALTY = Number(
    "penalty",
    "Penalty",
    0,
    100,
    0,
    "For each unit of violation; 0 is Deb's rules",
    limit=1e100,
    step=0.1,
)
INFEASIBLE_RANK_SCALE = 2.0**600  # puts the rank of an infeasible point above any real fitness
MIN_INFEASIBLE_RANK = INFEASIBLE_RANK_SCALE * 1e-20


@inlined
def compute_deb_rank(fitness: float, violation: float) -> float:
    """Encode Deb's (2000) feasibility rules as one number, which a method compares with `<`.

    Feasible points are ordered by fitness. Infeasible points follow, ordered by violation.
    """
    if 0 < violation < 1e-19:  # compressed into (1e-20, 1e-19), which keeps the order in any unit
        violation = 1e-19 * (violation * 1e19) ** (1 / 320)
    return fitness if violation == 0 else INFEASIBLE_RANK_SCALE * min(max(violation, 1e-20), 1e100)


def mask_infeasible(fitness: Array | float) -> Array:
    """Replace the rank of each infeasible point by infinity, for a plot or a table."""
    return np.where(fitness >= MIN_INFEASIBLE_RANK, np.inf, fitness)


class Conditions(NamedTuple):
    is_active: bool  # the problem has constraints, integer variables or noise
    penalty: float
    noise: float
    is_integer: Array  # for each coordinate
    violation: Program  # of the formula constraints
    callback_violation: Array  # of the Python constraints, at the latest point
    point: Array  # the latest point, rounded
    best_rank: Array  # the Deb rank of the best point, with noise
    equalities: Projection  # empty under a penalty, which must act on them
    is_repaired_by_objective: bool = False  # a callback may project `point` onto its equalities


_NO_CONDITIONS = Conditions(
    is_active=False,
    penalty=0.0,
    noise=0.0,
    is_integer=np.empty(0, bool),
    violation=assemble_program([]),
    callback_violation=np.empty(1),
    point=np.empty(1),
    best_rank=np.empty(1),
    equalities=build_projection(),
)


def create_conditions(problem: Problem, objective: Objective, penalty: float) -> Conditions:
    if not problem.has_conditions:
        return _NO_CONDITIONS
    steps: list[Step] = [("number", 0)]
    for constraint in problem.constraints:
        steps += [*constraint.steps, ("number", 0), ("max", 0), ("+", 0)]
    is_integer = np.zeros(problem.dimensions, bool)
    is_integer[list(problem.integer_indices)] = True
    is_callback = isinstance(objective, CallbackObjective | VectorObjective)
    is_repaired = is_callback and objective.repairs_points
    return Conditions(
        is_active=True,
        penalty=float(penalty),
        noise=float(problem.noise),
        is_integer=is_integer,
        violation=assemble_program(steps),
        callback_violation=objective.exchange[-1:] if is_callback else np.zeros(1),
        point=objective.exchange[:-1] if is_repaired else np.empty(problem.dimensions),
        best_rank=np.array([math.inf]),
        equalities=build_projection(None if penalty else problem),
        is_repaired_by_objective=is_repaired,
    )
