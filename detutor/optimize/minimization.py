"""`minimize`: one call that minimizes a Python function, with SciPy's arguments."""

import math
from collections.abc import Callable
from os import PathLike
from typing import Any

import numpy as np

from detutor.core.parameters import Values
from detutor.errors import InputError
from detutor.experiments.runs import Runner
from detutor.experiments.setups import setup
from detutor.optimize.driver import Driver, Minimum
from detutor.optimize.evaluation_context import (
    INTERRUPTIONS,
    EvaluationContext,
    describe_interruption,
    open_evaluation_context,
)
from detutor.optimize.scipy_arguments import adapt_callback

__all__ = ["Minimum", "minimize"]

# Limits without a budget. Only long restarts reach a non-smooth minimum on a constraint boundary.
MAX_EVALUATIONS_PER_DIMENSION = 20_000
MAX_CONSTRAINED_EVALUATIONS_PER_DIMENSION = 60_000


def minimize(
    fun: Callable[..., Any],
    bounds: Any,
    method: str = "lshade-restarts",
    parameters: Values | None = None,
    budget: int | None = None,
    seed: int | np.random.Generator | None = 0,
    *,
    args: Any = (),
    x0: Any = None,
    constraints: Any = (),
    integrality: Any = None,
    callback: Callable[..., Any] | None = None,
    vectorized: bool = False,
    workers: Any = None,
    checkpoint: str | PathLike[str] | None = None,
    resume_token: str | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Minimum:
    """Minimize `fun(x, *args)` within `bounds`. Ctrl-C returns the best point so far.

    The arguments from `args` to `vectorized` are those of SciPy's `differential_evolution`.

    Parameters
    ----------
    fun : callable
        The objective function. It takes x of shape (n,) and returns a float.
    bounds : sequence of n (lower, upper) pairs, scipy.optimize.Bounds, or dict
        A dict declares named variables, each as a tuple (lower, upper), a list of choices, or a
        `Real`, `Integer` or `Categorical`. Every x is then a dict of their values.
    method : str
        A key of `detutor.METHODS`, or a standard name such as "best1bin".
    parameters : mapping, optional
        The method's parameters, such as {"np": 20}.
    budget : int, optional
        The exact number of points to evaluate. By default, the search runs until it has converged,
        up to 20,000 evaluations per variable, or 60,000 with constraints.
    seed : int, numpy.random.Generator or None
        The same integer gives the same result. None draws a new seed.
    args : tuple
        Further positional arguments of `fun`.
    x0 : array_like of shape (n,), optional
        A point to include in the initial population.
    constraints : NonlinearConstraint, LinearConstraint, Bounds, or a list of them
    integrality : array_like of bool of shape (n,), optional
        Which variables are integers.
    callback : callable, optional
        `callback(intermediate_result)` or `callback(x, convergence)`. It stops the search by
        returning True or raising StopIteration.
    vectorized : bool
        Whether `fun` takes x of shape (n, point_count) and returns shape (point_count,).
    workers : int, map-like callable, executor or Dask client, optional
        Evaluates points in parallel: in that many processes, or on all cores for -1. The result
        does not depend on the count. Classic DE then uses generational updating.
    checkpoint : path, optional
        A file that logs every evaluation. The same call resumes from it after any interruption.
    resume_token : str, optional
        Confirms that an edit of `fun` leaves the logged values valid. The error that refuses the
        checkpoint gives the token.
    time_limit : float, optional
        The seconds after which no further evaluation is awaited, and the best point is returned.
    progress : bool, optional
        Whether to show a progress bar. By default, a terminal or notebook gets one after 2 s.

    Returns
    -------
    Minimum
        `success` means that the method converged, and that local refinement verified a feasible
        local minimum. Otherwise `message` gives the cause.

    Notes
    -----
    An exception from `fun` propagates, with the best point so far in its `partial_result`.

    Examples
    --------
    >>> result = detutor.minimize(lambda x: (x[0] - 1) ** 2 + x[1] ** 2, [(-5, 5), (-5, 5)])
    >>> round(float(result.x[0]), 6), result.success
    (1.0, True)
    """
    with open_evaluation_context(
        fun,
        bounds,
        seed=seed,
        budget=budget,
        settings={"function": "minimize", "method": method, "parameters": parameters or {}},
        args=args,
        x0=x0,
        constraints=constraints,
        integrality=integrality,
        vectorized=vectorized,
        workers=workers,
        checkpoint=checkpoint,
        resume_token=resume_token,
        time_limit=time_limit,
        progress=progress,
    ) as context:
        return _run_search(context, method, parameters, budget, callback)


def _run_search(
    context: EvaluationContext,
    method: str,
    parameters: Values | None,
    budget: int | None,
    callback: Callable[..., Any] | None,
) -> Minimum:
    problem = context.problem
    limit_per_dimension = (
        MAX_CONSTRAINED_EVALUATIONS_PER_DIMENSION
        if problem.is_constrained
        else MAX_EVALUATIONS_PER_DIMENSION
    )
    max_evaluation_count = limit_per_dimension * problem.dimensions if budget is None else budget
    run_setup = setup(problem, method, parameters, budget=max_evaluation_count)
    if problem.is_vectorized and run_setup.method.has_setting("updating"):
        # With immediate updating, each trial depends on the previous one and cannot be batched.
        run_setup = run_setup.using({"updating": "generational", **(parameters or {})})
    if problem.start_points and not run_setup.uses_start_points:
        raise InputError(f"x0 was passed, but method {run_setup.method.name} takes no start point")
    runner = Runner(run_setup, context.seed)
    if context.progress_bar:
        context.progress_bar.get_best_value = runner.search.best_fitness.item
    should_stop = adapt_callback(callback) if callback is not None else None
    driver = Driver(runner, context.constraint_set, budget is not None, should_stop, context.decode)
    try:
        result = driver.run()
    except INTERRUPTIONS as interruption:
        if not runner.evaluation_count:
            raise
        cause = describe_interruption(interruption)
        return driver.build_result(f"{cause} This is the best point so far.")
    except Exception as error:
        if runner.evaluation_count:
            _attach_partial_result(error, driver)
        raise
    if result.fun == math.inf and not result.run.scores.get("violation"):
        raise InputError(f"fun was NaN or infinite at all {result.nfev} points tried")
    return result


def _attach_partial_result(error: Exception, driver: Driver) -> None:
    result = driver.build_partial_result(error)
    vars(error)["partial_result"] = result
    x = result.x if isinstance(result.x, dict) else result.x.tolist()
    error.add_note(
        f"The best point of the first {result.nfev:,} evaluations is x = {x}, with "
        f"fun = {result.fun!r}. The exception's attribute `partial_result` holds that result."
    )
