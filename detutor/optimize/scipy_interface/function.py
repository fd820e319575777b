"""`differential_evolution`: the signature of SciPy's function, and the order of its steps."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np

from detutor.optimize.evaluation_context import resolve_seed
from detutor.optimize.scipy_arguments import adapt_callback, build_problem
from detutor.optimize.scipy_interface import settings as parsing
from detutor.optimize.scipy_interface.evolution import Evolution
from detutor.optimize.scipy_interface.live_problem import LiveProblem
from detutor.optimize.scipy_interface.polish import (
    PolishResult,
    polish_with_bfgs,
    polish_with_callable,
    polish_with_sqp,
)
from detutor.optimize.scipy_interface.recording import Recording
from detutor.optimize.scipy_interface.result import OptimizeResult
from detutor.optimize.scipy_interface.user_functions import (
    ConstraintCaller,
    ObjectiveCaller,
    call_strategy,
)
from detutor.optimize.variables import widen_integer_bounds
from detutor.optimize.workers import open_workers
from detutor.rng.operator_generator import create_operator_generator

MAX_EVALUATION_COUNT = 2**62  # the engine counts in 64 bits


def differential_evolution(
    func: Callable[..., Any],
    bounds: Any,
    args: Any = (),
    strategy: str | Callable[..., Any] = "best1bin",
    maxiter: int | None = 1000,
    popsize: int = 15,
    tol: float = 0.01,
    mutation: float | tuple[float, float] = (0.5, 1),
    recombination: float = 0.7,
    rng: Any = None,
    callback: Callable[..., Any] | None = None,
    disp: bool = False,
    polish: bool | Callable[..., Any] = True,
    init: Any = "latinhypercube",
    atol: float = 0,
    updating: str = "immediate",
    workers: Any = 1,
    constraints: Any = (),
    x0: Any = None,
    *,
    integrality: Any = None,
    vectorized: bool = False,
    seed: Any = None,
) -> OptimizeResult:
    """Minimize `func(x, *args)` as `scipy.optimize.differential_evolution` does, without SciPy.

    The random numbers differ from SciPy's, so a seed gives another run of the same algorithm.

    Parameters
    ----------
    func : callable
        The objective function. It takes x of shape (n,) and returns a float.
    bounds : sequence of n (lower, upper) pairs, or scipy.optimize.Bounds
    args : tuple
        Further positional arguments of `func`.
    strategy : str or callable
        best1, best2, rand1, rand2, randtobest1 or currenttobest1, followed by bin or exp. Or
        `strategy(target_index, population, rng=rng)`, which returns a trial vector. Row 0 of its
        population is the best individual.
    maxiter : int
        The limit on the generations after the initial population.
    popsize : int
        The individuals per variable that is not fixed. The population has at least 5.
    tol, atol : float
        The run has converged when the standard deviation of the population's values is at most
        `atol + tol * abs(mean)`.
    mutation : float or (float, float)
        The scale factor F, or the range from which each generation draws it.
    recombination : float
        The crossover rate CR.
    rng, seed : int, numpy.random.Generator or RandomState, optional
        `seed` is the older name. Without either, `np.random.seed` determines the run.
    callback : callable, optional
        `callback(intermediate_result)` or `callback(x, convergence)`, after each generation. It
        ends the evolution by returning True or raising StopIteration.
    disp : bool
        Whether to print the best value of each generation.
    polish : bool or callable
        Whether a local search follows: BFGS, or SQP with constraints. A callable replaces it, and
        is called like `scipy.optimize.minimize`, with `bounds` and `constraints`.
    init : str or array_like of shape (population_size, n)
        "latinhypercube", "sobol", "halton", "random", or the initial population. "sobol" rounds
        the population size up to a power of 2.
    updating : {"immediate", "deferred"}
        Whether an accepted trial can be a parent at once, or from the next generation.
    workers : int, map-like callable, executor or Dask client
        Evaluates each generation in parallel; -1 uses all cores. It implies deferred updating.
    constraints : NonlinearConstraint, LinearConstraint, Bounds, or a list of them
        The evolution calls `func` at feasible points only. As in SciPy, polishing may not.
    x0 : array_like of shape (n,), optional
        Replaces the first individual of the initial population.
    integrality : array_like of bool of shape (n,), optional
        Which variables are integers.
    vectorized : bool
        Whether `func` and the constraints take x of shape (n, point_count). It implies deferred
        updating.

    Returns
    -------
    OptimizeResult
        SciPy's fields, as keys and as attributes. `show()` opens the run in the step-by-step view.

    Examples
    --------
    >>> result = detutor.differential_evolution(lambda x: (x[0] - 1) ** 2 + 3, [(-5, 5)], rng=1)
    >>> round(float(result.x[0]), 5), result.success
    (1.0, True)
    """
    has_workers = workers != 1
    is_deferred = parsing.resolve_updating(updating, has_workers, bool(vectorized))
    vectorized = bool(vectorized) and not has_workers
    integrality = integrality if np.any(integrality) else None
    problem, constraint_set = build_problem(
        func, bounds, args, x0, constraints, integrality, vectorized
    )
    generator = parsing.create_generator(rng, seed)
    run_seed = resolve_seed(generator)
    lower, upper = widen_integer_bounds(problem)
    population = parsing.create_population(
        init, popsize, lower, upper, np.random.default_rng(run_seed)
    )
    for start_point in problem.start_points:
        population[0] = np.clip(start_point, lower, upper)
    settings = parsing.RunSettings(
        lower,
        upper,
        problem.integer_indices,
        population,
        strategy_name=parsing.validate_strategy(strategy, len(population)),
        is_custom_strategy=callable(strategy),
        f_range=parsing.parse_mutation(mutation),
        cr=parsing.validate_real("recombination", recombination),
        tol=parsing.validate_real("tol", tol),
        atol=parsing.validate_real("atol", atol),
        is_deferred=is_deferred,
        seed=run_seed,
    )
    generation_count = parsing.MAXITER.validate(
        parsing.MAXITER.default if maxiter is None else maxiter
    )
    budget = min((generation_count + 1) * len(population), MAX_EVALUATION_COUNT)
    should_stop = None if callback is None else adapt_callback(callback)
    limits = constraint_set.limits if constraint_set else ()
    constraint_caller = ConstraintCaller(limits, problem.round_integers(population[0]))
    name = getattr(func, "__name__", "").replace("<lambda>", "") or "func"
    recording = Recording(settings, name, constraint_caller.component_count)
    with open_workers(workers, problem.fun) as parallel_map:
        live_problem = LiveProblem(
            **recording.get_problem_fields(budget),
            objective_caller=ObjectiveCaller(problem.fun, vectorized, parallel_map),
            constraint_caller=constraint_caller,
            build_trial=partial(
                call_strategy, cast(Any, strategy), create_operator_generator(generator)
            ),
        )
        evolution = Evolution(live_problem)
        message = evolution.run(should_stop, disp)
        result = evolution.build_result(message)
        if polish and (polished := _polish_result(result, live_problem, polish, constraints, disp)):
            return evolution.build_result(message, polished)
    result.nfev = live_problem.objective_caller.call_count
    return result


def _polish_result(
    result: OptimizeResult, problem: LiveProblem, polish: Any, constraints: Any, disp: bool
) -> PolishResult | None:
    """Search locally from the result, with the integer variables fixed."""
    is_integer = np.isin(np.arange(problem.dimensions), problem.integer_indices)
    lower, upper = (np.where(is_integer, result.x, each) for each in (problem.lower, problem.upper))
    if (lower == upper).all():
        return None
    if result.get("maxcv"):
        warnings.warn(
            "differential_evolution found no feasible point, so polishing starts from the one with "
            "the smallest violation",
            stacklevel=3,
        )
    caller, start = problem.objective_caller, (result.x, float(result.fun), lower, upper)
    if callable(polish):
        polished, call_count = polish_with_callable(polish, caller.function, constraints, *start)
        caller.call_count += call_count
        return polished
    if disp:
        print(f"Polishing with {'SQP' if problem.is_constrained else 'BFGS'}")
    if problem.is_constrained:
        return polish_with_sqp(caller, problem.constraint_caller.limits, *start)
    return polish_with_bfgs(caller, *start) if math.isfinite(result.fun) else None
