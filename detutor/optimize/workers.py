"""Calls a function in parallel: in loky's processes, in an executor, or through a user's `map`.

Worker processes import this module, so it must not import the engine.
"""

import os
import pickle
import traceback
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from detutor.core.cancellation import HAS_THREADS
from detutor.core.parameters import format_value
from detutor.errors import InputError

MAX_WORKER_COUNT = 1024

# Starts one call for each item of a sequence, and yields (index, value or Failure) as they finish.
ParallelMap = Callable[[Any], Iterator[tuple[int, Any]]]


class Failure(NamedTuple):
    """The exception of one call. It is returned, so that the other calls are not lost."""

    error: Exception


class BoundFunction(NamedTuple):
    """`function(x, *args)` as a function of x. As a tuple, it can be pickled and fingerprinted."""

    function: Callable[..., Any]
    args: tuple[Any, ...]

    def __call__(self, x: Any) -> Any:
        return self.function(x, *self.args)


@dataclass(frozen=True)
class ColumnFunction:
    """A vectorized function as a function of one point."""

    function: Callable[[Any], Any]

    def __call__(self, x: Any) -> Any:
        return np.squeeze(self.function(x[:, None]))


class RemoteFunction:
    """Returns exceptions as `Failure`. Any pool can pickle it, even if it wraps a lambda."""

    def __init__(self, function: Callable[[Any], Any], parent_process_id: int) -> None:
        self._function, self._parent_process_id = function, parent_process_id
        self._token = uuid.uuid4().hex  # a worker does not reuse its copy in another run

    def __call__(self, argument: Any) -> Any:
        try:
            return self._function(argument)
        except Exception as error:
            if os.getpid() != self._parent_process_id:  # pickling drops the traceback
                error.add_note(f"In a worker process:\n{traceback.format_exc()}")
            return Failure(error)

    @cached_property
    def payload(self) -> bytes:
        import cloudpickle

        try:
            return cloudpickle.dumps((self._function, self._parent_process_id))
        except Exception as error:
            raise InputError(
                f"workers needs to pickle the objective function and its data, which failed: "
                f"{error}. Create that object inside the function, or pass a ThreadPoolExecutor"
            ) from error

    def __reduce__(self) -> Any:
        return _load_function, (self._token, self.payload)


@lru_cache(maxsize=1)
def _load_function(token: str, payload: bytes) -> RemoteFunction:
    return RemoteFunction(*pickle.loads(payload))


class ExecutorMap:
    """A `ParallelMap` on a user's executor, with one task for each call."""

    def __init__(self, executor: Any, function: RemoteFunction) -> None:
        self._executor, self._function = executor, function
        self._tasks: dict[Future[Any], int] = {}  # the index of each task's argument

    def __call__(self, arguments: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        self._tasks = tasks = {}
        for index, argument in enumerate(arguments):
            tasks[self._executor.submit(self._function, argument)] = index
        return ((tasks[future], future.result()) for future in as_completed(tasks))

    def cancel_tasks(self) -> None:
        for future in self._tasks:
            future.cancel()


class ReturnValueError(InputError, RuntimeError):
    """A user's function returned an invalid value. Code written for SciPy catches RuntimeError."""


def _iterate_mapped(
    map_function: Callable[..., Any], function: RemoteFunction, arguments: Sequence[Any]
) -> Iterator[tuple[int, Any]]:
    outcomes, count = map_function(function, arguments), 0
    for count, outcome in enumerate(outcomes if isinstance(outcomes, Iterable) else (), 1):
        if count <= len(arguments):
            yield count - 1, outcome
    if count != len(arguments):
        raise ReturnValueError(
            f"workers(function, points) returned {count} values for {len(arguments)} points; "
            "expected one for each point, as from map"
        )


@contextmanager
def open_workers(
    workers: Any, function: Callable[[Any], Any], groups_answers: bool = True
) -> Iterator[ParallelMap | None]:
    """Yield a parallel map of `function`, or None if it is to be called in this process.

    Parameters
    ----------
    workers : None, int, executor, pool, Dask client or map-like callable
    function : callable
    groups_answers : bool
        Whether the outcomes of several short calls may arrive together, after the last one.
    """
    remote_function = RemoteFunction(function, os.getpid())
    if hasattr(workers, "get_executor"):  # Dask would otherwise cache the result of a repeated call
        workers = workers.get_executor(pure=False)
    if hasattr(workers, "submit"):
        executor_map = ExecutorMap(workers, remote_function)
        try:
            yield executor_map
        finally:
            executor_map.cancel_tasks()
    elif callable(map_function := getattr(workers, "imap", workers)):
        yield lambda arguments: _iterate_mapped(map_function, remote_function, arguments)
    elif (worker_count := _count_workers(workers)) == 1:
        yield None
    else:
        from detutor.optimize.process_pool import open_process_pool  # a browser lacks loky

        payload = pickle.dumps(remote_function)
        with open_process_pool(worker_count, payload, groups_answers) as process_map:
            yield process_map


def _count_workers(workers: Any) -> int:
    if workers is None:
        return 1
    is_count = isinstance(workers, Integral) and not isinstance(workers, bool)
    if not (is_count and (workers == -1 or 1 <= workers <= MAX_WORKER_COUNT)):
        raise InputError(
            f"workers is {format_value(workers)}; expected a count from 1 to {MAX_WORKER_COUNT}, "
            "-1 for all cores, a map-like callable or an executor"
        )
    if workers == 1 or not HAS_THREADS:  # a browser has no processes, and the result is the same
        return 1
    from loky import cpu_count

    return cpu_count() if workers == -1 else int(workers)
