"""Benchmark functions in any number of dimensions. Each has the minimum 0.

The bounds of Ackley and Griewank are narrower than in the literature, and the ellipsoid is better
conditioned, so that a plot shows their structure.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from detutor.compiler import (
    build_dispatcher,
    inlined,
    is_compiled_benchmark,
    is_package_function,
    not_inlined,
)
from detutor.core.parameters import Choice, Number
from detutor.errors import InputError
from detutor.problems.expressions.bytecode import Program, Step, assemble_program, execute_program
from detutor.problems.function import FunctionProblem, function
from detutor.problems.problem import Array, Objective, Problem

DIMENSIONS = Number(
    "dimensions", "Dimensions", 2, 100, 2, "Coordinates in a point", is_integer=True
)
ROTATION = Number(
    "rotation", "Rotation", 0, 90, 0, "Degrees, around the optimum", limit=360, step=1
)
SHIFT = Number("shift", "Shift", 0, 1, 0, "Moves the optimum off its usual place")
EVALUATIONS_PER_DIMENSION = 10_000


@dataclass(frozen=True)
class BenchmarkFunction:
    index: int  # in BENCHMARK_IMPLEMENTATIONS
    bound: float
    optima: Sequence[tuple[float, float]]  # in more dimensions, the first pair repeats


ObjectiveFunction = Callable[[Array], float]
BENCHMARK_FUNCTIONS: dict[str, BenchmarkFunction] = {}
BENCHMARK_TITLES: dict[str, str] = {}
BENCHMARK_IMPLEMENTATIONS: list[ObjectiveFunction] = []
evaluate_benchmark = build_dispatcher(BENCHMARK_IMPLEMENTATIONS, "x")


def shape(
    bound: float, optima: Sequence[tuple[float, float]] = ((0, 0),)
) -> Callable[[ObjectiveFunction], ObjectiveFunction]:
    """Return a decorator that registers a benchmark function under its Python name.

    The function takes an array of shape (dimensions,) and returns a float. Its minimum must be 0.

    Parameters
    ----------
    bound : float
        The search space is [-bound, bound] in each coordinate.
    optima : sequence of (float, float)
        The global minimizers in two dimensions. In more, the first pair is repeated.

    Returns
    -------
    callable

    Examples
    --------
    >>> @shape(bound=2, optima=[(1, 1)])  # doctest: +SKIP
    ... def cone(x):
    ...     return abs(x[0] - 1) + abs(x[1] - 1)
    >>> float(detutor.problem("cone").fitness([0, 1]))  # doctest: +SKIP
    1.0
    """

    def register_function(implementation: ObjectiveFunction) -> ObjectiveFunction:
        name = implementation.__name__
        existing = BENCHMARK_FUNCTIONS.get(name)
        if existing and is_package_function(BENCHMARK_IMPLEMENTATIONS[existing.index]):
            raise InputError(
                f"the benchmark function {name!r} is built in; yours needs a name of its own"
            )
        BENCHMARK_FUNCTIONS[name] = BenchmarkFunction(len(BENCHMARK_IMPLEMENTATIONS), bound, optima)
        BENCHMARK_TITLES[name] = name.title()
        BENCHMARK_IMPLEMENTATIONS.append(implementation)
        return inlined(implementation)

    return register_function


@shape(bound=5)
def sphere(x: Array) -> float:
    total = 0.0
    for value in x:
        total += value**2
    return total


@shape(bound=5)
def ellipsoid(x: Array) -> float:
    """The weights grow geometrically, from 1 for the first coordinate to 100 for the last."""
    total, weight, growth = 0.0, 1.0, 100.0 ** (1 / (len(x) - 1))
    for value in x:
        total += weight * value**2
        weight *= growth
    return total


@shape(bound=2.048, optima=[(1, 1)])
def rosenbrock(x: Array) -> float:
    total = 0.0
    for i in range(len(x) - 1):
        total += 100 * (x[i + 1] - x[i] ** 2) ** 2 + (1 - x[i]) ** 2
    return total


@shape(bound=5.12)
def rastrigin(x: Array) -> float:
    total = 0.0
    for value in x:
        total += value**2 + 10 * (1 - math.cos(2 * math.pi * value))
    return total


@shape(bound=8)
def ackley(x: Array) -> float:
    cosine_sum = 0.0
    for value in x:
        cosine_sum += math.cos(2 * math.pi * value)
    radial_term = 20 * (1 - math.exp(-0.2 * math.sqrt(sphere(x) / len(x))))
    return radial_term + (math.e - math.exp(cosine_sum / len(x)))


@shape(6, [(3, 2), (-2.805118, 3.131313), (-3.779310, -3.283186), (3.584428, -1.848127)])
def himmelblau(x: Array) -> float:
    """Summed over pairs of coordinates. An unpaired last coordinate adds a parabola."""
    total = (x[-1] - 3) ** 2 if len(x) % 2 else 0.0
    for i in range(0, len(x) - 1, 2):
        total += (x[i] ** 2 + x[i + 1] - 11) ** 2 + (x[i] + x[i + 1] ** 2 - 7) ** 2
    return total


@shape(bound=20)
def griewank(x: Array) -> float:
    cosine_product = 1.0
    for i in range(len(x)):
        cosine_product *= math.cos(x[i] / math.sqrt(i + 1))
    return sphere(x) / 4000 + (1 - cosine_product)


@shape(bound=500, optima=[(420.968746, 420.968746)])
def schwefel(x: Array) -> float:
    """A rotation can reach lower minima beyond ±500, so clip there and add a penalty."""
    total = 0.0
    for value in x:
        clipped = min(max(value, -500.0), 500.0)
        total += 418.9828872724338 - clipped * math.sin(math.sqrt(abs(clipped)))
        total += (value - clipped) ** 2 / 1000
    return total


@inlined
def compute_rastrigin_lower_bound(x: Array) -> float:
    """Return a lower bound that rejects most trial vectors without the cost of a cosine.

    1 − cos 2t is 2 sin² t, and the sine's series underestimates if it ends on a negative term.
    """
    total = 0.0
    for value in x:
        t = math.pi * (value - np.rint(value))
        sine = t * (1 - t**2 * (1 / 6 - t**2 * (1 / 120 - t**2 * (1 / 5040))))
        total += value**2 + 20 * sine**2
    return total - 1e-10  # exceeds the rounding error of `rastrigin`


LANDSCAPE = Choice("problem", "Objective function", BENCHMARK_TITLES, "himmelblau")
FORMULA_INDEX, RASTRIGIN_INDEX = -1, BENCHMARK_FUNCTIONS["rastrigin"].index
NO_DATA = np.empty((0, 2))


class AnalyticObjective(NamedTuple):
    """A shifted and rotated benchmark function, a formula, or a model's sum of squares.

    The three share one type, so that each optimizer is compiled only once for all of them.
    """

    benchmark_index: int  # FORMULA_INDEX for a formula or a model
    unshifted_optimum: Array
    optimum: Array  # the centre of the rotation
    cos: float  # of the rotation angle
    sin: float
    z: Array  # scratch space for the transformed point
    program: Program  # of the formula or the model
    data: Array = NO_DATA  # the (x, y) rows to which the model is fitted

    @not_inlined
    def fitness(self, x: Array, limit: float) -> float:
        index = self.benchmark_index
        if index == FORMULA_INDEX:
            if len(self.data):
                return self.compute_sum_of_squares(x, limit)
            return execute_program(self.program, x)
        z = self.z
        z[:] = x - self.optimum
        if self.sin != 0:
            for j in range(len(x) - 1):  # a Givens rotation of each adjacent pair
                a, b = z[j], z[j + 1]
                z[j], z[j + 1] = self.cos * a + self.sin * b, self.cos * b - self.sin * a
        z[:] = z + self.unshifted_optimum
        has_cheap_bound = index == RASTRIGIN_INDEX and limit < math.inf
        if has_cheap_bound and compute_rastrigin_lower_bound(z) > limit:
            return math.inf
        return max(evaluate_benchmark(index, z), 0.0)  # rounding could give a value below 0

    def compute_sum_of_squares(self, x: Array, limit: float) -> float:
        """The program's variables are the model's parameters, followed by the data's x."""
        total, parameters = 0.0, self.z[:-1]
        parameters[:] = x
        for row in range(len(self.data)):
            self.z[-1] = self.data[row, 0]
            total += (execute_program(self.program, self.z) - self.data[row, 1]) ** 2
            if total > limit:
                break
        return total


def build_formula_objective(steps: list[Step], variable_count: int) -> AnalyticObjective:
    """Return the objective that evaluates a postfix program."""
    origin = np.zeros(variable_count)
    return AnalyticObjective(
        FORMULA_INDEX, origin, origin, 1.0, 0.0, origin.copy(), assemble_program(steps)
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BenchmarkProblem(Problem):
    """A benchmark function, with its minimizer moved to `optimum` and rotated around it.

    Attributes
    ----------
    rotation : float
        The anticlockwise angle in degrees, applied to each adjacent pair of coordinates.
    shift : float
        From 0, the function's standard optimum, to 1, a fixed point off the centre.
    optimum : ndarray of shape (dimensions,)

    Examples
    --------
    >>> problem = detutor.problem("rosenbrock", rotation=30)
    >>> problem.rotation, problem.optimum.tolist()
    (30.0, [1.0, 1.0])
    """

    rotation: float
    shift: float
    optimum: Array

    def build_objective(self) -> Objective:
        if is_compiled_benchmark(BENCHMARK_IMPLEMENTATIONS[BENCHMARK_FUNCTIONS[self.name].index]):
            return self._build_analytic_objective()
        return self._python_problem.build_objective()

    @cached_property
    def _python_problem(self) -> FunctionProblem:
        """The same problem as a callback, for a function that cannot be compiled."""
        return function(
            lambda x: self._build_analytic_objective().fitness(x, math.inf),
            np.column_stack([self.lower, self.upper]),
        )

    def _build_analytic_objective(self) -> AnalyticObjective:
        angle = math.radians(self.rotation)
        return AnalyticObjective(
            BENCHMARK_FUNCTIONS[self.name].index,
            _get_unshifted_optimum(self.name, self.dimensions),
            self.optimum,
            math.cos(angle),
            math.sin(angle),
            np.empty(self.dimensions),
            assemble_program([]),
        )

    @property
    def title(self) -> str:
        size = f" in {self.dimensions} dimensions" if self.dimensions > 2 else ""
        rotation = f", rotated by {self.rotation:.3g}°" if self.rotation else ""
        shift = f", shifted by {self.shift:g}" if self.shift else ""
        return self.name.title() + size + rotation + shift

    @property
    def optima(self) -> Array:
        if self.minimum is None:  # constraints or integer variables may have moved them
            return super().optima
        if self.dimensions > 2:
            return self.optimum[None]
        objective = self._build_analytic_objective()
        matrix = np.array([[objective.cos, objective.sin], [-objective.sin, objective.cos]])
        offsets = BENCHMARK_FUNCTIONS[self.name].optima - objective.unshifted_optimum
        points = offsets @ matrix + self.optimum
        return points[((self.lower <= points) & (points <= self.upper)).all(axis=1)]

    def get_metadata(self) -> dict[str, Any]:
        return super().get_metadata() | {"rotation": self.rotation, "shift": self.shift}


def build_benchmark_problem(
    name: str,
    dimensions: int = 2,
    rotation: float = 0,
    optimum: Array | None = None,
    shift: float = 0,
) -> BenchmarkProblem:
    """Build a registered benchmark function. An explicit `optimum` overrides `shift`."""
    name, dimensions = LANDSCAPE.validate(name), DIMENSIONS.validate(dimensions)
    bound = np.full(dimensions, float(BENCHMARK_FUNCTIONS[name].bound))
    if optimum is None:
        optimum, shift = _get_unshifted_optimum(name, dimensions), SHIFT.validate(shift)
        optimum += shift * (bound * _get_shift_target(dimensions) - optimum)
    return BenchmarkProblem(
        name=name,
        lower=-bound,
        upper=bound,
        budget=EVALUATIONS_PER_DIMENSION * dimensions,
        family="landscape",
        never_negative=True,
        minimum=0.0,
        rotation=ROTATION.validate(rotation),
        shift=shift,
        optimum=np.resize(optimum, dimensions) * 1.0,
    )


def _get_shift_target(dimensions: int) -> Array:
    """Return the optimum at shift 1 in units of the bound: distinct magnitudes in [0.3, 0.8]."""
    j = np.arange(1, dimensions + 1)
    return np.where(j % 3 == 2, -1, 1) * (0.3 + 0.5 * (j * (math.sqrt(5) - 1) / 2 % 1))


def _get_unshifted_optimum(name: str, dimensions: int) -> Array:
    return np.resize(np.array(BENCHMARK_FUNCTIONS[name].optima[0], dtype=float), dimensions)
