"""The WebAssembly back end: calls the module that `wasm_build.py` has built, in a browser.

That module exports the specializations that `precompile.py` runs. Any other runs as plain Python.
"""

import ctypes
import struct
from collections import Counter
from functools import cache, wraps
from pathlib import Path
from typing import Any

import numpy as np

from detutor.compiler import python_backend
from detutor.compiler.python_backend import (  # noqa: F401
    build_dispatcher,
    call_linked_fitness,
    get_callback_address,
    inlined,
    invoke_callback,
    is_compiling_in_other_process,
    not_inlined,
    notify_on_compilation,
    print_compilation_notice,
    simd_instruction,
    write_link,
)
from detutor.compiler.signatures import get_export_name

LANE_COUNT = CODE_STRIDE = 16  # as in `simd_intrinsics.py` for a generic CPU
# The smallest module that has a relaxed SIMD instruction.
_RELAXED_SIMD_PROBE = "0061736d010000000105016000017b030201000a0f010d004101fd0f4102fd0ffd80020b"
_MAX_CACHED_TUPLE_COUNT = 6

python_fallback_counts: Counter[str] = Counter()
_packed_tuples: dict[int, tuple[Any, str, bytes]] = {}


def compiled(function: Any) -> Any:
    python_function = python_backend.compiled(function)

    @cache
    def find_export(argument_types: tuple[str, ...]) -> Any:
        return getattr(_load_engine(), get_export_name(function, argument_types), None)

    @wraps(function)
    def call_entry_point(*arguments: Any) -> None:
        argument_types, slots = zip(*map(_pack_argument_cached, arguments), strict=True)
        if not (export := find_export(argument_types)):
            python_fallback_counts[function.__qualname__] += 1
            python_function(*arguments)
        elif export(b"".join(slots)) not in (0, -2):  # Numba's codes for a normal return
            raise RuntimeError(f"{function.__qualname__} failed in WebAssembly")

    call_entry_point.python_function = python_function  # type: ignore[attr-defined]
    return call_entry_point


@cache
def _load_engine() -> ctypes.PyDLL:
    """Load the module as a PyDLL, so that a call propagates the exceptions of callbacks."""
    from js import WebAssembly
    from pyodide.ffi import to_js

    has_relaxed_simd = WebAssembly.validate(to_js(bytes.fromhex(_RELAXED_SIMD_PROBE)))
    file_name = "engine-fused.so" if has_relaxed_simd else "engine.so"
    return ctypes.PyDLL(str(Path(__file__).with_name(file_name)))


def _pack_argument_cached(value: Any) -> tuple[str, bytes]:
    """Pack through an LRU cache: a run passes the same tuples often, and arrays never move."""
    if not isinstance(value, tuple):
        return _pack_argument(value)
    # The entry keeps `value` alive, so its id cannot be reused.
    entry = _packed_tuples.pop(id(value), None) or (value, *_pack_argument(value))
    _packed_tuples[id(value)] = entry
    if len(_packed_tuples) > _MAX_CACHED_TUPLE_COUNT:
        del _packed_tuples[next(iter(_packed_tuples))]
    return entry[1:]


def _pack_argument(value: Any) -> tuple[str, bytes]:
    """Return the type's description, and the 8-byte slots of Numba's calling convention."""
    if isinstance(value, np.ndarray):
        name = _get_dtype_name(value.dtype) if value.flags.c_contiguous else "strided"
        address = value.__array_interface__["data"][0]
        fields = (0, 0, value.size, value.itemsize, address, *value.shape, *value.strides)
        return f"{name}[{value.ndim}]", struct.pack(f"{len(fields)}q", *fields)
    if isinstance(value, tuple):
        packed_items = list(map(_pack_argument, value))
        item_types = ",".join([item_type for item_type, _ in packed_items])
        return f"{type(value).__name__}({item_types})", b"".join(
            [slots for _, slots in packed_items]
        )
    if isinstance(value, float):
        return "float", struct.pack("d", value)
    if isinstance(value, bool | int | np.integer):
        return "bool" if isinstance(value, bool) else "int", struct.pack("q", value)
    return type(value).__name__, b""  # matches no export


@cache
def _get_dtype_name(dtype: np.dtype[Any]) -> str:
    return dtype.name
