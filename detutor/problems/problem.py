"""The base class of all problems: bounds, an initialization range and an objective function."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detutor.compiler import compiled
from detutor.compiler.linking import link_objective
from detutor.core.formatting import format_count, format_list
from detutor.core.parameters import format_value
from detutor.errors import InputError

Array = NDArray[Any]

# A NamedTuple of arrays and numbers with a method `fitness(x, limit)`. That method is compiled once
# for each type, and optimizers call it through `link_objective`.
# Early termination: once the fitness must exceed `limit`, the method may return any value above it.
Objective = Any


class Constraint(Protocol):
    """A constraint g(x) ≤ 0, as a postfix program that compiled code can evaluate."""

    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str:
        """The name, followed by the tolerance if it is an equality."""

    @property
    def is_equality(self) -> bool: ...

    @property
    def difference_steps(self) -> list[tuple[str, float]]:
        """The program that computes left − right."""

    @property
    def steps(self) -> list[tuple[str, float]]:
        """The program that computes g(x)."""

    def compute_excess(self, points: Array) -> Array:
        """Return g at each point: the violation if positive, and otherwise minus the slack."""

    def compute_difference(self, points: Array) -> Array:
        """Return left − right at each point. It changes sign at the constraint's boundary."""


class RefinedSolution(NamedTuple):
    """What a run reports after the problem has post-processed its best point."""

    x: Array
    fitness: float
    fit: Any  # the value of `Run.fit`


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Problem(ABC):
    """An objective function to minimize within bounds. A subclass implements `build_objective`.

    Attributes
    ----------
    name : str
    lower, upper : ndarray of shape (dimensions,)
        The bounds of the search space.
    budget : int
        The default number of evaluations of a run.
    start_range : float
        The initial population lies within this distance of the centre in each coordinate.
        0 means the whole search space.
    start_points : tuple of tuple of float
        Explicit positions of the first individuals.
    family : str
        Selects the presets that apply.
    never_negative : bool
        Whether the fitness is never below 0, which preemptive evaluation in tuning requires.
    minimum : float or None
        The lowest fitness, if it is known.
    constraints : tuple of Constraint
    integer_indices : tuple of int
        The coordinates that are rounded before each evaluation.
    noise : float
        The standard deviation of the Gaussian noise on the fitness that an optimizer receives.

    Examples
    --------
    >>> problem = detutor.problem("sphere", dimensions=3)
    >>> problem.dimensions, problem.upper.tolist()
    (3, [5.0, 5.0, 5.0])
    """

    name: str
    lower: Array
    upper: Array
    budget: int
    start_range: float = 0
    start_points: tuple[tuple[float, ...], ...] = ()
    family: str = "function"
    never_negative: bool = False
    minimum: float | None = None
    constraints: tuple[Constraint, ...] = ()
    integer_indices: tuple[int, ...] = ()
    noise: float = 0

    @abstractmethod
    def build_objective(self) -> Objective:
        """Return a new objective in compilable form. Its scratch space serves a single run."""

    def fitness(self, x: ArrayLike) -> Any:
        """Evaluate the objective function, without noise and regardless of constraints.

        Parameters
        ----------
        x : array_like of shape (..., dimensions)
            One point, or points along the last axis. Integer coordinates are rounded first.

        Returns
        -------
        float or ndarray of shape (...)

        Examples
        --------
        >>> detutor.problem("sphere").fitness([[1, 2], [0, 0]]).tolist()
        [5.0, 0.0]
        """
        return evaluate_points(self.build_objective(), self.round_integers(x))

    def compute_violation(self, x: ArrayLike) -> Any:
        """Return the total constraint violation of each point in `x`; 0 if it is feasible."""
        points = self.round_integers(x)
        total = sum((np.maximum(each.compute_excess(points), 0) for each in self.constraints), 0.0)
        return np.where(np.isnan(total), np.inf, total + np.zeros(points.shape[:-1]))[()]

    def round_integers(self, x: ArrayLike) -> Array:
        """Return a copy of `x` with the integer coordinates rounded, as it is evaluated."""
        points = self.validate_points(x)
        if self.integer_indices:
            points[..., self.integer_indices] = np.floor(points[..., self.integer_indices] + 0.5)
        return points

    def validate_points(self, x: ArrayLike) -> Array:
        """Return `x` as a new float array. Compiled code checks no index, so check its length."""
        try:
            points = np.array(x, dtype=float, order="C", ndmin=1)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"x must be an array of floats, not {format_value(x)}") from None
        if points.shape[-1] != self.dimensions:
            raise InputError(
                f"x must have {self.dimensions} coordinates for {self.name}, not {points.shape[-1]}"
            )
        return points

    @property
    def dimensions(self) -> int:
        return len(self.lower)

    @property
    def objective_count(self) -> int:
        return 1

    @property
    def is_constrained(self) -> bool:
        return bool(self.constraints)

    @property
    def has_equalities(self) -> bool:
        return any(constraint.is_equality for constraint in self.constraints)

    @property
    def has_conditions(self) -> bool:
        """Whether it has constraints, integer variables or noise."""
        return self.is_constrained or bool(self.integer_indices or self.noise)

    # Optional capabilities. Other packages use these hooks instead of checking a problem's type.

    @property
    def optima(self) -> Array:
        """The known global minimizers, of shape (optimum_count, dimensions)."""
        return np.empty((0, self.dimensions))

    @property
    def formula_steps(self) -> list[tuple[str, float]]:
        """The objective function as a postfix program; empty unless it is a formula."""
        return []

    @property
    def gradient_row_count(self) -> int:
        """The number of rows that `Objective.add_gradient` accepts; 0 if there is no gradient."""
        return 0

    @property
    def gradient_note(self) -> str:
        """A sentence on why the gradient does not lead to a minimum, or ""."""
        return ""

    @property
    def has_discrete_fitness(self) -> bool:
        """Whether the fitness is a count or a sum of fixed costs, and so may be exactly 0."""
        return False

    @property
    def calls_python(self) -> bool:
        """Whether its objective calls a user's function, other than as a `CallbackObjective`."""
        return False

    def require_gradient(self, caller: str) -> int:
        """Return `gradient_row_count`, or raise an InputError that names `caller` if it is 0."""
        if not self.gradient_row_count:
            raise InputError(f"{caller} needs a network's gradient, and {self.name} has none")
        return self.gradient_row_count

    @property
    def is_vectorized(self) -> bool:
        """Whether the objective function evaluates a batch of points in one call."""
        return False

    def build_batch_objective(self, get_upcoming_points: Callable[[], ArrayLike]) -> Objective:
        """Return an objective that, if vectorized, evaluates the upcoming points in advance."""
        return self.build_objective()

    def refine_solution(self, x: Array, fitness: float) -> RefinedSolution | None:
        """Post-process the best point of a search. None leaves the run's result unchanged."""
        return None

    def compute_scores(self, x: Array) -> dict[str, float]:
        """Return the metrics of a solution other than its fitness, by name."""
        return {"violation": float(self.compute_violation(x))} if self.is_constrained else {}

    # Descriptions.

    @property
    def score_labels(self) -> dict[str, str]:
        """The display labels of the fitness and the other scores, by name."""
        labels = {"fitness": "fitness"}
        if self.noise:
            labels = {"fitness": "true fitness", "believed_fitness": "believed fitness"}
        return labels | ({"violation": "violation"} if self.is_constrained else {})

    @property
    def title(self) -> str:
        return self.name

    @property
    def conditions_text(self) -> str:
        """The constraints, integer variables and noise, as a suffix for the title."""
        clauses = []
        if self.constraints:
            descriptions = [constraint.description for constraint in self.constraints]
            clauses.append(f", subject to {format_list(descriptions)}")
        if self.integer_indices:
            names = format_list([f"x{j + 1}" for j in self.integer_indices])
            are_all_integers = len(self.integer_indices) == self.dimensions
            clauses.append(", in integers" if are_all_integers else f", {names} integer")
        if self.noise:
            clauses.append(f", with noise of {self.noise:g}")
        return "".join(clauses)

    @property
    def summary(self) -> str:
        """A one-line description that identifies the problem, as in a figure's caption."""
        ranges = [f"{low:g} to {high:g}" for low, high in zip(self.lower, self.upper, strict=True)]
        bounds = ranges[0] if len(set(ranges)) == 1 else "; ".join(ranges[:10])
        size = format_count(self.dimensions, "coordinate")
        return f"{self.title}, with {size} from {bounds}{self.conditions_text}"

    def __repr__(self) -> str:
        return f"<{self.summary}>"

    def get_metadata(self) -> dict[str, Any]:
        """Return the problem's entry in JSON output."""
        return {"name": self.name, "dimensions": self.dimensions}


def evaluate_points(objective: Objective, points: Array) -> Any:
    """Return the fitness of each point along the last axis of a C-contiguous float array."""
    values = np.empty(points.shape[:-1])
    rows = points.reshape(-1, points.shape[-1])
    _evaluate_points(link_objective(objective), rows, values.reshape(-1))
    return values[()]


def wrap_for_python(objective: Objective) -> Objective:
    """Return an objective that an uncompiled loop can call while the evaluation stays compiled."""
    return _PythonCallableObjective(objective, np.empty(1))


class _PythonCallableObjective(NamedTuple):
    objective: Objective
    value: Array

    def fitness(self, x: Array, limit: float = math.inf) -> float:
        _evaluate_points(self.objective, x[None], self.value)
        return self.value[0]


@compiled
def _evaluate_points(objective: Objective, points: Array, values: Array) -> None:
    for i in range(len(points)):
        values[i] = objective.fitness(points[i], math.inf)
