"""Selects the back end that executes the engine: plain Python, Numba or WebAssembly.

The engine is plain Python and NumPy. With NUMBA_DISABLE_JIT=1 it runs as written, and a debugger
can step through it. Otherwise Numba compiles the same source to machine code. For a browser,
Numba's LLVM code is compiled ahead of time to WebAssembly. `python_backend.py` documents the
interface that all three back ends implement.

A compilable function allocates no array, and keeps its state in a NamedTuple. It may call that
tuple's methods and `@inlined` functions, and assign whole arrays as in `out[:] = a + f * b`.
"""

import os
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from detutor.compiler.python_backend import count_float64_lanes
from detutor.compiler.subset import is_elementwise, is_scalar_code

if TYPE_CHECKING or os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("0", ""):
    from detutor.compiler import python_backend as _backend
elif sys.platform == "emscripten":
    from detutor.compiler import wasm_backend as _backend
else:
    from detutor.compiler import numba_backend as _backend

compiled = _backend.compiled
inlined = _backend.inlined
not_inlined = _backend.not_inlined
simd_instruction = _backend.simd_instruction
get_callback_address = _backend.get_callback_address
invoke_callback = _backend.invoke_callback
write_link = _backend.write_link
call_linked_fitness = _backend.call_linked_fitness
is_compiling_in_other_process = _backend.is_compiling_in_other_process
notify_on_compilation = _backend.notify_on_compilation
print_compilation_notice = _backend.print_compilation_notice
LANE_COUNT = _backend.LANE_COUNT
FLOAT64_LANE_COUNT = count_float64_lanes(LANE_COUNT)
CODE_STRIDE = _backend.CODE_STRIDE


def get_python_function(entry_point: Callable[..., Any]) -> Callable[..., Any]:
    """Return the uncompiled version of a `@compiled` function."""
    return getattr(entry_point, "python_function", entry_point)


def is_package_function(function: Callable[..., Any]) -> bool:
    """Return whether detutor defines `function`. A user's function is never compiled."""
    return (function.__module__ or "").startswith("detutor.")


def is_compiled_strategy(function: Callable[..., Any]) -> bool:
    """Return whether compiled code may call a mutation strategy, one coordinate at a time."""
    return is_package_function(function) and is_elementwise(function)


def is_compiled_benchmark(function: Callable[..., Any]) -> bool:
    """Return whether compiled code may call a benchmark function."""
    return is_package_function(function) and is_scalar_code(function)


def build_dispatcher(
    functions: Sequence[Callable[..., Any]],
    parameter_names: str,
    is_compiled: Callable[[Any], bool] = is_compiled_benchmark,
) -> Callable[..., Any]:
    """Return `dispatch(index, *arguments)`, which calls `functions[index]`.

    `parameter_names` names the arguments, separated by spaces, and each function receives those
    that it declares. Compiled code may select only a function for which `is_compiled` is true.
    """
    return _backend.build_dispatcher(functions, parameter_names, is_compiled)
