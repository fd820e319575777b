"""`find_optima`: one call that finds the distinct minima of a Python function."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from detutor.core.formatting import format_count, format_point_tuple, format_significant
from detutor.errors import InputError
from detutor.experiments.results import Result
from detutor.experiments.setups import BUDGET
from detutor.optimize.evaluation_context import (
    INTERRUPTIONS,
    describe_interruption,
    open_evaluation_context,
)
from detutor.optimize.multimodal.archive import have_equal_values
from detutor.optimize.multimodal.search import MinimaSearch, create_search, run_search
from detutor.problems.problem import Array


@dataclass(frozen=True, eq=False, repr=False)
class Optima(Result):
    """The result of `find_optima`: k distinct local minima, best first.

    Attributes
    ----------
    x : ndarray of shape (k, n)
        With named variables, a list of k dicts.
    fun : ndarray of shape (k,)
    is_global : ndarray of bool of shape (k,)
        Whether the value equals `fun[0]`, to the precision to which both were polished.
    nfev : int
        The number of evaluated points.
    message : str
        Why the search ended, and whether it was still finding new minima.

    Examples
    --------
    >>> result = detutor.find_optima(lambda x: (x[0] ** 2 - 1) ** 2 + x[0] / 4, [(-2, 2)])
    >>> result.x.round(2).tolist(), result.is_global.tolist()
    ([[-1.03], [0.97]], [True, False])
    """

    x: Any
    fun: Array
    is_global: Array
    nfev: int
    message: str

    def _format_summary(self) -> str:
        if not len(self.fun):
            return self.message
        count = "1 minimum" if len(self.fun) == 1 else f"{len(self.fun):,} minima"
        best = self.x[0] if isinstance(self.x, list) else _format_point(self.x[0])
        return (
            f"{count} after {format_count(self.nfev, 'evaluation')}, {self.is_global.sum():,} of "
            f"them with the lowest value, {format_significant(self.fun[0], 6)}; the first is {best}"
        )


def _format_point(x: Array) -> str:
    return format_point_tuple((format_significant(value, 6) for value in x), max_count=5)


def find_optima(
    fun: Callable[..., Any],
    bounds: Any,
    budget: int | None = None,
    seed: int | np.random.Generator | None = 0,
    *,
    args: Any = (),
    vectorized: bool = False,
    workers: Any = None,
    checkpoint: str | PathLike[str] | None = None,
    resume_token: str | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Optima:
    """Find the distinct local minima of `fun(x, *args)`. Ctrl-C returns those found so far.

    Each is polished, and verified as a local minimum within the bounds. A connected set of equally
    low points, such as a plateau, counts once. The lowest minima are searched for first.

    Parameters
    ----------
    fun : callable
        The objective function. It takes x of shape (n,) and returns a float. To find maxima,
        negate it. A point at which it is NaN or infinite is never returned.
    bounds : sequence of n (lower, upper) pairs, or scipy.optimize.Bounds
    budget : int, optional
        The number of points to evaluate. By default, the search runs until it stops finding new
        minima, up to 20,000 evaluations per variable.
    seed : int, numpy.random.Generator or None
    args : tuple
        Further positional arguments of `fun`.
    vectorized : bool
        Whether `fun` takes x of shape (n, point_count) and returns shape (point_count,).
    workers, checkpoint, resume_token, time_limit, progress
        As in `minimize`.

    Returns
    -------
    Optima
        It has no rows if the budget did not suffice to verify one minimum.

    Examples
    --------
    >>> def himmelblau(x):
    ...     return (x[0] ** 2 + x[1] - 11) ** 2 + (x[0] + x[1] ** 2 - 7) ** 2
    >>> result = detutor.find_optima(himmelblau, [(-6, 6), (-6, 6)], budget=2000)
    >>> sorted(result.x.round(3).tolist())
    [[-3.779, -3.283], [-2.805, 3.131], [3.0, 2.0], [3.584, -1.848]]
    """
    budget = None if budget is None else BUDGET.validate(budget)
    with open_evaluation_context(
        fun,
        bounds,
        seed=seed,
        budget=budget,
        settings={"function": "find_optima", "budget": budget},
        args=args,
        vectorized=vectorized,
        workers=workers,
        checkpoint=checkpoint,
        resume_token=resume_token,
        time_limit=time_limit,
        progress=progress,
    ) as context:
        if context.problem.integer_indices:
            raise InputError("bounds has an integer or categorical variable; expected real ones")
        search, interruption = create_search(context.problem, budget, context.seed), ""
        try:
            run_search(search, stops_when_stalled=budget is None)
        except INTERRUPTIONS as error:
            interruption = describe_interruption(error)
        space, archive = search.space, search.archive
        evaluation_count = space.runner.evaluation_count
        if not interruption and space.runner.search.best_fitness[0] == np.inf:
            raise InputError(f"fun was NaN or infinite at all {evaluation_count} points tried")
        rows = archive.list_minima()
        is_global = [have_equal_values(archive.members[k], archive.members[rows[0]]) for k in rows]
        return Optima(
            context.decode(space.insert_fixed_variables(archive.x[rows])),
            archive.values[rows],
            np.array(is_global, bool),
            evaluation_count,
            f"{interruption} {_describe_search(search)}".strip(),
        )


def _describe_search(search: MinimaSearch) -> str:
    archive, runner = search.archive, search.space.runner
    evaluations = format_count(runner.evaluation_count, "evaluation")
    if archive.is_noisy and not archive.members:
        return "The objective returned different values at the same x, so no minimum was verified."
    if not archive.members:
        lowest = format_significant(runner.search.best_fitness[0], 6)
        return (
            f"No minimum was verified in {evaluations}, and a larger budget may find one. "
            f"The lowest value seen is {lowest}."
        )
    message = f"The last new minimum was found after {archive.last_discovery:,} of {evaluations}."
    if search.has_stalled or not search.space.dimensions:
        return message
    return f"{message} A larger budget may find more."
