"""`Setup`: everything that determines a run, except its seed."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from detutor.core.formatting import format_count
from detutor.core.parameters import (
    Number,
    Values,
    format_value,
    get_default_values,
    validate_values,
)
from detutor.errors import InputError
from detutor.optimizers import Method, get_method
from detutor.optimizers.constraint_handling import PENALTY
from detutor.optimizers.custom.staleness import resolve_method
from detutor.optimizers.multiobjective.methods import DEFAULT_METHOD, list_options
from detutor.optimizers.names import parse_method_name
from detutor.optimizers.presets import get_preset
from detutor.problems import registry
from detutor.problems.callback_objective import CallbackObjective
from detutor.problems.problem import Array, Problem

BUDGET = Number("budget", "Budget", 1, 10**10, 2000, "Evaluations in one run", is_integer=True)
GENERATION_COUNT = Number("count", "Generations", 0, 10**10, 0, "After the first", is_integer=True)
MAX_POPULATION_COORDINATES = 100_000_000  # NP × dimensions: 800 MB


@dataclass(frozen=True, repr=False)
class Setup:
    """A problem, a method, its parameter values and a budget. `detutor.setup` creates one.

    Attributes
    ----------
    problem : Problem
    method : Method
    parameters : dict
        Every parameter of the method, and the options that differ from their defaults.
    budget : int
        The number of evaluations in one run.

    Examples
    --------
    >>> detutor.setup("sphere", "rand1", {"np": 20}, budget=100).generation_count
    4
    """

    problem: Problem
    method: Method
    parameters: Values
    budget: int

    def __post_init__(self) -> None:
        size, dimensions = self.population_size, self.problem.dimensions
        if size > self.budget:
            raise InputError(
                f"a budget of {format_count(self.budget, 'evaluation')} cannot cover the initial "
                f"population, np (NP) = {size:,}: raise the budget or lower NP"
            )
        if size * dimensions > MAX_POPULATION_COORDINATES:
            raise InputError(
                f"np (NP) times the dimensions is limited to {MAX_POPULATION_COORDINATES:,}, "
                f"not {size:,} × {dimensions:,}"
            )

    def __hash__(self) -> int:
        return hash((self.problem, self.method.name, *sorted(self.parameters.items()), self.budget))

    def __repr__(self) -> str:
        budget = format_count(self.budget, "evaluation")
        return f"<Setup: {self.method.name} {self.parameters} on {self.problem.title}, {budget}>"

    @property
    def values(self) -> dict[str, Any]:
        """Every parameter and every option."""
        options = (*self.method.options, *list_options(self.method, self.problem))
        return get_default_values(options) | dict(self.parameters)

    @property
    def population_size(self) -> int:
        return int(self.parameters.get("np", 1))

    @property
    def evaluations_per_generation(self) -> int:
        """Before any population reduction. A gradient step costs one more per trial."""
        return self.population_size * (2 if self.parameters.get("nudge") else 1)

    @property
    def generation_count(self) -> int:
        """After the initial population. The last generation may be incomplete."""
        if compute_ends := self.method.compute_generation_ends:
            return len(compute_ends(self.population_size, self.budget)) - 1
        return math.ceil((self.budget - self.population_size) / self.evaluations_per_generation)

    def count_evaluations(self, generations: Array) -> Array:
        """Return the evaluation count at the end of each of `generations`."""
        if compute_ends := self.method.compute_generation_ends:
            return np.array(compute_ends(self.population_size, self.budget), np.int64)[generations]
        counts = self.population_size + generations * self.evaluations_per_generation
        return np.minimum(counts, self.budget)

    @property
    def has_population_reduction(self) -> bool:
        return self.method.compute_generation_ends is not None

    @property
    def penalty(self) -> float:
        """0 means Deb's feasibility rules."""
        return self.parameters.get("penalty", 0) if PENALTY in self.method.options else 0

    @property
    def has_selection(self) -> bool:
        return bool(self.parameters.get("selection", True))

    @property
    def uses_start_points(self) -> bool:
        """Whether the method takes its initial points from the problem's start range and points."""
        return self.method.has_setting("epsilon")

    @cached_property
    def runs_user_code(self) -> bool:
        """A user's code may change at any time, so such runs are never cached."""
        is_callback = isinstance(self.problem.build_objective(), CallbackObjective)
        return self.method.is_user_defined or is_callback or self.problem.calls_python

    def with_latest_method(self) -> "Setup":
        """Use the latest registration of a user-defined method, and warn if its code is stale."""
        method = resolve_method(self.method)
        if method is self.method:
            return self
        names = {each.name for each in (*method.parameters, *list_options(method, self.problem))}
        values = {key: value for key, value in self.parameters.items() if key in names}
        defaults = get_default_values(method.parameters)
        parameters = _merge_parameters(self.problem, method, defaults, values)
        return Setup(self.problem, method, parameters, self.budget)

    def for_generations(self, count: int) -> "Setup":
        """Return a copy whose budget is a number of generations.

        Parameters
        ----------
        count : int
            The number of generations after the initial population.

        Returns
        -------
        Setup

        Examples
        --------
        >>> detutor.setup("sphere", "rand1", {"np": 10}).for_generations(5).budget
        60
        """
        count = GENERATION_COUNT.validate(count)
        budget = self.population_size + count * self.evaluations_per_generation
        if self.has_population_reduction:  # find the largest budget without a further generation
            budgets = range(self.population_size, budget + 1)
            index = bisect_left(
                budgets, count + 1, key=lambda budget: replace(self, budget=budget).generation_count
            )
            budget = budgets[index - 1]
        return replace(self, budget=budget)

    def using(self, changes: Values) -> "Setup":
        """Return a copy with some parameters changed.

        Parameters
        ----------
        changes : dict
            New values of parameters or options, by name.

        Returns
        -------
        Setup

        Examples
        --------
        >>> detutor.setup("sphere").using({"f": 0.8}).parameters
        {'np': 50, 'cr': 0.9, 'f': 0.8}
        """
        parameters = _merge_parameters(self.problem, self.method, self.parameters, changes)
        return replace(self, parameters=parameters)

    def using_within_budget(self, changes: Values) -> "Setup":
        """Like `using`, but limit NP to the budget."""
        values = _merge_parameters(self.problem, self.method, self.parameters, changes)
        limited_size = {"np": min(values["np"], self.budget)} if "np" in changes else {}
        return self.using({**changes, **limited_size})


def setup(
    problem: Any,
    method: str | None = None,
    parameters: Values | None = None,
    *,
    preset: str | None = None,
    budget: int | None = None,
) -> Setup:
    """Create a validated setup.

    Parameters
    ----------
    problem : Problem, or anything that `detutor.problem` accepts
    method : str, optional
        A key of `METHODS`, or a standard name such as "DE/rand/1/exp" or SciPy's "best1bin". For
        several objectives, see `minimize_multiobjective`. By default "rand1", or "gde3-adaptive".
    parameters : dict, optional
        Values of the method's parameters and options. The others come from `preset`.
    preset : str, optional
        "tuned", "textbook", or a preset of the problem. By default, values that suit the problem.
    budget : int, optional
        The number of evaluations in one run. By default, that of the preset or of the problem.

    Returns
    -------
    Setup

    Examples
    --------
    >>> detutor.setup("sphere", "joker", {"f": 0.7}, budget=500)
    <Setup: joker {'np': 50, 'cr': 0.9, 'f': 0.7} on Sphere, 500 evaluations>
    """
    if not isinstance(problem, Problem):
        problem = registry.problem(problem)
    if method is None:
        method = "rand1" if problem.objective_count == 1 else DEFAULT_METHOD
    name, implied_values = parse_method_name(method)
    resolved_method = get_method(name)
    base = get_preset(problem, resolved_method, preset)
    budget = BUDGET.validate((base.budget or problem.budget) if budget is None else budget)
    values = get_default_values(resolved_method.parameters) | dict(base.parameters) | implied_values
    if "np" in values:  # a default NP is reduced to fit a small budget
        min_size = next(each.low for each in resolved_method.parameters if each.name == "np")
        values["np"] = max(min(values["np"], budget), min_size)
    values = _merge_parameters(problem, resolved_method, values, parameters or {})
    return Setup(problem, resolved_method, values, budget)


def _merge_parameters(
    problem: Problem, method: Method, values: Values, changes: Values
) -> dict[str, Any]:
    """Return the validated union, without the options that have their default value."""
    if not hasattr(changes, "items"):
        raise InputError(
            f"parameters must be a dict such as {{'np': 20}}, not {format_value(changes)}"
        )
    options = list_options(method, problem)
    merged = validate_values(method.parameters + options, {**values, **changes}, method.name)
    defaults = get_default_values(options)
    return {
        name: value
        for name, value in merged.items()
        if name not in defaults or value != defaults[name]
    }
