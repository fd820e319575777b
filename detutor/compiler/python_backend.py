"""The plain Python back end. It defines the interface and the semantics of the other two."""

import ctypes
import inspect
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

LANE_COUNT = 1024  # data rows that the network's forward pass processes at a time
CODE_STRIDE = 1  # the difference between the codes of adjacent entries of a lookup table
LINK_SLOT_COUNT = 2048  # the capacity of a link; a network's objective takes about 500 slots


def count_float64_lanes(lane_count: int) -> int:
    """Return the lanes of a float64 vector, for a back end with `lane_count` float32 lanes."""
    return min(max(lane_count // 2, 16), 256)


def compiled(function: Function) -> Function:
    """Mark an entry point, which Python calls. Like machine code, it overflows silently."""

    @wraps(function)
    def call_without_warnings(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return function(*arguments)

    return cast(Function, call_without_warnings)


def inlined(function: Function) -> Function:
    """Mark a function that compiled code may call."""
    function.is_inlined = True  # type: ignore[attr-defined]
    return function


def not_inlined(method: Function) -> Function:
    """Mark a method that is too large to be copied into each of its callers."""
    return method


def simd_instruction(function: Function) -> Function:
    """Mark a SIMD operation. Compiled code uses the one of that name in `simd_intrinsics.py`."""
    return function


def build_dispatcher(
    functions: Sequence[Callable[..., Any]],
    parameter_names: str,
    is_compiled: Callable[[Any], bool],
) -> Callable[..., Any]:
    """Implement `detutor.compiler.build_dispatcher` by indexing `functions` at run time."""
    names = parameter_names.split()

    @cache
    def get_argument_positions(index: int) -> list[int]:
        return [names.index(name) for name in inspect.signature(functions[index]).parameters]

    def dispatch(index: int, *arguments: Any) -> Any:
        return functions[index](*(arguments[k] for k in get_argument_positions(index)))

    return inlined(dispatch)


def get_callback_address(callback: Callable[[], float]) -> int:
    """Return an integer handle for compiled code to store. The caller keeps `callback` alive."""
    return id(callback)


def invoke_callback(address: int) -> float:
    """Call the Python function whose handle is `address`, also from compiled code."""
    return ctypes.cast(address, ctypes.py_object).value()


def write_link(objective: Any, link: Any) -> None:
    """In compiled code, write the address of `objective.fitness` and its fields to `link`."""


def call_linked_fitness(linked: Any, x: Any, limit: float) -> float:
    """Call the objective of a `LinkedObjective`. Compiled code does so through `linked.link`."""
    return linked.target.fitness(x, limit)


def is_compiling_in_other_process(entry_point: Callable[..., Any], *arguments: Any) -> bool:
    """Return whether a first call with `arguments` would wait for another process to compile."""
    return False


def notify_on_compilation(listener: Callable[[], object]) -> AbstractContextManager[None]:
    """Call `listener` once if anything has to be compiled inside this block."""
    return nullcontext()


def print_compilation_notice() -> AbstractContextManager[None]:
    """Print a notice to stderr if anything has to be compiled inside this block."""
    return nullcontext()
