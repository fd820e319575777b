"""The NumPy generator that a user's operators receive.

An operator draws a few indices for each trial, and NumPy spends most of such a call on its
arguments: more than DE spends on all the rest of the trial. These methods skip that, and return
the same numbers as NumPy's.
"""

import sys
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

MAX_DRAW_COUNT = 8  # NumPy is faster for more
WORD_RANGE = 2**32


class OperatorGenerator(np.random.Generator):
    """Any call but the common forms of `integers` and `choice` is NumPy's own."""

    @cached_property
    def _draw_word(self) -> Callable[[], int]:
        interface = self.bit_generator.ctypes
        return partial(interface.next_uint32, interface.state)

    def _draw_index(self, count: int) -> int:
        """Draw from range(count) without bias (Lemire 2019)."""
        product = self._draw_word() * count if count > 1 else 0
        while product % WORD_RANGE < WORD_RANGE % count:
            product = self._draw_word() * count
        return product // WORD_RANGE

    def integers(
        self, low: Any, high: Any = None, size: Any = None, *arguments: Any, **options: Any
    ) -> Any:
        start, stop = (0, low) if high is None else (low, high)
        is_plain = type(start) is type(stop) is int and not (arguments or options)
        if is_plain and 0 <= start < stop < WORD_RANGE:
            if size is None:
                return np.int64(start + self._draw_index(stop - start))
            if type(size) is int and 0 < size <= MAX_DRAW_COUNT:
                indices = [start + self._draw_index(stop - start) for _ in range(size)]
                return np.array(indices, np.int64)
        return super().integers(low, high, size, *arguments, **options)

    def choice(
        self, a: Any, size: Any = None, replace: Any = True, *arguments: Any, **options: Any
    ) -> Any:
        if not (arguments or options):
            is_sequence = type(a) in (list, range) or (type(a) is np.ndarray and a.ndim)
            count = a if type(a) is int else len(a) if is_sequence else 0
            if size is None and replace and type(a) is int and 0 < count < WORD_RANGE:
                return self._draw_index(count)
            is_small = type(size) is int and 0 < size <= MAX_DRAW_COUNT
            if is_small and not replace and size <= count < WORD_RANGE:
                indices = np.array(self._draw_distinct_indices(count, size), np.int64)
                return np.asarray(a)[indices] if is_sequence else indices
        return super().choice(a, size, replace, *arguments, **options)

    def _draw_distinct_indices(self, count: int, size: int) -> list[int]:
        """Floyd's sample (Bentley and Floyd 1987), followed by a Fisher-Yates shuffle."""
        draw_index = self._draw_index
        indices: list[int] = []
        for last in range(count - size, count):
            index = draw_index(last + 1)
            indices.append(last if index in indices else index)
        for i in range(size - 1, 0, -1):
            j = draw_index(i + 1)
            indices[i], indices[j] = indices[j], indices[i]
        return indices


def create_operator_generator(source: Any) -> Any:
    """Return a generator with the state of `source`. In a browser, ctypes is the slower way."""
    if type(source) is np.random.Generator and sys.platform != "emscripten":
        return OperatorGenerator(source.bit_generator)
    return source
