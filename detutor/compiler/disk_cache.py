"""The disk cache of machine code, and notifications of cache misses."""

import gc
import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock, Timeout

from detutor.compiler.numba_internals import describe_target, get_argument_types, has_machine_code
from detutor.core.atomic_io import write_atomically
from detutor.core.paths import get_compiled_code_directory

CORRUPT_FILE_ERRORS = (EOFError, pickle.UnpicklingError)  # raised by a truncated file

_listeners: list[Callable[[], object]] = []


class DiskCache:
    """One function's machine code. A corrupt file or a full disk only causes a recompilation.

    Numba's own cache numbers its files in a shared index, so two processes that compile at once
    can load each other's code. Here a file's name is a hash of all inputs of the compilation.
    """

    def __init__(self, function: Any) -> None:
        self._function = function

    def get_path(self, signature: Any) -> Path:
        function, argument_types = self._function, get_argument_types(signature)
        toolchain = sys.version_info[:2], numba.__version__, describe_target()
        key = repr([toolchain, function.__module__, inspect.findsource(function), argument_types])
        digest = hashlib.sha256(key.encode()).hexdigest()[:16]
        return get_compiled_code_directory() / f"{function.__name__}-{digest}.nbc"

    def load(self, signature: Any) -> Any:
        try:
            return pickle.loads(self.get_path(signature).read_bytes())
        except (*CORRUPT_FILE_ERRORS, OSError):
            _notify_listeners()
            return None

    def save(self, signature: Any, pickled_code: bytes) -> None:
        with suppress(OSError):
            write_atomically(self.get_path(signature), pickled_code, replace=True)

    @contextmanager
    def guard_compilation(self, signature: Any) -> Iterator[None]:
        """Hold a file lock on a cache miss, so that only one process compiles each signature."""
        path = self.get_path(signature)
        with ExitStack() as cleanup:
            if not os.path.exists(path):  # noqa: PTH110 (unlike Path.exists, it never raises)
                with suppress(OSError):
                    path.parent.mkdir(parents=True, exist_ok=True)
                _notify_listeners()
                with suppress(OSError):
                    cleanup.enter_context(FileLock(path.with_suffix(".lock")))
            if gc.isenabled():  # garbage collection adds a quarter to the compilation time
                gc.disable()
                cleanup.callback(gc.enable)
            yield


def is_compiling_in_other_process(entry_point: Any, *arguments: Any) -> bool:
    if has_machine_code(entry_point):
        return False
    path = DiskCache(entry_point.py_func).get_path(tuple(map(entry_point.typeof_pyval, arguments)))
    try:
        if path.exists():
            return False
        with FileLock(path.with_suffix(".lock"), timeout=0):
            return False
    except OSError as error:
        return isinstance(error, Timeout)


@contextmanager
def notify_on_compilation(listener: Callable[[], object]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        with suppress(ValueError):
            _listeners.remove(listener)


def _notify_listeners() -> None:
    """Call and remove each listener, so that it is notified only of the first compilation."""
    with suppress(IndexError):
        while True:
            _listeners.pop()()


def print_compilation_notice() -> AbstractContextManager[None]:
    return notify_on_compilation(
        lambda: print(_format_compilation_notice(), file=sys.stderr, flush=True)
    )


def _format_compilation_notice() -> str:
    directory = get_compiled_code_directory()
    if os.access(directory, os.W_OK):
        return "Compiling for this processor. This happens once, and takes under a minute..."
    return (
        f"Compiling, as at every start, because {directory.parent} cannot be written. "
        "Set NUMBA_CACHE_DIR to a writable directory."
    )
