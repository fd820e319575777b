"""The optimizer protocol: `Method` declares a method, and `Optimizer` is its state in one run.

Code outside this package uses only these two interfaces, and never tests a method's type or name.
To add a method, write one module that calls `METHODS.add`, and import it in `__init__.py`.
"""

from collections import ChainMap
from collections.abc import Callable, Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from detutor.core.parameters import Number, Setting, Values
from detutor.errors import InputError
from detutor.optimizers.code_snapshot import CodeSnapshot
from detutor.optimizers.de_components.boundary_repair import CLAMP
from detutor.optimizers.de_components.schemes import Scheme
from detutor.optimizers.de_components.trial_log import TrialLog
from detutor.optimizers.multiobjective.survival_log import SurvivalLog
from detutor.optimizers.search import Search
from detutor.optimizers.strategies import Strategy
from detutor.optimizers.user_function import UserFunction
from detutor.problems.problem import Array, Problem
from detutor.rng.stream import RandomStream


class RestartSchedule(NamedTuple):
    """The short restarts that precede the main one."""

    first_length: int  # evaluations per dimension
    growth: int  # the ratio between the lengths of consecutive restarts
    short_fraction: float  # of the budget, for all of them


class RestartControl(Protocol):
    """The part of a restarting optimizer that a termination criterion reads and adjusts."""

    end_points: list[tuple[Array, float]]  # the best point and fitness of each finished restart
    fitness_tolerance: float  # the relative fitness range at which a restart ends
    uses_local_search: bool
    schedule: RestartSchedule
    # Returns an evaluation count before which no pause affects the run, for `get_pending_points`.
    get_lookahead_limit: Callable[[], int]

    def restart_from(self, sample_population: Callable[[int], Array]) -> None:
        """Return to the shortest restart, and draw each population by `sample_population(size)`."""


class GenerationLog(NamedTuple):
    """The population at the start of one generation, and the trials of that generation."""

    population: Array
    fitness: Array
    trials: TrialLog
    parents: Array  # the rows that `trials.indices` refers to: the population, then any archive


class Optimizer:
    """The state of a method during one run. Only `advance` has no default.

    A compiled optimizer derives from a NamedTuple of its arrays and then from this class, as in
    `baselines/pso.py`. Arrays are updated in place, because a recording keeps references to them.

    Attributes
    ----------
    population : ndarray of shape (population_size, dimensions)
        The row of an inactive individual is NaN.
    fitness : ndarray of shape (population_size,)
        The scalar by which individuals are ordered; lower is better. NaN for an inactive one.
    """

    can_pause = True  # if False, the first call of `advance` spends the whole budget
    searches_unit_cube = False  # if True, its resolution is relative to the width of the bounds

    if TYPE_CHECKING:  # read-only, so that the fields of a NamedTuple can provide them

        @property
        def population(self) -> Array: ...

        @property
        def fitness(self) -> Array: ...

    def advance(self, search: Search) -> None:
        """Evaluate points while `search.has_evaluations_left()`, even to within a generation."""
        raise NotImplementedError

    @property
    def objectives(self) -> Array | None:
        """Objective vectors, of shape (population_size, objective_count). None if scalar."""
        return None

    @property
    def generation_count(self) -> int | None:
        """The generations started so far, or None if that follows from the evaluation count."""
        return None

    @property
    def user_state(self) -> Mapping[Any, Any]:
        """The dict `state` of a user's operators. A recording keeps the numbers in it."""
        return {}

    @property
    def restart_control(self) -> RestartControl | None:
        """None unless the optimizer reports its restarts."""
        return None

    def get_pending_points(self, search: Search) -> Array:
        """Return the points that are certain to follow the one being evaluated, before the pause.

        A vectorized objective function evaluates them in the same call. The run is not affected.
        """
        return np.empty(0)

    def schedule_snapshots(self, evaluation_counts: Collection[int]) -> None:
        """Receive, before the run, the evaluation counts at which its state will be read."""

    # The rest is used only if `Method.has_trials` is True.

    def with_trial_log(self) -> "Optimizer":
        """Return an optimizer that shares this state and also logs every trial."""
        raise NotImplementedError

    def get_trial_arrays(self) -> dict[str, Array]:
        """Return the further arrays that a recording with trials copies in each snapshot."""
        raise NotImplementedError

    def get_generation_log(self, population: Array, fitness: Array) -> GenerationLog:
        """Return the latest generation, given copies of the two arrays from before it."""
        raise NotImplementedError

    def get_survival_log(
        self, population: Array, objectives: Array, fitness: Array
    ) -> SurvivalLog | None:
        """Return the latest sorting and pruning, given copies of the arrays from before it."""
        return None


@dataclass(frozen=True)
class Preset:
    """Parameter values, and optionally a budget, that replace the defaults."""

    parameters: Values = field(default_factory=dict)
    budget: int | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Method:
    """Everything that is known about a method before a run.

    Attributes
    ----------
    name, title : str
        The key in METHODS, and the label on a page.
    parameters : tuple of Number
        The control parameters, which LUS tunes.
    create_optimizer : callable
        `create_optimizer(problem, values, rng)` returns a new `Optimizer` for one run. `values`
        has every parameter and option, and "budget".
    options : tuple of Setting
        The settings that are not tuned.

    Examples
    --------
    >>> [parameter.name for parameter in detutor.METHODS["pso"].parameters]
    ['np', 'inertia', 'c1', 'c2']
    """

    name: str
    title: str
    parameters: tuple[Number, ...]
    create_optimizer: Callable[[Problem, Values, RandomStream], Optimizer]
    options: tuple[Setting, ...] = ()
    _: KW_ONLY
    aliases: tuple[str, ...] = ()  # other names, in lower case and without punctuation
    precompile_problem: str | None = "sphere"  # a short run on it compiles the method

    # Presets. `suggest_parameters` gives the defaults that depend on the problem.
    suggest_parameters: Callable[[Problem], Values] = field(default=lambda problem: {})
    presets: Mapping[str, Preset] = field(default_factory=dict)

    # The course of a run.
    depends_on_budget: bool = False  # a run with a smaller budget is not a prefix of a longer one
    follows_gradient: bool = False  # it cannot leave a plateau
    is_multiobjective: bool = False  # it is in MULTIOBJECTIVE_METHODS
    is_memoryless: bool = False  # its points are independent samples
    # If the population shrinks: (initial size, budget) -> evaluation count after each generation.
    compute_generation_ends: Callable[[int, int], list[int]] | None = None

    # How a DE generates and selects trials.
    strategy: Strategy | None = None
    scheme: Scheme | None = None  # None if F and CR are adapted from successful trials
    notation: str = ""  # as in the literature, without the crossover: "DE/rand/1"
    default_boundary_rule: int = CLAMP
    accepts_ties: bool = False
    niching: str = ""  # the rule by which it keeps several optima: crowding, nrand or speciation
    compares_each_constraint: bool = False  # Lampinen's rules, where Deb's compare the sum
    memory_size_parameter: str = ""  # the parameter that sets the length of its F and CR memories

    # A user-defined method.
    code_snapshot: CodeSnapshot | None = None
    user_functions: Mapping[str, UserFunction] = field(default_factory=dict)  # by operator name
    is_pinned: bool = False  # a later registration does not replace it

    @property
    def has_trials(self) -> bool:
        """Whether its optimizer can log trials, for `replay` and `record(trials=True)`."""
        return self.strategy is not None

    @property
    def is_classic_de(self) -> bool:
        """Whether it is a mutation strategy combined with a scheme for F and CR."""
        return self.scheme is not None and not self.niching

    @property
    def is_user_defined(self) -> bool:
        return self.code_snapshot is not None

    @property
    def definition(self) -> str:
        """The source code that registers a user-defined method, or "" for a built-in one."""
        return ""

    def has_setting(self, name: str) -> bool:
        return any(setting.name == name for setting in self.parameters + self.options)

    def get_latest(self) -> "Method":
        """Return the latest registration of a user-defined method, and otherwise this method."""
        latest = METHODS.get(self.name, self)
        is_replaced = self.is_user_defined and latest.is_user_defined and not self.is_pinned
        return latest if is_replaced else self

    def avoid_compilation(self, optimizer: Optimizer, search: Search) -> Optimizer:
        """Return `optimizer`, or an uncompiled equivalent if it would wait for the compiler."""
        return optimizer

    def __repr__(self) -> str:
        names = ", ".join(parameter.name for parameter in self.parameters)
        return f"<{self.name}: {names or 'no parameters'}>"

    def __reduce__(self) -> Any:
        """Pickle by name, so that a cluster worker uses its own compiled code."""
        return get_method, (self.name,)


class MethodRegistry(dict[str, Method]):
    """Every method, by name. `variant` and `register` add user-defined methods.

    Examples
    --------
    >>> detutor.METHODS["joker"]
    <joker: np, cr, f>
    """

    def add(self, method: Method) -> str:
        """Register `method`, replacing any of the same name, and return the name."""
        self[method.name] = method
        return method.name


METHODS = MethodRegistry()
MULTIOBJECTIVE_METHODS = MethodRegistry()  # these cannot solve a problem with one objective


def get_method(name: str) -> Method:
    try:
        return ChainMap(METHODS, MULTIOBJECTIVE_METHODS)[str(name).strip().lower()]
    except KeyError:
        suffixes = ("-dither", "-jitter", "-jde")
        names = ", ".join(key for key in METHODS if not key.endswith(suffixes))
        hint = f"Expected one of {names}. A DE strategy's name may end in {', '.join(suffixes)}"
        hint += f". For several objectives: {', '.join(MULTIOBJECTIVE_METHODS)}"
        raise InputError(f"{format_unknown_method(name)} {hint}") from None


def format_unknown_method(name: object) -> str:
    return (
        f"there is no method {name!r}. If it is user-defined, open this in a notebook after "
        "running the code that passes it to detutor.variant or detutor.register, or pass that "
        "code's file to a command with --load."
    )


def declare_population_size(minimum: int, default: int) -> Number:
    description = "Population size"
    return Number("np", "NP", minimum, 200, default, description, is_integer=True, limit=100_000)
