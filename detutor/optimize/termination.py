"""Termination criteria. `success` needs a local minimum that `refine_incumbent` has verified."""

from abc import ABC, abstractmethod

import numpy as np

from detutor.experiments.runs import Runner
from detutor.optimize.evaluator import Candidate, Evaluator
from detutor.optimize.plateaus import Plateau, create_sampler, search_plateau
from detutor.optimize.refinement import Refinement, refine_incumbent, run_sqp
from detutor.optimizers.local_search.scale import compute_search_scale
from detutor.optimizers.protocol import RestartSchedule
from detutor.problems.problem import Array

AGREEING_RESTART_COUNT = 3
POPULATION_TOLERANCE = 1e-8  # of the population's diameter, relative to the search scale
FITNESS_TOLERANCE = 1e-15  # relative: a few units in the last place
STAGNATION_PER_DIMENSION = 300  # evaluations without improvement, where there are equalities
LOCAL_START_COUNT = 8  # extra SQP runs in the first restart of a constrained problem
MAX_LOCAL_START_COUNT = 24
MAX_LOCAL_FRACTION = 0.25  # of the budget; beyond it, there are no further runs from random points
UNANIMOUS_START_COUNT = 4  # SQP runs that suffice if they all end at the best point so far
LOCAL_START_ITERATION_COUNT = 10  # plus 5 for each variable; only the best run is continued
LOCAL_START_DIMENSIONS = 12  # above it, the number of SQP runs falls in proportion
INFEASIBLE_RESTART_COUNT = 4  # that end at the same violation, before early termination
CLUSTER_SIZE = 1e-3  # of the bounds; distinct minima within it show that the bounds are too wide
# Without a budget, it is unknown how long a restart the problem needs.
OPEN_ENDED_SCHEDULE = RestartSchedule(first_length=80, growth=4, short_fraction=0.4)


class Criterion(ABC):
    """Monitors a run, and refines its results with evaluations from the same budget."""

    def __init__(self, runner: Runner, evaluator: Evaluator, rng: np.random.Generator) -> None:
        self._runner, self._evaluator, self._rng = runner, evaluator, rng
        self._plateaus: dict[float, Plateau] = {}
        self.best: Refinement | None = None
        self.is_futile = False  # more evaluations are not expected to help

    @abstractmethod
    def update(self) -> None:
        """Examine the run after it has advanced."""

    @abstractmethod
    def measure_progress(self) -> float:
        """Return SciPy's `convergence`, which reaches 1 when the method has converged."""

    @property
    def may_evaluate(self) -> bool:
        """Whether `update` may evaluate points, if it is called before a restart ends."""
        return True

    @property
    def has_converged(self) -> bool:
        best, plateau = self.best, self.plateau
        if not (best and best.is_verified and best.neighborhood) or self.measure_progress() < 1:
            return False
        is_current = best.neighborhood.is_negligible(best.candidate, self._get_run_best())
        return is_current and not (plateau and plateau.is_dominant)

    @property
    def plateau(self) -> Plateau | None:
        """The plateau that the run's best point lies on, if any."""
        return self._plateaus.get(self._get_run_best().rank)

    def refine_run_best(self) -> None:
        """Refine the best point of the run, whether or not the method has converged."""
        self._evaluator.incumbent = self._get_run_best()
        self._refine(follows_ridges=True)

    def _get_run_best(self) -> Candidate:
        search = self._runner.search
        rank = search.conditions.best_rank if search.conditions.is_active else search.best_fitness
        return Candidate(search.best_x.copy(), float(rank[0]))

    def _refine(self, follows_ridges: bool, is_stationary: bool = False) -> Refinement:
        """Refine the evaluator's incumbent, and look below each plateau that it ends on."""
        evaluator = self._evaluator
        while True:
            result = refine_incumbent(
                evaluator, self._rng if follows_ridges else None, is_stationary
            )
            is_stationary = False
            rank = result.candidate.rank
            is_flat = result.neighborhood.is_flat if result.neighborhood else self._is_flat(rank)
            if not is_flat or rank in self._plateaus:
                break
            anchors = [self._get_run_best().x, *map(np.array, evaluator.problem.start_points)]
            for plateau in search_plateau(evaluator, rank, anchors, self._rng):
                self._plateaus[rank] = plateau
            if not len(plateau.lower_points):
                self.is_futile = plateau.is_dominant and plateau is self.plateau
                break
            if plateau.is_dominant:
                self._leave_plateau(plateau)
        if self.best is None or rank <= self.best.candidate.rank:
            self.best = result
        return result

    def _is_flat(self, rank: float) -> bool:
        """Return whether random points share the rank of an infeasible or non-finite point."""
        problem = self._evaluator.problem
        points = self._rng.uniform(problem.lower, problem.upper, (8, problem.dimensions))
        return int(np.count_nonzero(self._evaluator.evaluate_points(points).ranks == rank)) >= 4

    @abstractmethod
    def _leave_plateau(self, plateau: Plateau) -> None:
        """Let the method continue from the points below a dominant plateau."""


class PopulationCriterion(Criterion):
    """The population has converged, and local refinement has verified its best point."""

    _progress = 0.0
    _next_attempt = 0  # the evaluation count before which a failed verification is not repeated
    _infeasible_count = 0  # attempts that ended without a feasible point
    _best_rank, _last_improvement = np.inf, 0

    def update(self) -> None:
        if self.has_converged:
            return
        self._progress = max(self._measure_population(), self._measure_stagnation())
        if self._progress >= 1 and self._runner.evaluation_count >= self._next_attempt:
            self.refine_run_best()
            self._next_attempt = 2 * self._runner.evaluation_count
            self._infeasible_count += not self._evaluator.is_valid(self._get_run_best().rank)
            self.is_futile |= self._infeasible_count >= INFEASIBLE_RESTART_COUNT

    def measure_progress(self) -> float:
        return self._progress

    def _measure_stagnation(self) -> float:
        """Repair maps distant points to one, so a method that ignores it never contracts."""
        evaluator, evaluation_count = self._evaluator, self._runner.evaluation_count
        if not (evaluator.constraints and evaluator.constraints.has_equalities):
            return 0.0
        if (rank := self._get_run_best().rank) < self._best_rank:
            self._best_rank, self._last_improvement = rank, evaluation_count
        window = max(STAGNATION_PER_DIMENSION * evaluator.problem.dimensions, evaluation_count / 3)
        return (evaluation_count - self._last_improvement) / window

    def _measure_population(self) -> float:
        optimizer, problem = self._runner.optimizer, self._evaluator.problem
        is_active = ~np.isnan(optimizer.fitness)
        fitness = optimizer.fitness[is_active]
        population = problem.round_integers(optimizer.population[is_active])
        if len(fitness) < 2:
            return 0.0
        scale = compute_search_scale(population[0], problem.lower, problem.upper)
        if optimizer.searches_unit_cube:  # its resolution is relative to the bounds
            scale = problem.upper - problem.lower
        diameter = (np.ptp(population, axis=0) / scale.clip(1e-300)).max()
        lowest, highest = fitness.min(), fitness.max()
        if lowest == highest or highest - lowest <= FITNESS_TOLERANCE * abs(lowest):
            return 1.0
        return POPULATION_TOLERANCE / max(float(diameter), 1e-300)

    def _leave_plateau(self, plateau: Plateau) -> None:
        """A single run cannot be restarted, so the best of a wider sample is refined."""
        create_sampler(self._evaluator, plateau, self._rng)


class RestartCriterion(Criterion):
    """Three restarts have ended at the lowest value, and local refinement has verified it."""

    def __init__(
        self, runner: Runner, evaluator: Evaluator, rng: np.random.Generator, has_budget: bool
    ) -> None:
        super().__init__(runner, evaluator, rng)
        # With a budget, refining a local minimum takes evaluations from the global search.
        self._saves_evaluations = has_budget and not evaluator.constraints
        assert runner.optimizer.restart_control is not None
        self._restart_control = runner.optimizer.restart_control
        self._restart_control.fitness_tolerance = FITNESS_TOLERANCE
        self._restart_control.uses_local_search &= evaluator.constraints is None
        if not self._saves_evaluations:
            self._restart_control.schedule = OPEN_ENDED_SCHEDULE
        if evaluator.constraints and evaluator.constraints.has_equalities:
            # Repair makes each evaluation expensive, and SQP finishes a restart in far fewer.
            self._restart_control.schedule = OPEN_ENDED_SCHEDULE._replace(growth=2)
        self._results: list[Refinement] = []
        self._region = evaluator.problem.lower, evaluator.problem.upper
        self._region_start = 0  # the index of the first result from the current region
        self.agreeing_count = 0

    def update(self) -> None:
        evaluator, end_points = self._evaluator, self._restart_control.end_points
        if not self.may_evaluate:
            return
        starts = []
        for x, fitness in end_points[len(self._results) :]:
            evaluator.incumbent = Candidate(evaluator.problem.round_integers(x), fitness)
            if evaluator.constraints:  # the fitness may include a penalty
                evaluator.start_from(x)
            starts.append(evaluator.incumbent)
        for evaluator.incumbent in sorted(starts, key=lambda start: start.rank):
            if evaluator.constraints:
                self._run_local_starts()
            if self.best and self._agrees_with_best(evaluator.incumbent):
                self._results.append(self.best._replace(candidate=evaluator.incumbent))
            elif self._saves_evaluations and self._is_inferior(evaluator.incumbent):
                self._results.append(Refinement(evaluator.incumbent))
            else:
                is_overdue = len(end_points) > AGREEING_RESTART_COUNT
                follows_ridges = is_overdue or not evaluator.constraints
                is_stationary = self._saves_evaluations and not self._results  # BFGS ended there
                self._results.append(self._refine(follows_ridges, is_stationary))
            self.agreeing_count = self._count_agreeing()
        if not self.has_converged:
            self._review_results()

    @property
    def may_evaluate(self) -> bool:
        has_new_end_point = len(self._restart_control.end_points) > len(self._results)
        return has_new_end_point and self._has_enough_to_compare()

    def measure_progress(self) -> float:
        return self.agreeing_count / AGREEING_RESTART_COUNT

    def _has_enough_to_compare(self) -> bool:
        """Without constraints, refinement waits until convergence is possible."""
        end_points = self._restart_control.end_points
        if self._evaluator.constraints or self._results:
            return True
        if len(end_points) >= AGREEING_RESTART_COUNT and (
            not self._saves_evaluations
            or (self._measure_extent([x for x, _ in end_points]) < CLUSTER_SIZE).all()
        ):
            return True
        # The third restart may spend the rest of the budget, so two alike are verified before it.
        values = sorted(fitness for _, fitness in end_points)
        return len(values) >= 2 and bool(np.isclose(values[0], values[1]))

    def _is_inferior(self, candidate: Candidate) -> bool:
        best_rank = self.best.candidate.rank if self.best else np.inf
        return candidate.rank > best_rank and not np.isclose(candidate.rank, best_rank)

    def _measure_extent(self, points: list[Array]) -> Array:
        """Return the range of each coordinate, relative to the current region."""
        lower, upper = self._region
        return np.ptp(points, axis=0) / (upper - lower).clip(1e-300)

    def _run_local_starts(self) -> None:
        """Constraints split the bounds into regions that a short restart cannot move between."""
        evaluator = self._evaluator
        run_sqp(evaluator, evaluator.incumbent.x)
        count = min(LOCAL_START_COUNT * 2 ** len(self._results), MAX_LOCAL_START_COUNT)
        count = max(2, min(count, count * LOCAL_START_DIMENSIONS // evaluator.problem.dimensions))
        results = [evaluator.incumbent]
        for x in evaluator.problem.round_integers(self._sample_region(count)):
            if evaluator.evaluation_count > MAX_LOCAL_FRACTION * self._runner.setup.budget:
                break
            evaluator.incumbent = Candidate(x, np.inf)
            run_sqp(evaluator, x, base_iteration_count=LOCAL_START_ITERATION_COUNT)
            results.append(evaluator.incumbent)
            if len(results) > UNANIMOUS_START_COUNT and all(map(self._agrees_with_best, results)):
                break
        evaluator.incumbent = min(results, key=lambda result: result.rank)

    def _sample_region(self, count: int) -> Array:
        return self._rng.uniform(*self._region, (count, len(self._region[0])))

    def _agrees_with_best(self, candidate: Candidate) -> bool:
        best = self.best
        if not (best and best.neighborhood and self._evaluator.is_valid(candidate.rank)):
            return False
        return best.neighborhood.is_negligible(best.candidate, candidate)

    def _count_agreeing(self) -> int:
        return sum(self._agrees_with_best(result.candidate) for result in self._results)

    def _review_results(self) -> None:
        """React to results that have not converged."""
        best, run_best = self.best, self._get_run_best()
        if best and best.neighborhood is None:
            ranks = [result.candidate.rank for result in self._results]
            same_count = sum(rank <= run_best.rank * (1 + 1e-3) < np.inf for rank in ranks)
            self.is_futile |= same_count >= 2 and len(ranks) >= INFEASIBLE_RESTART_COUNT
        elif self.measure_progress() >= 1:
            self.refine_run_best()
            self.agreeing_count = self._count_agreeing()
        else:
            self._narrow_region()

    def _narrow_region(self) -> None:
        """If all restarts end at distinct minima in a tiny cluster, start the next ones there."""
        results = self._results[self._region_start :]
        if len(results) < AGREEING_RESTART_COUNT:
            return
        lower, upper = self._region
        extent = self._measure_extent([result.candidate.x for result in results])
        is_clustered = extent < CLUSTER_SIZE
        radius = 5 * extent[is_clustered].max(initial=0) * (upper - lower)
        assert self.best
        neighborhood = self.best.neighborhood
        if neighborhood and (radius > 1e4 * neighborhood.x_tolerance)[is_clustered].any():
            center = self.best.candidate.x
            self._region = (
                np.where(is_clustered, np.maximum(center - radius, lower), lower),
                np.where(is_clustered, np.minimum(center + radius, upper), upper),
            )
            self._region_start = len(self._results)
            self._restart_control.restart_from(self._sample_region)

    def _leave_plateau(self, plateau: Plateau) -> None:
        self._restart_control.restart_from(create_sampler(self._evaluator, plateau, self._rng))
