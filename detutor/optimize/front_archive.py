"""The non-dominated points among all that a search has evaluated."""

import math

import numpy as np

from detutor.optimizers.multiobjective.pruning import select_representatives
from detutor.problems.multiobjective.indicators import find_nondominated
from detutor.problems.problem import Array

MAX_ARCHIVE_SIZE = 20_000  # beyond it, the front is thinned
MAX_PENDING_COORDINATES = 2_000_000
THINNED_SIZE = 1000


class FrontArchive:
    """A population forgets good points when it is pruned, and may be smaller than the result."""

    def __init__(self, max_point_count: int) -> None:
        self.max_point_count = max_point_count
        self.evaluation_count = 0
        self.lowest_violation = math.inf
        self._entries: list[tuple[Array, Array]] = []  # (point, objective vector)
        self._pending_count = 0

    def record_evaluation(self, exchange: Array, vector: Array | None) -> None:
        """`exchange` is the point, followed by its violation."""
        self.evaluation_count += 1
        if (violation := exchange[-1]) < self.lowest_violation:
            self.lowest_violation = float(violation)
        if violation != 0 or vector is None:
            return
        self._entries.append((exchange[:-1].copy(), vector))
        self._pending_count += 1
        if self._pending_count > min(MAX_ARCHIVE_SIZE, MAX_PENDING_COORDINATES // len(exchange)):
            self._entries = self._select_entries(MAX_ARCHIVE_SIZE, THINNED_SIZE)
            self._pending_count = 0

    def get_front(self) -> list[tuple[Array, Array]]:
        """Return at most `max_point_count` entries, by ascending objectives."""
        return self._select_entries(max_size=0, thinned_size=0)

    def _select_entries(self, max_size: int, thinned_size: int) -> list[tuple[Array, Array]]:
        if not self._entries:
            return []
        vectors = np.array([vector for _, vector in self._entries])
        rows = find_nondominated(vectors)
        if len(rows) > max(max_size, self.max_point_count):
            count = max(thinned_size, self.max_point_count)
            rows = rows[select_representatives(vectors[rows], count)]
        return [self._entries[row] for row in rows]
