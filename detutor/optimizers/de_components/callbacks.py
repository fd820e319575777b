"""Python functions that the compiled loop of `de.py` calls in place of its own operators."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from detutor.compiler import get_callback_address, invoke_callback, not_inlined
from detutor.problems.problem import Array

INDEX, FITNESS, FLAG = range(3)  # the elements of `exchange`


class CallbackHandler:
    """The Python side of the callbacks of one run. This base class has none.

    Attributes
    ----------
    functions : dict of str to callable
        By field of `Callbacks`. Each reads its arguments from `exchange`, and returns a float.
    exchange : ndarray of shape (3,)
    state : dict
        What the user's operators keep from call to call.
    """

    def __init__(self) -> None:
        self.functions: dict[str, Callable[[], float]] = {}
        self.exchange = np.zeros(FLAG + 1)
        self.state: dict[Any, Any] = {}

    def enable_prefetch(self) -> bool:
        """Prepare for trials to be computed in advance. Return False if that could change them."""
        return not self.functions


class _CallbackFields(NamedTuple):
    """The address of each callback, or 0. A comment gives its arguments and its result."""

    exchange: Array
    mutate: int = 0  # (target, 0, is logging); fills `workspace.mutant`
    cross: int = 0  # (target); fills `workspace.trial`
    repair: int = 0  # (target); modifies `workspace.trial`
    replace: int = 0  # (target, trial fitness); returns the index of the competitor
    select: int = 0  # (competitor, trial fitness); returns 1 to accept the trial
    begin_generation: int = 0
    finish_trial: int = 0  # (target, trial fitness, is accepted)


class Callbacks(_CallbackFields):
    """Compiled code sees only the fields of the base class."""

    handler: CallbackHandler  # keeps the addresses valid

    @not_inlined
    def call_operator(self, address: int, index: int, fitness: float, flag: bool) -> float:
        self.exchange[INDEX], self.exchange[FITNESS], self.exchange[FLAG] = index, fitness, flag
        return invoke_callback(address)


def create_callbacks(handler: CallbackHandler) -> Callbacks:
    addresses = {name: get_callback_address(each) for name, each in handler.functions.items()}
    callbacks = Callbacks(handler.exchange, **addresses)
    callbacks.handler = handler
    return callbacks
