"""Erases an objective's type, so that each optimizer and each objective is compiled only once.

Otherwise every pair of them would be a specialization, with its own copy of the objective's code.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detutor.compiler import call_linked_fitness, compiled, write_link
from detutor.compiler.python_backend import LINK_SLOT_COUNT


class _LinkFields(NamedTuple):
    link: NDArray[np.int64]  # the address of the compiled `fitness`, followed by its `self`


class LinkedObjective(_LinkFields):
    """Calls `target.fitness` through a function pointer. Compiled code sees only `link`."""

    target: Any  # keeps the addresses in `link` valid

    def fitness(self, x: NDArray[np.float64], limit: float) -> float:
        return call_linked_fitness(self, x, limit)

    def __reduce__(self) -> tuple[Any, ...]:
        return link_objective, (self.target,)  # a copy has other addresses


def link_objective(objective: Any) -> Any:
    """Return a LinkedObjective, or `objective` itself if the back end runs it as Python."""
    linked = LinkedObjective(np.empty(LINK_SLOT_COUNT, np.int64))
    linked.target, linked.link[0] = objective, 0
    _write_link(objective, linked.link)
    return linked if linked.link[0] else objective


@compiled
def _write_link(objective: Any, link: NDArray[np.int64]) -> None:
    write_link(objective, link)
