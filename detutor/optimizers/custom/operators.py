"""A user's operators, as callbacks of the compiled loop of `de.py`."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from detutor.core.parameters import Values, format_value
from detutor.optimizers.de_components.callbacks import INDEX, CallbackHandler, create_callbacks
from detutor.optimizers.de_components.state import NEXT_TARGET, DEFields
from detutor.optimizers.de_variants.extensible import ExtensibleDE
from detutor.optimizers.strategies import BEST, FIRST_PARENT, ROLES
from detutor.optimizers.user_function import UserFunction
from detutor.problems.problem import Array, Problem
from detutor.rng.operator_generator import create_operator_generator

ExtensibleT = TypeVar("ExtensibleT", bound=ExtensibleDE)

OPERATOR_ARGUMENTS = {  # matched by name, or else by position
    "mutate": ("population", "target", "f", "rng"),
    "cross": ("target", "mutant", "cr", "rng"),
    "repair": ("trial", "lower", "upper"),
    "select": ("target", "trial", "fitness"),
}
HOOK_ARGUMENTS = {  # matched by name only
    "replace": ("trial", "trial_score", "target"),
    "update": ("trials", "succeeded", "trial_scores", "previous_population", "previous_scores"),
}
# Every operator and hook may also name these, and any parameter of the method.
SHARED_ARGUMENTS = ("population", "scores", "best", "lower", "upper", "rng")
RUN_ARGUMENTS = ("state", "generation", "evaluations", "budget")
OPTIONAL_ARGUMENTS = (*SHARED_ARGUMENTS, "target", *RUN_ARGUMENTS)


def wrap_operator(key: str, function: Any, parameter_names: tuple[str, ...]) -> UserFunction:
    """Check the signature of the operator or hook `key`, and bind its arguments."""
    if key in HOOK_ARGUMENTS:
        names = (*HOOK_ARGUMENTS[key], *SHARED_ARGUMENTS, *RUN_ARGUMENTS, *parameter_names)
        return UserFunction(function, (), names)
    return UserFunction(function, OPERATOR_ARGUMENTS[key], (*OPTIONAL_ARGUMENTS, *parameter_names))


def attach_operators(
    de: ExtensibleT, operators: Mapping[str, UserFunction], problem: Problem, values: Values
) -> ExtensibleT:
    """Return `de` with a user's operators in place of its own. It must not have started."""
    if "mutate" in operators:  # it draws its own parents
        de = de._replace(config=de.config._replace(parent_count=0))
    return de._replace(callbacks=create_callbacks(OperatorHandler(de, operators, problem, values)))


class OperatorHandler(CallbackHandler):
    """Passes each operator its arguments, and checks its result. There is one for each run."""

    def __init__(
        self, de: DEFields, operators: Mapping[str, UserFunction], problem: Problem, values: Values
    ) -> None:
        super().__init__()
        self._de, self._operators, self._values = de, operators, values
        self._workspace, self._size = de.workspace, len(de.population)
        self._lower, self._upper = problem.lower, problem.upper
        self._generation = 0
        self._previous_population, self._previous_fitness = de.population.copy(), de.fitness.copy()
        self._trials = np.empty_like(de.population)
        self._trial_fitness, self._succeeded = np.empty(self._size), np.empty(self._size, bool)
        self._prefetched_mutants: dict[int, Array] | None = None  # by target, in this generation

        shared = {
            "population": _create_read_only_view(de.population),
            "scores": _create_read_only_view(de.fitness),
            "lower": problem.lower.copy(),
            "upper": problem.upper.copy(),
            "rng": create_operator_generator(np.random.default_rng(de.rng.counter)),
            "state": self.state,
            **values,  # last, since a declared parameter takes precedence over RUN_ARGUMENTS
        }
        self._arguments = {key: dict(shared) for key in operators}
        self._parents = _create_read_only_view(de.parents)
        self._tracked_parents = self._parents.view(_RowTrackingArray)
        if "mutate" in operators and de.config.is_generational:
            self._arguments["mutate"]["scores"] = _create_read_only_view(self._previous_fitness)

        callbacks = {
            "mutate": self._mutate,
            "cross": self._cross,
            "repair": self._repair,
            "replace": self._replace,
        } | ({"select": self._select} if de.config.has_selection else {})
        self.functions = {key: callbacks[key] for key in operators if key in callbacks}
        self.functions["begin_generation"] = self._begin_generation
        if "update" in operators:
            self.functions["finish_trial"] = self._finish_trial

    def enable_prefetch(self) -> bool:
        """A generational mutation sees no result of this generation, so it may run early."""
        if self._prefetched_mutants is None and self._operators.keys() <= {"mutate", "update"}:
            self._prefetched_mutants = {}
        return self._prefetched_mutants is not None

    def _begin_generation(self) -> float:
        self._generation += 1
        self._previous_population[:] = self._de.population
        self._previous_fitness[:] = self._de.fitness
        if self._prefetched_mutants:
            self._prefetched_mutants.clear()
        if "generation" not in self._values:
            for arguments in self._arguments.values():
                arguments["generation"] = self._generation
        return 0.0

    def _mutate(self) -> float:
        index, _, is_logging = self.exchange.tolist()
        i, arguments, prefetched = int(index), self._arguments["mutate"], self._prefetched_mutants
        if prefetched and i in prefetched:
            self._workspace.mutant[:] = prefetched[i]
            return 0.0
        arguments["target"], arguments["population"] = i, self._parents
        if is_logging:
            self._tracked_parents.accessed_rows, arguments["population"] = [], self._tracked_parents
        self._workspace.mutant[:] = self._compute_vector("mutate", i)
        if is_logging:
            self._infer_parent_indices(i)
        if prefetched is not None:
            prefetched[i] = self._workspace.mutant.copy()
        return 0.0

    def _cross(self) -> float:
        i, arguments = int(self.exchange.item(INDEX)), self._arguments["cross"]
        arguments["target"] = self._de.parents[i].copy()
        arguments["mutant"] = self._workspace.mutant.copy()
        self._workspace.trial[:] = self._compute_vector("cross", i)
        return 0.0

    def _repair(self) -> float:
        i, arguments = int(self.exchange.item(INDEX)), self._arguments["repair"]
        trial = self._workspace.trial
        arguments["target"], arguments["trial"] = self._de.parents[i].copy(), trial.copy()
        trial[:] = self._compute_vector("repair", i)
        if np.count_nonzero(trial < self._lower) or np.count_nonzero(trial > self._upper):
            raise self._operators["repair"].create_return_error(
                f"{trial}, which is outside the bounds; expected lower <= trial <= upper"
            )
        return 0.0

    def _replace(self) -> float:
        index, trial_fitness, _ = self.exchange.tolist()
        self._arguments["replace"].update(
            target=int(index), trial=self._workspace.trial.copy(), trial_score=trial_fitness
        )
        competitor = self._call_operator("replace", int(index) + 1)
        is_index = isinstance(competitor, (int, np.integer)) and not isinstance(competitor, bool)
        if not (is_index and -self._size <= competitor < self._size):
            raise self._operators["replace"].create_return_error(
                f"{format_value(competitor)}; expected the index of an individual, "
                f"an integer from 0 to {self._size - 1}"
            )
        return float(competitor % self._size)

    def _select(self) -> float:
        index, trial_fitness, _ = self.exchange.tolist()
        de, j = self._de, int(index)
        pair = _Candidates(
            de.population[j].copy(), de.fitness[j], de.workspace.trial.copy(), trial_fitness
        )
        self._arguments["select"].update(
            target=pair.target, trial=pair.trial, fitness=pair.get_fitness
        )
        survivor = self._call_operator("select", int(de.cursor[NEXT_TARGET]) or self._size)
        if (accepted := pair.is_trial(survivor)) is None:
            raise self._operators["select"].create_return_error(
                f"{survivor!r}, which is neither the target nor the trial"
            )
        return float(accepted)

    def _finish_trial(self) -> float:
        index, trial_fitness, accepted = self.exchange.tolist()
        i = int(index)
        self._trials[i] = self._workspace.trial
        self._trial_fitness[i], self._succeeded[i] = trial_fitness, accepted
        if i == self._size - 1:
            arrays = {
                "trials": self._trials,
                "trial_scores": self._trial_fitness,
                "succeeded": self._succeeded,
                "population": self._de.population,
                "scores": self._de.fitness,
                "previous_population": self._previous_population,
                "previous_scores": self._previous_fitness,
            }
            for name in arrays.keys() & self._operators["update"].names:
                self._arguments["update"][name] = arrays[name].copy()  # it may keep them in `state`
            self._call_operator("update", self._size)
        return 0.0

    def _infer_parent_indices(self, i: int) -> None:
        """Take the rows that `mutate` indexed as its parents, unless they outnumber ROLES."""
        rows = dict.fromkeys(row % self._size for row in self._tracked_parents.accessed_rows or ())
        parents = [row for row in rows if row != i]
        parents = parents if FIRST_PARENT + len(parents) <= len(ROLES) else []
        indices = self._workspace.indices
        indices[BEST] = self._arguments["mutate"].get("best", indices[BEST])
        indices[FIRST_PARENT:] = -1
        indices[FIRST_PARENT : FIRST_PARENT + len(parents)] = parents

    def _call_operator(self, key: str, evaluated_trial_count: int) -> Any:
        """`evaluated_trial_count` counts the trials of this generation."""
        operator, arguments = self._operators[key], self._arguments[key]
        if "best" in operator.names:
            arguments["best"] = int(arguments["scores"].argmin())
        if "evaluations" in operator.names and "evaluations" not in self._values:
            arguments["evaluations"] = self._generation * self._size + evaluated_trial_count
        return operator(arguments)

    def _compute_vector(self, key: str, target: int) -> Array:
        """Call an operator, and check that it returns one point."""
        result = self._call_operator(key, target)
        try:
            vector = np.asarray(result, float)
        except (TypeError, ValueError):
            vector = np.empty(0)
        if vector.shape != self._lower.shape:
            received = f"the shape {vector.shape}" if vector.size > 1 else repr(result)
            raise self._operators[key].create_return_error(
                f"{received}; expected one point with {len(self._lower)} coordinates"
            )
        return vector


class _Candidates(NamedTuple):
    """The two vectors of one selection."""

    target: Array
    target_fitness: float
    trial: Array
    trial_fitness: float

    def is_trial(self, point: Any) -> bool | None:
        """Return True for the trial, False for the target, and None for any other point."""
        if point is self.trial or point is self.target:
            return point is self.trial
        if np.array_equal(point, self.target):
            return False
        return True if np.array_equal(point, self.trial) else None

    def get_fitness(self, point: Any) -> float:
        """Return the stored fitness, without a further evaluation."""
        if (is_trial := self.is_trial(point)) is None:
            raise ValueError(
                f"in select, fitness accepts only the target and the trial, not {point}"
            )
        return float(self.trial_fitness if is_trial else self.target_fitness)


class _RowTrackingArray(np.ndarray):
    """A view that records which rows are indexed, so that a plot can label the parents."""

    accessed_rows: list[int] | None = None

    def __getitem__(self, key: Any) -> Any:
        rows = np.asarray(key[0] if isinstance(key, tuple) and key else key)
        if self.accessed_rows is not None and rows.dtype.kind in "iu":
            self.accessed_rows += rows.ravel().tolist()
        return self.view(np.ndarray)[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)


def _create_read_only_view(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view
