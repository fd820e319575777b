"""Hill-valley clustering (Maree et al. 2018), with one local descent for each new basin.

Each iteration samples the bounds, and applies DE's mutation and crossover to the known minima.
A sample that no hill separates from a better point is in that point's basin. Every other sample
starts a descent. The best samples come first, so a short budget goes to the lowest minima.
"""

from contextlib import suppress

import numpy as np

from detutor.experiments.runs import Runner
from detutor.experiments.setups import setup
from detutor.optimize.evaluator import BudgetExhausted
from detutor.optimize.multimodal.archive import MinimaArchive
from detutor.optimize.multimodal.descent import (
    MAX_STEP,
    TYPICAL_ITERATION_COUNT,
    EndPoint,
    count_iteration_evaluations,
    iterate_descents,
)
from detutor.optimize.multimodal.space import SearchSpace, create_fractions
from detutor.optimize.termination import OPEN_ENDED_SCHEDULE
from detutor.problems.problem import Array, Problem
from detutor.rng.seeds import Seed

INITIAL_SAMPLES_PER_DIMENSION = 24
MAX_SAMPLE_COUNT = 2048  # in one iteration; the count doubles until then
EVALUATIONS_PER_SAMPLE = 8  # on average, for the hill-valley tests and the descents
MAX_BATCH_SIZE = 256  # samples that are clustered together
MAX_NEIGHBOR_COUNT = 4
NEAR_FRACTIONS, FAR_FRACTIONS = create_fractions(2), create_fractions(5)
# An open-ended search stops once this multiple of the evaluations has found no new minimum.
STALL_FACTOR, MIN_EVALUATIONS_PER_DIMENSION = 3, 2500
MAX_EVALUATIONS_PER_DIMENSION = 20_000  # without a budget
# In more dimensions, samples are too sparse to find the global minimum, so DE runs first.
MAX_SAMPLED_DIMENSIONS = 3
GLOBAL_SEARCH_FRACTION, MIN_GLOBAL_SEARCH_BUDGET = 0.3, 1000


class MinimaSearch:
    """Fills `archive`. Its methods raise BudgetExhausted at the end of the runner's budget."""

    def __init__(self, runner: Runner, rng: np.random.Generator) -> None:
        self.space, self._rng = SearchSpace(runner), rng
        self.archive = MinimaArchive(self.space, rng)

    @property
    def has_stalled(self) -> bool:
        minimum = MIN_EVALUATIONS_PER_DIMENSION * self.space.dimensions
        required_count = max(minimum, STALL_FACTOR * self.archive.last_discovery)
        return bool(self.archive.members) and self.space.runner.evaluation_count >= required_count

    def run(self, starts: Array, stops_when_stalled: bool) -> None:
        """Search from `starts`, of shape (start_count, dimensions), and then from samples."""
        space, rng = self.space, self._rng
        self.descend_from(starts)
        count = INITIAL_SAMPLES_PER_DIMENSION * space.dimensions
        while not (stops_when_stalled and self.has_stalled):
            count = max(1, min(count, MAX_SAMPLE_COUNT, space.remaining_count // 6))
            uniform = rng.uniform(space.lower, space.upper, (count, space.dimensions))
            samples = np.vstack([uniform, self._create_trials(count // 2)])
            spacing = count ** (-1 / space.dimensions)
            self.descend_from(samples, spacing, EVALUATIONS_PER_SAMPLE * count)
            count *= 2

    @np.errstate(all="ignore")
    def descend_from(self, samples: Array, spacing: float = 0.01, limit: float = np.inf) -> None:
        """Descend from the best sample of each new basin.

        Parameters
        ----------
        samples : ndarray of shape (sample_count, dimensions)
        spacing : float
            The typical distance between samples, relative to the width of the bounds.
        limit : float
            The number of evaluations after which the remaining samples are discarded.
        """
        space, archive = self.space, self.archive
        values = space.evaluate(samples)
        order = np.argsort(values, kind="stable")[: np.isfinite(values).sum()]
        samples, values = samples[order], values[order]
        if len(samples):
            archive.remove_plateaus_above(samples[0], values[0])
        descent_cost = TYPICAL_ITERATION_COUNT * count_iteration_evaluations(space.dimensions)
        start, end_count = 0, space.runner.evaluation_count + limit
        while start < len(samples) and space.runner.evaluation_count < end_count:
            # Small batches come first, so that their minima can absorb later samples.
            size = min(4 + start, MAX_BATCH_SIZE, 1 + space.remaining_count // descent_cost)
            stop = min(start + size, len(samples))
            rows, distances = self._find_new_basins(samples[:stop], values[:stop], start, spacing)
            radii = np.minimum(distances, spacing)[:, None] * space.width / (2 * MAX_STEP)
            for point in iterate_descents(space, samples[rows], values[rows], radii):
                archive.add_end_point(point, samples, values)
            start = stop

    def _find_new_basins(
        self, samples: Array, values: Array, start: int, spacing: float
    ) -> tuple[Array, Array]:
        """Test the samples from index `start` on against their nearest better points.

        Returns
        -------
        rows, distances : ndarray
            The samples that hills separate from those points, and each one's nearest distance.
        """
        space, archive = self.space, self.archive
        rows = np.arange(start, len(samples))
        others = np.vstack([archive.x, samples])
        other_values = np.concatenate([archive.values, values])
        distances = space.measure_distances(samples[rows], others)
        is_better = np.hstack(
            [archive.values <= values[rows, None], np.arange(len(samples)) < rows[:, None]]
        )
        distances[~is_better] = np.inf
        nearest_distances = distances.min(axis=1)
        is_new = nearest_distances > 0
        for _ in range(min(space.dimensions + 1, MAX_NEIGHBOR_COUNT)):
            neighbors, lengths = distances.argmin(axis=1), distances.min(axis=1)
            distances[np.arange(len(rows)), neighbors] = np.inf
            for fractions, is_in_range in (
                (NEAR_FRACTIONS, lengths <= spacing),
                (FAR_FRACTIONS, (spacing < lengths) & (lengths < np.inf)),
            ):
                tested = np.flatnonzero(is_new & is_in_range)
                starts, ends = rows[tested], neighbors[tested]
                hills = space.measure_hills(
                    samples[starts], values[starts], others[ends], other_values[ends], fractions
                )
                is_new[tested] = hills > 0
        return rows[is_new], nearest_distances[is_new]

    def _create_trials(self, count: int) -> Array:
        """Apply DE's operators to the best minima, since minima often lie in a regular pattern."""
        space, rng = self.space, self._rng
        minima = self.archive.x[self.archive.list_minima()]
        if not len(minima):
            return minima
        elite_sizes = len(minima) ** rng.uniform(0.3, 1, count)
        target, a, b, c = minima[(rng.random((4, count)) * elite_sizes).astype(int)]
        # Steps at every scale find the minima that are much closer together than the samples.
        decade_counts = 3 + np.log10(space.width / space.compute_scale(target)).max(axis=1)
        radii = space.width * 10 ** -rng.uniform(0, decade_counts)[:, None]
        directions = rng.uniform(-1, 1, target.shape)
        magnitudes = np.minimum(abs(target / space.width).max(axis=1, keepdims=True), 0.2)
        steps = [radii * directions, 3 * magnitudes * space.width * directions]
        mutants = np.choose(rng.integers(4, size=(count, 1)), [a, a + b - c, *(target + steps)])
        from_mutant = rng.random(target.shape) < rng.random((count, 1))
        from_mutant[np.arange(count), rng.integers(space.dimensions, size=count)] = True
        trials = np.where(from_mutant, mutants, target).clip(space.lower, space.upper)
        # A copy of a known minimum, or of an earlier trial, would waste evaluations.
        cells = np.round(np.vstack([minima, trials]) / space.compute_scale(minima[0]), 4)
        first_indices = np.unique(cells, axis=0, return_index=True)[1] - len(minima)
        return trials[first_indices[first_indices >= 0]]


def create_search(problem: Problem, budget: int | None, seed: Seed) -> MinimaSearch:
    budget = budget or MAX_EVALUATIONS_PER_DIMENSION * problem.dimensions
    has_de = problem.dimensions > MAX_SAMPLED_DIMENSIONS and budget >= MIN_GLOBAL_SEARCH_BUDGET
    runner = Runner(setup(problem, "lshade-restarts" if has_de else "random", budget=budget), seed)
    return MinimaSearch(runner, np.random.default_rng(runner.search.rng.counter))


def run_search(search: MinimaSearch, stops_when_stalled: bool) -> None:
    space, runner = search.space, search.space.runner
    starts = np.empty((0, space.problem.dimensions))
    with suppress(BudgetExhausted):
        if not space.dimensions:  # every variable is fixed
            if (value := float(space.evaluate(space.lower))) < np.inf:
                search.archive.store_point(
                    EndPoint(space.lower, value, space.width, 0, True, True, 1)
                )
            return
        if restarts := runner.optimizer.restart_control:
            restarts.schedule = OPEN_ENDED_SCHEDULE  # a main restart would be cut short
            runner.advance(int(GLOBAL_SEARCH_FRACTION * runner.setup.budget))
            starts = np.array([runner.search.best_x, *(x for x, _ in restarts.end_points)])
        search.run(starts[:, space.is_free], stops_when_stalled)
