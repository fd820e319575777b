"""Reduces candidates to a given number: whole fronts first, and then the least crowded points."""

import math
from typing import NamedTuple

import numpy as np

from detutor.compiler import compiled, not_inlined
from detutor.optimizers.de_variants.merge_sort import sort_by_fitness
from detutor.optimizers.multiobjective.dominance import NO_ROW, Candidates, create_candidates
from detutor.problems.problem import Array

# The measures of a point's value to its front. The point with the lowest is removed first.
CROWDING = 0  # the crowding distance, recomputed after each removal (Kukkonen and Deb 2006)
FIXED_CROWDING = 1  # computed once, as in NSGA-II
HYPERVOLUME = 2  # its contribution, for two objectives (Beume, Naujoks and Emmerich 2007)
SHIFTED_DISTANCE = 3  # for more objectives (Li, Yang and Liu 2014)
SCALE_QUANTILE = 0.9  # an outlier that is barely non-dominated must not set an objective's scale
MAX_EXTREME_COORDINATE = 3.0  # in those scales; an extreme point beyond it is such an outlier
MAX_COORDINATE = 1e100  # its square is finite
BLOCK_SIZE = 500


def choose_best_measure(objective_count: int) -> int:
    return HYPERVOLUME if objective_count == 2 else SHIFTED_DISTANCE


class Pruner(NamedTuple):
    """The state of pruning one front. A member is a point's index within that front."""

    measure: int
    reports_all: bool  # every survivor needs its measure, even in a front that fits whole
    row_distances: Array  # the result, with `reports_all`: the measure of each surviving row
    removed_rows: Array  # the result: the rows that were pruned, in order
    rows: Array  # of each member, or NO_ROW once it is removed
    points: Array  # (objective, member), normalized
    previous: Array  # (objective, member): the adjacent members along each objective
    following: Array
    distances: Array
    nearest: Array  # the member that sets the shifted distance
    tree: Array  # a tournament tree, whose root is the member with the lowest distance
    order: Array  # this and the rest are scratch space
    buffer: Array
    squares: Array

    @not_inlined
    def select_survivors(self, candidates: Candidates, survivor_count: int) -> None:
        """Sort the candidates into fronts, and leave `survivor_count` of them alive."""
        vacancy_count = survivor_count
        for front in range(candidates.sort_into_fronts()):
            size, row = 0, candidates.last_in_front[front]
            while row != NO_ROW:
                self.rows[size], self.row_distances[row] = row, 0.0
                size, row = size + 1, candidates.previous_in_front[row]
            is_measured = vacancy_count < size or self.reports_all
            if vacancy_count > 0 and is_measured and candidates.violations[self.rows[0]] == 0:
                self.prune_front(candidates, size, vacancy_count)
            else:
                for member in range(vacancy_count, size):
                    candidates.is_alive[self.rows[member]] = False
            vacancy_count = max(vacancy_count - size, 0)

    def prune_front(self, candidates: Candidates, size: int, survivor_count: int) -> None:
        self.load_front(candidates.objectives, size)
        for member in range(size):
            self.measure_member(member, size)
            self.tree[size + member] = member
        for node in range(size - 1, 0, -1):
            self.update_node(node)
        for removal_index in range(size - survivor_count):
            while self.is_outdated(self.tree[1]):
                self.update_member(self.tree[1], size)
            member = self.tree[1]
            self.removed_rows[removal_index] = self.rows[member]
            candidates.is_alive[self.rows[member]] = False
            self.remove_member(member, size)
        for member in range(size if self.reports_all else 0):
            if self.rows[member] != NO_ROW:
                if self.is_outdated(member):
                    self.measure_member(member, size)
                self.row_distances[self.rows[member]] = self.distances[member]

    def load_front(self, objectives: Array, size: int) -> None:
        """Normalize each objective, so that its unit does not matter, and link the neighbours."""
        order = self.order[:size]
        quantile = 1.0 if self.measure <= FIXED_CROWDING else SCALE_QUANTILE
        for k in range(len(self.points)):
            values = self.points[k, :size]
            for member in range(size):
                values[member] = 0.5 * objectives[self.rows[member], k]  # no difference overflows
                # Ties alternate in direction, so that only one copy of an end point is an end.
                order[member] = size - 1 - member if k % 2 else member
            sort_by_fitness(order, values, self.buffer)
            for position in range(size):
                member = order[position]
                self.previous[k, member] = order[position - 1] if position > 0 else NO_ROW
                self.following[k, member] = order[position + 1] if position + 1 < size else NO_ROW
            low = values[order[0]]
            scale = values[order[int(quantile * (size - 1))]] - low
            scale = scale if scale > 0 else values[order[-1]] - low
            for member in range(size):
                value = (values[member] - low) / scale if scale > 0 else 0.0
                values[member] = min(value, MAX_COORDINATE)

    @not_inlined
    def measure_member(self, member: int, size: int) -> None:
        self.nearest[member] = member
        if self.measure == SHIFTED_DISTANCE:
            self.distances[member] = self.compute_shifted_distance(member, size)
        elif self.measure == HYPERVOLUME:
            self.distances[member] = self.compute_contribution(member)
        else:
            self.distances[member] = self.compute_crowding_distance(member)

    def compute_crowding_distance(self, member: int) -> float:
        """Sum the gaps between its two neighbours along each objective (Deb et al. 2002)."""
        distance = 0.0
        for k in range(len(self.points)):
            previous, following = self.previous[k, member], self.following[k, member]
            if previous == NO_ROW or following == NO_ROW:
                return math.inf
            distance += self.points[k, following] - self.points[k, previous]
        return distance

    def compute_contribution(self, member: int) -> float:
        """Return the area of the rectangle that only this member dominates."""
        area = 1.0
        for k in range(len(self.points)):
            if self.following[k, member] == NO_ROW:
                return math.inf
            area *= self.points[k, self.following[k, member]] - self.points[k, member]
        return area

    def compute_shifted_distance(self, member: int, size: int) -> float:
        """Return the distance to the region that the others dominate.

        It is small for a crowded point, and also for one that lags behind its neighbours.
        """
        squares, is_extreme, largest_coordinate = self.squares[:size], False, 0.0
        squares[:] = 0.0
        for k in range(len(self.points)):
            values, coordinate = self.points[k, :size], self.points[k, member]
            squares[:] = squares + np.maximum(values - coordinate, 0.0) ** 2
            is_extreme |= self.previous[k, member] == NO_ROW
            largest_coordinate = max(largest_coordinate, coordinate)
        if is_extreme and largest_coordinate <= MAX_EXTREME_COORDINATE:
            return math.inf
        squares[member] = lowest = math.inf
        for other in range(size):
            if squares[other] < lowest:
                lowest, self.nearest[member] = squares[other], other
        return math.sqrt(lowest)

    def is_outdated(self, member: int) -> bool:
        """A removal only raises a shifted distance, so it is recomputed when it is the lowest."""
        return self.rows[self.nearest[member]] == NO_ROW

    def remove_member(self, member: int, size: int) -> None:
        self.rows[member] = NO_ROW
        self.update_member(member, size)
        for k in range(len(self.points)):
            self.points[k, member] = math.inf  # it is no longer the nearest to any other
            previous, following = self.previous[k, member], self.following[k, member]
            if previous != NO_ROW:
                self.following[k, previous] = following
            if following != NO_ROW:
                self.previous[k, following] = previous
        if self.measure == CROWDING or self.measure == HYPERVOLUME:
            for k in range(len(self.points)):
                for neighbour in (self.previous[k, member], self.following[k, member]):
                    if neighbour != NO_ROW:
                        self.update_member(neighbour, size)

    @not_inlined
    def update_member(self, member: int, size: int) -> None:
        """Measure a member again, or take a removed one out of the tree, in O(log n)."""
        node = size + member
        if self.rows[member] == NO_ROW:
            self.tree[node] = NO_ROW
        else:
            self.measure_member(member, size)
        while node > 1:
            node //= 2
            self.update_node(node)

    def update_node(self, node: int) -> None:
        a, b = self.tree[2 * node], self.tree[2 * node + 1]
        is_b_lower = a == NO_ROW or (b != NO_ROW and self.distances[b] < self.distances[a])
        self.tree[node] = b if is_b_lower else a


def create_pruner(
    measure: int, row_count: int, objective_count: int, reports_all: bool = False
) -> Pruner:
    return Pruner(
        measure,
        reports_all or measure == FIXED_CROWDING,  # NSGA-II's tournaments use them
        row_distances=np.full(row_count, math.nan),
        removed_rows=np.full(row_count, NO_ROW, np.int64),
        rows=np.zeros(row_count, np.int64),
        points=np.zeros((objective_count, row_count)),
        previous=np.zeros((objective_count, row_count), np.int64),
        following=np.zeros((objective_count, row_count), np.int64),
        distances=np.zeros(row_count),
        nearest=np.zeros(row_count, np.int64),
        tree=np.zeros(2 * row_count, np.int64),
        order=np.zeros(row_count, np.int64),
        buffer=np.zeros(row_count, np.int64),
        squares=np.zeros(row_count),
    )


@compiled
def select_survivors(pruner: Pruner, candidates: Candidates, survivor_count: int) -> None:
    pruner.select_survivors(candidates, survivor_count)


def select_representatives(front: Array, count: int) -> Array:
    """Return the ascending indices of at most `count` rows that represent a non-dominated set.

    With three or more objectives pruning takes quadratic time, so the rows are added in blocks.
    """
    objective_count = front.shape[1]
    block_count = 1 if objective_count == 2 else math.ceil(len(front) / BLOCK_SIZE)
    rows = np.empty(0, np.int64)
    for block in range(block_count):
        rows = np.union1d(rows, np.arange(block, len(front), block_count))
        candidates = create_candidates(front[rows], np.zeros(len(rows)), True)
        pruner = create_pruner(choose_best_measure(objective_count), len(rows), objective_count)
        is_last = block + 1 == block_count
        select_survivors(pruner, candidates, count if is_last else max(count, BLOCK_SIZE))
        rows = rows[candidates.is_alive]
    return rows
