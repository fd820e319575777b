"""A curve fit as a problem: each individual is a parameter vector, and so a whole curve."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from detutor.core.formatting import format_count
from detutor.core.parameters import TextSetting
from detutor.datasets import Table
from detutor.errors import InputError
from detutor.problems.expressions.block_compiler import bind_model
from detutor.problems.expressions.block_machine import BLOCK_POINT_COUNT, BlockProgram
from detutor.problems.expressions.parser import MAX_FORMULA_LENGTH
from detutor.problems.fitting.bounds import parse_bounds
from detutor.problems.fitting.canonical import canonicalize_parameters
from detutor.problems.fitting.data import extract_points, load_nist_datasets
from detutor.problems.fitting.least_squares import LeastSquares
from detutor.problems.fitting.model import DEFAULT_MODEL, Model, parse_model
from detutor.problems.fitting.pilot import SIGNIFICANT_GAIN, find_pilot_fit
from detutor.problems.fitting.point_order import order_points
from detutor.problems.fitting.ranges import estimate_search_ranges, format_range
from detutor.problems.fitting.result import FitResult, summarize_fit
from detutor.problems.problem import Array, Problem, RefinedSolution

MODEL = TextSetting(
    "model", "y =", "", "Write it in x, or in the x column's name", MAX_FORMULA_LENGTH
)
RANGES = TextSetting("bounds", "Bounds", "", "Optional, such as b > 0; c: -5, 5")
EVALUATIONS_PER_PARAMETER = 5000
MAX_PARAMETER_COUNT = 40


@dataclass(frozen=True, eq=False)
class Solver:
    """Refines a search's best point, and holds the pilot fit to compare it with."""

    problem: LeastSquares
    model: Model

    @cached_property
    def pilot(self) -> FitResult | None:
        start = find_pilot_fit(self.problem)
        return None if start is None else self.refine_parameters(start)

    def select_best_fit(self, x: Array) -> FitResult:
        refined, pilot = self.refine_parameters(x), self.pilot
        if pilot is None:
            return refined
        margin = SIGNIFICANT_GAIN * pilot.sum_of_squares + self.problem.rounding_floor
        return refined if refined.sum_of_squares < pilot.sum_of_squares - margin else pilot

    def refine_parameters(self, start: Array) -> FitResult:
        [parameters], [sum_of_squares] = self.problem.minimize(start[None], 300, 1e-11)
        if np.isfinite(sum_of_squares):
            parameters = canonicalize_parameters(self.problem, parameters)
            [parameters], _ = self.problem.minimize(parameters[None], 10, 1e-13)
        result = summarize_fit(self.problem, self.model, parameters)
        return result if np.isfinite(sum_of_squares) else replace(result, sum_of_squares=np.inf)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FitProblem(Problem):
    """The problem that `curve` returns. Its fitness is the residual sum of squares.

    Attributes
    ----------
    lower, upper : ndarray of shape (parameter_count,)
        The search ranges: the user's bounds, or else estimates.
    model : Model
    data : ndarray of shape (point_count, 2)
        The (x, y) rows.
    axis_names : (str, str)
    notes : tuple of str
        Messages from parsing the table.
    certified : tuple of float
        NIST's certified parameters if this is NIST's model and data, and otherwise empty.

    Examples
    --------
    >>> problem = detutor.problem("misra1a")
    >>> problem.parameter_names, round(problem.certified[0], 2)
    (('b1', 'b2'), 238.94)
    """

    model: Model
    data: Array
    axis_names: tuple[str, str]
    solver: Solver
    notes: tuple[str, ...] = ()
    certified: tuple[float, ...] = ()

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return self.model.names

    def build_objective(self) -> BlockProgram:
        return self._objective_program.copy_memory()

    @cached_property
    def _objective_program(self) -> BlockProgram:
        if len(self.data) <= BLOCK_POINT_COUNT:  # the sum cannot terminate within a block
            return bind_model(self.model.code, self.data[:, 0], self.data[:, 1])
        x, y = self.solver.problem.x, self.solver.problem.y  # sorted by x
        order = order_points(y)
        return bind_model(self.model.code, x[order], y[order])

    @cached_property
    def _residual_program(self) -> BlockProgram:
        return bind_model(self.model.code, self.data[:, 0])

    def parameters(self, x: ArrayLike) -> Array:
        """Return the model's parameters at a point of the search, which are its coordinates.

        Parameters
        ----------
        x : array_like of shape (..., parameter_count)

        Returns
        -------
        ndarray of the same shape, in the order of `parameter_names`

        Examples
        --------
        >>> detutor.problem("misra1a").parameters([240, 0.5]).tolist()
        [240.0, 0.5]
        """
        return self.validate_points(x)

    def refine_fit(self, x: ArrayLike) -> FitResult:
        """Refine `x` by Levenberg-Marquardt, and return the better of that and the pilot fit.

        Only the user's bounds apply, so the result may lie outside an estimated range.
        """
        return self.solver.select_best_fit(self.validate_points(x))

    def refine_solution(self, x: Array, fitness: float) -> RefinedSolution:
        fit = self.refine_fit(x)
        if self.certified:  # a benchmark reports the optimizer's unrefined x and fitness
            return RefinedSolution(x, fitness, fit)
        return RefinedSolution(np.array([*fit.parameters.values()]), fit.sum_of_squares, fit)

    def evaluate_curves(self, x: ArrayLike, x_values: Array) -> Array:
        """Return the model's y, of shape (..., len(x_values)), for each parameter vector in `x`."""
        return bind_model(self.model.code, x_values).evaluate_curves(self.validate_points(x))

    def compute_residuals(self, x: ArrayLike) -> Array:
        return self.data[:, 1] - self._residual_program.copy_memory().evaluate_curves(
            self.validate_points(x)
        )

    def compute_scores(self, x: Array) -> dict[str, float]:
        values = self.validate_points(x).tolist()
        return {
            f"parameter {name}": value
            for name, value in zip(self.parameter_names, values, strict=True)
        }

    @property
    def score_labels(self) -> dict[str, str]:
        return {"fitness": "sum of squares"}

    @property
    def summary(self) -> str:
        equation = f"{self.model.response} = {self.model.text}"
        return f"{self.name}: {equation}, fitted to {format_count(len(self.data), 'point')}"

    @property
    def ranges_text(self) -> str:
        is_estimated = np.isinf([self.solver.problem.lower, self.solver.problem.upper]).any()
        ranges = "; ".join(map(format_range, self.parameter_names, self.lower, self.upper))
        return f"Search ranges{', around a pilot fit' if is_estimated else ''}: {ranges}."

    def get_metadata(self) -> dict[str, Any]:
        ranges = dict(
            zip(
                self.parameter_names,
                np.column_stack([self.lower, self.upper]).tolist(),
                strict=True,
            )
        )
        return super().get_metadata() | {
            "model": self.model.text,
            "rows": len(self.data),
            "ranges": ranges,
            "notes": list(self.notes),
        }


def curve(data: Any, model: str = "", bounds: Any = "") -> FitProblem:
    """Return the problem of fitting a model to data by least squares.

    Parameters
    ----------
    data : pair of array_like of shape (point_count,), Table, DataFrame or str
        x and y, a table with those columns, or the name of one of NIST's data sets.
    model : str
        A formula in x, or in the name of the x column. Every other name is a parameter.
    bounds : str, dict or sequence of pairs, optional
        By name, as in "b > 0; c: -5, 5" or {"c": (-5, 5)}, or one pair for each parameter in
        alphabetical order. The search range of any other parameter is estimated from the data.

    Returns
    -------
    FitProblem
        A run on it has the parameters and their standard errors in `fit`.

    Examples
    --------
    >>> decay = detutor.curve(([0, 1, 2, 3, 4], [9.1, 4.9, 3.1, 1.9, 1.6]), "a*exp(-b*x) + c")
    >>> fit = detutor.run(detutor.setup(decay)).fit
    >>> round(fit.parameters["b"], 2), round(fit.standard_errors["b"], 2)
    (0.73, 0.05)
    """
    reference = load_nist_datasets().get(data.lower(), {}) if isinstance(data, str) else {}
    text = MODEL.validate(model) or reference.get("model", DEFAULT_MODEL)
    name, axis_names, points = extract_points(data, text)
    parsed = parse_model(text, axis_names[0])
    lower, upper = parse_bounds(bounds, parsed.names)
    _check_counts(int((lower < upper).sum()), len(points))

    certified, minimum = tuple[float, ...](), None
    if parsed.text.replace(" ", "") == reference.get("model", "").replace(" ", ""):
        certified = tuple(reference["certified"])
        # From 0 to three times the largest of NIST's own values, on either side.
        values = 3 * np.array([*reference["starts"], certified, [0] * len(certified)])
        is_unbounded = np.isinf(lower) & np.isinf(upper)
        lower = np.where(is_unbounded, values.min(axis=0), lower)
        upper = np.where(is_unbounded, values.max(axis=0), upper)
        if ((lower <= certified) & (certified <= upper)).all():
            minimum = reference["sum_of_squares"]

    solver = Solver(LeastSquares.create(parsed.tree, points, lower, upper), parsed)
    if np.isinf([lower, upper]).any():
        if solver.pilot is None:
            raise InputError(_explain_undefined_model(parsed, points))
        lower, upper = estimate_search_ranges(solver.problem, solver.pilot)
    return FitProblem(
        name=name,
        lower=lower,
        upper=upper,
        budget=EVALUATIONS_PER_PARAMETER * len(lower),
        family="fit",
        never_negative=True,
        minimum=minimum,
        model=parsed,
        data=points,
        axis_names=axis_names,
        solver=solver,
        notes=tuple(data.parser_notes) if isinstance(data, Table) else (),
        certified=certified,
    )


def _check_counts(parameter_count: int, point_count: int) -> None:
    if parameter_count > MAX_PARAMETER_COUNT:
        raise InputError(
            f"the model has {parameter_count} parameters; expected at most {MAX_PARAMETER_COUNT}"
        )
    if point_count < max(parameter_count, 1):
        raise InputError(
            f"the model has {format_count(parameter_count, 'parameter')} but the data has "
            f"{format_count(point_count, 'point')}; expected at least {max(parameter_count, 1)}"
        )


def _explain_undefined_model(model: Model, points: Array) -> str:
    low, high = points[:, 0].min(), points[:, 0].max()
    return (
        f"{model.text} is undefined at some point for all parameter values tried. "
        f"{model.variable} runs from {low:g} to {high:g}: look for a division by 0, or a "
        "logarithm, root or power of a number that is not positive"
    )
