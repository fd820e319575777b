"""Records a run generation by generation, or replays one generation trial by trial."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from detutor.core.formatting import format_count, format_significant
from detutor.core.parameters import Number, format_value
from detutor.errors import InputError
from detutor.experiments.results import Result
from detutor.experiments.runs import Runner, get_last
from detutor.experiments.setups import Setup
from detutor.experiments.state_history import StateHistory
from detutor.optimizers.constraint_handling import mask_infeasible
from detutor.optimizers.de_components.trial_log import TrialLog
from detutor.optimizers.multiobjective.survival_log import SurvivalLog
from detutor.optimizers.strategies import FIRST_PARENT
from detutor.problems.function import FunctionProblem
from detutor.problems.multiobjective import MultiobjectiveProblem
from detutor.problems.multiobjective.function import wrap_function_problem
from detutor.problems.multiobjective.indicators import compute_hypervolume
from detutor.problems.problem import Array, Problem
from detutor.rng.seeds import Seed

MAX_RECORDED_COORDINATES = 1_500_000  # in all snapshots together
REPORT_INTERVAL_SECONDS = 0.25
SNAPSHOTS = Number(
    "snapshots", "Snapshots", 2, 10**9, 1001, "The first and the last", is_integer=True
)


@dataclass(frozen=True, eq=False)
class TrialHistory:
    """The latest trial of each individual, and its F and CR, indexed by [snapshot, individual]."""

    vectors: Array
    f: Array
    accepted: Array
    inherited_f: Array
    inherited_cr: Array


@dataclass(frozen=True, eq=False)
class AdaptationHistory:
    """The archive and the memories of JADE or SHADE in each snapshot. Unused rows are NaN."""

    archive: Array
    f: Array
    cr: Array


@dataclass(frozen=True, eq=False, repr=False)
class History(Result):
    """Snapshots of a run at the ends of generations.

    Attributes
    ----------
    setup : Setup
    seed : int
    generation : ndarray of shape (snapshot_count,)
        0 is the initial population.
    evaluations : ndarray of shape (snapshot_count,)
    agents : ndarray of shape (snapshot_count, population_size, dimensions)
        The population. An individual that L-SHADE has removed is NaN.
    fitness : ndarray of shape (snapshot_count, population_size)
        The values that selection compared, with noise and with any penalty. With several
        objectives, the front of each feasible individual, from 0 for the non-dominated ones.
    best_x : ndarray of shape (snapshot_count, dimensions)
    best_fitness : ndarray of shape (snapshot_count,)
        The true fitness of `best_x`, or with several objectives the hypervolume gap.
    state : StateHistory
        A dict of the numbers that a user's operators kept in `state`, each by snapshot.
    trials : TrialHistory or None
        Only with `record(..., trials=True)`, as are the next two.
    unrepaired_trials : ndarray of the shape of `agents`, or None
        The latest trial vectors before boundary repair.
    adaptation : AdaptationHistory or None
    objectives : ndarray of shape (snapshot_count, population_size, objective_count), or None
        For a method with objective vectors.

    Examples
    --------
    >>> detutor.record(detutor.setup("sphere").for_generations(3)).generation.tolist()
    [0, 1, 2, 3]
    """

    setup: Setup
    seed: Seed
    generation: Array
    evaluations: Array
    agents: Array
    fitness: Array
    best_x: Array
    best_fitness: Array
    state: StateHistory
    trials: TrialHistory | None = None
    unrepaired_trials: Array | None = None
    adaptation: AdaptationHistory | None = None
    objectives: Array | None = None

    def __len__(self) -> int:
        return len(self.generation)

    @property
    def progress(self) -> float:
        return int(self.evaluations[-1]) / self.setup.budget

    def truncate(self, count: int) -> "History":
        """Return the first `count` snapshots."""
        return self.select_snapshots(slice(count))

    def select_snapshots(self, indices: slice | Array) -> "History":
        def select_rows(value: Any) -> Any:
            if isinstance(value, TrialHistory | AdaptationHistory):
                return type(value)(*map(select_rows, vars(value).values()))
            if isinstance(value, StateHistory):
                return value.select_snapshots(indices)
            return value if value is None else value[indices]

        names = [field.name for field in fields(self) if field.name not in ("setup", "seed")]
        return replace(self, **{name: select_rows(getattr(self, name)) for name in names})

    @cached_property
    def is_active(self) -> Array:
        """False for the individuals that have been removed."""
        return ~np.isnan(self.fitness)

    @cached_property
    def leaders(self) -> Array:
        """The individual with the lowest observed fitness in each snapshot."""
        return self.agents[np.arange(len(self)), np.nanargmin(self.fitness, axis=1)]

    @cached_property
    def median_fitness(self) -> Array:
        median = np.median if self.is_active.all() else np.nanmedian
        return median(mask_infeasible(self.fitness), axis=1)

    @cached_property
    def hypervolume(self) -> Array:
        """With several objectives, that of the feasible individuals in each snapshot."""
        problem = self.setup.problem
        if self.objectives is None or not isinstance(problem, MultiobjectiveProblem):
            raise InputError(f"{problem.title} has one objective; a hypervolume needs several")
        fronts = (
            rows[fitness == 0] for rows, fitness in zip(self.objectives, self.fitness, strict=True)
        )
        return np.array([compute_hypervolume(front, problem.reference_point) for front in fronts])

    @cached_property
    def variance(self) -> Array:
        """The variance of the population, averaged over the coordinates."""
        variance = np.var if self.is_active.all() else np.nanvar
        return variance(self.agents, axis=1).mean(axis=1)

    @cached_property
    def diversity(self) -> Array:
        """The standard deviation of the population, relative to the width of the bounds."""
        problem = self.setup.problem
        return np.sqrt(self.variance / (np.mean((problem.upper - problem.lower) ** 2) or 1))

    @cached_property
    def acceptance_rate(self) -> Array:
        """The fraction of the generation's trials that were accepted. NaN for generation 0."""
        return self._compute_trial_fraction(self._require_trials().accepted)

    @cached_property
    def repair_rate(self) -> Array:
        """The fraction of the generation's trials that violated a bound. NaN for generation 0."""
        problem, unrepaired = self.setup.problem, self.unrepaired_trials
        is_repaired = self._require_trials().vectors != unrepaired
        if problem.has_equalities and unrepaired is not None:  # their projection moves every trial
            is_repaired = (unrepaired < problem.lower) | (unrepaired > problem.upper)
        return self._compute_trial_fraction(is_repaired.any(axis=2))

    @cached_property
    def feasible_fraction(self) -> Array:
        """The fraction of the population that satisfies the constraints."""
        is_feasible = self.setup.problem.compute_violation(np.nan_to_num(self.agents)) == 0
        return is_feasible.mean(axis=1, where=self.is_active)

    def _require_trials(self) -> TrialHistory:
        if self.trials is None:
            raise InputError("the run was recorded with trials=False; expected trials=True")
        return self.trials

    def _compute_trial_fraction(self, mask: Array) -> Array:
        return np.where(self.generation > 0, mask.mean(axis=1, where=self.is_active), np.nan)

    def _format_summary(self) -> str:
        snapshots = format_count(len(self), "snapshot")
        generations = format_count(self.generation[-1], "generation")
        if self.setup.problem.objective_count > 1:
            hypervolume = format_significant(self.hypervolume[-1])
            return f"{snapshots} of {generations}, up to a hypervolume of {hypervolume}"
        return f"{snapshots} of {generations}, down to {format_significant(self.best_fitness[-1])}"


def choose_snapshot_count(setups: Sequence[Setup]) -> int:
    """Return a count that fits every setup, so that their snapshots are at the same times."""
    limits = (_compute_snapshot_limit(setup, has_trials=True) for setup in setups)
    return min(int(SNAPSHOTS.default), *limits)


def _compute_snapshot_limit(setup: Setup, has_trials: bool) -> int:
    snapshot_size = setup.population_size * setup.problem.dimensions
    if has_trials:
        memory_size = setup.parameters.get(setup.method.memory_size_parameter, 0)
        snapshot_size = 3 * snapshot_size + memory_size
    return max(2, MAX_RECORDED_COORDINATES // snapshot_size)


def record(setup: Setup, seed: Seed = 0, snapshots: int = 1001, trials: bool = False) -> History:
    """Run a setup, and keep the population after each generation.

    Parameters
    ----------
    setup : Setup
    seed : int
    snapshots : int
        The maximum number of generations to keep. Beyond it, or beyond a memory limit, evenly
        spaced generations are kept.
    trials : bool
        For DE, whether to keep the latest trial, F and CR of each individual too.

    Returns
    -------
    History

    Examples
    --------
    >>> history = detutor.record(detutor.setup("sphere", "rand1", {"np": 10}).for_generations(5))
    >>> history.agents.shape  # generation, individual, coordinate
    (6, 10, 2)
    """
    return get_last(iterate_history(setup, seed, snapshots, trials))


def iterate_history(
    setup: Setup, seed: Seed = 0, snapshots: int = 1001, trials: bool = False
) -> Iterator[History]:
    """Yield the history so far at intervals of REPORT_INTERVAL_SECONDS, and at the end."""
    setup = setup.with_latest_method()
    limit = min(SNAPSHOTS.validate(snapshots), _compute_snapshot_limit(setup, trials))
    count = min(setup.generation_count + 1, limit)
    generation = np.linspace(0, setup.generation_count, count).round().astype(np.int64)
    evaluations = setup.count_evaluations(generation)

    runner = _create_logging_runner(setup, seed) if trials else Runner(setup, seed)
    runner.optimizer.schedule_snapshots(evaluations.tolist())
    runner.advance(int(evaluations[0]))  # a black box's population size is known only after this
    sources = _get_recorded_arrays(runner, trials)
    buffers = {key: np.empty((count, *array.shape), array.dtype) for key, array in sources.items()}
    history = _build_history(setup, seed, generation, evaluations, buffers)
    copies = list(zip(buffers.values(), sources.values(), strict=True))
    next_report_time = time.monotonic() + REPORT_INTERVAL_SECONDS
    for index, until in enumerate(evaluations.tolist()):
        runner.advance(until)
        for buffer, source in copies:
            buffer[index] = source
        if user_state := runner.optimizer.user_state:
            history.state.store_snapshot(index, user_state)
        if index == count - 1 or time.monotonic() > next_report_time:
            next_report_time = time.monotonic() + REPORT_INTERVAL_SECONDS
            yield history.truncate(index + 1)


def _get_recorded_arrays(runner: Runner, has_trials: bool) -> dict[str, Array]:
    optimizer = runner.optimizer
    arrays = {
        "population": optimizer.population,
        "fitness": optimizer.fitness,
        "best_x": runner.search.best_x,
        "best_fitness": runner.search.best_fitness,
    }
    if optimizer.objectives is not None:
        arrays["objectives"] = optimizer.objectives
    return arrays | optimizer.get_trial_arrays() if has_trials else arrays


def _build_history(
    setup: Setup, seed: Seed, generation: Array, evaluations: Array, buffers: dict[str, Array]
) -> History:
    trials, adaptation = None, None
    if "vectors" in buffers:
        trials = TrialHistory(*(buffers[field.name] for field in fields(TrialHistory)))
    if "archive" in buffers:
        adaptation = AdaptationHistory(
            buffers["archive"], buffers["memory_f"], buffers["memory_cr"]
        )
    return History(
        setup,
        seed,
        generation,
        evaluations,
        agents=buffers["population"],
        fitness=buffers["fitness"],
        best_x=buffers["best_x"],
        best_fitness=buffers["best_fitness"][:, 0],
        state=StateHistory(generation),
        trials=trials,
        unrepaired_trials=buffers.get("unrepaired"),
        adaptation=adaptation,
        objectives=buffers.get("objectives"),
    )


def points_tried(setup: Setup, seed: Seed = 0) -> Array:
    """Return every point that a run evaluates, in order.

    Parameters
    ----------
    setup : Setup
    seed : int

    Returns
    -------
    ndarray of shape (evaluation_count, dimensions)

    Examples
    --------
    >>> detutor.points_tried(detutor.setup("ackley", budget=200)).shape
    (200, 2)
    """
    points, original = [], setup.problem

    def log_and_evaluate(x: Array) -> Any:
        points.append(x)
        if isinstance(original, MultiobjectiveProblem):
            return original.evaluate_objectives(x)
        return setup.problem.fitness(x)

    base_fields = {field.name: getattr(setup.problem, field.name) for field in fields(Problem)}
    problem: Any = FunctionProblem(fun=log_and_evaluate, **base_fields)
    if isinstance(original, MultiobjectiveProblem):
        problem = replace(
            wrap_function_problem(problem, original.objective_count),
            ideal_point=original.ideal_point,
            reference_point=original.reference_point,
        )
    Runner(replace(setup, problem=problem), seed).advance(setup.budget)
    return np.array(points)


@dataclass(frozen=True, eq=False, repr=False)
class Generation(Result):
    """One generation of DE. Trial i has the target i, and competed with `trials.competitor[i]`.

    Attributes
    ----------
    population : ndarray of shape (population_size, dimensions)
        At the start of the generation.
    fitness : ndarray of shape (population_size,)
    trials : TrialLog
    parents : ndarray of shape (parent_count, dimensions)
        The rows that `trials.indices` refers to: the population, followed by any archive.
    objectives : ndarray of shape (population_size, objective_count), or None
        For a method with objective vectors.
    survival : SurvivalLog or None
        With GDE3's selection: the dominance of each trial, the fronts and the pruning.

    Examples
    --------
    >>> detutor.replay(detutor.setup("sphere", "rand1", {"np": 10}), 0, 1).population.shape
    (10, 2)
    """

    population: Array
    fitness: Array
    trials: TrialLog
    parents: Array
    objectives: Array | None = None
    survival: SurvivalLog | None = None

    def get_population_before(self, trial_index: int) -> tuple[Array, Array]:
        """Return the population and its fitness at the time of that trial."""
        trials, population, fitness = self.trials, self.population.copy(), self.fitness.copy()
        for i in np.flatnonzero(trials.accepted[:trial_index]):  # a row may be replaced twice
            j = trials.competitor[i]
            population[j], fitness[j] = trials.x[i], trials.fitness[i]
        return population, fitness

    @property
    def competitor_fitness(self) -> Array:
        """The fitness that each trial was compared with, of shape (trial_count,)."""
        trials, fitness = self.trials, self.fitness.copy()
        compared = np.empty(len(trials.competitor))
        for i, j in enumerate(trials.competitor):
            compared[i] = fitness[j]
            fitness[j] = trials.fitness[i] if trials.accepted[i] else fitness[j]
        return compared

    def _format_summary(self) -> str:
        accepted = self.trials.accepted
        return f"{format_count(len(accepted), 'trial')}, of which {accepted.sum()} won"


def replay(setup: Setup, seed: Seed, generation: int) -> Generation:
    """Run a DE again up to one generation, and log the trials of that generation.

    Parameters
    ----------
    setup : Setup
    seed : int
    generation : int
        From 1, since the initial population has no trials.

    Returns
    -------
    Generation

    Examples
    --------
    >>> generation = detutor.replay(detutor.setup("sphere", "rand1", {"np": 10}), 0, generation=3)
    >>> generation.trials.mutant.shape
    (10, 2)
    """
    runner = _create_logging_runner(setup, seed)
    optimizer, method = runner.optimizer, runner.setup.method
    if generation not in range(1, setup.generation_count + 1):
        raise InputError(
            f"the run has no generation {format_value(generation, str)} with trials; "
            f"expected 1 to {setup.generation_count:,}"
        )
    start, end = setup.count_evaluations(np.array([generation - 1, generation])).tolist()
    runner.advance(start)
    population, fitness = optimizer.population.copy(), optimizer.fitness.copy()
    objectives = None if optimizer.objectives is None else optimizer.objectives.copy()
    runner.advance(end)
    population, fitness, trials, parents = optimizer.get_generation_log(population, fitness)
    if method.strategy and not method.is_user_defined:  # a user's operator may use any role
        role_count = FIRST_PARENT + method.strategy.parent_count
        trials = trials._replace(indices=trials.indices[:, :role_count])
    if objectives is None:
        return Generation(population, fitness, trials, parents)
    survival = optimizer.get_survival_log(population, objectives, fitness)
    return Generation(population, fitness, trials, parents, objectives, survival)


def _create_logging_runner(setup: Setup, seed: Seed) -> Runner:
    runner = Runner(setup, seed)
    if not runner.setup.method.has_trials:
        raise InputError(
            f"method {setup.method.name} has no trials to record; expected a DE such as rand1"
        )
    runner.optimizer = runner.optimizer.with_trial_log()
    return runner
