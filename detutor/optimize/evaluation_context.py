"""The arguments that `minimize` and its relatives share, converted to a problem and a seed."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from detutor.core.parameters import format_value
from detutor.errors import InputError
from detutor.experiments.runs import SEED
from detutor.optimize.checkpoint import Checkpoint
from detutor.optimize.constraints import ConstraintSet
from detutor.optimize.managed_objective import ManagedObjective, TimeLimitReached
from detutor.optimize.progress import ProgressBar, create_progress_bar
from detutor.optimize.scipy_arguments import build_problem
from detutor.optimize.variables import VariableSpace, widen_integer_bounds
from detutor.optimize.workers import ColumnFunction, open_workers
from detutor.optimizers.fingerprint import unwrap_function
from detutor.problems.function import FunctionProblem
from detutor.problems.problem import Array

INTERRUPTIONS = (KeyboardInterrupt, TimeLimitReached)  # after these, the best so far is returned


@dataclass(frozen=True)
class EvaluationContext:
    """A problem on plain arrays, whose `fun` uses the workers, checkpoint and time limit."""

    problem: FunctionProblem
    constraint_set: ConstraintSet | None
    seed: int
    variable_space: VariableSpace | None
    progress_bar: ProgressBar | None

    def decode(self, x: Array) -> Any:
        """Return `x` as the user sees it: with named variables a dict, or one for each row."""
        if self.variable_space is None:
            return x
        decode_point = self.variable_space.decode_point
        return decode_point(x) if x.ndim == 1 else [decode_point(point) for point in x]


def describe_interruption(interruption: BaseException) -> str:
    return str(interruption) if isinstance(interruption, TimeLimitReached) else "Interrupted."


def resolve_seed(seed: Any, logged_seed: int | None = None) -> Any:
    """Draw a seed for None or a generator, unless a checkpoint has one. Others are unchanged."""
    if not (seed is None or isinstance(seed, np.random.Generator | np.random.RandomState)):
        return seed
    random_bytes = (seed or np.random.default_rng()).bytes(8)  # a generator advances either way
    return int.from_bytes(random_bytes) % int(SEED.high) if logged_seed is None else logged_seed


@contextmanager
def open_evaluation_context(
    fun: Callable[..., Any],
    bounds: Any,
    *,
    seed: Any,
    budget: int | None,
    settings: Mapping[str, Any],
    args: Any = (),
    x0: Any = None,
    constraints: Any = (),
    integrality: Any = None,
    vectorized: bool = False,
    workers: Any = None,
    checkpoint: Any = None,
    resume_token: str | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Iterator[EvaluationContext]:
    """Validate the arguments, and hold the processes, the file and the progress bar.

    Parameters
    ----------
    budget : int or None
        The total of the progress bar.
    settings : mapping
        JSON-like values, such as the method. A checkpoint with other settings is refused.

    The other parameters are those of `minimize`.
    """
    space = VariableSpace(bounds) if isinstance(bounds, Mapping) else None
    if space:
        if integrality is not None or vectorized:
            name = "vectorized" if vectorized else "integrality"
            raise InputError(f"{name} was passed with named variables; expected a list as bounds")
        bounds, integrality = space.bounds, space.integrality
        x0 = None if x0 is None else space.encode_start_point(x0)
    decode_point: Callable[[Array], Any] = space.decode_point if space else np.asarray
    problem, constraint_set = build_problem(
        fun, bounds, args, x0, constraints, integrality, vectorized, decode_point if space else None
    )
    if space:  # otherwise the first and the last choice would be drawn half as often
        bounds = problem.lower, problem.upper
        lower, upper = np.where(
            problem.lower < problem.upper, widen_integer_bounds(problem), bounds
        )
        problem = replace(problem, lower=lower, upper=upper)
    time_limit = _validate_time_limit(time_limit)
    progress_bar = create_progress_bar(progress, budget if isinstance(budget, Real) else None)
    function = problem.fun
    point_function = ColumnFunction(function) if vectorized else function
    with ExitStack() as stack:
        log = None
        if checkpoint is not None:
            choices = (
                [getattr(each, "choices", ()) for each in space.variables.values()] if space else []
            )
            parts = {0: unwrap_function(function), "choices": choices}
            log = Checkpoint(checkpoint, parts, _build_constraint_probe(constraint_set))
            stack.callback(log.close)
        seed = resolve_seed(seed, log.seed if log else None)
        if log:
            identity = {
                **_describe_problem(problem, constraint_set, space),
                **settings,
                "seed": seed,
            }
            log.bind_problem(identity, lambda x: point_function(decode_point(x)), resume_token)
        parallel_map = stack.enter_context(open_workers(workers, point_function, log is None))
        if space or parallel_map or log or progress_bar or time_limit < math.inf:
            objective = ManagedObjective(
                function, decode_point, parallel_map, log, progress_bar, time_limit
            )
            is_vectorized = problem.vectorized and not parallel_map
            evaluate = objective.evaluate_columns if is_vectorized else objective.evaluate_point
            problem = replace(problem, fun=evaluate, vectorized=is_vectorized)
            if workers is not None:  # also for one worker, so that callers choose the same method
                problem = replace(problem, prefetch=objective.prefetch_points)
            if progress_bar:
                stack.callback(lambda: progress_bar.close(objective.evaluation_count))
        elif workers is not None:
            problem = replace(problem, prefetch=lambda points: None)
        yield EvaluationContext(problem, constraint_set, seed, space, progress_bar)


def _validate_time_limit(time_limit: Any) -> float:
    if time_limit is None:
        return math.inf
    if isinstance(time_limit, bool) or not (isinstance(time_limit, Real) and float(time_limit) > 0):
        raise InputError(f"time_limit is {format_value(time_limit)}; expected seconds, above 0")
    return float(time_limit)


def _build_constraint_probe(constraint_set: ConstraintSet | None) -> Callable[[Array], list[float]]:
    limits = constraint_set.limits if constraint_set else ()
    return lambda x: [value for each in limits for value in each.evaluate(x).tolist()]


def _describe_problem(
    problem: FunctionProblem, constraint_set: ConstraintSet | None, space: VariableSpace | None
) -> dict[str, Any]:
    limits = constraint_set.limits if constraint_set else ()
    return {
        "variables": space.describe_variables() if space else None,
        "bounds": np.column_stack([problem.lower, problem.upper]),
        "integrality": problem.integer_indices,
        "x0": problem.start_points,
        "constraints": [[constraint.lower, constraint.upper] for constraint in limits],
    }
