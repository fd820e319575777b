"""The distinct minima found so far. It decides whether the end of a descent is a new one."""

import numpy as np

from detutor.optimize.multimodal.descent import EndPoint, iterate_descents
from detutor.optimize.multimodal.local_refinement import refine_locally
from detutor.optimize.multimodal.space import SearchSpace, create_fractions, sample_segments
from detutor.problems.problem import Array

# The first few show the rise around a narrow basin, which evenly spaced samples would miss.
FINE_FRACTIONS = np.concatenate([[1e-4, 1e-3, 1e-2], create_fractions(8)])
REFINEMENT_RADII = 10.0 ** np.arange(-3, 3)  # relative to the scale of x
MAX_LINK_COUNT = 3  # tests of whether a point is connected to a known set of minima
MAX_SPLIT_DEPTH, MAX_REMAINING_HEIGHT = 3, 0.08  # in one such test
# Of the last stencil of a descent: on a non-smooth ridge, and in a level valley.
MIN_RIDGE_ELONGATION, MIN_VALLEY_ELONGATION = 8, 100
MAX_RELATIVE_NOISE = 1e-9


class MinimaArchive:
    """Minima in the order of their discovery.

    A connected set of equally low points, such as a ring, is one minimum. The archive may hold
    several of its points, which share a label.
    """

    def __init__(self, space: SearchSpace, rng: np.random.Generator) -> None:
        self._space, self._rng = space, rng
        self.is_noisy = False
        self.members: list[EndPoint] = []
        self.x, self.values = np.empty((0, space.dimensions)), np.empty(0)
        self.labels = np.empty(0, int)
        self.discoveries = np.empty(0, int)  # the evaluation count; 0 if its set was known

    def copy_members(self, other: "MinimaArchive") -> None:
        self.members, self.x, self.values = other.members.copy(), other.x, other.values
        self.labels, self.discoveries = other.labels.copy(), other.discoveries

    @property
    def last_discovery(self) -> int:
        return int(self.discoveries.max(initial=0))

    def list_minima(self) -> Array:
        """Return the index of one member for each minimum, best first."""
        order = np.argsort(self.values, kind="stable")
        return order[np.sort(np.unique(self.labels[order], return_index=True)[1])]

    def contains_point(self, point: EndPoint) -> bool:
        return bool((abs(self.x - point.x) <= point.x_tolerance).all(axis=1).any())

    def add_end_point(self, point: EndPoint, samples: Array, sample_values: Array) -> None:
        """Store `point` if it is at a new minimum. A lower sample may show that it is not."""
        if self.contains_point(point):
            return
        if point.is_verified:
            return self.store_point(point)
        if not point.is_flat:
            samples, sample_values = samples[:0], sample_values[:0]
        if self._has_downhill_path(point, samples, sample_values):
            return
        if not (labels := self._find_connected_labels(point)):
            if (refined := self._refine_point(point)) is None:
                return
            has_moved = (abs(refined.x - point.x) > point.x_tolerance).any()
            if has_moved and (
                self.contains_point(refined)
                or self._has_downhill_path(refined, samples, sample_values)
            ):
                return
            point = refined
            labels = self._find_connected_labels(point) if has_moved else []
        self.store_point(point, labels)

    def store_point(self, point: EndPoint, connected_labels: list[int] | None = None) -> None:
        label = int(self.labels.max(initial=-1)) + 1
        if connected_labels:
            self.labels[np.isin(self.labels, connected_labels)] = label
        count = 0 if connected_labels else self._space.runner.evaluation_count
        self.discoveries = np.append(self.discoveries, count)
        self.members.append(point)
        self.x, self.values = np.vstack([self.x, point.x]), np.append(self.values, point.value)
        self.labels = np.append(self.labels, label)

    def remove_plateaus_above(self, x: Array, value: float) -> None:
        """Remove each flat member from which a straight path leads down to `x`."""
        for index in reversed([k for k, member in enumerate(self.members) if member.is_flat]):
            member = self.members[index]
            is_higher = member.value > value + member.value_tolerance
            if is_higher and not self._has_hills(member, x[None], np.array([value])).all():
                del self.members[index]
                self.x, self.values = np.delete(self.x, index, 0), np.delete(self.values, index)
                self.labels = np.delete(self.labels, index)
                self.discoveries = np.delete(self.discoveries, index)

    def _has_hills(self, point: EndPoint, ends: Array, end_values: Array) -> Array:
        return self._measure_hills(point, ends, end_values) > point.min_significant_difference

    def _measure_hills(self, point: EndPoint, ends: Array, end_values: Array) -> Array:
        value = np.array(point.value)
        return self._space.measure_hills(point.x, value, ends, end_values, FINE_FRACTIONS)

    def _has_downhill_path(self, point: EndPoint, samples: Array, sample_values: Array) -> bool:
        """Return whether no hill separates `point` from a member as low, or from a lower sample."""
        space, tolerance = self._space, point.min_significant_difference
        is_low = self.values <= point.value + tolerance
        is_lower = sample_values < point.value - tolerance
        count = 2 * space.dimensions + 4 if point.is_flat else 2
        for ends, values in (
            (self.x[is_low], self.values[is_low]),
            (samples[is_lower], sample_values[is_lower]),
        ):
            for index in np.argsort(space.measure_distances(point.x[None], ends)[0])[:count]:
                if not self._has_hills(point, ends[index], values[index]):
                    return True
        return False

    def _find_connected_labels(self, point: EndPoint) -> list[int]:
        """Return the labels of the nearby minima to which a curved, level valley leads."""
        if not (point.elongation > MIN_VALLEY_ELONGATION or point.is_flat):
            return []
        distances = self._space.measure_distances(point.x[None], self.x)[0]
        labels, tested_labels = list[int](), list[int]()
        for index in np.argsort(distances):
            member, label = self.members[index], int(self.labels[index])
            is_untested = label not in labels and tested_labels.count(label) < 2
            if is_untested and not member.is_verified and have_equal_values(point, member):
                tested_labels.append(label)
                labels += [label] if self._is_connected(point, member) else []
            if len(tested_labels) == MAX_LINK_COUNT:
                break
        return labels

    def _is_connected(
        self, point: EndPoint, other: EndPoint, max_height: float = 0, depth: int = 0
    ) -> bool:
        """Descend from the hill between two points. In a shared valley, that splits the hill."""
        space = self._space
        samples = sample_segments(point.x, other.x, FINE_FRACTIONS)
        values = space.evaluate(samples)
        top, height = values.argmax(axis=0, keepdims=True), values.max() - point.value
        if height <= max(max_height, point.min_significant_difference):
            return True
        if height == np.inf or depth == MAX_SPLIT_DEPTH:
            return False
        [[length]] = space.measure_distances(point.x[None], other.x[None])
        [middle] = iterate_descents(
            space, samples[top], values[top], length * space.width[None] / 100
        )
        lengths = space.measure_distances(middle.x[None], np.array([point.x, other.x]))
        max_height = max_height or MAX_REMAINING_HEIGHT * height
        return (
            have_equal_values(point, middle)
            and bool(lengths.max() < 0.95 * length)
            and self._is_connected(point, middle, max_height, depth + 1)
            and self._is_connected(middle, other, max_height, depth + 1)
        )

    def _refine_point(self, point: EndPoint) -> EndPoint | None:
        """Polish and verify a point that Newton's method could not. None if it is not new."""
        space = self._space
        if not np.isclose(space.evaluate(point.x), point.value, MAX_RELATIVE_NOISE, 0):
            self.is_noisy = True
            return None
        follows_ridge = point.elongation > MIN_RIDGE_ELONGATION and not point.is_flat
        for radius in REFINEMENT_RADII:
            refined = refine_locally(space, point, radius, self._rng if follows_ridge else None)
            if refined is None:
                return None
            point, is_verified = refined
            if is_verified:
                return point
            if self._has_downhill_path(point, self.x[:0], self.values[:0]):
                return None
            follows_ridge = True
        return None


def have_equal_values(first: EndPoint, second: EndPoint) -> bool:
    tolerance = first.min_significant_difference + second.min_significant_difference
    return abs(first.value - second.value) <= tolerance
